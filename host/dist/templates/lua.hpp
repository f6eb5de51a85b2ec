// Lua's headers for C++. The library is C.
extern "C" {
#include "lauxlib.h"
#include "lua.h"
#include "lualib.h"
}
