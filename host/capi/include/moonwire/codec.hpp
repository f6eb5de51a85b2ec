// What a C++ type needs in order to cross: a form that describes it, and a codec that reads and writes its slot.

#ifndef MOONWIRE_CODEC_HPP
#define MOONWIRE_CODEC_HPP

#include <cstddef>
#include <new>
#include <string_view>
#include <type_traits>
#include <utility>

#include "error.hpp"

namespace moonwire {

// Specialise it to have a type cross as another:
//
//     using lua_type = std::string;
//     static T from_lua(const lua_type &);
//     static lua_type to_lua(const T &);    // or (const T &, moonwire::caller), to make tables
template <class T, class = void>
struct converter {};

// Whether the host may keep objects of a class in its own memory, move their bytes, and migrate them. Others are made
// with `new` and never move. Specialise it as false for a plain class whose address matters.
template <class T>
struct is_relocatable : std::bool_constant<std::is_trivially_copyable_v<T> && std::is_copy_constructible_v<T>> {};

namespace detail {

class schema;

template <class T>
using bare = std::remove_cv_t<std::remove_reference_t<T>>;

// The compiler's spelling of a type. It needs no RTTI.
template <class T>
constexpr std::string_view spelling() {
#if defined(_MSC_VER) && !defined(__clang__)
  constexpr std::string_view all = __FUNCSIG__;
  constexpr size_t start = all.find("spelling<") + 9, end = all.rfind(">(");
#else
  constexpr std::string_view all = __PRETTY_FUNCTION__;
  constexpr size_t start = all.find("T = ") + 4, end = all.find(';') < all.size() ? all.find(';') : all.rfind(']');
#endif
  return all.substr(start, end - start);
}

// What this library knows of a class or an enum. Its address is the type's `mw_type.id`.
struct identity {
  std::string_view name;
  size_t size;
  // The rest is set as the type is bound.
  std::atomic<mw_kind> kind{MW_KIND_INTERNAL};
  // Whether a module of this library owns it, and so releases its shares.
  std::atomic<bool> is_own{false};
  std::atomic<const identity *> base{nullptr};
  std::atomic<size_t> base_offset{0};

  bool is_value() const { return kind.load(std::memory_order_relaxed) == MW_KIND_VALUE; }
};

template <class T>
MW_LOCAL inline identity identity_of{spelling<T>(), sizeof(T)};  // NOLINT(bugprone-sizeof-expression)

// `mw_slot{}` may clear only its first member.
inline mw_slot blank_slot() {
  mw_slot slot;
  slot.words[0] = slot.words[1] = 0;
  return slot;
}

struct form {
  mw_basic basic = MW_TYPE_NAMED;
  uint32_t flags = 0;
  const identity *type = nullptr;
  // Binds the type, if it is one that a module gets without asking.
  void (*bind)(schema &) = nullptr;

  form with(uint32_t more) const { return {basic, flags | more, type, bind}; }
  mw_value blank() const { return {basic, flags, type, blank_slot()}; }
};

// An object among a thunk's arguments.
struct lent_object {
  const char *start;
  const identity *type;
};

// The memory and the references that slots point to, for one call in either direction.
class context {
 public:
  explicit context(const mw_call *call) : call_(call) {}
  explicit context(mw_runtime runtime) : runtime_(runtime) {}
  context(const context &) = delete;
  context &operator=(const context &) = delete;
  MW_INLINE ~context() {
    if (notes_) clear(notes_);
  }

  mw_runtime runtime() const { return call_ ? call_->runtime : runtime_; }
  // Null unless a thunk's results are being written.
  const mw_call *call() const { return call_; }

  char *allocate(size_t size) {
    char *memory = call_ ? call_->host->scratch(call_, size) : reinterpret_cast<char *>(add_note(size) + 1);
    if (!memory) throw std::bad_alloc();
    return memory;
  }

  char *copy(const void *start, size_t size) {
    return size == 0 ? nullptr : static_cast<char *>(std::memcpy(allocate(size), start, size));
  }

  mw_ref release_later(mw_ref reference) { return add_note(0)->reference = reference; }

  // Puts a reference that is ours in a slot. A thunk gives it away, and a call into Lua only lends it.
  mw_ref hand_over(mw_ref reference) { return call_ ? reference : release_later(reference); }

  // Whether what is written may be gone before the host reads it.
  bool is_fleeting = false;
  const lent_object *lent = nullptr;
  size_t lent_count = 0;

 private:
  struct alignas(16) note {
    note *next;
    mw_ref reference;
  };

  note *add_note(size_t size) { return notes_ = new (::operator new(sizeof(note) + size)) note{notes_, nullptr}; }

  static void clear(note *first) noexcept {
    while (first) {
      if (first->reference) host().release(first->reference);
      ::operator delete(std::exchange(first, first->next));
    }
  }

  const mw_call *call_ = nullptr;
  mw_runtime runtime_ = 0;
  note *notes_ = nullptr;
};

// A codec has `taken<Direct>()` and `given()`, which are its forms from and to Lua, and `read<Direct>` and
// `write<Direct>`. `Direct` means a thunk's own argument or result: the host lends the one and makes room for the
// other. A type with no other codec is a bound class.
template <class T, class = void>
struct codec;

// What most codecs say of themselves.
struct codec_defaults {
  static constexpr bool is_class = false;
  // It is all in its slot.
  static constexpr bool is_scalar = false;
  // What is read points into memory that lasts only for the call.
  static constexpr bool is_view = false;
  // Its form can be that of a list's items.
  static constexpr bool is_item = true;
};

template <class T, class = void>
inline constexpr bool has_converter = false;
template <class T>
inline constexpr bool has_converter<T, std::void_t<typename converter<T>::lua_type>> = true;

template <class T>
struct is_class_reference : std::false_type {};
template <class T>
struct is_class_reference<T &> : std::bool_constant<!std::is_const_v<T> && codec<std::decay_t<T>>::is_class> {};

// The codec of a parameter or a result as it is declared.
template <class T>
using codec_of = codec<std::conditional_t<is_class_reference<T>::value, T, std::decay_t<T>>>;

inline bool is_absent(const mw_slot &slot) { return slot.words[1] == MW_ABSENT; }

}  // namespace detail
}  // namespace moonwire

#endif  // MOONWIRE_CODEC_HPP
