// A runtime as bound code sees it, and the codec of users' converters, which may need one.

#ifndef MOONWIRE_CALLER_HPP
#define MOONWIRE_CALLER_HPP

#include "objects.hpp"
#include "value.hpp"

namespace moonwire {

// Names a runtime, and owns nothing. As a parameter it is supplied by the host, and is the calling one.
class caller {
 public:
  explicit caller(mw_runtime runtime) noexcept : runtime_(runtime) {}

  mw_runtime handle() const noexcept { return runtime_; }

  template <class T>
  value make(T &&content) const {
    detail::context place(runtime_);
    return {runtime_, detail::make_reference(runtime_, detail::argument(std::forward<T>(content), place))};
  }

  table make_table() const {
    return {runtime_, detail::make_reference(runtime_, detail::form{MW_TYPE_I64, MW_PARAM_ARRAY}.blank())};
  }

  // Calls the running version of an icall, such as "Body.step", or a function of a Lua module.
  template <class R = void, class... Args>
  R invoke(const char *module, const char *name, Args &&...args) const {
    detail::context place(runtime_);
    const auto given = detail::arguments(place, std::forward<Args>(args)...);
    return detail::ask<R>(runtime_, [&](mw_value *results, size_t count) {
      detail::check_lua(detail::lua().icall(runtime_, {module, std::strlen(module)}, {name, std::strlen(name)},
                                            given.data(), sizeof...(Args), results, count));
    });
  }

  // Makes the Lua values of an object that Lua got by pointer, and of its members, stale. Call it before you free that.
  template <class T>
  void forget(T *object) const {
    detail::check_host(detail::host().forget(runtime_, &detail::identity_of<T>, object));
    const auto shares = detail::ledgers::all().find(runtime_);
    if (!shares) return;
    shares->forget_within(runtime_, object, sizeof(T));
    shares->erase({object, &detail::identity_of<T>});
  }

  // Has the next pump call `work()`, unless the runtime ends first. An exception is logged.
  // Thread: any.
  template <class Work>
  void post(Work work) const {
    const mw_thunk run = [](const mw_call *call, const mw_slot *, mw_slot *) noexcept {
      return detail::guard([&] {
        const std::unique_ptr<Work> posted(static_cast<Work *>(call->data));
        if (call->runtime) (*posted)();
      });
    };
    detail::host().post(runtime_, run, new Work(std::move(work)));
  }

 protected:
  mw_runtime runtime_;
};

// Writes a line to the host's log.
// Thread: any.
inline void log(mw_log_level level, std::string_view message) {
  detail::host().log(level, message.data(), message.size());
}

namespace detail {

template <class T>
struct codec<T, std::enable_if_t<has_converter<T>>> : codec<typename converter<T>::lua_type> {
  using inner = codec<typename converter<T>::lua_type>;
  static constexpr bool is_class = false;
  static constexpr bool is_view = false;

  template <bool Direct>
  static T read(const mw_slot &slot, context &place) {
    return converter<T>::from_lua(inner::template read<Direct>(slot, place));
  }

  template <bool Direct>
  static void write(mw_slot &slot, const T &content, context &place) {
    const bool was_fleeting = std::exchange(place.is_fleeting, true);
    if constexpr (std::is_invocable_v<decltype(&converter<T>::to_lua), const T &>) {
      inner::template write<Direct>(slot, converter<T>::to_lua(content), place);
    } else {
      inner::template write<Direct>(slot, converter<T>::to_lua(content, caller(place.runtime())), place);
    }
    place.is_fleeting = was_fleeting;
  }
};

}  // namespace detail
}  // namespace moonwire

#endif  // MOONWIRE_CALLER_HPP
