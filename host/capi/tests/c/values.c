// Chunks, held values, and the engine's own icalls.
#include "check.h"

typedef struct {
  float x, y;
} Vec2;

static mw_ref handler;

static mw_status scale(const mw_call *context, const mw_slot *args, mw_slot *results) {
  const Vec2 *given = args[0].p;
  const float factor = *(float *)context->data;
  *(Vec2 *)results[0].p = (Vec2){given->x * factor, given->y * factor};
  return MW_OK;
}

static mw_status on_hit(const mw_call *context, const mw_slot *args, mw_slot *results) {
  (void)context, (void)results;
  return mw_ref_retain(args[0].reference, &handler);
}

static mw_status run_now(const mw_call *context, const mw_slot *args, mw_slot *results) {
  (void)context, (void)results;
  return mw_ref_call(args[0].reference, NULL, 0, NULL, 0);
}

static const mw_field FIELDS[] = {{.name = "x", .type_name = "f32"}, {.name = "y", .type_name = "f32", .offset = 4}};
static const mw_type VEC2 = {.name = "Vec2", .size = sizeof(Vec2), .align = 4, .fields = FIELDS, .field_count = 2};

static void register_engine(mw_runtime runtime, float *factor) {
  const mw_param vector = {.type_name = "Vec2"};
  const mw_param function = {.type_name = "function"};
  const mw_icall icalls[] = {
      {.name = "scale",
       .thunk = scale,
       .data = factor,
       .params = &vector,
       .param_count = 1,
       .results = &vector,
       .result_count = 1},
      {.name = "on_hit", .thunk = on_hit, .params = &function, .param_count = 1},
      {.name = "run_now", .thunk = run_now, .params = &function, .param_count = 1},
  };
  OK(mw_register(
      runtime,
      &(mw_module){
          .abi = MW_ABI, .name = "engine", .types = &VEC2, .type_count = 1, .icalls = icalls, .icall_count = 3}));
}

static void icalls(mw_runtime runtime) {
  static float factors[] = {2, 10};
  register_engine(runtime, &factors[0]);
  mw_value vector = {.type_id = &VEC2, .slot = {.p = &(Vec2){1, 2}}};
  mw_value result = {.type_id = &VEC2};
  OK(mw_invoke(runtime, "engine", "scale", &vector, 1, &result, 1));
  CHECK(((Vec2 *)result.slot.p)->y == 4);
  FAILS(mw_invoke(runtime, "engine", "scale", &(mw_value)MW_INTEGER(1), 1, &result, 1), MW_ERROR, "Vec2");
  FAILS(mw_invoke(runtime, "engine", "absent", NULL, 0, NULL, 0), MW_ERROR, "absent");

  LUA(runtime,
      "local engine = require('engine') local scale = engine.scale\n"
      "engine.on_hit(function(v) return scale(v).x, 'ouch' end)");
  register_engine(runtime, &factors[1]);
  mw_value results[] = {MW_TYPE(MW_TYPE_F64), MW_TYPE(MW_TYPE_TEXT)};
  OK(mw_ref_call(handler, &vector, 1, results, 2));
  CHECK(results[0].slot.f == 10 && is_text(results[1].slot.text, "ouch"));
  FAILS(mw_ref_call(handler, NULL, 0, NULL, 0), MW_ERROR, "Vec2");
  HAS(mw_error_traceback(), "eval:2");
  OK(mw_ref_release(handler));

  // A thunk that returns what the library gave it passes the error on, as the value that it was.
  LUA(runtime,
      "local thrown = {} local ok, caught = pcall(require('engine').run_now, function() error(thrown) end)\n"
      "assert(not ok and caught == thrown, tostring(caught))");
  const mw_icall broken = {.name = "broken"};
  FAILS(mw_register(runtime, &(mw_module){.abi = MW_ABI, .name = "other", .icalls = &broken, .icall_count = 1}),
        MW_ERROR, "broken");
}

static void tables(mw_runtime runtime) {
  mw_ref globals = NULL;
  mw_ref made = NULL;
  OK(mw_ref_globals(runtime, &globals));
  OK(mw_ref_make(runtime, &(mw_value){.basic = MW_TYPE_I32, .flags = MW_PARAM_ARRAY}, &made));
  OK(mw_ref_set(made, &(mw_value)MW_TEXT("speed", 5), &(mw_value)MW_NUMBER(2.5)));
  OK(mw_ref_set(made, &(mw_value)MW_INTEGER(1), &(mw_value)MW_BOOL(7)));
  OK(mw_ref_set(globals, &(mw_value)MW_TEXT("tuning", 6),
                &(mw_value){.basic = MW_TYPE_ANY, .slot = {.reference = made}}));
  LUA(runtime, "assert(tuning.speed == 2.5 and tuning[1] == true) tuning.list = {4, 5} tuning = nil collectgarbage()");

  mw_value value = MW_TYPE(MW_TYPE_ANY);
  OK(mw_ref_get(made, &(mw_value)MW_TEXT("list", 4), &value));
  mw_ref list = value.slot.reference;
  value = (mw_value){.basic = MW_TYPE_U16, .flags = MW_PARAM_ARRAY};
  OK(mw_ref_read(list, &value));
  CHECK(value.slot.items.len == 2 && memcmp(value.slot.items.ptr, (uint16_t[]){4, 5}, 4) == 0);
  FAILS(mw_ref_read(list, &(mw_value)MW_TYPE(MW_TYPE_F64)), MW_ERROR, "table");
  value = (mw_value){.basic = MW_TYPE_I32, .flags = MW_PARAM_OPTIONAL};
  OK(mw_ref_get(made, &(mw_value)MW_TEXT("absent", 6), &value));
  CHECK(value.slot.words[1] == MW_ABSENT);
  OK(mw_ref_release(list));
  OK(mw_ref_release(made));
  OK(mw_ref_release(globals));
}

static void chunks(mw_runtime runtime) {
  CHECK(integer(runtime, "\xEF\xBB\xBFlocal a = 6\r\nreturn a * 7") == 42);
  FAILS(mw_eval(runtime, "x = = 1", 7, "console", NULL, 0), MW_ERROR, "console:1:");
  FAILS(mw_eval(runtime, "error('a\\0b')", 13, "console", NULL, 0), MW_ERROR, "console:1: a\\0b");
  HAS(mw_error_traceback(), "console:1");
  FAILS(mw_eval(runtime, "\x1BLua", 4, NULL, NULL, 0), MW_ERROR, "binary");
  int32_t code = 0;
  OK(mw_exit_code(runtime, &code));
  CHECK(code == -1);
  save("main.lua", "moonwire.quit(3)");
  OK(mw_run_file(runtime, "main.lua"));
  OK(mw_exit_code(runtime, &code));
  CHECK(code == 3);
  FAILS(mw_run_file(runtime, "absent.lua"), MW_ERROR, "absent.lua");
}

int main(void) {
  const mw_runtime runtime = start((mw_config){0});
  icalls(runtime);
  tables(runtime);
  chunks(runtime);
  OK(mw_destroy(runtime));
  return 0;
}
