// The Moonwire plugin ABI. A plugin includes this file, links to nothing, and defines
//
//     MW_EXPORT const mw_module *moonwire_plugin_entry(const mw_host *host);
//
// Generated from src/abi. To update: MOONWIRE_BLESS=1 cargo test -p moonwire-plugin --test header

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

struct mw_host;

// A plugin loads only in a host with the same major version.
#define MW_ABI_MAJOR 1

// Rises when something is appended. A plugin loads in a host whose minor version is the same or higher.
#define MW_ABI_MINOR 0

// The most parameters an icall can have.
#define MW_MAX_PARAMS 32

// The most results an icall can have.
#define MW_MAX_RESULTS 16

// The thunk reads the state. The host refuses the call while one that writes it is running.
#define MW_ICALL_READS_STATE 1

// The thunk writes the state. The host refuses the call while one that reads or writes it is running.
#define MW_ICALL_WRITES_STATE 2

// Any thread may call it, and several at once. It does not write the state, and passes no object, table or reference.
#define MW_ICALL_THREAD_SAFE 4

// It finishes later, and only a coroutine can call it. The thunk finds a ticket in `results[0].u`, and either fails, or
// returns `MW_PENDING` and has `mw_host.finish` called once with that ticket.
#define MW_ICALL_WAITS 8

// Lua cannot see the field. It is listed so that a swap can keep it.
#define MW_FIELD_PRIVATE 1

// Lua can read the field but not assign to it. Of a container's part: it is a key, so a migration must keep
// different ones apart.
#define MW_FIELD_READ_ONLY 2

// This field of an object is the object that it inherits from.
#define MW_FIELD_BASE 4

// See `mw_slot.words`. No string is so long.
#define MW_ABSENT 9223372036854775807

// The thunk changes this value, object or buffer. No other argument or running call then uses that object or buffer.
#define MW_PARAM_MUTABLE 1

// The thunk takes this object over, even if it fails. The host never drops it, and its Lua value goes stale.
#define MW_PARAM_CONSUMED 2

// It may be nil, and such arguments at the end may be left out. See `mw_slot.words`.
#define MW_PARAM_OPTIONAL 4

// This enum is flags: it may have any of the bits that the members have.
#define MW_PARAM_COMBINED 8

// A Lua list of the type, which crosses as a copy. An argument may also be a buffer, which is not copied.
#define MW_PARAM_ARRAY 16

// A Lua table from text to the type, which crosses as a copy.
#define MW_PARAM_MAP 32

// The last parameter takes all the arguments that are left, as a list.
#define MW_PARAM_VARIADIC 64

// This result is a new buffer, filled from a list's `mw_slot.items`.
#define MW_PARAM_BUFFER 128

// This result is a `ref` or `out` parameter in the author's language, and so part of the icall's signature.
#define MW_PARAM_OUT 256

// This object crosses as an `mw_ref`, and is not borrowed. An object inside a table argument must.
#define MW_PARAM_HANDLE 512

// This result is an object in memory of your own: set `mw_slot.p` to it, or to null for nil. One address is one Lua
// value, whether it is returned as its own type or as an ancestor, and an argument that is returned is that argument.
// If its type has a `release`, each such result gives Lua a share: Lua keeps one until the value is collected or
// destroyed, and releases the others at once. If not, scripts cannot destroy it: call `mw_host.forget` before you free
// it. While Lua has one, its layout cannot change.
#define MW_PARAM_EXTERNAL 1024

// `n * MW_PARAM_LENGTH`, with `MW_PARAM_ARRAY`: an argument must have exactly `n` items.
#define MW_PARAM_LENGTH 65536

// What an `mw_ref` points to.
typedef struct mw_referent mw_referent;

// How a thunk or one of the host's functions ended.
typedef int32_t mw_status;

// A level for `mw_host.log`.
typedef uint32_t mw_log_level;

// How Lua reaches an icall.
typedef uint32_t mw_role;

// What a type is to the host.
typedef uint32_t mw_kind;

// A type of `mw_slot` by number.
typedef uint32_t mw_basic;

// Bytes, or items, by pointer and count. Bytes may contain NUL.
typedef struct mw_span {
  // The first. May be null if `len` is 0.
  const char *ptr;
  // How many there are.
  size_t len;
} mw_span;

// Names a runtime on any thread, also after it has closed. Never 0.
typedef uint64_t mw_runtime;

// What a thunk knows of its call. Lifetime: the call. The host makes it, and may append members.
typedef struct mw_call {
  // The host's functions.
  const struct mw_host *host;
  // The module's state in the calling runtime, or null if it declares none. Use it only as the icall's flags say.
  void *state;
  // The `data` of the icall's descriptor, or what was posted.
  void *data;
  // The calling runtime.
  mw_runtime runtime;
} mw_call;

// A Lua value. One in an argument, of a thunk or of one of the host's functions, is lent for the call. One in a result
// is given to whoever gets the result.
// `mw_host.retain` gives one that lasts. It goes stale when the scripts restart, unless it is an object.
// Thread: the one that owns its runtime. A kept one that is used on another, or after its release, gives an error.
typedef const struct mw_referent *mw_ref;

// One argument or result. Its type and its `MW_PARAM_*` bits say which member is in use.
typedef union mw_slot {
  // "i8", "i16", "i32" and "i64", checked to fit. "bool", as 0 or 1. An enum, checked to be a member.
  int64_t i;
  // "u8", "u16", "u32" and "u64", checked to fit. A "u64" is a Lua integer bit for bit.
  uint64_t u;
  // "f32", checked to fit, and "f64".
  double f;
  // "pointer", which is light userdata, or nil for null.
  // A record: an `mw_slot` for each of its fields, with the lifetimes of text.
  // A value or an object, which lives for the call. Two value arguments may be the same memory. For a thunk's own
  // result the host has set this to memory to fill, zeroed for an object. Anywhere else, whoever gives one points
  // to it, and the host copies the value or takes the object over.
  void *p;
  // "text", which is UTF-8, and "bytes". An argument lives for the call, and "text" is followed by a NUL.
  // A result must outlive the thunk: static, part of an argument or the state, or from `mw_host.scratch`.
  struct mw_span text;
  // A list or a map, with the lifetimes of text. Numbers, bools, pointers and values are a C array, which is
  // aligned when the host makes it. Any other item is an `mw_slot`, and each entry of a map is two.
  struct mw_span items;
  // "function", "table", "any", and an object with `MW_PARAM_HANDLE`.
  mw_ref reference;
  // An optional argument or result is nil if `words[1]` is `MW_ABSENT`. For such a result the host has zeroed it.
  uint64_t words[2];
} mw_slot;

// An argument or a result of one of the host's functions. For a result, the caller says which type it wants, and the
// host checks and fills the slot. What that points to lasts until the thread next calls one of the host's functions
// but `scratch`, `retain` and `log`, so a thunk can return it as it is.
typedef struct mw_value {
  // One of `MW_TYPE_*`.
  mw_basic basic;
  // `MW_PARAM_*` bits.
  uint32_t flags;
  // See `mw_type.id`.
  const void *type_id;
  // The value.
  union mw_slot slot;
} mw_value;

// The code of an icall. `args` and `results` hold one slot for each that the descriptor lists.
// No longjmp, exception or panic may leave it.
// Thread: the one that owns the calling runtime, unless the icall is thread-safe. Runtimes may call it at once.
typedef mw_status (*mw_thunk)(const struct mw_call *call, const union mw_slot *args, union mw_slot *results);

// The host's functions. Lifetime: the process. Members are only ever appended.
// Thread: the one that owns the runtime, unless they say otherwise. None keeps a pointer that it is passed, but `data`.
// Each takes over the objects among its arguments, even if it fails.
typedef struct mw_host {
  // The size of this struct in the host.
  uint32_t size;
  // The host's `MW_ABI_MAJOR`.
  uint16_t abi_major;
  // The host's `MW_ABI_MINOR`.
  uint16_t abi_minor;
  // Notes why a thunk or the entry point failed, and returns `MW_ERROR`. If the message is that of an error which
  // Lua code has raised under this call, Lua gets that error's own value back.
  // Thread: any.
  mw_status (*fail)(const char *message, size_t len);
  // The reason for this thread's last `MW_ERROR`.
  // Thread: any. Lifetime: as the results in an `mw_value`.
  struct mw_span (*error)(void);
  // Gives `len` bytes, aligned to 16, to build a result in, or null if there is no memory.
  // Thread: the call's. Lifetime: until the host has read the results; the host frees them.
  char *(*scratch)(const struct mw_call *call, size_t len);
  // Writes a line to the host's log.
  // Thread: any.
  void (*log)(mw_log_level level, const char *message, size_t len);
  // Whether the calling thread owns a runtime.
  // Thread: any.
  bool (*is_owner_thread)(void);
  // Gives the function table of a named extension, or null if the host lacks it. ABI 1.0 defines none.
  // Thread: any. Lifetime: the process.
  const void *(*extension)(const char *name);
  // Makes a Lua value, and gives a reference to it, or null after an error. An empty list makes a table.
  mw_ref (*make)(mw_runtime runtime, const struct mw_value *value);
  // Converts a Lua value, with the checks of an argument.
  mw_status (*read)(mw_ref reference, struct mw_value *result);
  // Gives a reference to the same value that lasts until it is released. The collector leaves the value alone.
  mw_ref (*retain)(mw_ref reference);
  // Ends a reference that was given, also after its runtime has closed.
  void (*release)(mw_ref reference);
  // Whether two references are to the same value.
  bool (*is_same)(mw_ref first, mw_ref second);
  // Calls a Lua value, on the running coroutine. It cannot yield.
  mw_status (*call)(mw_ref function,
                    const struct mw_value *args,
                    size_t arg_count,
                    struct mw_value *results,
                    size_t result_count);
  // `table[key]`, with metamethods.
  mw_status (*get)(mw_ref table, const struct mw_value *key, struct mw_value *result);
  // `table[key] = value`, with metamethods.
  mw_status (*set)(mw_ref table, const struct mw_value *key, const struct mw_value *value);
  // `#table`, with metamethods.
  mw_status (*length)(mw_ref table, struct mw_value *result);
  // `next(table, key)`, which has two results.
  mw_status (*next)(mw_ref table, const struct mw_value *key, struct mw_value *results);
  // Borrows an object as the type `type_id`, and gives its memory, or null after an error.
  // Lifetime: until `give_back`, with the same `is_mutable`.
  void *(*borrow)(mw_ref object, const void *type_id, bool is_mutable);
  // Ends a borrow.
  void (*give_back)(mw_ref object, bool is_mutable);
  // Whether an object has been neither destroyed nor taken over.
  bool (*is_alive)(mw_ref object);
  // Drops an object now, unless it is in use. Its Lua value and its references go stale.
  mw_status (*destroy)(mw_ref object);
  // Takes an object from Lua: scripts can no longer destroy it, and releasing the reference that this gives does.
  // If it is in use then, the next pump destroys it. Gives null after an error.
  mw_ref (*own)(mw_ref object);
  // Makes the Lua value of an `MW_PARAM_EXTERNAL` object stale, if it has one, and releases no share of it.
  // Fails while a call is using it.
  mw_status (*forget)(mw_runtime runtime, const void *type_id, void *object);
  // Calls the running version of an icall, such as "Body.step" or "dot(Vec3,Vec3)" of "geometry", or a function of
  // a Lua module.
  // Thread: any for a thread-safe icall.
  mw_status (*icall)(mw_runtime runtime,
                     struct mw_span module,
                     struct mw_span name,
                     const struct mw_value *args,
                     size_t arg_count,
                     struct mw_value *results,
                     size_t result_count);
  // Has the runtime's next pump call `work`, with no state, argument or result. It is called exactly once: if the
  // runtime closes first, with 0 as `mw_call.runtime` and perhaps on this thread, only to free `data`.
  // Thread: any.
  void (*post)(mw_runtime runtime, mw_thunk work, void *data);
  // As `post`, for a thunk that writes the results of a waiting call, or fails. The coroutine then goes on.
  // `mw_call.runtime` is 0 too if nothing waits any more.
  // Thread: any.
  void (*finish)(mw_runtime runtime, uint64_t ticket, mw_thunk results, void *data);
} mw_host;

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

// A field of a type, or a member of an enum. The host reads and writes a public field in place, with no thunk.
typedef struct mw_field {
  // The name that Lua uses, and that a migration goes by.
  const char *name;
  // A number type, "bool" (one byte), "pointer", a value type or an enum with a size.
  // A private field may have any type of the module,
  // or be an `mw_ref`. Null for a member.
  const char *type_name;
  // Bytes from the start of the type.
  size_t offset;
  // `MW_FIELD_*` bits, or in a record `MW_PARAM_*` bits.
  uint32_t flags;
  // The number of an enum's member. For a field, its place in the declaration, from 1, if hashing or order follow that.
  int64_t value;
  // Writes the field's default at `results[0].p`, for an instance from a version that lacks the field.
  // `args[0].text` is its name. If it is null, numbers, bools, pointers and structs of those start as zero.
  mw_thunk init;
  // Documentation. May be null.
  const char *doc;
} mw_field;

// A type. If a new version lays it out differently, the host migrates each instance by the names of the fields.
typedef struct mw_type {
  // Unique within the module. What stands before the last dot of a name that Lua sees is a namespace.
  const char *name;
  // The module that it belongs to, or null for this one. Other descriptors call another module's type `module.name`.
  // All running modules must lay it out alike, and its own gives it methods.
  const char *module;
  // Any address that stands for it in this library, as `mw_value.type_id`. If null, this descriptor's own does.
  const void *id;
  // One of `MW_KIND_*`.
  mw_kind kind;
  // Its size in bytes.
  size_t size;
  // Its alignment in bytes: a power of two. It may be 0 for a type that is never in memory.
  size_t align;
  // Every field, private ones too. A migration loses one that is not listed, if it fits in the padding.
  const struct mw_field *fields;
  // The number of `fields`.
  size_t field_count;
  // Whatever else the layout depends on, as text that is compared between versions. May be null.
  // A type that has it is migrated only through `open` and `assemble`.
  const char *layout;
  // Releases what an instance holds, once; `args[0].p` points to it, and there is no state. If it is null, that
  // of the base is used.
  mw_thunk drop;
  // For a container, whose `fields` are the parts of one item, and for a tagged union, whose `fields` are a member
  // for each variant and parts called `variant.part`. Gives the variant of the instance at `args[0].p` as
  // `results[0].text`, and a pointer to each part of each item as `results[1].items`. May be null.
  mw_thunk open;
  // The reverse of `open`, whose results are its two arguments: moves the parts into a new instance at
  // `results[0].p`, which is whole even if it fails.
  mw_thunk assemble;
  // Frees the container at `args[0].p` without dropping its parts, or ends Lua's share of an external object.
  // If it is null, that of the base is used.
  mw_thunk release;
  // Documentation. May be null.
  const char *doc;
} mw_type;

// A parameter or a result.
typedef struct mw_param {
  // Shown in error messages. May be null.
  const char *name;
  // A name listed at `mw_slot`, or that of a value, object, enum or record among the module's types.
  const char *type_name;
  // `MW_PARAM_*` bits.
  uint32_t flags;
} mw_param;

// One entry of the icall table. Its full name is `module.Owner::name(types)`.
// Icalls that differ in their parameters' types and not in name, owner or role are overloads. A call takes the first
// of those that are nearest to its arguments.
typedef struct mw_icall {
  // The name that Lua uses.
  const char *name;
  // The name of the type or namespace it belongs to, or null for a function of the module.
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
// To link several plugins into an engine, compile each with `-Dmoonwire_plugin_entry=another_name`.
// Thread: any. It may be called more than once. Lifetime: a library that has it is never unloaded.
typedef const struct mw_module *(*mw_entry)(const struct mw_host *host);

// Every result is written.
#define MW_OK 0

// No result is written, and `mw_host.error` has the reason. A thunk that gets this from the host can just return it.
#define MW_ERROR 1

// The call will finish later. See `MW_ICALL_WAITS`.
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

// `module.Owner(...)`, and `module.Owner.name(...)`. A type has no constructor but these.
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
// keys that are no member `__index` and `__newindex`. `__pairs` either gives a table to go through, or takes an
// optional key and gives the next key, or nil, and its value.
#define MW_ROLE_OPERATOR 7

// Called by the host, with no owner, parameter or result. The name says when:
// "load" as a runtime takes the module's first version, "before_reload" in the old version of a swap,
// "after_reload" in the new one, and "unload" as the runtime closes, after its objects and before its state.
// If one of the first two fails, the new version is refused. If it is refused after "before_reload" has succeeded,
// the old version gets "after_reload".
#define MW_ROLE_HOOK 8

// Called by a migration, to write the owner's field `name` at `results[0].p`. Each parameter points to the field of
// that name in the old instance, which it must not change. It is used only where all of those exist with those layouts.
#define MW_ROLE_MIGRATE 9

// Plain bytes, copied when read from a field or stored in one. Aligned to at most 16.
#define MW_KIND_VALUE 0

// Passed by reference. Unless it is external, the host allocates it and may move it while nothing borrows it.
#define MW_KIND_OBJECT 1

// Never seen by Lua: the state, or the type of a private field.
#define MW_KIND_INTERNAL 2

// A private field's type whose layout is unknown. Its `fields` are the types that it may hold. It is kept by a swap
// only if those are unchanged, and its `layout` is the same and not empty.
#define MW_KIND_OPAQUE 3

// Named integers. Its `fields` are its members, which need only a name and a value. Scripts hold those numbers, so a
// new version may add and remove members but not renumber them.
#define MW_KIND_ENUM 4

// A plain Lua table with these fields, which crosses as a copy. It has no size.
#define MW_KIND_RECORD 5

// A table within the module's. It has only a name, and can own icalls.
#define MW_KIND_NAMESPACE 6

// The type is `mw_value.type_id`. With that null too, the value is nil.
#define MW_TYPE_NAMED 0

// "bool".
#define MW_TYPE_BOOL 1

// "i8".
#define MW_TYPE_I8 2

// "i16".
#define MW_TYPE_I16 3

// "i32".
#define MW_TYPE_I32 4

// "i64".
#define MW_TYPE_I64 5

// "u8".
#define MW_TYPE_U8 6

// "u16".
#define MW_TYPE_U16 7

// "u32".
#define MW_TYPE_U32 8

// "u64".
#define MW_TYPE_U64 9

// "f32".
#define MW_TYPE_F32 10

// "f64".
#define MW_TYPE_F64 11

// "pointer".
#define MW_TYPE_POINTER 12

// "text".
#define MW_TYPE_TEXT 13

// "bytes".
#define MW_TYPE_BYTES 14

// "function".
#define MW_TYPE_FUNCTION 15

// "table".
#define MW_TYPE_TABLE 16

// "any".
#define MW_TYPE_ANY 17

#endif  /* MOONWIRE_PLUGIN_H */
