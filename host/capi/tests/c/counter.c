// A plugin whose state counts calls. The tests build it with different values of STEP.
#include <moonwire_plugin.h>

static mw_status count(const mw_call *call, const mw_slot *args, mw_slot *results) {
  (void)args;
  results[0].i = *(int64_t *)call->state += STEP;
  return MW_OK;
}

static const mw_type TYPES[] = {{.name = "State", .kind = MW_KIND_INTERNAL, .size = 8, .align = 8}};
static const mw_param TOTAL = {.type_name = "i64"};
static const mw_icall ICALLS[] = {
    {.name = "count", .flags = MW_ICALL_WRITES_STATE, .thunk = count, .results = &TOTAL, .result_count = 1}};

MW_EXPORT const mw_module *moonwire_plugin_entry(const mw_host *host) {
  static const mw_module module = {.abi = MW_ABI,
                                   .name = "counter",
                                   .types = TYPES,
                                   .type_count = 1,
                                   .icalls = ICALLS,
                                   .icall_count = 1,
                                   .state_type = "State"};
  (void)host;
  return &module;
}
