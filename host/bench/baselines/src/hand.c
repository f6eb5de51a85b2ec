// The benchmark's API as a careful C programmer binds it: every argument is checked, and no step is wasted.
#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>
#include <math.h>
#include <stdint.h>

typedef struct Vec3 {
  float x, y, z;
} Vec3;

typedef struct Body {
  double position, speed;
  lua_Integer hits;
} Body;

typedef struct Player {
  Body body;
  lua_Integer score;
} Player;

enum { POSITION = 1, SPEED, HITS };

static int32_t check_int32(lua_State *L, int index) {
  const lua_Integer value = luaL_checkinteger(L, index);
  luaL_argcheck(L, value >= INT32_MIN && value <= INT32_MAX, index, "out of range");
  return (int32_t)value;
}

static int push_vec3(lua_State *L, Vec3 value) {
  *(Vec3 *)lua_newuserdatauv(L, sizeof value, 0) = value;
  luaL_setmetatable(L, "Vec3");
  return 1;
}

static int add(lua_State *L) {
  lua_pushinteger(L, (int32_t)((uint32_t)check_int32(L, 1) + (uint32_t)check_int32(L, 2)));
  return 1;
}

static int vec3_new(lua_State *L) {
  const Vec3 value = {(float)luaL_checknumber(L, 1), (float)luaL_checknumber(L, 2), (float)luaL_checknumber(L, 3)};
  return push_vec3(L, value);
}

static int dot(lua_State *L) {
  const Vec3 *a = luaL_checkudata(L, 1, "Vec3");
  const Vec3 *b = luaL_checkudata(L, 2, "Vec3");
  lua_pushnumber(L, a->x * b->x + a->y * b->y + a->z * b->z);
  return 1;
}

static int cross(lua_State *L) {
  const Vec3 *a = luaL_checkudata(L, 1, "Vec3");
  const Vec3 *b = luaL_checkudata(L, 2, "Vec3");
  return push_vec3(L, (Vec3){a->y * b->z - a->z * b->y, a->z * b->x - a->x * b->z, a->x * b->y - a->y * b->x});
}

static int vec3_add(lua_State *L) {
  const Vec3 *a = luaL_checkudata(L, 1, "Vec3");
  const Vec3 *b = luaL_checkudata(L, 2, "Vec3");
  return push_vec3(L, (Vec3){a->x + b->x, a->y + b->y, a->z + b->z});
}

static int size(lua_State *L) {
  if (lua_type(L, 1) == LUA_TNUMBER) {
    lua_pushnumber(L, fabs(lua_tonumber(L, 1)));
  } else {
    const Vec3 *of = luaL_checkudata(L, 1, "Vec3");
    lua_pushnumber(L, of->x + of->y + of->z);
  }
  return 1;
}

static int sum_of_six(lua_State *L) {
  lua_pushnumber(L, luaL_checknumber(L, 1) + luaL_checknumber(L, 2) + luaL_checknumber(L, 3) + luaL_checknumber(L, 4) +
                        luaL_checknumber(L, 5) + luaL_checknumber(L, 6));
  return 1;
}

static int length(lua_State *L) {
  size_t bytes = 0;
  luaL_checklstring(L, 1, &bytes);
  lua_pushinteger(L, (lua_Integer)bytes);
  return 1;
}

static int name(lua_State *L) {
  static const char NAME[] = "player_spawn_point";
  lua_pushlstring(L, NAME, sizeof NAME - 1);
  return 1;
}

static int body_new(lua_State *L) {
  *(Body *)lua_newuserdatauv(L, sizeof(Body), 0) = (Body){0, 0, 0};
  luaL_setmetatable(L, "Body");
  return 1;
}

static int body_hit(lua_State *L) {
  Body *body = luaL_checkudata(L, 1, "Body");
  body->hits += luaL_checkinteger(L, 2);
  lua_pushinteger(L, body->hits);
  return 1;
}

static int player_new(lua_State *L) {
  *(Player *)lua_newuserdatauv(L, sizeof(Player), 0) = (Player){{0, 0, 0}, 0};
  luaL_setmetatable(L, "Player");
  return 1;
}

// The heir has its own copy of the method, which is the quickest way to inherit: the first check succeeds.
static int player_hit(lua_State *L) {
  Player *player = luaL_checkudata(L, 1, "Player");
  player->body.hits += luaL_checkinteger(L, 2);
  lua_pushinteger(L, player->body.hits);
  return 1;
}

static int player_index(lua_State *L) {
  lua_pushvalue(L, 2);
  if (lua_rawget(L, lua_upvalueindex(1)) != LUA_TNUMBER) return 1;
  lua_pushinteger(L, ((const Player *)luaL_checkudata(L, 1, "Player"))->score);
  return 1;
}

// Protected, as a callback must be under a caller that has anything to clean up.
static int apply(lua_State *L) {
  int is_integer = 0;
  luaL_checktype(L, 1, LUA_TFUNCTION);
  const lua_Integer number = luaL_checkinteger(L, 2);
  lua_pushvalue(L, 1);
  lua_pushinteger(L, number);
  if (lua_pcall(L, 1, 1, 0) != LUA_OK) return lua_error(L);
  const lua_Integer result = lua_tointegerx(L, -1, &is_integer);
  if (!is_integer) return luaL_error(L, "the result is no integer");
  lua_pushinteger(L, result);
  return 1;
}

static int body_step(lua_State *L) {
  Body *body = luaL_checkudata(L, 1, "Body");
  body->position += body->speed * luaL_checknumber(L, 2);
  return 0;
}

// The upvalue maps each name to a method or to a field's number, so no name is compared as text.
static int body_index(lua_State *L) {
  lua_pushvalue(L, 2);
  if (lua_rawget(L, lua_upvalueindex(1)) != LUA_TNUMBER) return 1;
  const Body *body = luaL_checkudata(L, 1, "Body");
  const lua_Integer field = lua_tointeger(L, -1);
  if (field == HITS) {
    lua_pushinteger(L, body->hits);
  } else {
    lua_pushnumber(L, field == SPEED ? body->speed : body->position);
  }
  return 1;
}

static int body_newindex(lua_State *L) {
  Body *body = luaL_checkudata(L, 1, "Body");
  lua_pushvalue(L, 2);
  if (lua_rawget(L, lua_upvalueindex(1)) != LUA_TNUMBER) return luaL_error(L, "a Body has no such field");
  const lua_Integer field = lua_tointeger(L, -1);
  if (field == HITS) {
    body->hits = luaL_checkinteger(L, 3);
  } else {
    *(field == SPEED ? &body->speed : &body->position) = luaL_checknumber(L, 3);
  }
  return 0;
}

static int open_bench(lua_State *L) {
  static const char *const FIELDS[] = {[POSITION] = "position", [SPEED] = "speed", [HITS] = "hits"};
  static const luaL_Reg METHODS[] = {{"hit", body_hit}, {"step", body_step}, {NULL, NULL}};
  static const luaL_Reg METAMETHODS[] = {{"__index", body_index}, {"__newindex", body_newindex}, {NULL, NULL}};
  static const luaL_Reg FUNCTIONS[] = {{"add", add},           {"Vec3", vec3_new}, {"dot", dot},
                                       {"cross", cross},       {"length", length}, {"name", name},
                                       {"Body", body_new},     {"size", size},     {"sum", sum_of_six},
                                       {"Player", player_new}, {"apply", apply},   {NULL, NULL}};
  luaL_newmetatable(L, "Vec3");
  lua_pushcfunction(L, vec3_add);
  lua_setfield(L, -2, "__add");
  luaL_newmetatable(L, "Body");
  luaL_newlib(L, METHODS);
  for (int field = POSITION; field <= HITS; field++) {
    lua_pushinteger(L, field);
    lua_setfield(L, -2, FIELDS[field]);
  }
  luaL_setfuncs(L, METAMETHODS, 1);
  luaL_newmetatable(L, "Player");
  lua_createtable(L, 0, 2);
  lua_pushcfunction(L, player_hit);
  lua_setfield(L, -2, "hit");
  lua_pushinteger(L, 1);
  lua_setfield(L, -2, "score");
  lua_pushcclosure(L, player_index, 1);
  lua_setfield(L, -2, "__index");
  luaL_newlib(L, FUNCTIONS);
  return 1;
}

// Returns a state with the table of workloads on its stack, or NULL.
lua_State *hand_open(const char *workloads) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  luaL_requiref(L, "bench", open_bench, 0);
  lua_settop(L, 0);
  return luaL_dostring(L, workloads) == LUA_OK ? L : NULL;
}

// Each of these returns NULL, or an error's message.
const char *hand_run(lua_State *L, const char *workload, lua_Integer count) {
  lua_getfield(L, 1, workload);
  lua_pushinteger(L, count);
  return lua_pcall(L, 1, 0, 0) == LUA_OK ? NULL : lua_tostring(L, -1);
}

const char *hand_call_back(lua_State *L, lua_Integer count) {
  lua_Integer sum = 0;
  lua_getfield(L, 1, "callback");
  const int callback = luaL_ref(L, LUA_REGISTRYINDEX);
  for (lua_Integer i = 0; i < count; i++) {
    int is_integer = 0;
    lua_rawgeti(L, LUA_REGISTRYINDEX, callback);
    lua_pushinteger(L, sum);
    lua_pushinteger(L, 1);
    if (lua_pcall(L, 2, 1, 0) != LUA_OK) return lua_tostring(L, -1);
    sum = lua_tointegerx(L, -1, &is_integer);
    if (!is_integer) return "the result is no integer";
    lua_pop(L, 1);
  }
  luaL_unref(L, LUA_REGISTRYINDEX, callback);
  return sum == count ? NULL : "the sum is wrong";
}
