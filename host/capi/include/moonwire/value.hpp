// Lua values that C++ holds.

#ifndef MOONWIRE_VALUE_HPP
#define MOONWIRE_VALUE_HPP

#include "exchange.hpp"

namespace moonwire {

template <class T>
class borrowed;

namespace detail {
template <class T, mw_basic Basic>
struct reference_codec;
struct lent {};
}  // namespace detail

// Any Lua value, which the collector leaves alone while this holds it. It belongs to its runtime's thread. After a
// restart of the scripts, or the runtime's end, each use throws.
class value {
 public:
  value() = default;
  // Takes over a reference from the C API.
  value(mw_runtime runtime, mw_ref reference) noexcept : runtime_(runtime), reference_(reference), is_owner_(true) {}
  // A thunk's argument is only lent. Each copy and each move of it retains it.
  value(detail::lent, mw_runtime runtime, mw_ref reference) noexcept : runtime_(runtime), reference_(reference) {}
  value(const value &other) noexcept : value(other.runtime_, other.retained()) {}
  value(value &&other) noexcept
      : value(other.runtime_, other.is_owner_ ? std::exchange(other.reference_, nullptr) : other.retained()) {}

  value &operator=(value other) noexcept {
    std::swap(runtime_, other.runtime_);
    std::swap(reference_, other.reference_);
    std::swap(is_owner_, other.is_owner_);
    return *this;
  }

  ~value() {
    if (is_owner_ && reference_) detail::host().release(reference_);
  }

  mw_ref handle() const noexcept { return reference_; }
  mw_runtime runtime() const noexcept { return runtime_; }

  // Converts it, with the checks of an argument.
  template <class T>
  T as() const {
    return detail::read_reference<T>(checked(), runtime_);
  }

  // Whether Lua's type fits `T`.
  template <class T>
  bool is() const {
    const detail::form shape = detail::codec_of<T>::template taken<false>();
    mw_value result = shape.blank();
    if (!reference_ || detail::host().read(reference_, &result) != MW_OK) return false;
    detail::context place(runtime_);
    detail::secure(shape, result.slot, place);
    return true;
  }

  bool is_nil() const;

  // Uses an object in place. Until the result ends, scripts can neither change nor destroy it.
  template <class T>
  borrowed<T> borrow() const {
    return borrowed<T>(*this);
  }

  // Calls a function, or anything with `__call`. `R` may be a tuple, for several results.
  template <class R = void, class... Args>
  MW_INLINE R call(Args &&...args) const {
    detail::context place(runtime_);
    const auto given = detail::arguments(place, std::forward<Args>(args)...);
    return detail::ask<R>(runtime_, [&](mw_value *results, size_t count) {
      detail::check_lua(detail::lua().call(checked(), given.data(), sizeof...(Args), results, count));
    });
  }

  // `self[key]`, with metamethods.
  template <class T = value, class Key>
  T get(Key &&key) const {
    static_assert(detail::is_one_result<T>, "a tuple is several results, and no single Lua value");
    detail::context place(runtime_);
    const mw_value given = detail::argument(std::forward<Key>(key), place);
    return detail::ask<T>(
        runtime_, [&](mw_value *result, size_t) { detail::check_lua(detail::lua().get(checked(), &given, result)); });
  }

  // `fallback` stands for nil. A value of another type still throws.
  template <class T, class Key>
  T get_or(Key &&key, T fallback) const {
    return get<std::optional<T>>(std::forward<Key>(key)).value_or(std::move(fallback));
  }

  // `self[key] = content`, with metamethods.
  template <class Key, class T>
  void set(Key &&key, T &&content) const {
    detail::context place(runtime_);
    const auto given = detail::arguments(place, std::forward<Key>(key), std::forward<T>(content));
    detail::check_lua(detail::lua().set(checked(), &given[0], &given[1]));
  }

  friend bool operator==(const value &first, const value &second) {
    if (!first.reference_ || !second.reference_) return first.is_nil() && second.is_nil();
    return detail::host().is_same(first.reference_, second.reference_);
  }
  friend bool operator!=(const value &first, const value &second) { return !(first == second); }

 protected:
  mw_ref checked() const {
    if (!reference_) throw error("this moonwire::value is empty");
    return reference_;
  }

 private:
  template <class, mw_basic>
  friend struct detail::reference_codec;

  mw_ref retained() const noexcept { return reference_ ? detail::host().retain(reference_) : nullptr; }

  mw_runtime runtime_ = 0;
  mw_ref reference_ = nullptr;
  bool is_owner_ = false;
};

class function : public value {
 public:
  using value::value;

  template <class... Args>
  void operator()(Args &&...args) const {
    call(std::forward<Args>(args)...);
  }
};

class table : public value {
 public:
  using value::value;

  // `#self`, with metamethods.
  size_t size() const {
    return detail::ask<size_t>(
        runtime(), [&](mw_value *result, size_t) { detail::check_host(detail::host().length(checked(), result)); });
  }

  // Calls `visit(key, content)` for each entry, in the order of `next`.
  template <class Key = value, class T = value, class Visit>
  void for_each(Visit visit) const {
    for (std::optional<value> key;;) {
      detail::context place(runtime());
      const mw_value last = detail::argument(key, place);
      auto entry = detail::ask<std::pair<std::optional<value>, value>>(runtime(), [&](mw_value *results, size_t) {
        detail::check_host(detail::host().next(checked(), &last, results));
      });
      key = std::move(entry.first);
      if (!key) return;
      visit(key->template as<Key>(), entry.second.template as<T>());
    }
  }
};

// See `value::borrow`. With a const `T`, scripts can still read the object.
template <class T>
class borrowed {
 public:
  explicit borrowed(value object) : object_(std::move(object)) {
    const void *type = &detail::identity_of<std::remove_const_t<T>>;
    pointer_ = static_cast<T *>(detail::host().borrow(object_.handle(), type, !std::is_const_v<T>));
    if (!pointer_) detail::raise_from_host();
  }
  borrowed(const borrowed &) = delete;
  borrowed &operator=(const borrowed &) = delete;
  ~borrowed() { detail::host().give_back(object_.handle(), !std::is_const_v<T>); }

  T &operator*() const noexcept { return *pointer_; }
  T *operator->() const noexcept { return pointer_; }

 private:
  value object_;
  T *pointer_;
};

namespace detail {

template <class T, mw_basic Basic>
struct reference_codec : basic_codec<Basic> {
  template <bool Direct>
  static T read(const mw_slot &slot, context &place) {
    if constexpr (Direct)
      return T(lent(), place.runtime(), slot.reference);
    else
      return T(place.runtime(), host().retain(slot.reference));
  }

  template <bool>
  static void write(mw_slot &slot, const value &held, context &place) {
    if (!held.handle())
      slot.reference = place.hand_over(make_reference(place.runtime(), form().blank()));
    else if (place.call() || place.is_fleeting)
      slot.reference = place.hand_over(held.retained());
    else
      slot.reference = held.handle();
  }
};

template <>
struct codec<value> : reference_codec<value, MW_TYPE_ANY> {};
template <>
struct codec<function> : reference_codec<function, MW_TYPE_FUNCTION> {};
template <>
struct codec<table> : reference_codec<table, MW_TYPE_TABLE> {};

}  // namespace detail

inline bool value::is_nil() const { return !reference_ || !as<std::optional<value>>(); }

}  // namespace moonwire

#endif  // MOONWIRE_VALUE_HPP
