// The codec of `std::function`. From Lua it is a function, and to Lua it is an object that can be called.

#ifndef MOONWIRE_CALLABLE_HPP
#define MOONWIRE_CALLABLE_HPP

#include "class.hpp"

namespace moonwire::detail {

template <class Signature>
struct callable;

template <class R, class... Params>
struct callable<R(Params...)> {
  std::function<R(Params...)> code;

  R run(Params... args) const { return code(std::forward<Params>(args)...); }

  static void bind(schema &module) {
    const type_draft &type =
        add_class<callable>(module, "function " + std::string(spelling<R(Params...)>()), MW_KIND_OBJECT);
    add_icall(module, &type, MW_ROLE_OPERATOR, "__call", fixed_icall<callable, &callable::run>());
  }
};

template <class R, class... Params>
struct codec<std::function<R(Params...)>> : codec_defaults {
  using object = callable<R(Params...)>;

  template <bool>
  static form taken() {
    return {MW_TYPE_FUNCTION};
  }
  static form given() { return {MW_TYPE_NAMED, MW_PARAM_EXTERNAL, &identity_of<object>, object::bind}; }

  template <bool>
  static std::function<R(Params...)> read(const mw_slot &slot, context &place) {
    return [kept = codec<function>::read<false>(slot, place)](Params... args) -> R {
      return kept.template call<R>(pass<Params>(args)...);
    };
  }

  template <bool Direct>
  static void write(mw_slot &slot, std::function<R(Params...)> code, context &place) {
    if (code)
      codec<object>::template write<Direct>(slot, object{std::move(code)}, place);
    else
      slot.p = nullptr;
  }

 private:
  // A parameter that is declared as a reference to a bound class is not copied.
  template <class T>
  static decltype(auto) pass(std::remove_reference_t<T> &given) {
    if constexpr (is_class_reference<T>::value)
      return std::ref(given);
    else
      return static_cast<T &&>(given);
  }
};

}  // namespace moonwire::detail

#endif  // MOONWIRE_CALLABLE_HPP
