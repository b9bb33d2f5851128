/* A piece: one function on a store, specialised for each class of sizes that it meets. It needs no
 * other rank. Each call is as that of an executable. */
#ifndef JF_RUNTIME_PIECE_H
#define JF_RUNTIME_PIECE_H

#include "runtime/store.h"

#include <jetfuse/program.h>

typedef struct Piece Piece;

/* It keeps the kernels and workspaces of so many classes, the latest used. */
enum { MAX_VARIANTS = 8 };

jf_status piece_create(Piece **piece, Store *store, const Function *function, Mode mode);
void piece_destroy(Piece *piece);
void piece_force(Piece *piece, const char *schedule);
jf_status piece_prepare(Piece *piece);
void piece_foresee(Piece *piece);
jf_status piece_run(Piece *piece, int64_t repeats);
jf_status piece_dump(Piece *piece, jf_dump_stage stage, const char *arch, char **text);

#endif
