// The codecs of bound classes: by value, by reference, by pointer and by smart pointer.

#ifndef MOONWIRE_OBJECTS_HPP
#define MOONWIRE_OBJECTS_HPP

#include <functional>

#include "scalars.hpp"
#include "shares.hpp"

namespace moonwire::detail {

// `T` is const if it is only read.
template <class T>
struct class_codec : codec_defaults {
  using type = std::remove_const_t<T>;
  static_assert(std::is_class_v<T>, "this type cannot cross; specialise moonwire::converter for it");

  static form named(uint32_t flags) { return {MW_TYPE_NAMED, flags, &identity_of<type>}; }
  static bool is_value() { return is_relocatable<type>::value && identity_of<type>.is_value(); }

  template <bool Direct>
  static form taken() {
    if constexpr (Direct)
      return named(std::is_const_v<T> ? 0 : MW_PARAM_MUTABLE);
    else
      return named(is_value() ? 0 : MW_PARAM_HANDLE);
  }

  // The object that a slot stands for.
  template <bool Direct>
  static T *locate(const mw_slot &slot) {
    if constexpr (Direct) {
      return static_cast<T *>(slot.p);
    } else {
      if (is_value()) throw error(std::string(spelling<type>()) + " is a value, so here it crosses only as a copy");
      void *object = host().borrow(slot.reference, &identity_of<type>, !std::is_const_v<T>);
      if (!object) raise_from_host();
      host().give_back(slot.reference, !std::is_const_v<T>);
      return static_cast<T *>(object);
    }
  }
};

template <class T, class>
struct codec : class_codec<const T> {
  using base = class_codec<const T>;
  static constexpr bool is_class = true;

  static form given() { return base::named(is_relocatable<T>::value ? 0 : MW_PARAM_EXTERNAL); }

  template <bool Direct>
  static std::conditional_t<Direct, const T &, T> read(const mw_slot &slot, context &) {
    // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): the host has filled the slot.
    return Direct || base::is_value() ? *static_cast<const T *>(slot.p) : *base::template locate<false>(slot);
  }

  template <bool Direct, class Given>
  MW_INLINE static void write(mw_slot &slot, Given &&object, context &place) {
    if constexpr (!is_relocatable<T>::value) {
      const auto boxed = std::make_shared<T>(std::forward<Given>(object));
      slot.p = share(boxed.get(), identity_of<T>, boxed, place);
    } else if constexpr (Direct) {
      new (slot.p) T(std::forward<Given>(object));
    } else {
      const T &copied = object;
      slot.p = place.copy(std::addressof(copied), sizeof(T));
    }
  }
};

// What the engine goes on owning. A value has no identity, so it is copied.
template <class T>
struct codec<T &> : class_codec<T> {
  using base = class_codec<T>;

  static form given() { return base::named(base::is_value() ? 0 : MW_PARAM_EXTERNAL); }
  template <bool Direct>
  static T &read(const mw_slot &slot, context &) {
    return *base::template locate<Direct>(slot);
  }

  template <bool Direct>
  static void write(mw_slot &slot, T &object, context &place) {
    if constexpr (is_relocatable<T>::value) {
      if (base::is_value()) return codec<T>::template write<Direct>(slot, object, place);
    }
    slot.p = lend(std::addressof(object), identity_of<T>, place);
  }
};

template <class T>
struct codec<std::reference_wrapper<T>> : codec_of<T &> {
  template <bool Direct>
  static void write(mw_slot &slot, T &object, context &place) {
    codec_of<T &>::template write<Direct>(slot, object, place);
  }
};

// Null is nil. Lua has no const, so it gets a copy of what is const.
template <class T>
struct codec<T *, std::enable_if_t<std::is_class_v<T> && !has_converter<T *>>> : class_codec<T> {
  using base = class_codec<T>;
  static_assert(codec<std::remove_const_t<T>>::is_class, "only a bound class can cross by pointer");

  template <bool Direct>
  static form taken() {
    return base::template taken<Direct>().with(MW_PARAM_OPTIONAL);
  }
  static form given() { return codec_of<T &>::given().with(MW_PARAM_OPTIONAL); }
  template <bool Direct>
  static T *read(const mw_slot &slot, context &) {
    return is_absent(slot) ? nullptr : base::template locate<Direct>(slot);
  }

  template <bool Direct>
  static void write(mw_slot &slot, T *object, context &place) {
    if (object)
      codec_of<T &>::template write<Direct>(slot, *object, place);
    else
      slot.words[1] = MW_ABSENT;
  }
};

template <class T>
struct codec<std::shared_ptr<T>> : codec_defaults {
  using type = std::remove_const_t<T>;

  template <bool>
  static form taken() {
    return {MW_TYPE_NAMED, MW_PARAM_HANDLE | MW_PARAM_OPTIONAL, &identity_of<type>};
  }
  static form given() { return {MW_TYPE_NAMED, MW_PARAM_EXTERNAL, &identity_of<type>}; }

  template <bool>
  static std::shared_ptr<T> read(const mw_slot &slot, context &place) {
    if (is_absent(slot)) return nullptr;
    const type *object = class_codec<const type>::template locate<false>(slot);
    const auto shares = ledger_for(identity_of<type>, place.runtime());
    const auto *owner = shares->owner({object, &identity_of<type>});
    if (!owner || !*owner) {
      throw error("no std::shared_ptr owns this " + std::string(spelling<type>()) +
                  (owner ? ": Lua got it by pointer" : ": make moonwire::is_relocatable false for its class"));
    }
    return {*owner, const_cast<type *>(object)};
  }

  template <bool>
  static void write(mw_slot &slot, const std::shared_ptr<T> &object, context &place) {
    static_assert(!std::is_const_v<T>, "Lua has no const: give it a copy, or a std::shared_ptr to what it may change");
    slot.p = share(object.get(), identity_of<T>, object, place);
  }
};

// Lua takes it over. It never gives one back, so take a reference or a `std::shared_ptr`.
template <class T, class Deleter>
struct codec<std::unique_ptr<T, Deleter>> : codec_defaults {
  static form given() { return codec<std::shared_ptr<T>>::given(); }

  template <bool Direct>
  static void write(mw_slot &slot, std::unique_ptr<T, Deleter> object, context &place) {
    codec<std::shared_ptr<T>>::template write<Direct>(slot, std::move(object), place);
  }
};

}  // namespace moonwire::detail

#endif  // MOONWIRE_OBJECTS_HPP
