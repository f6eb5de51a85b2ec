// What both a module and a class can have: functions, constants and static properties.

#ifndef MOONWIRE_SCOPE_HPP
#define MOONWIRE_SCOPE_HPP

#include "thunk.hpp"

namespace moonwire::detail {

// Each member returns the `Builder`, for chaining. Functions that share a name are overloads.
template <class Builder>
class scope {
 public:
  // `function<&add>("add")`. The call is direct, and can be inlined.
  template <auto Function>
  Builder &function(std::string_view name, names params = {}) {
    return add_icall(MW_ROLE_FUNCTION, name, fixed_icall<void, Function>(), params);
  }

  // A lambda, a function object or a function pointer, which the module keeps.
  template <class Callable>
  Builder &function(std::string_view name, Callable callable, names params = {}) {
    return add_icall(MW_ROLE_FUNCTION, name, stored_icall<void>(*schema_, std::move(callable)), params);
  }

  // Each read gives a copy.
  template <class T>
  Builder &constant(std::string_view name, T content) {
    return static_property(name, [kept = std::move(content)]() -> const T & { return kept; });
  }

  template <class Getter>
  Builder &static_property(std::string_view name, Getter getter) {
    return add_icall(MW_ROLE_STATIC_GETTER, name, stored_icall<void>(*schema_, std::move(getter)));
  }

  template <class Getter, class Setter>
  Builder &static_property(std::string_view name, Getter getter, Setter setter) {
    static_property(name, std::move(getter));
    return add_icall(MW_ROLE_STATIC_SETTER, name, stored_icall<void>(*schema_, std::move(setter)));
  }

 protected:
  scope(std::shared_ptr<schema> module, type_draft *owner) : schema_(std::move(module)), owner_(owner) {}

  Builder &add_icall(mw_role role, std::string_view name, icall_draft icall, names params = {}) {
    detail::add_icall(*schema_, owner_, role, name, std::move(icall), params);
    return static_cast<Builder &>(*this);
  }

  std::shared_ptr<schema> schema_;
  type_draft *owner_;
};

}  // namespace moonwire::detail

#endif  // MOONWIRE_SCOPE_HPP
