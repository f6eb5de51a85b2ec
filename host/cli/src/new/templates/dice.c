// Save this file while `moonwire dev` runs: it is built and swapped in. The header is in sdk/include.
#include <moonwire_plugin.h>
#include <stdlib.h>

// Try 100.
enum { SIDES = 6 };

static mw_status roll(const mw_call *call, const mw_slot *args, mw_slot *results) {
  (void)call;
  (void)args;
  results[0].i = 1 + rand() % SIDES;
  results[1].i = SIDES;
  return MW_OK;
}

static const mw_param ROLLED[] = {{.name = "points", .type_name = "i32"}, {.name = "sides", .type_name = "i32"}};
static const mw_icall ICALLS[] = {
    {.name = "roll", .thunk = roll, .results = ROLLED, .result_count = MW_COUNT(ROLLED)},
};

MW_EXPORT const mw_module *moonwire_plugin_entry(const mw_host *host) {
  static const mw_module module = {.abi = MW_ABI, .name = "dice", .icalls = ICALLS, .icall_count = MW_COUNT(ICALLS)};
  (void)host;
  return &module;
}
