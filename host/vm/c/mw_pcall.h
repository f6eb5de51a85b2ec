/* The one protected call from the host into Lua. Included at the end of ldo.c, for its jump buffers. */

/*
** Sets up the frame of the Lua function at 'func', if that needs nothing that could raise an error: no newer
** body, no stack, no CallInfo, no missing argument, and no collection, which the host's strings may have made due.
*/
l_sinline CallInfo *mw_enter(lua_State *L, StkId func, int nresults) {
  CallInfo *frame = L->ci->next;
  const Proto *body;
  if (l_unlikely(!ttisLclosure(s2v(func))) || l_unlikely(frame == NULL) || l_unlikely(!mw_isfrugal(L))) return NULL;
  body = getproto(s2v(func));
  if (l_unlikely(body->mw_successor != NULL)) {
    LClosure *current = clLvalue(s2v(func))->mw_current;
    if (current == NULL || current->p != body->mw_successor->p) return NULL;
    body = current->p;
    setclLvalue2s(L, func, current);
  }
  if (l_unlikely(L->top.p + body->maxstacksize >= L->stack_last.p) || l_unlikely(func + body->numparams >= L->top.p) ||
      l_unlikely(getCcalls(L) >= LUAI_MAXCCALLS - 1)) {
    return NULL;
  }
  frame->func.p = func;
  frame->top.p = func + 1 + body->maxstacksize;
  frame->nresults = (short)nresults;
  frame->callstatus = CIST_FRESH;
  frame->u.l.savedpc = body->code;
  return frame;
}

/* What a protected call puts back. It stays in memory, since a jump does not restore registers. */
typedef struct mw_Protected {
  struct lua_longjmp jump;
  lua_State *L;
  CallInfo *frame;
  ptrdiff_t errfunc;
  l_uint32 depth;
  lu_byte allowhook;
} mw_Protected;

static int mw_recover(mw_Protected *call) {
  lua_State *L = call->L;
  const ptrdiff_t func = L->errfunc + (ptrdiff_t)sizeof(StackValue); /* inner calls have put the handler back */
  int status;
  L->errorJmp = call->jump.previous;
  L->nCcalls = call->depth;
  L->ci = call->frame->previous;
  L->allowhook = call->allowhook;
  status = luaD_closeprotected(L, func, call->jump.status);
  luaD_seterrorobj(L, status, restorestack(L, func));
  luaD_shrinkstack(L);
  L->errfunc = call->errfunc;
  return status;
}

static void mw_ordinarycall(lua_State *L, void *nresults) {
  luaC_checkGC(L);
  luaD_callnoyield(L, restorestack(L, L->errfunc) + 1, (int)(size_t)nresults);
}

static int mw_ordinarypcall(lua_State *L, StkId handler, int nresults) {
  return luaD_pcall(L, mw_ordinarycall, (void *)(size_t)nresults, savestack(L, handler + 1), savestack(L, handler));
}

/*
** The stack holds a free slot for the message handler, the function and its arguments. The results
** follow that slot; an error leaves what 'onerror' makes of it there instead.
*/
int mw_pcall(lua_State *L, StkId handler, int nresults, lua_CFunction onerror) {
  mw_Protected call;
  CallInfo *frame = mw_enter(L, handler + 1, nresults);
  setfvalue(s2v(handler), onerror);
  if (l_unlikely(frame == NULL)) return mw_ordinarypcall(L, handler, nresults);
  call.L = L;
  call.frame = L->ci = frame;
  call.errfunc = L->errfunc;
  call.depth = L->nCcalls;
  call.allowhook = L->allowhook;
  call.jump.previous = L->errorJmp;
  L->errfunc = savestack(L, handler);
  L->nCcalls += nyci;
  L->errorJmp = &call.jump;
  LUAI_TRY(L, &call.jump, {
    luaV_execute(call.L, call.frame);
    call.L->nCcalls = call.depth;
    call.L->errorJmp = call.jump.previous;
    call.L->errfunc = call.errfunc;
    return LUA_OK;
  });
  return mw_recover(&call);
}

typedef struct mw_Batch {
  mw_Step step;
  void *context;
  int nresults;
} mw_Batch;

static void mw_runbatch(lua_State *L, void *data) {
  const mw_Batch batch = *(const mw_Batch *)data;
  const ptrdiff_t offset = L->errfunc + (ptrdiff_t)sizeof(StackValue);
  L->nCcalls += nyci; /* 'luaD_pcall' puts it back */
  do {
    CallInfo *frame = mw_enter(L, restorestack(L, offset), batch.nresults);
    if (l_likely(frame != NULL)) {
      luaV_execute(L, L->ci = frame);
    } else {
      mw_ordinarycall(L, (void *)(size_t)batch.nresults);
    }
  } while (batch.step(batch.context, restorestack(L, offset)));
}

/* As 'mw_pcall', and again for as long as 'step' takes the results and puts another function and its arguments there.
 */
int mw_pbatch(lua_State *L, StkId handler, int nresults, mw_Step step, void *context) {
  mw_Batch batch = {step, context, nresults};
  setfvalue(s2v(handler), mw_keeperror);
  return luaD_pcall(L, mw_runbatch, &batch, savestack(L, handler + 1), savestack(L, handler));
}
