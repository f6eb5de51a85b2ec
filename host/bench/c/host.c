// An engine on the shared library. Its folder has the workloads and a plugin, and it answers as the baselines do.
#define _POSIX_C_SOURCE 200809L

#include <moonwire.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BATCH = 1000 };

static const mw_value INTEGERS[] = {MW_TYPE(MW_TYPE_I64), MW_TYPE(MW_TYPE_I64)};

static void require(bool holds) {
  if (holds) return;
  (void)fprintf(stderr, "a wrong sum, or: %s\n", mw_error_message());
  exit(1);
}

static int64_t call_each(mw_site site, int64_t count) {
  mw_slot args[] = {{.i = 0}, {.i = 1}};
  for (int64_t i = 0; i < count; i++) require(mw_site_call(site, args, args) == MW_OK);
  return args[0].i;
}

// Filling the arguments and reading the results is part of the time.
static int64_t call_in_batches(mw_site site, int64_t count) {
  static mw_slot args[2 * BATCH];
  static mw_slot results[BATCH];
  int64_t sum = 0;
  for (int64_t done = 0; done < count; done += BATCH) {
    for (size_t i = 0; i < BATCH; i++) {
      args[2 * i].i = done;
      args[2 * i + 1].i = 1;
    }
    require(mw_site_batch(site, BATCH, args, results, NULL) == MW_OK);
    for (size_t i = 0; i < BATCH; i++) sum += results[i].i - done;
  }
  return sum;
}

static void run(mw_runtime runtime, const char *workload, int64_t count) {
  const bool is_batch = strcmp(workload, "batch") == 0;
  mw_site site = 0;
  if (is_batch || strcmp(workload, "callback") == 0) {
    require(mw_site_open(runtime, "workloads", "callback", INTEGERS, 2, INTEGERS, 1, &site) == MW_OK);
    require((is_batch ? call_in_batches(site, count) : call_each(site, count)) == count);
  } else {
    require(mw_site_open(runtime, "workloads", workload, INTEGERS, 1, NULL, 0, &site) == MW_OK);
    require(mw_site_call(site, &(mw_slot){.i = count}, NULL) == MW_OK);
  }
  require(mw_site_close(site) == MW_OK);
}

static long long nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int main(int count, const char **arguments) {
  const mw_config config = {sizeof config, arguments + 1, 1, arguments + 2, .plugin_folder_count = 1};
  mw_runtime runtime = 0;
  mw_set_log(NULL, NULL, MW_LOG_WARN);
  require(count == 3 && mw_create(&config, &runtime) == MW_OK);
  for (char line[128]; fgets(line, sizeof line, stdin);) {
    char *space = strchr(line, ' ');
    require(space != NULL);
    *space = '\0';
    const long long started = nanoseconds();
    run(runtime, line, strtoll(space + 1, NULL, 10));
    printf("%lld\n", nanoseconds() - started);
    (void)fflush(stdout);
  }
  return mw_destroy(runtime);
}
