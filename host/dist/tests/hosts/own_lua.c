// An engine whose own Lua calls Moonwire's.
#include <lauxlib.h>
#include <lualib.h>
#include <moonwire.h>
#include <stdio.h>

static mw_runtime runtime;

static int evaluate(lua_State *own) {
  size_t length = 0;
  const char *code = luaL_checklstring(own, 1, &length);
  mw_value result = MW_TYPE(MW_TYPE_TEXT);
  if (mw_eval(runtime, code, length, NULL, &result, 1) != MW_OK) return luaL_error(own, "%s", mw_error_message());
  lua_pushlstring(own, result.slot.text.ptr, result.slot.text.len);
  return 1;
}

int main(void) {
  lua_State *own = luaL_newstate();
  luaL_openlibs(own);
  lua_register(own, "evaluate", evaluate);
  if (mw_create(&(mw_config){.size = sizeof(mw_config)}, &runtime) != MW_OK) return 1;
  const int failed = luaL_dostring(own,
                                   "print(_VERSION, moonwire, evaluate('return _VERSION .. type(moonwire.reload)'))"
                                   "print(pcall(evaluate, 'error([[theirs]], 0)'))");
  lua_close(own);
  return failed || mw_destroy(runtime) != MW_OK;
}
