/* The functions that every file has. */
#ifndef JF_LANG_BUILTINS_H
#define JF_LANG_BUILTINS_H

#include "lang/item.h"

/* From 0; NULL past the last, and empty for one that is written as an operator. */
const char *builtin_name(int index);

const Callable *builtin_at(Reader *r, int index);

/* ---- networks.c: each declares parameters under the name being defined, and is a function ---- */

Item define_mlp(Reader *r, const Call *call);
Item define_siren(Reader *r, const Call *call);
Item define_fourier(Reader *r, const Call *call);

void network_freeze(Reader *r, const Network *network);

#endif
