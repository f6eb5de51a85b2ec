/* The one protected call from the host into Lua. Included at the end of ldo.c, for its jump buffers. */

/* Collects first, because the host makes string arguments without doing so and the callee may never allocate. */
l_sinline void mw_enter(lua_State *L, ptrdiff_t handler, int nresults) {
  luaC_checkGC(L);
  ccall(L, restorestack(L, handler) + 1, nresults, nyci);
}

/*
** The stack holds a free slot for the message handler, the function and its arguments. The results
** follow that slot; an error leaves its message there instead.
*/
int mw_pcall(lua_State *L, StkId handler, int nresults) {
  struct lua_longjmp jump;
  const ptrdiff_t base = savestack(L, handler);
  const ptrdiff_t errfunc = L->errfunc;
  const l_uint32 depth = L->nCcalls;
  const lu_byte allowhook = L->allowhook;
  CallInfo *const caller = L->ci;
  int status;
  setfvalue(s2v(handler), mw_traceback);
  L->errfunc = base;
  jump.status = LUA_OK;
  jump.previous = L->errorJmp;
  L->errorJmp = &jump;
  LUAI_TRY(L, &jump, mw_enter(L, base, nresults););
  L->errorJmp = jump.previous;
  status = jump.status;
  if (l_unlikely(status != LUA_OK)) {
    L->nCcalls = depth;
    L->ci = caller;
    L->allowhook = allowhook;
    status = luaD_closeprotected(L, base + (ptrdiff_t)sizeof(StackValue), status);
    luaD_seterrorobj(L, status, restorestack(L, base) + 1);
    luaD_shrinkstack(L);
  }
  L->errfunc = errfunc;
  return status;
}
