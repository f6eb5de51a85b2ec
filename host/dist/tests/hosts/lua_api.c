// An engine with bindings that are written against Lua's own API, and a C module of the system's.
#include <lauxlib.h>
#include <moonwire.h>
#include <stdio.h>
#include <string.h>

static int twice(lua_State *state) {
  lua_pushinteger(state, 2 * luaL_checkinteger(state, 1));
  return 1;
}

static int luaopen_legacy(lua_State *state) {
  static const luaL_Reg functions[] = {{"twice", twice}, {NULL, NULL}};
  luaL_newlib(state, functions);
  return 1;
}

int main(void) {
  static const char code[] =
      "local lpeg = require('lpeg')\n"
      "print(twice(2), require('legacy').twice(4), lpeg.match(lpeg.C(lpeg.R('09')^1), '12ab'))\n"
      "print(pcall(twice, {}))";
  mw_runtime runtime = 0;
  const bool failed = mw_create(&(mw_config){.size = sizeof(mw_config)}, &runtime) ||
                      mw_lua_global(runtime, "twice", twice) || mw_lua_module(runtime, "legacy", luaopen_legacy) ||
                      mw_eval(runtime, code, strlen(code), NULL, NULL, 0) || mw_restart(runtime) || mw_pump(runtime) ||
                      mw_eval(runtime, code, strlen(code), NULL, NULL, 0) || mw_destroy(runtime);
  if (failed) (void)fputs(mw_error_message(), stderr);
  return failed;
}
