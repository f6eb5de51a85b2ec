// Moonwire for engines. Values, descriptors and thunks are those of moonwire_plugin.h.
//
// A function that can fail returns `MW_OK` or an error code, and `mw_error_message` then has the reason. Strings are
// UTF-8 and end in NUL, and no pointer is kept but `user` and `data`. A runtime, its sites and its references belong to
// the thread that created it, unless a function says otherwise. No exception or longjmp may leave a callback.
//
// Generated from src. To update: MOONWIRE_BLESS=1 cargo test -p moonwire-capi --test suite header

#ifndef MOONWIRE_H
#define MOONWIRE_H

#include "moonwire_plugin.h"

// Initialisers of an `mw_value`, for C. `MW_TYPE(MW_TYPE_I32)` is one that only names a type.
#define MW_TYPE(type) {.basic = (type)}
#define MW_BOOL(value) {.basic = MW_TYPE_BOOL, .slot = {.i = (value) != 0}}
#define MW_INTEGER(value) {.basic = MW_TYPE_I64, .slot = {.i = (value)}}
#define MW_NUMBER(value) {.basic = MW_TYPE_F64, .slot = {.f = (value)}}
#define MW_TEXT(start, length) {.basic = MW_TYPE_TEXT, .slot = {.text = {(start), (length)}}}

struct lua_State;

// Gets one message of the log. It must not call `mw_set_log`.
// Thread: any, and several at once. Lifetime: `message` lives for the call.
typedef void (*mw_logger)(void *user, mw_log_level level, const char *message);

// Lua's `lua_CFunction`.
typedef int (*mw_lua_function)(struct lua_State *state);

// What `mw_config.on_event` is told of.
typedef uint32_t mw_event;

// Zero means the default for every member but `size`. Members are only ever appended.
typedef struct mw_config {
  // `sizeof(mw_config)`.
  size_t size;
  // Folders in which `require "a.b"` looks for `a/b.lua` and `a/b/init.lua`.
  const char *const *script_roots;
  // The number of `script_roots`.
  size_t script_root_count;
  // Drop folders. Each library in them is loaded, and a broken one is logged and left out.
  const char *const *plugin_folders;
  // The number of `plugin_folders`.
  size_t plugin_folder_count;
  // Asked for a module's text before the folders. It leaves `source->ptr` null if it has no such module, and returns
  // `MW_ERROR` if it cannot read it. The text is copied as soon as it returns. When that changes, call `mw_reload`.
  mw_status (*loader)(void *user, const char *module, mw_span *source);
  // Told of each reload, refusal and restart, with the line that was logged. Lifetime: `text` lives for the call.
  void (*on_event)(void *user, mw_event event, const char *text);
  // Passed to those two.
  void *user;
  // The most bytes that Lua may take. Past it, an allocation is a Lua error.
  size_t memory_limit;
  // The microseconds that each `mw_pump` may spend on collecting garbage, which then rarely happens within a frame.
  uint32_t collect_microseconds;
  // With `watch`, reads the files this often instead of waiting for events, for network shares and container mounts.
  uint32_t poll_milliseconds;
  // Watches the loaded modules' files and the drop folders, on a thread. `mw_pump` applies what has changed.
  bool watch;
  // Loads Lua modules as plain Lua does, for a shipped game: they cannot be reloaded, and nothing is kept for it.
  bool without_reload;
  // Zero. It fills the struct, so that a member appended later is never read from padding.
  uint8_t reserved[6];
} mw_config;

// A function of a Lua module with a signature, resolved once. It follows reloads and restarts. Never 0.
typedef uint64_t mw_site;

// Lua modules were reloaded.
#define MW_EVENT_SCRIPTS 1

// A plugin was loaded, swapped or disabled.
#define MW_EVENT_PLUGIN 2

// An edit or a plugin was refused or held, and the old one goes on.
#define MW_EVENT_REFUSED 3

// The scripts have started afresh. The text is empty, or is the error of a file that ran.
#define MW_EVENT_RESTARTED 4

// A coroutine that a pump had resumed ended with an error.
#define MW_EVENT_FAILED 5

// A pointer is null, a string is not UTF-8, a handle is null or stale, or a reference is another thread's.
#define MW_ERROR_INVALID 3

// The runtime or the site belongs to another thread.
#define MW_ERROR_THREAD 4

// A fault in Moonwire itself. The runtime should be destroyed.
#define MW_ERROR_INTERNAL 5

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Why the last function of this header to fail on this thread did so. Never null.
// Thread: any. Lifetime: until the thread's next failure.
const char *mw_error_message(void);

// The Lua stack where that error was raised, or an empty string. As `mw_error_message`.
const char *mw_error_traceback(void);

// Sends the whole process's messages up to `level` to `logger`, or with null to standard error. At first those up to
// `MW_LOG_INFO` go there. A level of 0 means none. Once this returns, the previous logger is no longer running.
// Thread: any.
void mw_set_log(mw_logger logger, void *user, mw_log_level level);

// Makes a `lua_CFunction` a global, now and after each restart. Only the build in `lua-api`, which exports `lua_*`, can.
mw_status mw_lua_global(mw_runtime runtime,
                        const char *name,
                        mw_lua_function function);

// The same for a `luaopen_*`, which `require` then calls for `module`.
mw_status mw_lua_module(mw_runtime runtime, const char *module, mw_lua_function open);

// The host's functions, as plugins get them. Their errors are in `mw_host.error`.
// Thread: any. Lifetime: the process.
const mw_host *mw_get_host(void);

// Starts a runtime, which belongs to this thread. A process may have any number. On failure `*runtime` is 0.
mw_status mw_create(const struct mw_config *config, mw_runtime *runtime);

// Closes the scripts, unloads the plugins' state, joins the watcher, and closes the runtime's sites. References must
// still be released. It fails under a call into that runtime, and while one of its objects is borrowed.
mw_status mw_destroy(mw_runtime runtime);

// Adds the engine's own module of icalls, or swaps it for one with the same name. The descriptors are copied. Its
// thunks, and their `data`, must last until the runtime is destroyed.
mw_status mw_register(mw_runtime runtime, const mw_module *module);

// The same for a plugin that is linked into the engine, by its entry point.
mw_status mw_register_plugin(mw_runtime runtime, const mw_module *(*entry)(const mw_host *host));

// Runs a file as a module, now and at each restart.
mw_status mw_run_file(mw_runtime runtime, const char *path);

// Runs `length` bytes of Lua, and converts its results to the types that `results` name. `name` stands for it in
// messages, and may be null.
mw_status mw_eval(mw_runtime runtime,
                  const char *code,
                  size_t length,
                  const char *name,
                  mw_value *results,
                  size_t result_count);

// Applies what the watcher has ready, does posted work, resumes the calls that have finished, restarts if that is due,
// and spends the collection budget. Call it once a frame.
mw_status mw_pump(mw_runtime runtime);

// Sleeps until `mw_pump` has something to do, or for so long. `has_work` may be null.
mw_status mw_wait(mw_runtime runtime, uint32_t milliseconds, bool *has_work);

// Reloads a Lua module or a plugin now.
mw_status mw_reload(mw_runtime runtime, const char *module);

// Has the next pump outside a call start the scripts afresh. Plugins, their state and sites go on.
mw_status mw_restart(mw_runtime runtime);

// Gives the code that a script has passed to `moonwire.quit`, or -1 if none has.
mw_status mw_exit_code(mw_runtime runtime, int32_t *code);

// Gives the bytes that Lua holds from the system.
mw_status mw_memory(mw_runtime runtime, size_t *bytes);

// Has the runtime's next pump call `work`. If this succeeds it is called exactly once: with 0 as its runtime, and only
// to free `data`, if the runtime is destroyed first.
// Thread: any.
mw_status mw_post(mw_runtime runtime, void (*work)(mw_runtime runtime, void *data), void *data);

// Removes the private copies of plugins, as `exit` does, for a program that is about to end in another way. No more
// plugins can be loaded. It is not for a signal handler.
// Thread: any.
void mw_remove_plugin_copies(void);

// Resolves a function of a module, which is loaded if need be. `function` may be a path such as "Player.update". Of
// `params` and `results` only the types are read. On failure `*site` is 0.
mw_status mw_site_open(mw_runtime runtime,
                       const char *module,
                       const char *function,
                       const mw_value *params,
                       size_t param_count,
                       const mw_value *results,
                       size_t result_count,
                       mw_site *site);

// Calls the function, with a slot for each parameter and for each result. Results are as those in an `mw_value`, and
// are checked as a thunk's arguments are.
mw_status mw_site_call(mw_site site, const mw_slot *args, mw_slot *results);

// Calls the function `count` times under one protected call, which is faster. `args` and `results` hold the slots of
// each call in turn. It stops at the first error, and `done`, which may be null, gets the number that succeeded.
mw_status mw_site_batch(mw_site site, size_t count, const mw_slot *args, mw_slot *results, size_t *done);

// Frees a site, as destroying its runtime does. It fails under that site's own call.
mw_status mw_site_close(mw_site site);

// Calls an icall, such as "Body.step" or "dot(Vec3,Vec3)" of "geometry", or a function of a Lua module. A site is faster.
// Thread: any for a thread-safe icall.
mw_status mw_invoke(mw_runtime runtime,
                    const char *module,
                    const char *name,
                    const mw_value *args,
                    size_t arg_count,
                    mw_value *results,
                    size_t result_count);

// Makes a Lua value, and gives a reference to release. An empty list makes a table.
mw_status mw_ref_make(mw_runtime runtime, const mw_value *value, mw_ref *reference);

// Gives a reference, to release, to the table of globals.
mw_status mw_ref_globals(mw_runtime runtime, mw_ref *reference);

// Converts a Lua value to the type that `result` names, or says why it does not fit.
mw_status mw_ref_read(mw_ref reference, mw_value *result);

// Calls a Lua value.
mw_status mw_ref_call(mw_ref function, const mw_value *args, size_t arg_count, mw_value *results, size_t result_count);

// `table[key]`, with metamethods.
mw_status mw_ref_get(mw_ref table, const mw_value *key, mw_value *result);

// `table[key] = value`, with metamethods.
mw_status mw_ref_set(mw_ref table, const mw_value *key, const mw_value *value);

// Gives a reference to the same value that lasts until it is released, as one that a thunk was lent does not.
mw_status mw_ref_retain(mw_ref reference, mw_ref *kept);

// Ends a reference, also after its runtime was destroyed.
mw_status mw_ref_release(mw_ref reference);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* MOONWIRE_H */
