// Makes an icall of a C++ function.

#ifndef MOONWIRE_THUNK_HPP
#define MOONWIRE_THUNK_HPP

#include <initializer_list>

#include "state.hpp"

namespace moonwire {

// The names of the parameters that Lua gives, for error messages and annotations.
using names = std::initializer_list<const char *>;

// Picks one of several functions with the same name: `overload<int(int)>(&twice)`.
template <class Signature>
constexpr Signature *overload(Signature *chosen) {
  return chosen;
}
template <class Signature, class T>
constexpr Signature T::*overload(Signature T::*chosen) {
  return chosen;
}

namespace detail {

template <class R, class... Params>
struct signature {};

// `Self` stands for the class of a member function, which may be an ancestor's.
template <class Self, class R, class... Params>
signature<R, Params...> signature_of(R (*)(Params...));
template <class Self, class R, class T, class... Params>
signature<R, std::conditional_t<std::is_void_v<Self>, T, Self> &, Params...> signature_of(R (T::*)(Params...));
template <class Self, class R, class T, class... Params>
signature<R, const std::conditional_t<std::is_void_v<Self>, T, Self> &, Params...> signature_of(R (T::*)(Params...)
                                                                                                    const);

template <class R, class Self, class... Params>
signature<R, Params...> without_self(signature<R, Self, Params...>);
template <class Self, class Callable, class = decltype(&Callable::operator())>
decltype(without_self(signature_of<void>(&Callable::operator()))) signature_of(const Callable &);

// The code of an icall is either known at compile time, or is the icall's data.
template <auto Function, bool IsMember = std::is_member_function_pointer_v<decltype(Function)>>
struct fixed_code {
  template <class... Args>
  MW_INLINE static decltype(auto) run(const mw_call *, Args &&...args) {
    return Function(std::forward<Args>(args)...);
  }
};

// GCC does not inline a member function through `std::invoke`.
template <auto Function>
struct fixed_code<Function, true> {
  template <class Self, class... Args>
  MW_INLINE static decltype(auto) run(const mw_call *, Self &self, Args &&...args) {
    return (as_owner<Self>(self, Function).*Function)(std::forward<Args>(args)...);
  }

  template <class Self, class Member, class Owner>
  static std::conditional_t<std::is_const_v<Self>, const Owner, Owner> &as_owner(Self &self, Member Owner::*) {
    return self;
  }
};

template <class Callable>
struct stored_code {
  template <class... Args>
  MW_INLINE static decltype(auto) run(const mw_call *call, Args &&...args) {
    return std::invoke(*static_cast<Callable *>(call->data), std::forward<Args>(args)...);
  }
};

// A parameter that the host supplies has no slot.
template <class T>
struct supplied : std::false_type {
  static void describe(icall_draft &) {}
};

template <>
struct supplied<caller> : std::true_type {
  static void describe(icall_draft &) {}
  static caller from(const mw_call *call) { return caller(call->runtime); }
};

template <class T>
struct supplied<state<T>> : std::true_type {
  static void describe(icall_draft &icall) {
    icall.raw.flags |= std::is_const_v<T> ? MW_ICALL_READS_STATE : MW_ICALL_WRITES_STATE;
    icall.state = &identity_of<std::remove_const_t<T>>;
  }
  static state<T> from(const mw_call *call) { return state<T>(state_block<std::remove_const_t<T>>::of(call)); }
};

template <class Code, class Signature>
struct thunk;

template <class Code, class R, class... Params>
struct thunk<Code, signature<R, Params...>> {
  static mw_status run(const mw_call *call, const mw_slot *args, mw_slot *results) noexcept {
    try {
      invoke(call, args, results, std::index_sequence_for<Params...>());
      return MW_OK;
    } catch (...) {
      return fail_with_exception();
    }
  }

  static icall_draft draft() {
    icall_draft icall{};
    icall.raw.thunk = run;
    icall.describe = [](std::vector<form> &params, std::vector<form> &results) {
      (describe<Params>(params), ..., void(params));
      results = given(results_of<returned>());
    };
    (supplied<bare<Params>>::describe(icall), ...);
    return icall;
  }

 private:
  using returned = std::conditional_t<is_one_result<bare<R>>, R, bare<R>>;

  template <class T>
  static void describe([[maybe_unused]] std::vector<form> &params) {
    if constexpr (!supplied<bare<T>>::value) params.push_back(codec_of<T>::template taken<true>());
  }

  template <class... T>
  static std::vector<form> given(type_list<T...>) {
    return {codec_of<T>::given()...};
  }

  static constexpr size_t slot_index(size_t param) {
    constexpr bool is_supplied[] = {supplied<bare<Params>>::value..., false};
    size_t slot = 0;
    for (size_t index = 0; index < param; ++index) slot += is_supplied[index] ? 0 : 1;
    return slot;
  }

  template <class T, size_t Slot>
  MW_INLINE static decltype(auto) take([[maybe_unused]] const mw_slot *args, context &place) {
    static_assert(
        !std::is_lvalue_reference_v<T> || std::is_const_v<std::remove_reference_t<T>> || is_class_reference<T>::value,
        "only a bound class can be changed through a reference; return the new value instead");
    if constexpr (supplied<bare<T>>::value)
      return supplied<bare<T>>::from(place.call());
    else if constexpr (std::is_rvalue_reference_v<T>)
      return bare<T>(codec_of<T>::template read<true>(args[Slot], place));
    else
      return codec_of<T>::template read<true>(args[Slot], place);
  }

  template <class T, size_t Slot>
  static lent_object lent_at([[maybe_unused]] const mw_slot *args) {
    using target = std::remove_cv_t<std::remove_pointer_t<bare<T>>>;
    if constexpr (std::is_class_v<target> && !supplied<target>::value && !has_converter<bare<T>>) {
      if constexpr (codec<target>::is_class) {
        if (std::is_pointer_v<bare<T>> && is_absent(args[Slot])) return {};
        return {static_cast<const char *>(args[Slot].p), &identity_of<target>};
      }
    }
    return {};
  }

  // Whether an argument's memory is the host's, and so lasts until the results are read.
  template <class T>
  static constexpr bool is_lasting() {
    if constexpr (supplied<bare<T>>::value)
      return true;
    else
      return codec_of<T>::is_scalar || std::is_same_v<bare<T>, std::string_view> || std::is_pointer_v<bare<T>> ||
             (std::is_lvalue_reference_v<T> && codec<bare<T>>::is_class);
  }

  template <class... T, size_t... Index, class Tuple>
  static void write_each(type_list<T...>, std::index_sequence<Index...>, mw_slot *results, Tuple &&all,
                         context &place) {
    (codec_of<T>::template write<true>(results[Index], std::get<Index>(std::forward<Tuple>(all)), place), ...);
  }

  template <size_t... Index>
  MW_INLINE static void invoke(const mw_call *call, [[maybe_unused]] const mw_slot *args,
                               [[maybe_unused]] mw_slot *results, std::index_sequence<Index...>) {
    context place(call);
    if constexpr (std::is_void_v<R>) {
      Code::run(call, take<Params, slot_index(Index)>(args, place)...);
    } else {
      constexpr bool is_view =
          std::is_lvalue_reference_v<R> || std::is_same_v<R, std::string_view> || std::is_same_v<R, const char *>;
      place.is_fleeting = !(is_view && (is_lasting<Params>() && ...));
      const lent_object lent[] = {lent_at<Params, slot_index(Index)>(args)..., {}};
      place.lent = lent;
      place.lent_count = sizeof...(Params);
      // The result is written while the arguments that it may refer to still live.
      if constexpr (is_one_result<returned>) {
        codec_of<R>::template write<true>(results[0], Code::run(call, take<Params, slot_index(Index)>(args, place)...),
                                          place);
      } else {
        write_each(results_of<returned>(), std::make_index_sequence<results_of<returned>::size>(), results,
                   Code::run(call, take<Params, slot_index(Index)>(args, place)...), place);
      }
    }
  }
};

template <class Self, auto Function>
icall_draft fixed_icall() {
  return thunk<fixed_code<Function>, decltype(signature_of<Self>(Function))>::draft();
}

template <class Self, class Callable>
icall_draft stored_icall(schema &module, Callable callable) {
  icall_draft icall = thunk<stored_code<Callable>, decltype(signature_of<Self>(callable))>::draft();
  icall.raw.data = module.keep_data(std::move(callable));
  return icall;
}

inline icall_draft &add_icall(schema &module, const type_draft *owner, mw_role role, std::string_view name,
                              icall_draft icall, names params = {}) {
  icall.raw.name = module.keep(name);
  icall.raw.role = role;
  icall.owner = owner;
  if (role == MW_ROLE_METHOD) icall.names.push_back("self");
  for (const char *param : params) icall.names.push_back(module.keep(param));
  return module.icalls.emplace_back(std::move(icall));
}

}  // namespace detail
}  // namespace moonwire

#endif  // MOONWIRE_THUNK_HPP
