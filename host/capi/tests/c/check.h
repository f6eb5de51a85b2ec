// What the test programs share. Each runs in a folder of its own, and ends with 0 if all is well.
#ifndef CHECK_H
#define CHECK_H

#include <moonwire.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void check(bool holds, const char *claim, int line) {
  if (holds) return;
  (void)fprintf(stderr, "line %d: not so: %s\nthe last error: %s\n%s\n", line, claim, mw_error_message(),
                mw_error_traceback());
  exit(1);
}

#define CHECK(claim) check((claim), #claim, __LINE__)
#define OK(call) check((call) == MW_OK, #call, __LINE__)
#define HAS(text, part) CHECK(strstr((text), (part)) != NULL)
#define FAILS(call, code, part) check((call) == (code) && strstr(mw_error_message(), (part)) != NULL, #call, __LINE__)
#define LUA(runtime, code) OK(mw_eval((runtime), (code), strlen(code), NULL, NULL, 0))

static inline bool is_text(mw_span span, const char *expected) {
  return span.len == strlen(expected) && memcmp(span.ptr, expected, span.len) == 0;
}

static inline void save(const char *path, const char *text) {
  FILE *file = fopen(path, "wb");
  CHECK(file != NULL && fputs(text, file) >= 0 && fclose(file) == 0);
}

// A runtime whose scripts are in the current folder, and whose plugins are in `plugins`.
static inline mw_runtime start(mw_config config) {
  static const char *const roots[] = {"."};
  static const char *const folders[] = {"plugins"};
  config.size = sizeof config;
  config.script_roots = roots;
  config.script_root_count = 1;
  config.plugin_folders = folders;
  config.plugin_folder_count = 1;
  mw_runtime runtime = 0;
  OK(mw_create(&config, &runtime));
  return runtime;
}

static inline int64_t integer(mw_runtime runtime, const char *code) {
  mw_value result = MW_TYPE(MW_TYPE_I64);
  OK(mw_eval(runtime, code, strlen(code), NULL, &result, 1));
  return result.slot.i;
}

// A site that takes `count` integers, and gives one.
static inline mw_site integer_site(mw_runtime runtime, const char *module, const char *function, size_t count) {
  const mw_value types[] = {MW_TYPE(MW_TYPE_I32), MW_TYPE(MW_TYPE_I32)};
  mw_site site = 0;
  OK(mw_site_open(runtime, module, function, types, count, types, 1, &site));
  return site;
}

static inline int64_t call(mw_site site, int64_t first, int64_t second) {
  const mw_slot args[] = {{.i = first}, {.i = second}};
  mw_slot result = {0};
  OK(mw_site_call(site, args, &result));
  return result.i;
}

#endif
