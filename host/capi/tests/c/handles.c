// Null, stale and wrong-thread handles, and calls that come at the wrong time.
#include <pthread.h>

#include "check.h"

static mw_runtime runtime;
static mw_site site;
static mw_ref table;

static void ignore(mw_runtime from, void *data) { (void)from, (void)data; }

static void all_fail_on_runtime(mw_runtime handle, mw_status code, const char *reason) {
  static const mw_module module = {.abi = MW_ABI, .name = "empty"};
  mw_site opened = 0;
  mw_ref made = NULL;
  FAILS(mw_destroy(handle), code, reason);
  FAILS(mw_register(handle, &module), code, reason);
  FAILS(mw_run_file(handle, "game.lua"), code, reason);
  FAILS(mw_eval(handle, "x = 1", 5, NULL, NULL, 0), code, reason);
  FAILS(mw_pump(handle), code, reason);
  FAILS(mw_wait(handle, 0, NULL), code, reason);
  FAILS(mw_reload(handle, "game"), code, reason);
  FAILS(mw_restart(handle), code, reason);
  FAILS(mw_exit_code(handle, &(int32_t){0}), code, reason);
  FAILS(mw_memory(handle, &(size_t){0}), code, reason);
  FAILS(mw_site_open(handle, "game", "one", NULL, 0, NULL, 0, &opened), code, reason);
  FAILS(mw_ref_make(handle, &(mw_value)MW_INTEGER(1), &made), code, reason);
  FAILS(mw_ref_globals(handle, &made), code, reason);
  FAILS(mw_invoke(handle, "game", "one", NULL, 0, NULL, 0), code == MW_ERROR_THREAD ? MW_ERROR : code, reason);
}

static void all_fail_on_site(mw_site handle, mw_status code, const char *reason) {
  mw_slot result;
  FAILS(mw_site_call(handle, NULL, &result), code, reason);
  FAILS(mw_site_batch(handle, 1, NULL, &result, NULL), code, reason);
  FAILS(mw_site_close(handle), code, reason);
}

static void all_fail_on_reference(mw_ref handle) {
  const mw_status code = MW_ERROR_INVALID;
  mw_value value = MW_INTEGER(1);
  mw_ref kept = NULL;
  CHECK(mw_ref_read(handle, &value) == code && mw_ref_call(handle, NULL, 0, NULL, 0) == code);
  CHECK(mw_ref_get(handle, &value, &value) == code && mw_ref_set(handle, &value, &value) == code);
  CHECK(mw_ref_retain(handle, &kept) == code && mw_ref_release(handle) == code);
}

static void *on_another_thread(void *unused) {
  all_fail_on_runtime(runtime, MW_ERROR_THREAD, "thread");
  all_fail_on_site(site, MW_ERROR_THREAD, "thread");
  all_fail_on_reference(table);
  // A runtime of this thread's own, with a reference, changes nothing about that.
  const mw_runtime own = start((mw_config){0});
  mw_ref globals = NULL;
  OK(mw_ref_globals(own, &globals));
  all_fail_on_reference(table);
  OK(mw_ref_release(globals));
  OK(mw_destroy(own));
  return unused;
}

static mw_status meddle(const mw_call *context, const mw_slot *args, mw_slot *results) {
  (void)args, (void)results;
  FAILS(mw_destroy(context->runtime), MW_ERROR, "under a call");
  FAILS(mw_site_close(*(mw_site *)context->data), MW_ERROR, "under its own call");
  return mw_pump(context->runtime);
}

static void under_a_call(void) {
  static mw_site running;
  const mw_icall icall = {.name = "meddle", .thunk = meddle, .data = &running};
  OK(mw_register(runtime, &(mw_module){.abi = MW_ABI, .name = "engine", .icalls = &icall, .icall_count = 1}));
  running = integer_site(runtime, "game", "meddle", 0);
  CHECK(call(running, 0, 0) == 2);
  OK(mw_site_close(running));
}

static mw_status make_token(const mw_call *context, const mw_slot *args, mw_slot *results) {
  (void)context, (void)args;
  *(int64_t *)results[0].p = 42;
  return MW_OK;
}

static int dropped;

static mw_status drop_token(const mw_call *context, const mw_slot *args, mw_slot *results) {
  (void)context, (void)results;
  FAILS(mw_destroy(runtime), MW_ERROR, "under a call");
  OK(mw_restart(runtime));
  OK(mw_pump(runtime));
  CHECK(integer(runtime, "return before") == 1 && *(int64_t *)args[0].p == 42);
  dropped++;
  return MW_OK;
}

// No Lua code is running then, but the object is in Lua's memory.
static void under_a_drop(void) {
  static const mw_type type = {.name = "Token", .kind = MW_KIND_OBJECT, .size = 8, .align = 8, .drop = drop_token};
  static const mw_param token = {.type_name = "Token"};
  static const mw_icall icall = {.name = "make", .thunk = make_token, .results = &token, .result_count = 1};
  static const mw_module module = {
      .abi = MW_ABI, .name = "tokens", .types = &type, .type_count = 1, .icalls = &icall, .icall_count = 1};
  runtime = start((mw_config){0});
  OK(mw_register(runtime, &module));
  LUA(runtime, "before = 1");
  mw_value made = MW_TYPE(MW_TYPE_ANY);
  OK(mw_invoke(runtime, "tokens", "make", NULL, 0, &made, 1));
  mw_ref owner = mw_get_host()->own(made.slot.reference);
  OK(mw_ref_release(made.slot.reference));
  OK(mw_ref_release(owner));
  OK(mw_pump(runtime));
  CHECK(dropped == 1 && integer(runtime, "return before or 0") == 0);
  OK(mw_destroy(runtime));
}

static void bad_arguments(void) {
  mw_runtime made = 1;
  FAILS(mw_create(NULL, &made), MW_ERROR_INVALID, "`config` is null");
  CHECK(made == 0);
  FAILS(mw_create(&(mw_config){0}, &made), MW_ERROR_INVALID, "sizeof(mw_config)");
  FAILS(mw_create(&(mw_config){.size = sizeof(mw_config)}, NULL), MW_ERROR_INVALID, "null");
  FAILS(mw_create(&(mw_config){.size = sizeof(mw_config), .script_root_count = 1}, &made), MW_ERROR_INVALID,
        "script_roots");
  struct {
    mw_config config;
    size_t later;
  } newer = {{.size = sizeof newer}, 1};
  FAILS(mw_create(&newer.config, &made), MW_ERROR_INVALID, "newer library");
  newer.later = 0;
  OK(mw_create(&newer.config, &made));
  OK(mw_destroy(made));
  FAILS(mw_run_file(runtime, NULL), MW_ERROR_INVALID, "`path` is null");
  FAILS(mw_reload(runtime, "\xFF"), MW_ERROR_INVALID, "UTF-8");
  FAILS(mw_register(runtime, NULL), MW_ERROR_INVALID, "null");
  FAILS(mw_register_plugin(runtime, NULL), MW_ERROR_INVALID, "null");
  FAILS(mw_eval(runtime, NULL, 1, NULL, NULL, 0), MW_ERROR_INVALID, "null");
  FAILS(mw_post(runtime, NULL, NULL), MW_ERROR_INVALID, "null");
  FAILS(mw_ref_get(table, NULL, NULL), MW_ERROR_INVALID, "null");
  FAILS(mw_lua_global(runtime, "f", NULL), MW_ERROR, "lua-api");
}

int main(void) {
  save("game.lua",
       "return {one = function() return 1 end, meddle = function() require('engine').meddle() return 2 end}");
  runtime = start((mw_config){0});
  site = integer_site(runtime, "game", "one", 0);
  OK(mw_ref_globals(runtime, &table));
  all_fail_on_runtime(0, MW_ERROR_INVALID, "null");
  all_fail_on_runtime(UINT64_MAX, MW_ERROR_INVALID, "never created");
  all_fail_on_site(0, MW_ERROR_INVALID, "null");
  all_fail_on_site(UINT64_MAX, MW_ERROR_INVALID, "closed");
  all_fail_on_reference(NULL);
  bad_arguments();
  under_a_call();

  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, on_another_thread, NULL) == 0 && pthread_join(thread, NULL) == 0);
  CHECK(call(site, 0, 0) == 1);

  // A handle stays stale when its place is taken again.
  const mw_site closed = site;
  mw_ref released = table;
  OK(mw_site_close(closed));
  OK(mw_ref_release(released));
  site = integer_site(runtime, "game", "one", 0);
  OK(mw_ref_globals(runtime, &table));
  all_fail_on_site(closed, MW_ERROR_INVALID, "closed");
  all_fail_on_reference(released);

  OK(mw_destroy(runtime));
  const mw_runtime next = start((mw_config){0});
  all_fail_on_runtime(runtime, MW_ERROR_INVALID, "destroyed");
  FAILS(mw_post(runtime, ignore, NULL), MW_ERROR_INVALID, "destroyed");
  all_fail_on_site(site, MW_ERROR_INVALID, "destroyed");
  CHECK(mw_ref_get(table, &(mw_value)MW_INTEGER(1), &(mw_value)MW_TYPE(MW_TYPE_ANY)) != MW_OK);
  OK(mw_ref_release(table));
  OK(mw_destroy(next));
  under_a_drop();
  return 0;
}
