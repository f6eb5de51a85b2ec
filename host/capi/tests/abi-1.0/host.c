// An engine as it was built for ABI 1.0, which uses every function of the header. Nothing in this folder is ever
// edited.
#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "moonwire.h"

#define OK(call) assert((call) == MW_OK || !fprintf(stderr, "%s\n", mw_error_message()))

static const char *script =
    "local frozen, game = require('frozen'), {}\n"
    "local unit = frozen.Unit(10)\n"
    "function game.hit(damage) return unit:hit(damage) end\n"
    "function game.check()\n"
    "  assert(unit.position.y == 2 and frozen.Side.Blue == 2 and frozen.made == 1)\n"
    "  assert(require('engine').answer() == 42 and require('linked'))\n"
    "  return frozen.twice(tostring, {1, 20})\n"
    "end\n"
    "return game\n";

static mw_status load(void *user, const char *module, mw_span *source) {
  (void)user;
  if (strcmp(module, "game") == 0) *source = (mw_span){script, strlen(script)};
  return MW_OK;
}

static void hear(void *user, mw_event event, const char *text) { *(uint32_t *)user = text ? event : 0; }

static void work(mw_runtime runtime, void *data) { *(mw_runtime *)data = runtime; }

static mw_status answer(const mw_call *call, const mw_slot *args, mw_slot *results) {
  (void)args;
  results[0].i = *(int *)call->data;
  return MW_OK;
}

static const mw_module *linked(const mw_host *host) {
  static const mw_module module = {.abi = MW_ABI, .name = "linked"};
  return host == mw_get_host() ? &module : NULL;
}

static void sites(mw_runtime runtime) {
  const mw_value number = MW_TYPE(MW_TYPE_I32);
  const mw_slot damage[] = {{.i = 3}, {.i = 7}, {.i = 1}};
  mw_slot left[3];
  mw_site hit = 0;
  size_t done = 0;
  OK(mw_site_open(runtime, "game", "hit", &number, 1, &number, 1, &hit));
  OK(mw_site_call(hit, damage, left));
  assert(left[0].i == 7);
  assert(mw_site_batch(hit, 2, damage + 1, left, &done) == MW_ERROR && done == 1 && left[0].i == 0);
  assert(strstr(mw_error_message(), "already down") && strstr(mw_error_traceback(), "game"));
  OK(mw_site_close(hit));
  assert(mw_site_close(hit) == MW_ERROR_INVALID);
}

static void values(mw_runtime runtime) {
  const mw_value key = MW_TEXT("half", 4);
  mw_value value = MW_TYPE(MW_TYPE_TEXT);
  mw_ref references[4];
  OK(mw_invoke(runtime, "game", "check", NULL, 0, &value, 1));
  assert(value.slot.text.len == 4 && memcmp(value.slot.text.ptr, "2121", 4) == 0);
  OK(mw_ref_globals(runtime, &references[0]));
  OK(mw_ref_set(references[0], &(mw_value)MW_TEXT("is_on", 5), &(mw_value)MW_BOOL(true)));
  OK(mw_eval(runtime, "function half(n) return is_on and n / 2 end", 43, "chunk", NULL, 0));
  value = (mw_value)MW_TYPE(MW_TYPE_FUNCTION);
  OK(mw_ref_get(references[0], &key, &value));
  references[1] = value.slot.reference;
  OK(mw_ref_retain(references[1], &references[2]));
  value = (mw_value)MW_NUMBER(0);
  OK(mw_ref_call(references[2], &(mw_value)MW_INTEGER(5), 1, &value, 1));
  OK(mw_ref_make(runtime, &value, &references[3]));
  value.slot.f = 0;
  OK(mw_ref_read(references[3], &value));
  assert(value.slot.f == 2.5);
  for (size_t i = 0; i < MW_COUNT(references); i++) OK(mw_ref_release(references[i]));
}

int main(void) {
  static int forty_two = 42;
  static mw_event event;
  static mw_log_level level;
  const char *const folders[] = {"plugins"};
  const mw_config config = {.size = sizeof config,
                            .plugin_folders = folders,
                            .plugin_folder_count = 1,
                            .loader = load,
                            .on_event = hear,
                            .user = &event,
                            .memory_limit = 64 << 20,
                            .collect_microseconds = 100};
  const mw_icall icall = {.name = "answer",
                          .results = &(mw_param){.type_name = "i32"},
                          .result_count = 1,
                          .thunk = answer,
                          .data = &forty_two};
  mw_runtime runtime = 0;
  mw_set_log(hear, &level, MW_LOG_INFO);
  OK(mw_create(&config, &runtime));
  OK(mw_register(runtime, &(mw_module){.abi = MW_ABI, .name = "engine", .icalls = &icall, .icall_count = 1}));
  OK(mw_register_plugin(runtime, linked));
  sites(runtime);
  values(runtime);

  mw_runtime worked = 0;
  bool has_work = false;
  OK(mw_post(runtime, work, &worked));
  OK(mw_wait(runtime, 0, &has_work));
  OK(mw_reload(runtime, "game"));
  OK(mw_restart(runtime));
  OK(mw_pump(runtime));
  assert(has_work && worked == runtime && event == MW_EVENT_RESTARTED && level == MW_LOG_INFO);

  size_t bytes = 0;
  int32_t code = 0;
  OK(mw_memory(runtime, &bytes));
  OK(mw_exit_code(runtime, &code));
  assert(bytes > 0 && code == -1 && mw_run_file(runtime, "absent.lua") == MW_ERROR);
  assert(mw_lua_global(runtime, "f", NULL) != MW_OK && mw_lua_module(runtime, "m", NULL) != MW_OK);
  OK(mw_destroy(runtime));
  mw_remove_plugin_copies();
  return 0;
}
