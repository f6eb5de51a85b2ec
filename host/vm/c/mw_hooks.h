/* The interpreter's fast paths. Included by lvm.c and ldo.c; src/sys.rs declares the Rust side. */
#ifndef MW_HOOKS_H
#define MW_HOOKS_H

#include "ldo.h"
#include "lgc.h"
#include "lstate.h"

/*
** GCC's own jumps save three words where the C library's save the signal state and mangle its pointers.
** That is a sixth of a call from the host into Lua. 'mw_longjmp' is out of line, as the built-in requires.
*/
#if defined(__GNUC__) && defined(__x86_64__) && !defined(_WIN32)
typedef void *mw_JumpBuffer[5];
l_noret mw_longjmp(void **buffer);
#define luai_jmpbuf mw_JumpBuffer
#define LUAI_THROW(L, jump) mw_longjmp((jump)->b)
#define LUAI_TRY(L, jump, body)           \
  if (__builtin_setjmp((jump)->b) == 0) { \
    body                                  \
  }
#endif

/*
** A bridge pushes its results and returns their count, plus MW_COLLECT if it has allocated. Or it writes over its
** own function, where a caller wants one result: that result for MW_INPLACE, and nil for MW_NOTHING.
** It never raises or yields: it pushes a message for MW_RAISE, any error for MW_RETHROW, and for MW_HANDOVER a function
** and one argument, whose results become its own.
*/
enum { MW_COLLECT = 0x100, MW_INPLACE = -1, MW_NOTHING = -2, MW_RAISE = -3, MW_NOMEMORY = -4 };
enum { MW_RETHROW = -5, MW_HANDOVER = -6 };

/* The start of the record that an icall's slot points to. */
typedef struct mw_Gate {
  int (*bridge)(lua_State *L, const struct mw_Gate *gate, StkId args, StkId end);
} mw_Gate;

int mw_icall(lua_State *L);
int mw_return(lua_State *L, int outcome, int wanted);
Proto *mw_forward(lua_State *L, StkId func);
int mw_traceback(lua_State *L);
int mw_keeperror(lua_State *L);
typedef _Bool (*mw_Step)(void *context, StkId first);
int mw_pbatch(lua_State *L, StkId handler, int nresults, mw_Step step, void *context);
int mw_pcall(lua_State *L, StkId handler, int nresults, lua_CFunction onerror);

/* The prototype to run for the Lua function at 'func'. After a reload it replaces that stack slot. */
#define mw_newestbody(L, func) \
  (l_unlikely(getproto(s2v(func))->mw_successor != NULL) ? mw_forward(L, func) : getproto(s2v(func)))

/* Runs the icall at 'func', whose frame is current. Its one upvalue is its slot, which holds the gate. */
l_sinline int mw_bridge(lua_State *L, StkId func) {
  const mw_Gate *gate = pvalue(&clCvalue(s2v(func))->upvalue[0]);
  return gate->bridge(L, gate, func + 1, L->top.p);
}

/* Whether no collection is due. */
#ifdef HARDMEMTESTS
#define mw_isfrugal(L) 0
#else
#define mw_isfrugal(L) (G(L)->GCdebt <= 0)
#endif

/* Whether 'func' is an icall that needs no debug hook and no new CallInfo. */
#define mw_isicall(L, ci, func)                                                                           \
  (ttisCclosure(s2v(func)) && l_likely(clCvalue(s2v(func))->f == mw_icall) && l_likely(!(L)->hookmask) && \
   l_likely((ci)->next != NULL))

/*
** The icall gets a frame of its own, so that it can call back into Lua and shows in tracebacks. The frame has
** no room: a bridge's first results go into the spare slots of every stack, and it asks for any more.
** Returns the count of results that the caller has.
*/
l_sinline int mw_fastcall(lua_State *L, CallInfo *caller, StkId func, int wanted) {
  CallInfo *frame = caller->next;
  int outcome;
  frame->func.p = func;
  frame->top.p = L->top.p;
  frame->callstatus = CIST_C;
  L->ci = frame;
  outcome = mw_bridge(L, func);
  if (l_unlikely((unsigned)outcome < (unsigned)MW_NOTHING) || l_unlikely((unsigned)wanted > 1)) {
    return mw_return(L, outcome, wanted);
  }
  L->ci = caller;
  return wanted;
}

/* The entry of 'array' that an 8-bit operand selects. Compilers do not merge the two shifts themselves. */
#define mw_operand(type, array, i, position)                                            \
  (sizeof(*(array)) == 16 ? (type)((char *)(array) + (((i) >> ((position)-4)) & 0xFF0)) \
                          : (array) + (((i) >> (position)) & 0xFF))

#define mw_isnative(value) (ttisfulluserdata(value) && l_likely(uvalue(value)->mw_tag != 0))

/* Each of these stands before the statement that is the ordinary path, in 'luaV_execute'. */
#define mw_tryget(object, key, result)                                                \
  if (mw_isnative(object) && (savestate(L, ci), mw_get(L, object, key, s2v(result)))) \
    updatetrap(ci);                                                                   \
  else

#define mw_tryset(object, key, value) \
  if (!mw_isnative(object) || G(L)->mw.set(L, G(L)->mw.context, uvalue(object), key, value) == MW_DECLINED)

l_sinline int mw_get(lua_State *L, const TValue *object, TString *key, TValue *result) {
  int outcome = G(L)->mw.get(L, G(L)->mw.context, uvalue(object), key, result);
  if (l_likely(outcome == MW_DONE)) return 1;
  if (outcome == MW_ALLOCATED) luaC_checkGC(L);
  return outcome != MW_DECLINED;
}

#endif
