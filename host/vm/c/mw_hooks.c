/* The parts of Moonwire that may raise a Lua error or that use the collector's macros. */
#define LUA_CORE

#include "lprefix.h"

#include <string.h>

#include "mw_hooks.h"

#include "lauxlib.h"
#include "ldebug.h"
#include "lfunc.h"
#include "lopcodes.h"
#include "lstring.h"
#include "ltable.h"

/* src/sys.rs mirrors these structs, and compares its offsets with these before a VM starts. */
const size_t mw_offsets[] = {
    sizeof(StackValue),
    offsetof(TString, contents),
    offsetof(Udata0, mw_tag),
    offsetof(Udata0, bindata),
    offsetof(lua_State, top),
    offsetof(lua_State, stack),
    sizeof(Upvaldesc),
    offsetof(Proto, mw_successor),
    offsetof(Proto, abslineinfo),
    offsetof(LClosure, upvals),
    offsetof(CClosure, upvalue),
    offsetof(CallInfo, func),
    offsetof(global_State, GCdebt),
    offsetof(global_State, currentwhite),
    offsetof(global_State, finobj),
};

/* Whatever runs, in a coroutine too, has a frame on the main thread beneath it. */
int mw_isbusy(lua_State *main) { return main->ci != &main->base_ci; }

static int hasicall(const lua_State *L) {
  for (const CallInfo *frame = L->ci; L->status == LUA_OK && frame != NULL; frame = frame->previous) {
    if (ttisCclosure(s2v(frame->func.p)) && clCvalue(s2v(frame->func.p))->f == mw_icall) return 1;
  }
  return 0;
}

/* Whether any thread is inside an icall. It walks the heap, so that calls need count nothing. */
int mw_isinicall(lua_State *main) {
  for (GCObject *object = G(main)->allgc; mw_isbusy(main) && object != NULL; object = object->next) {
    if (object->tt == LUA_VTHREAD && !isdead(G(main), object) && hasicall(gco2th(object))) return 1;
  }
  return hasicall(main);
}

/* Marks the running call, with a bit of its status that Lua leaves alone, and says whether it was marked before. */
int mw_markframe(lua_State *L) {
  const unsigned short before = L->ci->callstatus;
  L->ci->callstatus |= 1U << 15U;
  return L->ci->callstatus == before;
}

/* Visits each userdata that is not known to be garbage. */
void mw_eachnative(lua_State *L, void (*visit)(void *context, Udata *native), void *context) {
  GCObject *const lists[] = {G(L)->allgc, G(L)->finobj, G(L)->tobefnz};
  for (size_t i = 0; i < sizeof lists / sizeof(GCObject *); i++) {
    for (GCObject *object = lists[i]; object != NULL; object = object->next) {
      if (object->tt == LUA_VUSERDATA && !isdead(G(L), object)) visit(context, gco2u(object));
    }
  }
}

#ifdef luai_jmpbuf
l_noret mw_longjmp(void **buffer) { __builtin_longjmp(buffer, 1); }
#endif

/* Gives a bridge's frame the room that a C function has. */
static void widen(lua_State *L) {
  luaD_checkstack(L, LUA_MINSTACK);
  L->ci->top.p = L->top.p + LUA_MINSTACK;
}

/* Raises the message that a bridge pushed, with the position of the nearest script line. */
static l_noret raisemessage(lua_State *L) {
  lua_Debug frame;
  for (int level = 1; lua_getstack(L, level, &frame); level++) {
    lua_getinfo(L, "Sl", &frame);
    if (frame.currentline > 0) {
      lua_pushfstring(L, "%s:%d: ", frame.short_src, frame.currentline);
      lua_insert(L, -2);
      lua_concat(L, 2);
      break;
    }
  }
  luaG_errormsg(L);
}

static int countabove(lua_State *L, int status, lua_KContext base) {
  (void)status;
  return lua_gettop(L) - (int)base;
}

/* Does what a bridge may not do itself. */
static int leave(lua_State *L, int outcome) {
  const int base = lua_gettop(L) - 2;
  if (outcome == MW_NOMEMORY) luaD_throw(L, LUA_ERRMEM);
  widen(L);
  if (outcome == MW_RAISE) raisemessage(L);
  if (outcome == MW_RETHROW) luaG_errormsg(L);
  lua_callk(L, 1, LUA_MULTRET, base, countabove);
  return countabove(L, LUA_OK, base);
}

/* Does what a bridge's outcome asks for, and returns the count of its results. */
static int settle(lua_State *L, int outcome) {
  if (outcome < MW_NOTHING) return leave(L, outcome);
  if (outcome == MW_NOTHING) return 0;
  if (outcome == MW_INPLACE) {
    setobjs2s(L, L->top.p++, L->ci->func.p);
    return 1;
  }
  luaC_checkGC(L);
  return outcome & ~MW_COLLECT;
}

/* The C function of every icall. The interpreter skips it when it can. */
int mw_icall(lua_State *L) {
  CClosure *self = clCvalue(s2v(L->ci->func.p));
  const int count = settle(L, mw_bridge(L, L->ci->func.p));
  setclCvalue(L, s2v(L->ci->func.p), self); /* for a return hook, if the result is in its place */
  return count;
}

/* Ends the frame of 'mw_fastcall' in any way but the usual one. */
int mw_return(lua_State *L, int outcome, int wanted) {
  int count;
  L->ci->nresults = (short)wanted;
  count = settle(L, outcome);
  luaD_poscall(L, L->ci, count);
  return count;
}

/* The message handlers of 'mw_pcall'. The first leaves the traceback in the registry, under the address of
 * 'mw_offsets'. */
int mw_keeperror(lua_State *L) {
  luaL_traceback(L, L, NULL, 1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, mw_offsets);
  return 1;
}

const TValue *mw_lasttraceback(lua_State *L) {
  TValue key;
  setpvalue(&key, (void *)mw_offsets);
  return luaH_get(hvalue(&G(L)->l_registry), &key);
}

int mw_traceback(lua_State *L) {
  luaL_tolstring(L, 1, NULL);
  lua_pushliteral(L, "\n");
  luaL_traceback(L, L, NULL, 1);
  lua_concat(L, 3);
  return 1;
}

/* Frees what can be freed without running finalizers or moving the stack, after an allocation has failed. */
void mw_emergency(lua_State *L) {
  if (!G(L)->gcstopem) luaC_fullgc(L, 1);
}

/* Does some microseconds of a collection, if one is running or the heap has grown by half. Returns whether more is
 * left. */
int mw_collectstep(lua_State *L) {
  global_State *g = G(L);
  const lu_byte stepsize = g->gcstepsize;
  const int is_due = g->gcstate != GCSpause || gettotalbytes(g) > g->GCestimate + g->GCestimate / 2;
  if (!gcrunning(g) || isdecGCmodegen(g) || !is_due) return 0;
  g->gcstepsize = 8;
  luaE_setdebt(g, 0);
  luaC_step(L);
  g->gcstepsize = stepsize;
  return g->gcstate != GCSpause;
}

/* Holds the collector back until the heap has doubled, unless the steps above have fallen far behind. */
void mw_postponecollection(lua_State *L) {
  global_State *g = G(L);
  const lu_mem credit = g->GCestimate + (1U << 20U);
  if (gcrunning(g) && !isdecGCmodegen(g) && gettotalbytes(g) < 3 * credit) luaE_setdebt(g, -(l_mem)credit);
}

/* Has the collector call the __gc of a native value. */
void mw_finalizelater(lua_State *L, Udata *native) { luaC_checkfinalizer(L, obj2gco(native), native->metatable); }

typedef struct Text {
  const char *bytes;
  size_t length;
  TString *made;
} Text;

static void makestring(lua_State *L, void *data) {
  Text *text = data;
  text->made = luaS_newlstr(L, text->bytes, text->length);
}

/*
** Makes a string, or returns NULL if memory is out. The caller anchors it at once. Native code tends to return
** the same names from the same addresses, so Lua's cache of strings by address often saves hashing them.
*/
TString *mw_newstring(lua_State *L, const char *bytes, size_t length) {
  TString **cached = G(L)->strcache[point2uint(bytes) % STRCACHE_N];
  Text text = {length == 0 ? "" : bytes, length, NULL};
  const int is_short = length <= LUAI_MAXSHORTLEN;
  if (is_short && (*cached)->shrlen == length && memcmp(getstr(*cached), text.bytes, length) == 0) return *cached;
  luaD_rawrunprotected(L, makestring, &text);
  /* Lua's own use of the cache would stop comparing at a NUL. */
  if (is_short && text.made != NULL && strlen(getstr(text.made)) == length) *cached = text.made;
  return text.made;
}

size_t mw_length(Table *list) { return (size_t)luaH_getn(list); }

const TValue *mw_item(Table *list, size_t index) { return luaH_getint(list, (lua_Integer)index + 1); }

typedef struct List {
  size_t length;
  Table *made;
} List;

static void makelist(lua_State *L, void *data) {
  List *list = data;
  Table *table = luaH_new(L);
  sethvalue2s(L, L->top.p++, table);
  luaH_resizearray(L, table, (unsigned)list->length);
  list->made = table;
}

/* Makes a table with room for a list, or returns NULL if memory is out. It needs one free slot. */
Table *mw_newlist(lua_State *L, size_t length) {
  List list = {length, NULL};
  StkId top = L->top.p;
  if (length <= INT_MAX) luaD_rawrunprotected(L, makelist, &list);
  L->top.p = top;
  return list.made;
}

/* Fills the room that 'mw_newlist' made. */
void mw_setitem(lua_State *L, Table *list, size_t index, const TValue *item) {
  setobj2t(L, &list->array[index], item);
  luaC_barrierback(L, obj2gco(list), item);
}

typedef struct Entry {
  Table *table;
  const TValue *key;
  TValue *value;
} Entry;

static void setentry(lua_State *L, void *data) {
  const Entry *entry = data;
  luaH_set(L, entry->table, entry->key, entry->value);
  invalidateTMcache(entry->table);
  luaC_barrierback(L, obj2gco(entry->table), entry->value);
}

/* Sets a key that is neither nil nor NaN. Returns 0 if memory is out. */
int mw_rawset(lua_State *L, Table *table, const TValue *key, TValue *value) {
  Entry entry = {table, key, value};
  return luaD_rawrunprotected(L, setentry, &entry) == LUA_OK;
}

/* Gives the value of the next entry from 'cursor', which starts at 0, and fills 'key'. Returns NULL at the end. */
const TValue *mw_nextentry(Table *table, size_t *cursor, TValue *key) {
  const size_t listed = luaH_realasize(table);
  while (*cursor < listed + (size_t)sizenode(table)) {
    const size_t index = (*cursor)++;
    const TValue *value = index < listed ? &table->array[index] : gval(gnode(table, index - listed));
    if (isempty(value)) continue;
    if (index < listed) {
      setivalue(key, (lua_Integer)index + 1);
    } else {
      key->value_ = keyval(gnode(table, index - listed));
      key->tt_ = keytt(gnode(table, index - listed));
    }
    return value;
  }
  return NULL;
}

/* Whether the instruction that asks for a member was marked by 'mw_marktemporary'. */
int mw_readstemporary(lua_State *L) {
  const CallInfo *frame = isLua(L->ci) ? L->ci : L->ci->previous;
  if (isLua(frame)) {
    const Instruction read = frame->u.l.savedpc[-1];
    return GET_OPCODE(read) >= OP_GETTABUP && GET_OPCODE(read) <= OP_GETFIELD && GETARG_k(read);
  }
  return 0;
}

/*
** Replaces the closure at 'func' by one of its successor's body. The old closure stays the value that
** scripts hold, and lends the variables it captured; the successor's handle has the module's other ones.
*/
Proto *mw_forward(lua_State *L, StkId func) {
  LClosure *old = clLvalue(s2v(func));
  const LClosure *handle = old->p->mw_successor;
  Proto *body = handle->p;
  if (old->mw_current == NULL || old->mw_current->p != body) {
    LClosure *current = luaF_newLclosure(L, body->sizeupvalues);
    current->p = body;
    for (int i = 0; i < body->sizeupvalues; i++) {
      current->upvals[i] = handle->upvals[i];
      for (int j = 0; j < old->nupvalues; j++) {
        if (old->p->upvalues[j].mw_local == body->upvalues[i].mw_local) current->upvals[i] = old->upvals[j];
      }
      lua_assert(current->upvals[i] != NULL);
    }
    old->mw_current = current;
    luaC_objbarrier(L, old, current);
  }
  setclLvalue2s(L, func, old->mw_current);
  return body;
}

/* Tells the collector that 'holder' now points to 'held'. */
void mw_barrier(lua_State *L, GCObject *holder, GCObject *held) { luaC_objbarrier(L, holder, held); }

/* A C function: gives a Lua function's nth inner prototype a handle, a closure that is never called. */
int mw_newhandle(lua_State *L) {
  Proto *body = getproto(s2v(L->ci->func.p + 1))->p[lua_tointeger(L, 2)];
  LClosure *handle = luaF_newLclosure(L, body->sizeupvalues);
  handle->p = body;
  body->mw_handle = handle;
  luaC_objbarrier(L, body, handle);
  setclLvalue2s(L, L->top.p - 1, handle);
  return 1;
}

/* A C function: gives one Lua function's prototype the line numbers of another's. */
int mw_copylines(lua_State *L) {
  Proto *to = getproto(s2v(L->ci->func.p + 1));
  const Proto *from = getproto(s2v(L->ci->func.p + 2));
  if (to->sizelineinfo != from->sizelineinfo) return 0;
  to->abslineinfo = luaM_saferealloc_(L, to->abslineinfo, (size_t)to->sizeabslineinfo * sizeof(AbsLineInfo),
                                      (size_t)from->sizeabslineinfo * sizeof(AbsLineInfo));
  to->sizeabslineinfo = from->sizeabslineinfo;
  for (int i = 0; i < from->sizeabslineinfo; i++) to->abslineinfo[i] = from->abslineinfo[i];
  for (int i = 0; i < from->sizelineinfo; i++) to->lineinfo[i] = from->lineinfo[i];
  to->linedefined = from->linedefined;
  to->lastlinedefined = from->lastlinedefined;
  return 0;
}

/* What 'lua_topointer' gives for an object. */
const void *mw_address(GCObject *object) {
  return object->tt == LUA_VUSERDATA ? (const void *)getudatamem(gco2u(object)) : (const void *)object;
}
