// What happens in a pump, and the callbacks that an engine gives.
#include <pthread.h>

#include "check.h"

typedef struct {
  mw_event event;
  char text[2048];
} Heard;

static void hear(void *user, mw_event event, const char *text) {
  Heard *heard = user;
  heard->event = event;
  (void)snprintf(heard->text, sizeof heard->text, "%s", text);
}

static void pump_until(mw_runtime runtime, Heard *heard, mw_event event) {
  for (heard->event = 0; heard->event != event;) {
    bool has_work = false;
    OK(mw_wait(runtime, 180000, &has_work));
    CHECK(has_work);
    OK(mw_pump(runtime));
  }
}

static void watching(const char *second_plugin, const char *dropped) {
  static Heard heard;
  save("game.lua", "local game = {}\nfunction game.tick() return require('counter').count() end\nreturn game\n");
  const mw_runtime runtime = start((mw_config){.watch = true, .on_event = hear, .user = &heard});
  const mw_site tick = integer_site(runtime, "game", "tick", 0);
  CHECK(call(tick, 0, 0) == 1);
  save("game.lua", "local game = {}\nfunction game.tick() return -require('counter').count() end\nreturn game\n");
  pump_until(runtime, &heard, MW_EVENT_SCRIPTS);
  HAS(heard.text, "game");
  CHECK(call(tick, 0, 0) == -2);
  CHECK(remove(dropped) == 0 && rename(second_plugin, dropped) == 0);
  while (integer(runtime, "local count = require('counter').count return -(count() - count())") != 100) {
    pump_until(runtime, &heard, MW_EVENT_PLUGIN);
  }
  HAS(heard.text, "counter");
  CHECK(call(tick, 0, 0) < -302);
  save("game.lua", "local game = {{\n");
  pump_until(runtime, &heard, MW_EVENT_REFUSED);
  HAS(heard.text, "game.lua");
  OK(mw_restart(runtime));
  pump_until(runtime, &heard, MW_EVENT_RESTARTED);
  OK(mw_destroy(runtime));
}

static mw_status load(void *user, const char *module, mw_span *source) {
  const char *text = *(const char **)user;
  if (strcmp(module, "packed.rules") == 0) *source = (mw_span){text, strlen(text)};
  return strcmp(module, "damaged") == 0 ? MW_ERROR : MW_OK;
}

static void note(void *user, mw_log_level level, const char *message) { hear(user, level, message); }

static void loader_and_log(void) {
  static Heard logged;
  const char *text = "local rules = {}\nfunction rules.gravity() return 10 end\nreturn rules";
  const mw_runtime runtime = start((mw_config){.loader = load, .user = (void *)&text});
  const mw_site gravity = integer_site(runtime, "packed.rules", "gravity", 0);
  CHECK(call(gravity, 0, 0) == 10);
  mw_set_log(note, &logged, MW_LOG_INFO);
  text = "local rules = {}\nfunction rules.gravity() return 2 end\nreturn rules";
  OK(mw_reload(runtime, "packed.rules"));
  CHECK(call(gravity, 0, 0) == 2 && logged.event == MW_LOG_INFO);
  HAS(logged.text, "packed/rules.lua");
  mw_set_log(note, &logged, MW_LOG_ERROR);
  mw_get_host()->log(MW_LOG_WARN, "quiet", 5);
  HAS(logged.text, "packed/rules.lua");
  mw_set_log(NULL, NULL, MW_LOG_INFO);
  save("loose.lua", "return 5");
  CHECK(integer(runtime, "return (require('loose'))") == 5);
  FAILS(mw_eval(runtime, "require('damaged')", 18, NULL, NULL, 0), MW_ERROR, "loader");
  OK(mw_destroy(runtime));
}

static void count_work(mw_runtime runtime, void *data) {
  if (runtime == 0) {
    ++*(int *)data;
  } else {
    LUA(runtime, "done = (done or 0) + 1");
  }
}

static void *post_many(void *runtime) {
  for (int i = 0; i < 100; i++) OK(mw_post(*(mw_runtime *)runtime, count_work, NULL));
  return NULL;
}

static void posting(void) {
  mw_runtime runtime = start((mw_config){0});
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, post_many, &runtime) == 0);
  while (integer(runtime, "return done or 0") < 100) {
    OK(mw_wait(runtime, 180000, NULL));
    OK(mw_pump(runtime));
  }
  CHECK(pthread_join(thread, NULL) == 0 && integer(runtime, "return done") == 100);
  int abandoned = 0;
  OK(mw_post(runtime, count_work, &abandoned));
  OK(mw_destroy(runtime));
  CHECK(abandoned == 1);
}

// How many of 300 frames' objects are finalized within a frame, and not in a pump.
static int64_t collected_in_frames(uint32_t microseconds) {
  const mw_runtime runtime = start((mw_config){.collect_microseconds = microseconds});
  LUA(runtime,
      "live = {} for i = 1, 5000 do live[i] = {i} end inside, all = 0, 0\n"
      "local counted = {__gc = function() all = all + 1 if in_frame then inside = inside + 1 end end}\n"
      "function frame() in_frame = true for i = 1, 200 do setmetatable({}, counted) end in_frame = false end");
  for (int i = 0; i < 300; i++) {
    LUA(runtime, "frame()");
    OK(mw_pump(runtime));
  }
  CHECK(integer(runtime, "return all") > 30000);
  const int64_t inside = integer(runtime, "return inside");
  OK(mw_destroy(runtime));
  return inside;
}

static void memory_limit(void) {
  static const char hoard[] = "local t = {} for i = 1, 1e9 do t[i] = {i} end";
  const mw_runtime runtime = start((mw_config){.memory_limit = 4 << 20});
  FAILS(mw_eval(runtime, hoard, strlen(hoard), NULL, NULL, 0), MW_ERROR, "memory");
  size_t bytes = 0;
  OK(mw_memory(runtime, &bytes));
  CHECK(bytes > 0 && bytes <= 4 << 20 && integer(runtime, "return #('x'):rep(1000)") == 1000);
  OK(mw_destroy(runtime));
}

int main(int count, char **arguments) {
  CHECK(count == 3);
  watching(arguments[1], arguments[2]);
  loader_and_log();
  posting();
  CHECK(collected_in_frames(0) > 30000);
  CHECK(collected_in_frames(1000000) < 3000);
  memory_limit();
  return 0;
}
