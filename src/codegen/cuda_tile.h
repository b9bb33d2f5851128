/* What the two forms of a CUDA tile share: how their bodies meet slots and buffers. */
#ifndef JF_CODEGEN_CUDA_TILE_H
#define JF_CODEGEN_CUDA_TILE_H

#include "codegen/cuda.h"

typedef struct {
    Emitter *e;
    const Region *region;
    const Tile *tile;
    int warps;
    Scope scope;
    const char **slots, **residents; /* their names */
    const Task *task;
} TileWriter;

TileWriter tile_writer(Emitter *e, const Launch *launch, const Region *region);

/* Declares a slot's name: its offset, or its registers if it is held. */
void declare_slot(TileWriter *w, int slot);

/* A name for a buffer's copy on chip. */
const char *claim_copy_name(TileWriter *w, int buffer);

/* These name a variable of the tile's function, also from within a function that it calls. */
const char *use_local(const TileWriter *w, const char *type, const char *name);
const char *use_slot(const TileWriter *w, int slot);

const char *slot_address(const TileWriter *w, int slot);
const char *weights_address(const TileWriter *w, const TileProduct *product);

/* The body of the current task, inside a loop whose `item` is a row or has patches. */
void emit_row_body(TileWriter *w);
void emit_patch_bodies(TileWriter *w);

#endif
