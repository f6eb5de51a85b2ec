// A plugin as it was built for ABI 1.0. Nothing in this folder is ever edited.
#include <string.h>

#include "moonwire_plugin.h"

typedef struct {
  float x, y;
} Point;

typedef struct {
  int32_t health;
  Point position;
} Unit;

static mw_status unit_new(const mw_call *call, const mw_slot *args, mw_slot *results) {
  *(Unit *)results[0].p = (Unit){(int32_t)args[0].i, {1, 2}};
  ++*(int64_t *)call->state;
  return MW_OK;
}

static mw_status unit_hit(const mw_call *call, const mw_slot *args, mw_slot *results) {
  Unit *unit = args[0].p;
  if (unit->health <= 0) return call->host->fail("already down", 12);
  results[0].i = unit->health -= args[1].words[1] == MW_ABSENT ? 1 : (int32_t)args[1].i;
  return MW_OK;
}

static mw_status made(const mw_call *call, const mw_slot *args, mw_slot *results) {
  (void)args;
  results[0].i = *(int64_t *)call->state;
  return MW_OK;
}

// Calls the function with the list's sum, and gives its text twice.
static mw_status twice(const mw_call *call, const mw_slot *args, mw_slot *results) {
  mw_value sum = {.basic = MW_TYPE_I64};
  mw_value text = {.basic = MW_TYPE_TEXT};
  for (size_t i = 0; i < args[1].items.len; i++) sum.slot.i += ((const int32_t *)args[1].items.ptr)[i];
  if (call->host->call(args[0].reference, &sum, 1, &text, 1) != MW_OK) return MW_ERROR;
  const size_t len = text.slot.text.len;
  char *both = call->host->scratch(call, 2 * len);
  memcpy(both, text.slot.text.ptr, len);
  memcpy(both + len, text.slot.text.ptr, len);
  results[0].text = (mw_span){both, 2 * len};
  return MW_OK;
}

static const mw_field POINT[] = {{.name = "x", .type_name = "f32"}, {.name = "y", .type_name = "f32", .offset = 4}};
static const mw_field UNIT[] = {{.name = "health", .type_name = "i32", .flags = MW_FIELD_READ_ONLY},
                                {.name = "position", .type_name = "Point", .offset = offsetof(Unit, position)}};
static const mw_field SIDE[] = {{.name = "Red", .value = 1}, {.name = "Blue", .value = 2}};
static const mw_type TYPES[] = {
    {.name = "Point", .kind = MW_KIND_VALUE, .size = sizeof(Point), .align = 4, .fields = POINT, .field_count = 2},
    {.name = "Unit", .kind = MW_KIND_OBJECT, .size = sizeof(Unit), .align = 4, .fields = UNIT, .field_count = 2},
    {.name = "Side", .kind = MW_KIND_ENUM, .fields = SIDE, .field_count = 2},
    {.name = "State", .kind = MW_KIND_INTERNAL, .size = 8, .align = 8},
};

static const mw_param INTEGER[] = {{.type_name = "i32"}};
static const mw_param A_UNIT[] = {{.type_name = "Unit"}};
static const mw_param TEXT[] = {{.type_name = "text"}};
static const mw_param HIT[] = {{"self", "Unit", MW_PARAM_MUTABLE}, {"damage", "i32", MW_PARAM_OPTIONAL}};
static const mw_param TWICE[] = {{"describe", "function", 0}, {"numbers", "i32", MW_PARAM_ARRAY}};
static const mw_icall ICALLS[] = {
    {"new", "Unit", MW_ROLE_CONSTRUCTOR, MW_ICALL_WRITES_STATE, INTEGER, 1, A_UNIT, 1, unit_new, NULL, NULL},
    {"hit", "Unit", MW_ROLE_METHOD, 0, HIT, 2, INTEGER, 1, unit_hit, NULL, NULL},
    {"made", NULL, MW_ROLE_STATIC_GETTER, MW_ICALL_READS_STATE, NULL, 0, INTEGER, 1, made, NULL, NULL},
    {"twice", NULL, MW_ROLE_FUNCTION, 0, TWICE, 2, TEXT, 1, twice, NULL, "Says it twice."},
};

MW_EXPORT const mw_module *moonwire_plugin_entry(const mw_host *host) {
  static const mw_module module = {MW_ABI,  "frozen", TYPES, MW_COUNT(TYPES), ICALLS, MW_COUNT(ICALLS),
                                   "State", NULL,     NULL};
  return host->abi_major == MW_ABI_MAJOR && host->size >= sizeof(mw_host) ? &module : NULL;
}
