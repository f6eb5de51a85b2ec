// Runtimes that are alive when their thread, or the program, ends.
#include <pthread.h>

#include "check.h"

static mw_runtime runtime;
static mw_site site;
static mw_ref globals;

static void *begin(void *unused) {
  runtime = start((mw_config){0});
  site = integer_site(runtime, "game", "one", 0);
  OK(mw_ref_globals(runtime, &globals));
  return unused;
}

// The system gives it the memory, and so the identity, of the thread that has just ended.
static void *succeed(void *unused) {
  mw_slot result;
  FAILS(mw_site_call(site, NULL, &result), MW_ERROR_THREAD, "thread");
  FAILS(mw_site_batch(site, 1, NULL, &result, NULL), MW_ERROR_THREAD, "thread");
  FAILS(mw_site_close(site), MW_ERROR_THREAD, "thread");
  return unused;
}

static void on_a_thread(void *(*body)(void *)) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, body, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static void end(void) {
  mw_slot result;
  mw_value value = MW_TYPE(MW_TYPE_I64);
  CHECK(call(site, 0, 0) == 1 && call(integer_site(runtime, "game", "one", 0), 0, 0) == 1);
  OK(mw_site_batch(site, 1, NULL, &result, NULL));
  OK(mw_invoke(runtime, "game", "one", NULL, 0, &value, 1));
  OK(mw_ref_set(globals, &value, &value));
  OK(mw_ref_release(globals));
  OK(mw_site_close(site));
  CHECK(mw_site_close(site) == MW_ERROR_INVALID && mw_error_message()[0] != 0);
  OK(mw_destroy(runtime));
}

// The first thread's runtime cannot be freed.
const char *__asan_default_options(void) { return "detect_leaks=0"; }

int main(void) {
  save("game.lua", "return {one = function() return 1 end}");
  on_a_thread(begin);
  on_a_thread(succeed);
  begin(NULL);
  CHECK(mw_site_close(0) == MW_ERROR_INVALID);
  return atexit(end);
}
