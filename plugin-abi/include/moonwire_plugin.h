// The Moonwire plugin ABI. A plugin includes this file, links to nothing, and defines
//
//     MW_EXPORT const mw_module *moonwire_plugin_entry(const mw_host *host);
//
// Generated from src/abi.rs. To update: MOONWIRE_BLESS=1 cargo test -p moonwire-plugin --test header

#ifndef MOONWIRE_PLUGIN_H
#define MOONWIRE_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define MW_EXTERN extern "C"
#else
#define MW_EXTERN extern
#endif

// Marks the definition of `moonwire_plugin_entry`.
#ifdef _WIN32
#define MW_EXPORT MW_EXTERN __declspec(dllexport)
#else
#define MW_EXPORT MW_EXTERN __attribute__((visibility("default")))
#endif

// The value of `mw_module.abi`.
#define MW_ABI \
  {MW_ABI_MAJOR, MW_ABI_MINOR, sizeof(mw_module), sizeof(mw_type), sizeof(mw_field), sizeof(mw_icall), sizeof(mw_param)}

// The length of an array of descriptors.
#define MW_COUNT(array) (sizeof(array) / sizeof((array)[0]))

struct mw_call;

// A plugin loads only in a host with the same major version.
#define MW_ABI_MAJOR 1

// Rises when something is appended. A plugin loads in a host whose minor version is the same or higher.
#define MW_ABI_MINOR 0

// The most parameters an icall can have.
#define MW_MAX_PARAMS 32

// The most results an icall can have.
#define MW_MAX_RESULTS 16

// See `mw_slot.words`. No string is so long.
#define MW_ABSENT 9223372036854775807

// The thunk changes this value or object. No other argument or running call then uses the same object.
#define MW_PARAM_MUTABLE 1

// The thunk takes this object over, even if it fails. The host never drops it, and its Lua value goes stale.
#define MW_PARAM_CONSUMED 2

// This argument or result may be nil, and such arguments at the end may be left out. See `mw_slot.words`.
#define MW_PARAM_OPTIONAL 4

// This argument of an enum type is flags: it may have any of the bits that the members have.
#define MW_PARAM_COMBINED 8

// This argument or result is a Lua list of the type, which is a number type, "bool" or a value. It crosses as a copy:
// `mw_slot.text` has its first item and its count of items, and the lifetimes of text. Only an argument is aligned.
#define MW_PARAM_ARRAY 16

// The thunk reads the state. The host refuses the call while one that writes it is running.
#define MW_ICALL_READS_STATE 1

// The thunk writes the state. The host refuses the call while one that reads or writes it is running.
#define MW_ICALL_WRITES_STATE 2

// Lua cannot see the field. It is listed so that a change of layout is noticed.
#define MW_FIELD_PRIVATE 1

// Lua can read the field but not assign to it.
#define MW_FIELD_READ_ONLY 2

// How a thunk ended.
typedef int32_t mw_status;

// A level for `mw_host.log`.
typedef uint32_t mw_log_level;

// How Lua reaches an icall.
typedef uint32_t mw_role;

// What a type is to the host.
typedef uint32_t mw_kind;

// The ABI that a plugin was built with. In C, `MW_ABI` fills it in.
typedef struct mw_abi {
  // `MW_ABI_MAJOR`.
  uint16_t major;
  // `MW_ABI_MINOR`.
  uint16_t minor;
  // `sizeof(mw_module)`. The host takes members that lie past a size as zero.
  uint16_t module_size;
  // `sizeof(mw_type)`.
  uint16_t type_size;
  // `sizeof(mw_field)`.
  uint16_t field_size;
  // `sizeof(mw_icall)`.
  uint16_t icall_size;
  // `sizeof(mw_param)`.
  uint16_t param_size;
} mw_abi;

// A field of a type. The host reads and writes a public one in place, with no thunk.
typedef struct mw_field {
  // The name that Lua uses.
  const char *name;
  // A number type, "bool" (one byte) or a value type. A private field may have any type of the module.
  const char *type_name;
  // Bytes from the start of the type.
  size_t offset;
  // `MW_FIELD_*` bits.
  uint32_t flags;
  // The number of an enum's member.
  int64_t value;
  // Documentation. May be null.
  const char *doc;
} mw_field;

// The host's functions. Lifetime: the process. Members are only ever appended.
typedef struct mw_host {
  // The size of this struct in the host.
  uint32_t size;
  // The host's `MW_ABI_MAJOR`.
  uint16_t abi_major;
  // The host's `MW_ABI_MINOR`.
  uint16_t abi_minor;
  // Copies the reason why the call failed, and returns `MW_ERROR` for the thunk to return next.
  // Thread: the call's. Lifetime: `message` is not kept.
  mw_status (*fail)(const struct mw_call *call, const char *message, size_t len);
  // Gives `len` bytes to build a "text" or "bytes" result in, or null if there is no memory.
  // Thread: the call's. Lifetime: until the host has read the results; the host frees them.
  char *(*scratch)(const struct mw_call *call, size_t len);
  // Writes a line to the host's log.
  // Thread: any. Lifetime: `message` is not kept.
  void (*log)(mw_log_level level, const char *message, size_t len);
  // Whether the calling thread owns a runtime.
  // Thread: any.
  bool (*is_owner_thread)(void);
  // Gives the function table of a named extension, or null if the host lacks it. ABI 1.0 defines none.
  // Thread: any. Lifetime: `name` is not kept; the table lives as long as the process.
  const void *(*extension)(const char *name);
} mw_host;

// What a thunk knows of its call. Lifetime: the call. The host makes it, and may append members.
typedef struct mw_call {
  // The host's functions.
  const struct mw_host *host;
  // The module's state in the calling runtime, or null if it declares none.
  void *state;
  // The `data` of the icall's descriptor.
  void *data;
} mw_call;

// Bytes by pointer and length. They may contain NUL.
typedef struct mw_span {
  // The first byte. May be null if `len` is 0.
  const char *ptr;
  // The number of bytes.
  size_t len;
} mw_span;

// One argument or result. The type's name in the descriptor says which member is in use.
typedef union mw_slot {
  // "i8", "i16", "i32" and "i64", checked to fit. "bool", as 0 or 1. An enum, checked to be a member.
  int64_t i;
  // "u8", "u16", "u32" and "u64", checked to fit. A "u64" is a Lua integer bit for bit.
  uint64_t u;
  // "f32", checked to fit, and "f64".
  double f;
  // A value or an object. As a result, the host has set it to memory for the thunk to fill,
  // which for an object is zeroed.
  // Lifetime: the call. Two value arguments may be the same memory.
  void *p;
  // "text", which is UTF-8, and "bytes". An argument is followed by a NUL and lives for the call.
  // A result must outlive the thunk: static, part of an argument or the state, or from `mw_host.scratch`.
  struct mw_span text;
  // An optional argument or result is nil if `words[1]` is `MW_ABSENT`. For such a result the host has zeroed it.
  uint64_t words[2];
} mw_slot;

// The code of an icall. `args` and `results` hold one slot for each that the descriptor lists.
// No longjmp, exception or panic may leave it.
// Thread: the one that owns the calling runtime. Runtimes on different threads may call it at once.
typedef mw_status (*mw_thunk)(const struct mw_call *call, const union mw_slot *args, union mw_slot *results);

// A type. A new version of the plugin is accepted only if it lays the type out as the running one does.
typedef struct mw_type {
  // Unique within the module.
  const char *name;
  // One of `MW_KIND_*`.
  mw_kind kind;
  // Its size in bytes.
  size_t size;
  // Its alignment in bytes: a power of two. An enum's may be 0.
  size_t align;
  // Every field, private ones too.
  const struct mw_field *fields;
  // The number of `fields`.
  size_t field_count;
  // Whatever else the layout depends on, as text that is compared between versions. May be null.
  const char *layout;
  // Releases what an object or the state holds, once; `args[0].p` points to it. May be null.
  mw_thunk drop;
  // Documentation. May be null.
  const char *doc;
} mw_type;

// A parameter or a result.
typedef struct mw_param {
  // Shown in error messages. May be null.
  const char *name;
  // A name listed at `mw_slot`, or that of a value, object or enum type of the module.
  const char *type_name;
  // `MW_PARAM_*` bits.
  uint32_t flags;
} mw_param;

// One entry of the icall table. Its full name is `module.Owner::name(types)`.
// Icalls that differ in their parameters' types and not in name, owner or role are overloads. A call takes the first
// of those that convert the fewest numbers between integer and float.
typedef struct mw_icall {
  // The name that Lua uses.
  const char *name;
  // The name of the type it belongs to, or null for a function of the module.
  const char *owner;
  // One of `MW_ROLE_*`.
  mw_role role;
  // `MW_ICALL_*` bits.
  uint32_t flags;
  // The parameters, in order.
  const struct mw_param *params;
  // At most `MW_MAX_PARAMS`.
  size_t param_count;
  // The results, in order.
  const struct mw_param *results;
  // At most `MW_MAX_RESULTS`.
  size_t result_count;
  // The code.
  mw_thunk thunk;
  // Passed to the thunk as `mw_call.data`. The host never reads through it.
  void *data;
  // Documentation. May be null.
  const char *doc;
} mw_icall;

// All that a plugin exports. In every descriptor zero means the default, and strings are UTF-8 ending in NUL.
// Lifetime: it and all that it points to stay valid and unchanged while the library is loaded.
typedef struct mw_module {
  // `MW_ABI`.
  struct mw_abi abi;
  // What Lua passes to `require`, whatever the file is called.
  const char *name;
  // The types, in any order.
  const struct mw_type *types;
  // The number of `types`.
  size_t type_count;
  // The icall table. A reload swaps all of it at once.
  const struct mw_icall *icalls;
  // The number of `icalls`.
  size_t icall_count;
  // The name of the state's type, or null. The host keeps one for each runtime, across reloads.
  // A plugin's own statics start afresh in each version.
  const char *state_type;
  // Fills the zeroed state at `results[0].p`, once for each runtime. May be null.
  mw_thunk state_init;
  // Documentation. May be null.
  const char *doc;
} mw_module;

// The type of `moonwire_plugin_entry`, the one symbol that a plugin exports. Null refuses the host.
// Thread: any. It may be called more than once. Lifetime: a library that has it is never unloaded.
typedef const struct mw_module *(*mw_entry)(const struct mw_host *host);

// Every result is written.
#define MW_OK 0

// No result is written, and `mw_host.fail` has the reason.
#define MW_ERROR 1

// Reserved for calls that finish later. A host of ABI 1.0 reports it as an error.
#define MW_PENDING 2

// Something failed.
#define MW_LOG_ERROR 1

// Something looks wrong.
#define MW_LOG_WARN 2

// Worth knowing.
#define MW_LOG_INFO 3

// For whoever debugs the plugin.
#define MW_LOG_DEBUG 4

// `module.name(...)`, or with an owner `module.Owner.name(...)`.
#define MW_ROLE_FUNCTION 0

// `x:name(...)`. The first parameter is the owner.
#define MW_ROLE_METHOD 1

// `module.Owner(...)`, and `module.Owner.name(...)`.
#define MW_ROLE_CONSTRUCTOR 2

// Reading `x.name`. The one parameter is the owner, and there is one result.
#define MW_ROLE_GETTER 3

// `x.name = value`. The parameters are the owner and the value.
#define MW_ROLE_SETTER 4

// Reading `module.name` or `module.Owner.name`: a constant or a static property. No parameter, and one result.
#define MW_ROLE_STATIC_GETTER 5

// Assigning to those. The one parameter is the value.
#define MW_ROLE_STATIC_SETTER 6

// An operator of the owner, which is one of its parameters. The name is that of Lua's metamethod: `__add` and the
// other arithmetic and bitwise ones, `__concat`, `__eq`, `__lt`, `__le`, `__len`, `__tostring`, `__call`, and for
// keys that are no member `__index` and `__newindex`.
#define MW_ROLE_OPERATOR 7

// Called by the host, with no owner, parameter or result. The name says when:
// "load" as a runtime takes the module's first version, "before_reload" in the old version of a swap,
// "after_reload" in the new one, and "unload" as the runtime closes, after its objects and before its state.
// If one of the first two fails, the new version is refused.
#define MW_ROLE_HOOK 8

// Plain bytes, copied when read from a field or stored in one. Aligned to at most 16.
#define MW_KIND_VALUE 0

// Passed by reference and owned by Lua. The host allocates it and may move it between calls.
#define MW_KIND_OBJECT 1

// Never seen by Lua: the state, or the type of a private field. Its fields may lie behind a pointer.
#define MW_KIND_INTERNAL 2

// A private field's type whose layout is unknown. While one is live, no other version is swapped in.
#define MW_KIND_OPAQUE 3

// Named integers. Its `fields` are its members, which need only a name and a value. Scripts hold those numbers, so a
// new version may add and remove members but not renumber them.
#define MW_KIND_ENUM 4

#endif  /* MOONWIRE_PLUGIN_H */
