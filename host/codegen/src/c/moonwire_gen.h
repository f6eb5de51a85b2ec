// What generated bindings rely on. It is the same for every module, and compiles as C99 and as C++17.

#ifndef MOONWIRE_GEN_H
#define MOONWIRE_GEN_H

#ifdef MW_GEN_PLUGIN
#include <moonwire_plugin.h>
#else
#include <moonwire.h>
#endif

#include <stdio.h>
#include <string.h>

#define MW_GEN_MEMBER(type, member) (((type *)0)->member)
#define MW_GEN_HAS_SIZE(type, member, wanted) (sizeof(MW_GEN_MEMBER(type, member)) == sizeof(wanted))
// Whether a struct is its listed fields and the padding that its alignment calls for.
#define MW_GEN_FILLS(type, listed, align) (sizeof(type) == (sizeof(listed) + (align)-1) / (align) * (align))
// C99 has no `alignof`, but GCC, Clang and MSVC have this. The host takes no more than 4096.
#define MW_GEN_ALIGN(type) (__alignof(type) < 4096 ? __alignof(type) : 4096)

#ifdef __GNUC__
#define MW_GEN_PRAGMA(text) _Pragma(#text)
#else
#define MW_GEN_PRAGMA(text)
#endif

// A whole struct can only initialise a member of its own type, so this compiles only if `type` starts with a `base`.
#define MW_GEN_STARTS_WITH(type, base, name)                           \
  MW_GEN_PRAGMA(GCC diagnostic push)                                   \
  MW_GEN_PRAGMA(GCC diagnostic ignored "-Wmissing-braces")             \
  MW_GEN_PRAGMA(GCC diagnostic ignored "-Wmissing-field-initializers") \
  MW_GEN_PRAGMA(GCC diagnostic ignored "-Wunused-function")            \
  static inline size_t name(const base *mw_base) {                     \
    (void)mw_base;                                                     \
    return sizeof(MW_GEN_LITERAL(type){*mw_base});                     \
  }                                                                    \
  MW_GEN_PRAGMA(GCC diagnostic pop)

#ifdef __cplusplus

#include <exception>
#include <initializer_list>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

template <class Found, class Wanted>
constexpr bool mw_gen_is_integer = std::is_enum_v<Found> || std::is_same_v<Found, char> ||
                                   (std::is_integral_v<Found> && std::is_signed_v<Found> == std::is_signed_v<Wanted>);

// 0 for a class that is only declared.
template <class T, class = void>
constexpr size_t mw_gen_size = 0;
template <class T>
constexpr size_t mw_gen_size<T, std::void_t<decltype(sizeof(T))>> = sizeof(T);
template <class T, class = void>
constexpr size_t mw_gen_align = 1;
template <class T>
constexpr size_t mw_gen_align<T, std::void_t<decltype(sizeof(T))>> = MW_GEN_ALIGN(T);
template <class T>
using mw_gen_same = T;

// Compilers find the members of any class that are not in a virtual base, though the standard does not promise it.
#define MW_GEN_BEGIN_OFFSETS \
  MW_GEN_PRAGMA(GCC diagnostic push) MW_GEN_PRAGMA(GCC diagnostic ignored "-Winvalid-offsetof")
#define MW_GEN_END_OFFSETS MW_GEN_PRAGMA(GCC diagnostic pop)
#define MW_GEN_LITERAL(type) mw_gen_same<type>

template <class Derived, class Base>
inline size_t mw_gen_base_offset() {
  // The cast down does not compile for a virtual base, which has no fixed offset.
  static_assert(sizeof(static_cast<Derived *>(static_cast<Base *>(nullptr))) > 0);
  const uintptr_t address = 0x10000;
  return reinterpret_cast<uintptr_t>(static_cast<Base *>(reinterpret_cast<Derived *>(address))) - address;
}

#define MW_GEN_TYPE_OF(type, member) std::remove_cv_t<std::remove_reference_t<decltype(MW_GEN_MEMBER(type, member))>>
#define MW_GEN_ASSERT(holds, name) static_assert(holds, #name)
#define MW_GEN_IS(type, member, wanted) (std::is_same_v<MW_GEN_TYPE_OF(type, member), wanted>)
#define MW_GEN_IS_INTEGER(type, member, wanted) \
  (mw_gen_is_integer<MW_GEN_TYPE_OF(type, member), wanted> && MW_GEN_HAS_SIZE(type, member, wanted))
#define MW_GEN_LIST(type, ...) std::initializer_list<type>{__VA_ARGS__}.begin()

#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
#define MW_GEN_TRY try
#define MW_GEN_CATCH(call)                                                    \
  catch (const std::exception &mw_error) {                                    \
    return mw_gen_fail(call, mw_error.what());                                \
  }                                                                           \
  catch (...) {                                                               \
    return mw_gen_fail(call, "it threw something that is no std::exception"); \
  }
#else
#define MW_GEN_TRY
#define MW_GEN_CATCH(call)
#endif

// Becomes a pointer to whichever kind of byte the engine takes.
struct mw_gen_bytes {
  explicit mw_gen_bytes(const void *first) : start(first) {}
  template <class Byte>
  operator const Byte *() const {
    static_assert(sizeof(std::conditional_t<std::is_void_v<Byte>, char, Byte>) == 1, "bytes need a pointer to bytes");
    return static_cast<const Byte *>(start);
  }
  const void *start;
};

#else

// C99 has no static assertion and cannot compare types. Here a false claim is an array of negative size, and a member
// of another type is an operand that `-` or `%` refuses.
#define MW_GEN_ASSERT(holds, name) extern char name[(holds) ? 1 : -1]
#define MW_GEN_IS(type, member, wanted) \
  (sizeof(&MW_GEN_MEMBER(type, member) - (wanted *)1) > 0 && MW_GEN_HAS_SIZE(type, member, wanted))
#define MW_GEN_IS_INTEGER(type, member, wanted) \
  (sizeof(MW_GEN_MEMBER(type, member) % 2) > 0 && MW_GEN_HAS_SIZE(type, member, wanted))
#define MW_GEN_LIST(type, ...) ((type const[]){__VA_ARGS__})
#define MW_GEN_LITERAL(type) (type)
#define MW_GEN_BEGIN_OFFSETS
#define MW_GEN_END_OFFSETS

static inline const void *mw_gen_bytes(const void *first) { return first; }

#endif

// A span of a C string. That of null has a null pointer.
static inline mw_span mw_gen_span(const char *text) {
  const mw_span span = {text, text ? strlen(text) : 0};
  return span;
}

static inline mw_slot mw_gen_nil(void) {
  mw_slot slot;
  slot.words[0] = 0;
  slot.words[1] = MW_ABSENT;
  return slot;
}

static inline bool mw_gen_is_nil(mw_slot slot) { return slot.words[1] == MW_ABSENT; }

#define MW_GEN_SLOT(name, type, member)    \
  static inline mw_slot name(type value) { \
    mw_slot slot;                          \
    slot.words[0] = slot.words[1] = 0;     \
    slot.member = value;                   \
    return slot;                           \
  }
MW_GEN_SLOT(mw_gen_integer, int64_t, i)
MW_GEN_SLOT(mw_gen_number, double, f)
MW_GEN_SLOT(mw_gen_pointer, void *, p)
MW_GEN_SLOT(mw_gen_text, mw_span, text)
MW_GEN_SLOT(mw_gen_ref, mw_ref, reference)

static inline mw_slot mw_gen_items(const void *first, size_t count) {
  const mw_span items = {(const char *)first, count};
  return mw_gen_text(items);
}

// Rounds towards zero. A plain cast would be undefined for NaN, which gives 0, and past the ends, which give those.
static inline int64_t mw_gen_truncate(double number) {
  if (number >= 9223372036854775808.0) return INT64_MAX;
  if (number >= -9223372036854775808.0) return (int64_t)number;
  return number < 0 ? INT64_MIN : 0;
}

// A size of 0 is that of a plugin's enum which is never in memory, and which C holds in 64 bits.
static inline void mw_gen_store_integer(void *place, int64_t value, size_t size) {
  const uint8_t byte = (uint8_t)value;
  const uint16_t half = (uint16_t)value;
  const uint32_t word = (uint32_t)value;
  if (size == 1) memcpy(place, &byte, 1);
  if (size == 2) memcpy(place, &half, 2);
  if (size == 4) memcpy(place, &word, 4);
  if (size == 0 || size == 8) memcpy(place, &value, 8);
}

static inline mw_status mw_gen_fail(const mw_call *call, const char *reason) {
  const mw_span span = mw_gen_span(reason ? reason : "it failed");
  return call->host->fail(span.ptr, span.len);
}

static inline mw_status mw_gen_fail_code(const mw_call *call, long long code) {
  char reason[48];
  snprintf(reason, sizeof reason, "it failed with code %lld", code);
  return mw_gen_fail(call, reason);
}

static inline bool mw_gen_has_nul(mw_slot slot) {
  return !mw_gen_is_nil(slot) && slot.text.len > 0 && memchr(slot.text.ptr, 0, slot.text.len) != NULL;
}

// Takes an object from Lua, with any share that Lua has, and gives false after an error.
static inline bool mw_gen_take(const mw_call *call, mw_slot handle, const mw_type *type, void **memory) {
  if (mw_gen_is_nil(handle)) return true;
  *memory = call->host->borrow(handle.reference, type, false);
  if (!*memory) return false;
  call->host->give_back(handle.reference, false);
  return call->host->forget(call->runtime, type, *memory) == MW_OK;
}

// Makes a result of `count` items, and gives their memory, or null after an error.
static inline char *mw_gen_reserve(const mw_call *call, mw_slot *result, size_t count, size_t size) {
  char *memory = count < SIZE_MAX / size ? call->host->scratch(call, count * size + 1) : NULL;
  if (!memory) mw_gen_fail(call, "there is no memory for its result");
  *result = mw_gen_items(memory, count);
  return memory;
}

// Results are copied, because the engine's memory may be gone when the host reads them. These give false after an
// error.
static inline bool mw_gen_give_items(const mw_call *call, mw_slot *result, const void *first, size_t count,
                                     size_t size) {
  char *memory = mw_gen_reserve(call, result, count, size);
  if (memory && count > 0) memcpy(memory, first, count * size);
  return memory != NULL;
}

static inline bool mw_gen_give_text(const mw_call *call, mw_slot *result, const char *text) {
  *result = mw_gen_nil();
  return !text || mw_gen_give_items(call, result, text, strlen(text), 1);
}

#ifdef __cplusplus

inline mw_status mw_gen_fail(const mw_call *call, std::string_view reason) {
  return call->host->fail(reason.data(), reason.size());
}

inline bool mw_gen_give_text(const mw_call *call, mw_slot *result, std::string_view text) {
  return mw_gen_give_items(call, result, text.data(), text.size(), 1);
}

template <class Text>
inline bool mw_gen_give_text(const mw_call *call, mw_slot *result, const std::optional<Text> &text) {
  *result = mw_gen_nil();
  return !text || mw_gen_give_text(call, result, *text);
}

template <class Item, class Range>
inline bool mw_gen_give_range(const mw_call *call, mw_slot *result, const Range &range) {
  const auto count = static_cast<size_t>(std::distance(std::begin(range), std::end(range)));
  char *memory = mw_gen_reserve(call, result, count, sizeof(Item));
  if (!memory) return false;
  for (auto &&found : range) {
    const Item item = static_cast<Item>(found);
    memcpy(memory, &item, sizeof item);
    memory += sizeof item;
  }
  return true;
}

template <class Item, class Range>
inline bool mw_gen_give_range(const mw_call *call, mw_slot *result, const std::optional<Range> &range) {
  *result = mw_gen_nil();
  return !range || mw_gen_give_range<Item>(call, result, *range);
}

#endif

#ifndef MW_GEN_PLUGIN

// The arguments of `mw_site_open`.
typedef struct mw_gen_site {
  const char *module;
  const char *function;
  const mw_value *params;
  size_t param_count;
  const mw_value *results;
  size_t result_count;
} mw_gen_site;

static inline mw_status mw_gen_open(const mw_gen_site *site, mw_runtime runtime, mw_site *handle) {
  if (*handle != 0) return MW_OK;
  return mw_site_open(runtime, site->module, site->function, site->params, site->param_count, site->results,
                      site->result_count, handle);
}

// Writes a result as the C type that it has by default. A `type_id` here is the address of a descriptor.
static inline void mw_gen_store(const mw_value *type, const mw_slot *slot, void *place) {
  const mw_type *named = (const mw_type *)type->type_id;
  switch (type->flags & MW_PARAM_ARRAY ? MW_TYPE_BYTES : type->basic) {
    case MW_TYPE_BOOL:
    case MW_TYPE_I8:
    case MW_TYPE_U8:
      mw_gen_store_integer(place, slot->i, 1);
      break;
    case MW_TYPE_I16:
    case MW_TYPE_U16:
      mw_gen_store_integer(place, slot->i, 2);
      break;
    case MW_TYPE_I32:
    case MW_TYPE_U32:
      mw_gen_store_integer(place, slot->i, 4);
      break;
    case MW_TYPE_I64:
    case MW_TYPE_U64:
      mw_gen_store_integer(place, slot->i, 8);
      break;
    case MW_TYPE_F32:
      *(float *)place = (float)slot->f;
      break;
    case MW_TYPE_F64:
      *(double *)place = slot->f;
      break;
    case MW_TYPE_POINTER:
      *(void **)place = slot->p;
      break;
    case MW_TYPE_TEXT:
    case MW_TYPE_BYTES:
      *(mw_span *)place = slot->text;
      break;
    default:
      if (named && named->kind == MW_KIND_ENUM) {
        mw_gen_store_integer(place, slot->i, named->size);
      } else if (named && named->kind == MW_KIND_VALUE) {
        memcpy(place, slot->p, named->size);
      } else {
        *(mw_ref *)place = slot->reference;
      }
  }
}

// Calls a site with default marshalling, and writes each result at its place.
static inline mw_status mw_gen_call(const mw_gen_site *site, mw_runtime runtime, mw_site *handle, const mw_slot *args,
                                    void *const *places) {
  mw_slot results[MW_MAX_RESULTS];
  mw_status status = mw_gen_open(site, runtime, handle);
  if (status == MW_OK) status = mw_site_call(*handle, args, results);
  for (size_t index = 0; status == MW_OK && places && index < site->result_count; index++) {
    mw_gen_store(&site->results[index], &results[index], places[index]);
  }
  return status;
}

// The memory of the object that a reference holds, or null if it is gone or of another type.
static inline void *mw_gen_object(mw_ref object, const mw_type *type) {
  void *memory = object ? mw_get_host()->borrow(object, type, false) : NULL;
  if (memory) mw_get_host()->give_back(object, false);
  return memory;
}

#endif
#endif
