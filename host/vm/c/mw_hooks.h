/* The interpreter's fast paths. Included by lvm.c and ldo.c; src/sys.rs declares the Rust side. */
#ifndef MW_HOOKS_H
#define MW_HOOKS_H

#include "ldo.h"
#include "lgc.h"
#include "lstate.h"

/* A bridge pushes its results and returns their count, or one of these. It never raises. */
enum { MW_RAISE = -1, MW_NOMEMORY = -2 };

/* The start of the record that an icall's slot points to. */
typedef struct mw_Gate {
  int (*bridge)(lua_State *L, const struct mw_Gate *gate, StkId args, size_t count);
} mw_Gate;

int mw_icall(lua_State *L);
l_noret mw_raise(lua_State *L, int outcome);
Proto *mw_forward(lua_State *L, StkId func);
int mw_traceback(lua_State *L);
int mw_pcall(lua_State *L, StkId handler, int nresults);

/* The prototype to run for the Lua function at 'func'. After a reload it replaces that stack slot. */
#define mw_newestbody(L, func) \
  (l_unlikely(getproto(s2v(func))->mw_successor != NULL) ? mw_forward(L, func) : getproto(s2v(func)))

/* Runs the icall at 'func', whose frame is current. Its closure holds the slot, which holds the gate. */
l_sinline int mw_bridge(lua_State *L, StkId func) {
  const mw_Gate *gate = *(const mw_Gate **)pvalue(&clCvalue(s2v(func))->upvalue[0]);
  int count = gate->bridge(L, gate, func + 1, (size_t)(L->top.p - func - 1));
  if (l_unlikely(count < 0)) mw_raise(L, count);
  luaC_checkGC(L);
  return count;
}

/* Whether 'func' is an icall that needs no debug hook, no new CallInfo and no more stack. */
#define mw_isicall(L, ci, func)                                                                \
  (ttisCclosure(s2v(func)) && l_likely(clCvalue(s2v(func))->f == mw_icall) &&                  \
   l_likely(!(L)->hookmask) && l_likely((ci)->next != NULL) &&                                 \
   l_likely((L)->stack_last.p - (L)->top.p > LUA_MINSTACK))

/* The icall gets a frame of its own, so that it can call back into Lua and shows in tracebacks. */
l_sinline int mw_fastcall(lua_State *L, CallInfo *caller, StkId func, int wanted) {
  CallInfo *frame = caller->next;
  int count;
  frame->func.p = func;
  frame->top.p = L->top.p + LUA_MINSTACK;
  frame->nresults = (short)wanted;
  frame->callstatus = CIST_C;
  L->ci = frame;
  count = mw_bridge(L, func);
  if (l_likely(wanted == 1 && count == 1)) {
    setobjs2s(L, frame->func.p, L->top.p - 1);
  } else if (wanted != 0) {
    luaD_poscall(L, frame, count);
  }
  L->ci = caller;
  return count;
}

#define mw_isnative(value) (ttisfulluserdata(value) && uvalue(value)->mw_tag != 0)

/* Each of these stands before the statement that is the ordinary path, in 'luaV_execute'. */
#define mw_tryget(object, key, result)                                                   \
  if (mw_isnative(object) && (savestate(L, ci), mw_get(L, object, key, s2v(result))))    \
    updatetrap(ci);                                                                      \
  else

#define mw_tryset(object, key, value) \
  if (!mw_isnative(object) || G(L)->mw.set(L, G(L)->mw.context, uvalue(object), key, value) == MW_DECLINED)

l_sinline int mw_get(lua_State *L, const TValue *object, TString *key, TValue *result) {
  int outcome = G(L)->mw.get(L, G(L)->mw.context, uvalue(object), key, result);
  if (outcome == MW_ALLOCATED) luaC_checkGC(L);
  return outcome != MW_DECLINED;
}

#endif
