/* The compiler's hook. Included by lparser.c. */
#ifndef MW_PARSER_H
#define MW_PARSER_H

#include "lcode.h"
#include "lparser.h"

/*
** In 'a.b.c' and 'a.b:c()', nothing keeps the value of 'a.b'. The instruction that reads it gets its
** unused k bit set, so that a write to a copy of a native field can be refused instead of lost.
*/
static inline void mw_marktemporary(FuncState *fs, expdesc *v, int token) {
  if (token != '.' && token != '[' && token != ':') return;
  if (vkisindexed(v->k)) luaK_dischargevars(fs, v);
  if (v->k == VRELOC) {
    Instruction *read = &getinstruction(fs, v);
    if (GET_OPCODE(*read) >= OP_GETTABUP && GET_OPCODE(*read) <= OP_GETFIELD) SETARG_k(*read, 1);
  }
}

#endif
