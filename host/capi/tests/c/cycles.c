// Creating and destroying runtimes leaves nothing behind. It reads Linux's /proc, and asks glibc's allocator.
#define _GNU_SOURCE
#include <dirent.h>
#include <malloc.h>

#include "check.h"

static size_t entries(const char *path) {
  size_t count = 0;
  DIR *folder = opendir(path);
  CHECK(folder != NULL);
  while (readdir(folder)) count++;
  closedir(folder);
  return count;
}

static size_t mappings_of(const char *part) {
  size_t count = 0;
  char line[4096];
  FILE *maps = fopen("/proc/self/maps", "r");
  CHECK(maps != NULL);
  while (fgets(line, sizeof line, maps)) count += strstr(line, part) && strstr(line, " r-xp ");
  (void)fclose(maps);
  return count;
}

static void cycle(void) {
  const mw_runtime runtime = start((mw_config){.watch = true});
  mw_ref globals = NULL;
  CHECK(call(integer_site(runtime, "game", "tick", 0), 0, 0) == 1);
  OK(mw_ref_globals(runtime, &globals));
  OK(mw_register(runtime, &(mw_module){.abi = MW_ABI, .name = "engine"}));
  FAILS(mw_eval(runtime, "error('no')", 11, NULL, NULL, 0), MW_ERROR, "no");
  OK(mw_pump(runtime));
  OK(mw_destroy(runtime));
  OK(mw_ref_release(globals));
}

static size_t allocated(void) {
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

int main(void) {
  mw_set_log(NULL, NULL, MW_LOG_WARN);
  save("game.lua", "return {tick = function() return require('counter').count() end}");
  const size_t threads = entries("/proc/self/task");
  for (int i = 0; i < 50; i++) cycle();
  const size_t descriptors = entries("/proc/self/fd");
  const size_t files = entries("temporary");
  const size_t bytes = allocated();
  for (int i = 0; i < 1000; i++) {
    cycle();
    CHECK(entries("/proc/self/fd") == descriptors);
  }
  // A thread that was joined is listed until the kernel has let go of it.
  while (entries("/proc/self/task") != threads) CHECK(entries("/proc/self/task") <= threads + 2);
  CHECK(entries("temporary") == files && mappings_of("counter") == 1);
  (void)fprintf(stderr, "bytes in use: %zu, and then %zu\n", bytes, allocated());
  // The smallest block, if each cycle lost one, would make 32,000. Tables that grow once take less.
  CHECK(allocated() < bytes + 16000);
  return 0;
}
