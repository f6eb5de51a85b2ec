// Invoke sites: their signatures, errors and batches, and that they follow the scripts.
#include "check.h"

static const char GAME[] =
    "local game = {Player = {}, seen = 0}\n"
    "function game.add(a, b) game.seen = game.seen + 1 return a + b end\n"
    "function game.Player.scale(x, n) return x * n end\n"
    "function game.greet(name, loud) return (loud and 'HI ' or 'hi ') .. name, #name end\n"
    "local function deep() error('out of mana') end\n"
    "function game.cast(n) if n == 3 then deep() end return n * 10 end\n"
    "function game.wrong() return 'text' end\n"
    "function game.huge() return 1 << 40 end\n"
    "function game.sum(list) local s = 0 for _, n in ipairs(list) do s = s + n end return s end\n"
    "function game.churn(n) local t = {} for i = 1, 50 do t[i] = {n} end return #t + n end\n"
    "return game\n";

static void signatures(mw_runtime runtime) {
  const mw_value mixed[] = {MW_TYPE(MW_TYPE_F32), MW_TYPE(MW_TYPE_U8)};
  mw_site site = 0;
  mw_slot results[2];
  OK(mw_site_open(runtime, "game", "Player.scale", mixed, 2, mixed, 1, &site));
  OK(mw_site_call(site, (mw_slot[]){{.f = 1.5}, {.u = 3}}, results));
  CHECK(results[0].f == 4.5);

  const mw_value params[] = {MW_TYPE(MW_TYPE_TEXT), MW_TYPE(MW_TYPE_BOOL)};
  OK(mw_site_open(runtime, "game", "greet", params, 2, (mw_value[]){MW_TYPE(MW_TYPE_TEXT), MW_TYPE(MW_TYPE_I32)}, 2,
                  &site));
  OK(mw_site_call(site, (mw_slot[]){{.text = {"Zoë!", 4}}, {.i = 1}}, results));
  CHECK(is_text(results[0].text, "HI Zoë") && results[1].i == 4);

  const int32_t numbers[] = {1, 20, 300};
  const mw_value list = {.basic = MW_TYPE_I32, .flags = MW_PARAM_ARRAY};
  OK(mw_site_open(runtime, "game", "sum", &list, 1, &(mw_value)MW_TYPE(MW_TYPE_I64), 1, &site));
  OK(mw_site_call(site, &(mw_slot){.items = {(const char *)numbers, 3}}, results));
  CHECK(results[0].i == 321);
}

static void errors(mw_runtime runtime) {
  mw_slot result;
  mw_site site = integer_site(runtime, "game", "cast", 1);
  FAILS(mw_site_call(site, &(mw_slot){.i = 3}, &result), MW_ERROR, "game.lua:5: out of mana");
  HAS(mw_error_traceback(), "game.lua:6");
  CHECK(call(site, 4, 0) == 40);
  FAILS(mw_site_call(site, NULL, &result), MW_ERROR, "null");
  FAILS(mw_site_call(integer_site(runtime, "game", "wrong", 0), NULL, &result), MW_ERROR, "game.wrong: result 1");
  FAILS(mw_site_call(integer_site(runtime, "game", "huge", 0), NULL, &result), MW_ERROR, "game.huge: result 1");
  FAILS(mw_site_open(runtime, "game", "absent", NULL, 0, NULL, 0, &site), MW_ERROR, "absent");
  CHECK(site == 0);
  FAILS(mw_site_open(runtime, "nowhere", "f", NULL, 0, NULL, 0, &site), MW_ERROR, "nowhere");
  FAILS(mw_site_open(runtime, "game", "add", &(mw_value)MW_TYPE(99), 1, NULL, 0, &site), MW_ERROR, "parameter 1");
}

static void batches(mw_runtime runtime) {
  enum { COUNT = 2000 };
  static mw_slot args[COUNT];
  static mw_slot results[COUNT];
  size_t done = 0;
  for (int i = 0; i < COUNT; i++) args[i].i = i;
  OK(mw_site_batch(integer_site(runtime, "game", "add", 2), COUNT / 2, args, results, &done));
  CHECK(done == COUNT / 2);
  for (int i = 0; i < COUNT / 2; i++) CHECK(results[i].i == 4 * i + 1);
  OK(mw_site_batch(integer_site(runtime, "game", "churn", 1), COUNT, args, results, NULL));
  for (int i = 0; i < COUNT; i++) CHECK(results[i].i == 50 + i);

  const mw_site cast = integer_site(runtime, "game", "cast", 1);
  FAILS(mw_site_batch(cast, COUNT, args, results, &done), MW_ERROR, "out of mana");
  HAS(mw_error_traceback(), "game.lua:6");
  CHECK(done == 3 && results[2].i == 20 && results[3].i == 53);
  OK(mw_site_batch(cast, 0, NULL, NULL, &done));
  CHECK(done == 0);
  FAILS(mw_site_batch(integer_site(runtime, "game", "wrong", 0), 2, NULL, results, &done), MW_ERROR, "result 1");
}

// Each number of arguments has code of its own, and a coroutine starts with a small stack.
static mw_status call_wide(const mw_call *context, const mw_slot *args, mw_slot *results) {
  const mw_value types[] = {MW_TYPE(MW_TYPE_I32), MW_TYPE(MW_TYPE_F64), MW_TYPE(MW_TYPE_U8),
                            MW_TYPE(MW_TYPE_I64), MW_TYPE(MW_TYPE_I8),  MW_TYPE(MW_TYPE_F32),
                            MW_TYPE(MW_TYPE_U16), MW_TYPE(MW_TYPE_I16), MW_TYPE(MW_TYPE_U64)};
  const mw_slot numbers[] = {{.i = 1}, {.f = 2}, {.i = 3}, {.i = 4}, {.i = 5}, {.f = 6}, {.i = 7}, {.i = 8}, {.i = 9}};
  const mw_value wanted[] = {MW_TYPE(MW_TYPE_I32), MW_TYPE(MW_TYPE_F64), MW_TYPE(MW_TYPE_BOOL)};
  (void)args, (void)results;
  for (size_t count = 0; count <= MW_COUNT(types); count++) {
    for (size_t kind = 0; kind < MW_COUNT(wanted); kind++) {
      mw_site site = 0;
      mw_slot got[2];
      OK(mw_site_open(context->runtime, "wide", kind == 2 ? "is_odd" : "sum", types, count, &wanted[kind], 1, &site));
      OK(mw_site_call(site, numbers, &got[0]));
      OK(mw_site_batch(site, 1, numbers, &got[1], NULL));
      const int64_t sum = (int64_t)(count * (count + 1) / 2);
      for (int i = 0; i < 2; i++) CHECK(kind == 1 ? got[i].f == (double)sum : got[i].i == (kind == 2 ? sum % 2 : sum));
      OK(mw_site_close(site));
    }
  }
  return MW_OK;
}

static void arities(mw_runtime runtime) {
  save("wide.lua",
       "local function sum(n, ...) return n and n + sum(...) or 0 end\n"
       "return {sum = sum, is_odd = function(...) return sum(...) % 2 == 1 end}");
  const mw_icall icall = {.name = "call_wide", .thunk = call_wide};
  OK(mw_register(runtime, &(mw_module){.abi = MW_ABI, .name = "engine", .icalls = &icall, .icall_count = 1}));
  LUA(runtime,
      "local function under(n) if n > 0 then return (under(n - 1)) end require('engine').call_wide() end\n"
      "for depth = 0, 20 do coroutine.wrap(under)(depth) end");
}

static mw_status pass_on(const mw_call *context, const mw_slot *args, mw_slot *results) {
  const mw_site site = *(mw_site *)context->data;
  return args[0].i ? mw_site_batch(site, 1, NULL, results, NULL) : mw_site_call(site, NULL, results);
}

static void error_values(mw_runtime runtime) {
  static mw_site site;
  save("thrower.lua", "local thrower = {}\nfunction thrower.throw() error(thrower) end\nreturn thrower");
  site = integer_site(runtime, "thrower", "throw", 0);
  const mw_icall icall = {.name = "pass_on",
                          .thunk = pass_on,
                          .data = &site,
                          .params = &(mw_param){.type_name = "bool"},
                          .param_count = 1,
                          .results = &(mw_param){.type_name = "i32"},
                          .result_count = 1};
  OK(mw_register(runtime, &(mw_module){.abi = MW_ABI, .name = "relay", .icalls = &icall, .icall_count = 1}));
  LUA(runtime,
      "for _, is_batch in ipairs({false, true}) do\n"
      "  assert(select(2, pcall(require('relay').pass_on, is_batch)) == require('thrower'))\n"
      "end");
}

static void limit(void) {
  const mw_runtime runtime = start((mw_config){0});
  mw_site site = 0;
  for (int i = 0; i < 65536; i++) OK(mw_site_open(runtime, "game", "huge", NULL, 0, NULL, 0, &site));
  FAILS(mw_site_open(runtime, "game", "huge", NULL, 0, NULL, 0, &site), MW_ERROR, "65,536 sites");
  OK(mw_destroy(runtime));
}

static void reloads(mw_runtime runtime) {
  save("live.lua", "local live, n = {}, 0\nfunction live.next() n = n + 1 return n end\nreturn live\n");
  const mw_site site = integer_site(runtime, "live", "next", 0);
  CHECK(call(site, 0, 0) == 1);
  save("live.lua", "local live, n = {}, 0\nfunction live.next() n = n + 10 return n end\nreturn live\n");
  OK(mw_pump(runtime));
  CHECK(call(site, 0, 0) == 2);
  OK(mw_reload(runtime, "live"));
  CHECK(call(site, 0, 0) == 12);
  save("live.lua", "local live = {");
  FAILS(mw_reload(runtime, "live"), MW_ERROR, "live.lua:1");
  CHECK(call(site, 0, 0) == 22);
  save("live.lua", "local live, n = {}, 0\nfunction live.next() n = n - 1 return n end\nreturn live\n");
  OK(mw_restart(runtime));
  OK(mw_pump(runtime));
  CHECK(call(site, 0, 0) == -1);
}

int main(void) {
  save("game.lua", GAME);
  const mw_runtime runtime = start((mw_config){0});
  CHECK(call(integer_site(runtime, "game", "add", 2), 40, 2) == 42);
  signatures(runtime);
  errors(runtime);
  batches(runtime);
  CHECK(integer(runtime, "return require('game').seen") == 1001);
  arities(runtime);
  error_values(runtime);
  reloads(runtime);
  OK(mw_destroy(runtime));
  limit();
  return 0;
}
