// Functions of Lua modules that an engine calls often. They follow reloads and restarts.

#ifndef MOONWIRE_SITE_HPP
#define MOONWIRE_SITE_HPP

#include <moonwire.h>

#include "callable.hpp"

namespace moonwire {

namespace detail {

inline error library_error(mw_status status) { return error(mw_error_message(), mw_error_traceback(), status); }

[[noreturn]] MW_COLD inline void raise_from_library(mw_status status) { throw library_error(status); }

MW_INLINE void check(mw_status status) {
  if (status != MW_OK) raise_from_library(status);
}

class site_handle {
 public:
  explicit site_handle(mw_site site) noexcept : site_(site) {}
  site_handle(site_handle &&other) noexcept : site_(std::exchange(other.site_, 0)) {}
  site_handle &operator=(site_handle other) noexcept {
    std::swap(site_, other.site_);
    return *this;
  }
  // If its runtime has ended, so has the site.
  ~site_handle() {
    if (site_) mw_site_close(site_);
  }

  mw_site get() const noexcept { return site_; }

 private:
  mw_site site_;
};

template <class R, class... Params>
struct site_calls {
  static constexpr size_t result_count = results_of<R>::size;

  static site_handle open(mw_runtime runtime, const char *module, const char *function) {
    const mw_value params[] = {codec_of<Params>::given().blank()..., {}};
    mw_site site = 0;
    check(mw_site_open(runtime, module, function, params, sizeof...(Params), blank_results(results_of<R>()).data(),
                       result_count, &site));
    return site_handle(site);
  }

  template <class... Args>
  MW_INLINE static void write([[maybe_unused]] mw_slot *slots, [[maybe_unused]] context &place, Args &&...args) {
    (write_one<Params>(*slots++, std::forward<Args>(args), place), ...);
  }

  template <class... Args>
  MW_INLINE static R call(mw_site site, mw_runtime runtime, Args &&...args) {
    context place(runtime);
    mw_slot slots[sizeof...(Params) + 1], results[result_count + 1];
    write(slots, place, std::forward<Args>(args)...);
    check(mw_site_call(site, slots, results));
    return read_results<R>(results, runtime);
  }

 private:
  template <class Param, class Arg>
  MW_INLINE static void write_one(mw_slot &slot, Arg &&given, context &place) {
    if constexpr (!codec_of<Param>::is_scalar) slot.words[1] = 0;
    codec_of<Param>::template write<false>(slot, std::forward<Arg>(given), place);
  }
};

template <class R, class... Params>
MW_LOCAL inline char signature_tag = 0;

}  // namespace detail

// `site<>` takes its signature from each call, and `site<int(int, int)>` has one.
template <class Signature = void>
class site;

template <>
class site<void> {
 public:
  // `function` may be a path such as "Player.update". It throws if there is none.
  site(const caller &runtime, std::string module, std::string function)
      : runtime_(runtime.handle()), module_(std::move(module)), function_(std::move(function)) {
    select<void>();
  }

  template <class R = void, class... Args>
  MW_INLINE R call(Args &&...args) {
    if (signature_ != &detail::signature_tag<R, std::decay_t<Args>...>) select<R, std::decay_t<Args>...>();
    return detail::site_calls<R, std::decay_t<Args>...>::call(current_, runtime_, std::forward<Args>(args)...);
  }

 private:
  template <class R, class... Params>
  MW_COLD void select() {
    const char *wanted = &detail::signature_tag<R, Params...>;
    auto found = opened_.find(wanted);
    if (found == opened_.end()) {
      found =
          opened_.emplace(wanted, detail::site_calls<R, Params...>::open(runtime_, module_.c_str(), function_.c_str()))
              .first;
    }
    signature_ = wanted;
    current_ = found->second.get();
  }

  const char *signature_ = nullptr;
  mw_site current_ = 0;
  mw_runtime runtime_;
  std::string module_, function_;
  std::map<const char *, detail::site_handle> opened_;
};

template <class R, class... Params>
class site<R(Params...)> {
  using calls = detail::site_calls<R, Params...>;

 public:
  site(const caller &runtime, const char *module, const char *function)
      : runtime_(runtime.handle()), site_(calls::open(runtime_, module, function)) {}

  MW_INLINE R operator()(Params... args) const {
    return calls::call(site_.get(), runtime_, std::forward<Params>(args)...);
  }

  // Calls it for each item of a range under one protected call, and gives a vector of the results, which are numbers
  // or bools. For several parameters the items are tuples. It stops at the first error.
  template <class Range>
  auto batch(Range &&range) const {
    const size_t count = std::size(range);
    // Not vectors, which would be zeroed first.
    const std::unique_ptr<mw_slot[]> slots(new mw_slot[count * (sizeof...(Params) + calls::result_count)]);
    mw_slot *const results = slots.get() + count * sizeof...(Params);
    detail::context place(runtime_);
    place.is_fleeting = true;
    mw_slot *next = slots.get();
    const auto write = [&](Params... args) {
      calls::write(std::exchange(next, next + sizeof...(Params)), place, std::forward<Params>(args)...);
    };
    for (auto &&item : range) {
      if constexpr (sizeof...(Params) == 1)
        write(item);
      else
        std::apply(write, item);
    }
    detail::check(mw_site_batch(site_.get(), count, slots.get(), results, nullptr));
    if constexpr (!std::is_void_v<R>) {
      std::vector<R> all(count);
      for (size_t index = 0; index < count; ++index)
        all[index] = detail::read_results<R>(&results[index * calls::result_count], runtime_);
      return all;
    }
  }

 private:
  mw_runtime runtime_;
  detail::site_handle site_;
};

}  // namespace moonwire

#endif  // MOONWIRE_SITE_HPP
