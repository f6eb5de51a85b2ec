// Tells the host what a type's memory depends on. What cannot be shown to be the same in a new version refuses a swap.

#ifndef MOONWIRE_LAYOUT_HPP
#define MOONWIRE_LAYOUT_HPP

#include <algorithm>
#include <list>
#include <set>
#include <unordered_set>

#include "containers.hpp"
#include "schema.hpp"

namespace moonwire::detail {

// The same for two builds whose standard types, and this header's, are laid out alike.
inline std::string library_layout() {
#if defined(_LIBCPP_VERSION)
  std::string text = "libc++ " + std::to_string(_LIBCPP_VERSION);
#elif defined(_GLIBCXX_RELEASE)
  std::string text = "libstdc++ " + std::to_string(_GLIBCXX_RELEASE);
#elif defined(_MSVC_STL_UPDATE)
  std::string text = "MSVC " + std::to_string(_MSVC_STL_UPDATE);
#else
  std::string text = __VERSION__;
#endif
#ifdef __clang__
  // It spells types in its own way.
  text += " clang";
#endif
  // These sizes differ with the library's debug modes.
  for (const size_t size : {sizeof(std::string), sizeof(std::vector<int>), sizeof(ledger)})
    text += " " + std::to_string(size);
  // Raise it with any change to `ledger` or `value`.
  return text + ", moonwire.hpp 1";
}

// Different in each version of a plugin, since none is ever unloaded.
inline std::string unproved_layout() {
  return "the build at " + std::to_string(reinterpret_cast<uintptr_t>(&linked_host));
}

// The types that a type holds, if nothing else but the library decides its layout.
template <class T>
struct contents : std::false_type, type_list<> {};
template <class... T>
struct holding : std::true_type, type_list<std::remove_cv_t<T>...> {};

template <>
struct contents<std::string> : holding<> {};
template <>
struct contents<bytes> : holding<> {};
template <>
struct contents<value> : holding<> {};
template <>
struct contents<function> : holding<> {};
template <>
struct contents<table> : holding<> {};
template <class T, size_t Size>
struct contents<T[Size]> : holding<T> {};
template <class T, size_t Size>
struct contents<std::array<T, Size>> : holding<T> {};
template <class T>
struct contents<std::vector<T>> : holding<T> {};
template <class T>
struct contents<std::deque<T>> : holding<T> {};
template <class T>
struct contents<std::list<T>> : holding<T> {};
template <class T>
struct contents<std::set<T>> : holding<T> {};
template <class T>
struct contents<std::unordered_set<T>> : holding<T> {};
template <class T>
struct contents<std::optional<T>> : holding<T> {};
template <class T>
struct contents<std::unique_ptr<T>> : holding<T> {};
template <class T>
struct contents<std::shared_ptr<T>> : holding<T> {};
template <class T>
struct contents<std::weak_ptr<T>> : holding<T> {};
template <class T>
struct contents<T *> : holding<T> {};
template <class Key, class T>
struct contents<std::pair<Key, T>> : holding<Key, T> {};
template <class Key, class T>
struct contents<std::map<Key, T>> : holding<Key, T> {};
template <class Key, class T>
struct contents<std::unordered_map<Key, T>> : holding<Key, T> {};

// Stands for what a pointer may point to that has no size: void, a function, an incomplete type.
struct unsized {};
template <class T, class = void>
struct sized {
  using type = unsized;
};
template <class T>
struct sized<T, std::void_t<std::enable_if_t<std::is_object_v<T>>, decltype(sizeof(T))>> {
  using type = T;
};

template <class T>
const char *member_type(schema &module);

template <class... T>
void list_contents(schema &module, type_draft &type, type_list<T...>) {
  const auto add = [&](const char *(*type_name)(schema &)) {
    const char *name = module.keep(std::to_string(type.fields.size()));
    type.fields.push_back({{name, nullptr, 0, MW_FIELD_PRIVATE, 0, nullptr, nullptr}, type_name, 0, nullptr});
  };
  (add(member_type<typename sized<T>::type>), ..., void(add));
}

// The name of the type of a field.
template <class T>
const char *member_type([[maybe_unused]] schema &module) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a pointer is not arithmetic.
  if constexpr (std::is_arithmetic_v<T> && sizeof(T) <= 8) {
    return schema::basic_name(basic_of<T>());
  } else if constexpr (std::is_same_v<T, void *>) {
    return schema::basic_name(MW_TYPE_POINTER);
  } else {
    if (const type_draft *known = module.find(&identity_of<T>)) return module.name_of(*known);
    type_draft &type = module.add_type<T>(spelling<T>(), MW_KIND_OPAQUE);
    type.raw.layout =
        module.keep(contents<T>::value ? std::string(spelling<T>()) + ", " + library_layout() : unproved_layout());
    list_contents(module, type, contents<T>());
    return type.raw.name;
  }
}

struct anything {
  template <class T>
  operator T() const;
};
template <size_t>
using anything_at = anything;

template <class T, class Indices, class = void>
inline constexpr bool takes = false;
template <class T, size_t... Index>
inline constexpr bool takes<T, std::index_sequence<Index...>, std::void_t<decltype(T{anything_at<Index>()...})>> = true;
template <class T, class Indices, class = void>
inline constexpr bool takes_more = false;
template <class T, size_t... Index>
inline constexpr bool
    takes_more<T, std::index_sequence<Index...>, std::void_t<decltype(T{anything_at<Index>()..., {}})>> = true;

// No less than the number of an aggregate's bases and members: each item of a C array counts.
template <class T, size_t Count = 0>
constexpr size_t member_count() {
  using indices = std::make_index_sequence<Count>;
  if constexpr (!std::is_aggregate_v<T> || Count > 64)
    return SIZE_MAX;
  else if constexpr (takes<T, indices> && !takes_more<T, indices>)
    return Count;
  else
    return member_count<T, Count + 1>();
}

// Whether the listed fields are all that a class has: they fill it, or are as many as its initialiser takes.
template <class T>
bool is_fully_listed(const type_draft &type) {
  std::map<size_t, size_t> spans;
  for (const field_draft &field : type.fields) spans.emplace(field.raw.offset, field.size);
  size_t end = 0;
  for (const auto &[offset, size] : spans) end = offset == end ? end + size : end;
  // An object goes on with the virtual functions of the version that made it.
  return !std::is_polymorphic_v<T> && (end == sizeof(T) || spans.size() == member_count<T>());
}

// Whether a field lies in the padding at the end of the base, which a migration would copy over it.
template <class T>
bool shares_padding(const type_draft &type) {
  const identity &own = identity_of<T>;
  const identity *base = own.base;
  return base && std::any_of(type.fields.begin(), type.fields.end(), [&](const field_draft &field) {
           return !(field.raw.flags & MW_FIELD_BASE) && field.raw.offset - own.base_offset < base->size;
         });
}

// A type with no `layout` is migrated by its fields. One with it is kept only while that and its fields are the same.
template <class T>
void settle_layout(schema &module, type_draft &type) {
  if (!type.raw.module) identity_of<T>.is_own = true;
  if (type.version)
    type.raw.layout = module.keep(std::string("version ") + type.version + ", " + library_layout());
  else if (!is_fully_listed<T>(type))
    type.raw.layout = module.keep(unproved_layout());
  else if (!is_relocatable<T>::value || shares_padding<T>(type))
    type.raw.layout = module.keep(std::string(spelling<T>()) + ", " + library_layout());
}

// Where the part that `locate` finds lies in a `T`. No object is made, and none is read.
template <class T, class Locate>
size_t offset_in(Locate locate) {
  std::allocator<T> allocator;
  T *whole = allocator.allocate(1);
  const size_t offset = reinterpret_cast<uintptr_t>(locate(whole)) - reinterpret_cast<uintptr_t>(whole);
  allocator.deallocate(whole, 1);
  return offset;
}

// The size of a base without the padding at its end, where a derived class may put its members.
template <class Base>
size_t size_as_base() {
  struct probe : Base {
    char next;
  };
  return offset_in<probe>([](probe *whole) { return &whole->next; });
}

}  // namespace moonwire::detail

#endif  // MOONWIRE_LAYOUT_HPP
