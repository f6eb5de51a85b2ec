// The codecs of numbers, bools, enums, light userdata, nil, optionals and strings.

#ifndef MOONWIRE_SCALARS_HPP
#define MOONWIRE_SCALARS_HPP

#include <optional>

#include "codec.hpp"

namespace moonwire {

// A string that need not be UTF-8.
struct bytes : std::string {
  using std::string::string;
};

namespace detail {

template <class T>
constexpr mw_basic basic_of() {
  static_assert(sizeof(T) <= 8, "Lua's numbers have 64 bits");
  if constexpr (std::is_same_v<T, bool>)
    return MW_TYPE_BOOL;
  else if constexpr (std::is_floating_point_v<T>)
    return sizeof(T) == 4 ? MW_TYPE_F32 : MW_TYPE_F64;
  else
    return (std::is_signed_v<T> ? MW_TYPE_I8 : MW_TYPE_U8) + (sizeof(T) > 1) + (sizeof(T) > 2) + (sizeof(T) > 4);
}

template <mw_basic Basic>
struct basic_codec : codec_defaults {
  template <bool>
  static form taken() {
    return {Basic};
  }
  static form given() { return {Basic}; }
};

template <class T>
struct codec<T, std::enable_if_t<std::is_arithmetic_v<T>>> : basic_codec<basic_of<T>()> {
  static constexpr bool is_scalar = true;

  template <bool>
  static T read(const mw_slot &slot, context &) {
    if constexpr (std::is_floating_point_v<T>)
      return static_cast<T>(slot.f);
    else
      return static_cast<T>(slot.i);
  }

  template <bool>
  static void write(mw_slot &slot, T number, context &) {
    if constexpr (std::is_floating_point_v<T>)
      slot.f = number;
    else
      slot.i = static_cast<int64_t>(+number);
  }
};

template <class T>
struct codec<T, std::enable_if_t<std::is_enum_v<T> && !has_converter<T>>> : codec_defaults {
  static constexpr bool is_scalar = true;

  template <bool>
  static form taken() {
    return given();
  }
  static form given() { return {MW_TYPE_NAMED, 0, &identity_of<T>}; }
  template <bool>
  static T read(const mw_slot &slot, context &) {
    return static_cast<T>(slot.i);
  }
  template <bool>
  static void write(mw_slot &slot, T member, context &) {
    slot.i = static_cast<int64_t>(member);
  }
};

template <>
struct codec<void *> : basic_codec<MW_TYPE_POINTER> {
  static constexpr bool is_scalar = true;

  template <bool>
  static void *read(const mw_slot &slot, context &) {
    return slot.p;
  }
  template <bool>
  static void write(mw_slot &slot, void *pointer, context &) {
    slot.p = pointer;
  }
};

template <class T>
struct codec<T, std::enable_if_t<std::is_same_v<T, std::nullopt_t> || std::is_null_pointer_v<T>>> : codec_defaults {
  static form given() { return {MW_TYPE_ANY, MW_PARAM_OPTIONAL}; }
  template <bool>
  static void write(mw_slot &slot, T, context &) {
    slot.words[1] = MW_ABSENT;
  }
};

template <class T>
struct codec<std::optional<T>> : codec_defaults {
  static constexpr bool is_view = codec<T>::is_view;
  static constexpr bool is_item = false;

  template <bool Direct>
  static form taken() {
    return codec<T>::template taken<Direct>().with(MW_PARAM_OPTIONAL);
  }
  static form given() { return codec<T>::given().with(MW_PARAM_OPTIONAL); }

  template <bool Direct>
  static std::optional<T> read(const mw_slot &slot, context &place) {
    if (is_absent(slot)) return std::nullopt;
    return codec<T>::template read<Direct>(slot, place);
  }

  template <bool Direct, class Given>
  static void write(mw_slot &slot, Given &&content, context &place) {
    if (content)
      codec<T>::template write<Direct>(slot, *std::forward<Given>(content), place);
    else
      slot.words[1] = MW_ABSENT;
  }
};

template <class T, mw_basic Basic>
struct string_codec : basic_codec<Basic> {
  static constexpr bool is_view = !std::is_base_of_v<std::string, T>;

  template <bool>
  static T read(const mw_slot &slot, context &) {
    return T(slot.text.ptr, slot.text.len);
  }

  template <bool>
  MW_INLINE static void write(mw_slot &slot, std::string_view text, context &place) {
    slot.text = {place.is_fleeting ? place.copy(text.data(), text.size()) : text.data(), text.size()};
  }
};

template <>
struct codec<std::string> : string_codec<std::string, MW_TYPE_TEXT> {};
template <>
struct codec<std::string_view> : string_codec<std::string_view, MW_TYPE_TEXT> {};
template <>
struct codec<bytes> : string_codec<bytes, MW_TYPE_BYTES> {};

template <>
struct codec<const char *> : codec<std::string_view> {
  template <bool Direct>
  static const char *read(const mw_slot &slot, context &) {
    static_assert(Direct, "only a parameter can be a const char *; use std::string");
    return slot.text.ptr;
  }

  template <bool Direct>
  MW_INLINE static void write(mw_slot &slot, const char *text, context &place) {
    if (!text) throw error("a const char * is null; use std::optional for a string that may be nil");
    codec<std::string_view>::write<Direct>(slot, text, place);
  }
};

template <>
struct codec<char *> : codec<const char *> {};

}  // namespace detail
}  // namespace moonwire

#endif  // MOONWIRE_SCALARS_HPP
