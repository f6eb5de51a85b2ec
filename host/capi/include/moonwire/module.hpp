// A module: what a script gets from `require`.

#ifndef MOONWIRE_MODULE_HPP
#define MOONWIRE_MODULE_HPP

#include <algorithm>

#include "callable.hpp"

namespace moonwire {

// When the host calls a hook. See `MW_ROLE_HOOK`.
enum class hook : uint8_t { load, before_reload, after_reload, unload };

class module : public detail::scope<module> {
 public:
  explicit module(std::string_view name) : scope(std::make_shared<detail::schema>(name), nullptr) {}
  module(module &&) = default;
  module &operator=(module &&) = default;

  // A class that is passed by reference, and has an identity.
  template <class T>
  class_builder<T> object(std::string_view name) {
    return add_class<T>(name, MW_KIND_OBJECT);
  }

  // A class of plain bytes that is copied, as a vector or a colour is.
  template <class T>
  class_builder<T> value(std::string_view name) {
    static_assert(is_relocatable<T>::value && alignof(T) <= 16,
                  "a value is trivially copyable, and aligned to at most 16");
    return add_class<T>(name, MW_KIND_VALUE);
  }

  // A class that Lua never sees. List its members with `hidden`, so that a swap can keep what holds one.
  template <class T>
  class_builder<T> internal(std::string_view name) {
    return add_class<T>(name, MW_KIND_INTERNAL);
  }

  // One `T()` for each runtime, which functions take as `moonwire::state<T>`. List its members with `hidden`.
  template <class T>
  class_builder<T> state() {
    if (state_) throw error(std::string(schema_->name()) + ": a module has one state");
    state_ = &detail::identity_of<T>;
    describe_state_ = detail::state_block<T>::describe;
    make_state_ = detail::state_block<T>::make;
    return internal<T>(detail::spelling<T>());
  }

  // `from` names the module that it belongs to, if that is another.
  template <class T>
  module &enumeration(std::string_view name, std::initializer_list<std::pair<const char *, T>> members,
                      std::string_view from = {}) {
    static_assert(std::is_enum_v<T>);
    detail::type_draft &type = schema_->add_type<T>(name, MW_KIND_ENUM);
    if (!from.empty() && from != schema_->name()) type.raw.module = schema_->keep(from);
    for (const auto &[label, member] : members) {
      type.fields.push_back(
          {{schema_->keep(label), nullptr, 0, 0, static_cast<int64_t>(member), nullptr, nullptr}, nullptr, 0, nullptr});
    }
    return *this;
  }

  // Lets a `std::function<Signature>` be passed to Lua, if no function of the module returns one.
  template <class Signature>
  module &callable() {
    if (!schema_->find(&detail::identity_of<detail::callable<Signature>>)) detail::callable<Signature>::bind(*schema_);
    return *this;
  }

  // It may take the state and a `caller`.
  template <class Callable>
  module &on(hook when, Callable code) {
    static constexpr const char *hooks[] = {"load", "before_reload", "after_reload", "unload"};
    return add_icall(MW_ROLE_HOOK, hooks[static_cast<size_t>(when)],
                     detail::stored_icall<void>(*schema_, std::move(code)));
  }

  // Ends the binding, and gives descriptors that last while the result does. `runtime::add` and `MW_PLUGIN` call it.
  std::shared_ptr<const mw_module> finish() && {
    for (const detail::icall_draft &icall : schema_->icalls) {
      if (icall.state && icall.state != state_) {
        throw error(std::string(schema_->name()) + ": `" + icall.raw.name + "` takes " +
                    std::string(icall.state->name) + ", which is not this module's state");
      }
    }
    wrap_after_reload();
    const mw_module &finished = schema_->finish(describe_state_(*schema_), make_state_);
    return {std::exchange(schema_, nullptr), &finished};
  }

 private:
  template <class T>
  class_builder<T> add_class(std::string_view name, mw_kind kind) {
    return {schema_, detail::add_class<T>(*schema_, name, kind)};
  }

  void wrap_after_reload() {
    const auto is_it = [](const detail::icall_draft &icall) {
      return icall.raw.role == MW_ROLE_HOOK && std::string_view(icall.raw.name) == "after_reload";
    };
    const auto own = std::find_if(schema_->icalls.begin(), schema_->icalls.end(), is_it);
    mw_icall &hook =
        (own != schema_->icalls.end() ? *own : detail::add_icall(*schema_, nullptr, MW_ROLE_HOOK, "after_reload", {}))
            .raw;
    hook.data = hook.thunk ? schema_->keep_data(hook) : nullptr;
    hook.thunk = detail::take_over_state;
    hook.flags |= MW_ICALL_READS_STATE;
  }

  const detail::identity *state_ = nullptr;
  const char *(*describe_state_)(detail::schema &) = detail::state_block<detail::no_state>::describe;
  mw_thunk make_state_ = detail::state_block<detail::no_state>::make;
};

}  // namespace moonwire

#endif  // MOONWIRE_MODULE_HPP
