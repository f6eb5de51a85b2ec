/* What Moonwire adds to Lua's global state. Included by lstate.h. */
#ifndef MW_STATE_H
#define MW_STATE_H

#include "lobject.h"

/* How a member hook ended. MW_DECLINED leaves the access to the value's metatable. */
enum { MW_DECLINED, MW_DONE, MW_ALLOCATED };

/* Reads or writes the member 'key' of a native value. It neither raises nor moves the stack. */
typedef int (*mw_Member)(lua_State *L, void *context, Udata *native, TString *key, TValue *value);

typedef struct mw_Hooks {
  lua_State *running; /* the innermost resumed coroutine, or the main thread */
  mw_Member get;      /* these three are set before the first native value is made */
  mw_Member set;
  void *context;
  void *pool; /* the allocator, which Rust calls directly */
} mw_Hooks;

#endif
