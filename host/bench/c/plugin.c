// The bindings of the first ten workloads, in C. `../plugin` has them in Rust.
#include <moonwire_plugin.h>

typedef struct {
  float x, y, z;
} Vec3;

typedef struct {
  double position, speed;
  int64_t hits;
} Body;

#define THUNK(name) static mw_status name(const mw_call *call, const mw_slot *args, mw_slot *results)
#define DONE return (void)call, (void)args, (void)results, MW_OK

THUNK(vec3_new) {
  *(Vec3 *)results[0].p = (Vec3){(float)args[0].f, (float)args[1].f, (float)args[2].f};
  DONE;
}

THUNK(body_new) { DONE; }

THUNK(body_hit) {
  Body *body = args[0].p;
  results[0].i = body->hits = (int64_t)((uint64_t)body->hits + args[1].u);
  DONE;
}

THUNK(body_step) {
  Body *body = args[0].p;
  body->position += body->speed * args[1].f;
  DONE;
}

THUNK(add) {
  results[0].i = (int32_t)(args[0].i + args[1].i);
  DONE;
}

THUNK(dot) {
  const Vec3 *a = args[0].p;
  const Vec3 *b = args[1].p;
  results[0].f = a->x * b->x + a->y * b->y + a->z * b->z;
  DONE;
}

THUNK(cross) {
  const Vec3 *a = args[0].p;
  const Vec3 *b = args[1].p;
  *(Vec3 *)results[0].p = (Vec3){a->y * b->z - a->z * b->y, a->z * b->x - a->x * b->z, a->x * b->y - a->y * b->x};
  DONE;
}

THUNK(length) {
  results[0].u = args[0].text.len;
  DONE;
}

THUNK(name) {
  static const char text[] = "player_spawn_point";
  results[0].text = (mw_span){text, sizeof text - 1};
  DONE;
}

#define FIELD(type, field, its_type) \
  { .name = #field, .type_name = (its_type), .offset = offsetof(type, field) }
static const mw_field VEC3[] = {FIELD(Vec3, x, "f32"), FIELD(Vec3, y, "f32"), FIELD(Vec3, z, "f32")};
static const mw_field BODY[] = {FIELD(Body, position, "f64"), FIELD(Body, speed, "f64"), FIELD(Body, hits, "i64")};
static const mw_type TYPES[] = {
    {.name = "Vec3", .kind = MW_KIND_VALUE, .size = sizeof(Vec3), .align = 4, .fields = VEC3, .field_count = 3},
    {.name = "Body", .kind = MW_KIND_OBJECT, .size = sizeof(Body), .align = 8, .fields = BODY, .field_count = 3},
};

#define A(type) \
  { NULL, (type), 0 }
#define SELF \
  { "self", "Body", MW_PARAM_MUTABLE }
#define PARAMS(...) .params = (const mw_param[]){__VA_ARGS__}, .param_count = MW_COUNT(((mw_param[]){__VA_ARGS__}))
#define RESULT(type) .results = &(const mw_param)A(type), .result_count = 1

static const mw_icall ICALLS[] = {
    {"new", "Vec3", MW_ROLE_CONSTRUCTOR, .thunk = vec3_new, PARAMS(A("f32"), A("f32"), A("f32")), RESULT("Vec3")},
    {"new", "Body", MW_ROLE_CONSTRUCTOR, .thunk = body_new, RESULT("Body")},
    {"hit", "Body", MW_ROLE_METHOD, .thunk = body_hit, PARAMS(SELF, A("i64")), RESULT("i64")},
    {"step", "Body", MW_ROLE_METHOD, .thunk = body_step, PARAMS(SELF, A("f64"))},
    {"add", .thunk = add, PARAMS(A("i32"), A("i32")), RESULT("i32")},
    {"dot", .thunk = dot, PARAMS(A("Vec3"), A("Vec3")), RESULT("f32")},
    {"cross", .thunk = cross, PARAMS(A("Vec3"), A("Vec3")), RESULT("Vec3")},
    {"length", .thunk = length, PARAMS(A("text")), RESULT("u64")},
    {"name", .thunk = name, RESULT("text")},
};

MW_EXPORT const mw_module *moonwire_plugin_entry(const mw_host *host) {
  static const mw_module module = {MW_ABI,          "bench",          TYPES,
                                   MW_COUNT(TYPES), .icalls = ICALLS, .icall_count = MW_COUNT(ICALLS)};
  (void)host;
  return &module;
}
