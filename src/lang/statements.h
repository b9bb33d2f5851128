/* The statements that have files of their own. Each starts after its first word. */
#ifndef JF_LANG_STATEMENTS_H
#define JF_LANG_STATEMENTS_H

#include "lang/reader.h"

/* ---- declarations.c ---- */

void read_size(Reader *r);
void read_input(Reader *r);
void read_param(Reader *r);
void read_draw(Reader *r);

/* ---- definitions.c ---- */

/* NAME = ..., NAME(...) = ... and NAME, NAME = ..., each from its first name. */
void read_definition(Reader *r);
void read_function(Reader *r);
void read_unpacking(Reader *r);

/* ---- loops.c ---- */

void read_loop(Reader *r, void (*read_statement)(Reader *r));

/* ---- stages.c ---- */

void read_stage(Reader *r);

#endif
