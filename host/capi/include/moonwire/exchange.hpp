// The arguments and the results of a call into Lua.

#ifndef MOONWIRE_EXCHANGE_HPP
#define MOONWIRE_EXCHANGE_HPP

#include <array>
#include <tuple>

#include "items.hpp"

namespace moonwire::detail {

template <class... T>
struct type_list {
  static constexpr size_t size = sizeof...(T);
};

// The results that a type stands for: none, itself, or the parts of a tuple or a pair.
template <class T>
struct results_of : type_list<T> {};
template <>
struct results_of<void> : type_list<> {};
template <class... T>
struct results_of<std::tuple<T...>> : type_list<T...> {};
template <class First, class Second>
struct results_of<std::pair<First, Second>> : type_list<First, Second> {};

template <class T>
inline constexpr bool is_one_result = std::is_base_of_v<type_list<T>, results_of<T>>;

// An argument is copied, unless it is a pointer or a `std::ref`.
template <class T>
using argument_codec = codec<std::decay_t<T>>;

template <class T>
MW_INLINE mw_value argument(T &&given, context &place) {
  mw_value filled = argument_codec<T>::given().blank();
  argument_codec<T>::template write<false>(filled.slot, std::forward<T>(given), place);
  return filled;
}

// There is one to spare, so that no array is empty.
template <class... Args>
MW_INLINE std::array<mw_value, sizeof...(Args) + (sizeof...(Args) == 0)> arguments([[maybe_unused]] context &place,
                                                                                   Args &&...args) {
  return {{argument(std::forward<Args>(args), place)...}};
}

inline mw_slot &slot_of(mw_slot &slot) { return slot; }
inline mw_slot &slot_of(mw_value &filled) { return filled.slot; }

template <class R, class... T, class Slot, size_t... Index>
MW_INLINE R read_results(type_list<T...>, std::index_sequence<Index...>, [[maybe_unused]] Slot *slots,
                         mw_runtime runtime) {
  static_assert(!(codec_of<T>::is_view || ...), "a result of Lua must own its text; use std::string");
  static_assert(((!std::is_reference_v<T> || is_class_reference<T>::value) && ...), "such a result is a copy");
  context place(runtime);
  if constexpr (!(codec_of<T>::is_scalar && ...)) {
    (secure(codec_of<T>::template taken<false>(), slot_of(slots[Index]), place), ...);
  }
  if constexpr (is_one_result<R>)
    return codec_of<R>::template read<false>(slot_of(slots[0]), place);
  else if constexpr (!std::is_void_v<R>)
    return R{codec_of<T>::template read<false>(slot_of(slots[Index]), place)...};
}

template <class R, class Slot>
MW_INLINE R read_results(Slot *slots, mw_runtime runtime) {
  return read_results<R>(results_of<R>(), std::make_index_sequence<results_of<R>::size>(), slots, runtime);
}

template <class... T>
MW_INLINE std::array<mw_value, sizeof...(T) + (sizeof...(T) == 0)> blank_results(type_list<T...>) {
  return {{codec_of<T>::template taken<false>().blank()...}};
}

// Has `fill(results, count)` call the host, and converts what it gives.
template <class R, class Fill>
MW_INLINE R ask(mw_runtime runtime, Fill fill) {
  auto results = blank_results(results_of<R>());
  fill(results.data(), results_of<R>::size);
  return read_results<R>(results.data(), runtime);
}

template <class T>
T read_reference(mw_ref reference, mw_runtime runtime) {
  static_assert(is_one_result<T>, "a tuple is several results, and no single Lua value");
  return ask<T>(runtime, [&](mw_value *result, size_t) { check_host(host().read(reference, result)); });
}

// The caller releases it.
inline mw_ref make_reference(mw_runtime runtime, const mw_value &content) {
  const mw_ref reference = host().make(runtime, &content);
  if (!reference) raise_from_host();
  return reference;
}

}  // namespace moonwire::detail

#endif  // MOONWIRE_EXCHANGE_HPP
