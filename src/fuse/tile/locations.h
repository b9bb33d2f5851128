/* While a tile is cut into phases: which tile buffers hold its values, and until when.
 *
 * Until phases are numbered they are times, NEXT apart. When rematerialising, an outer product
 * takes the odd time after its phase, so that its operands need only be kept for a moment. */
#ifndef JF_FUSE_TILE_LOCATIONS_H
#define JF_FUSE_TILE_LOCATIONS_H

#include "fuse/tile/values.h"

enum { NEXT = 2, MOST_RECOMPUTED = 24 };

typedef struct {
    int buffer; /* or NO_BUFFER */
    int column;
} Location;

typedef struct {
    bool live;
    bool from_outside; /* it is cheap, and needs nothing that the tile computes */
    bool costly;       /* or compared for equality, which a second rounding could upset */
    int cost;
    int ready;       /* when a body of its width can compute it */
    int last_use;    /* the latest such time among the operations that take it */
    Location staged; /* in an operand of a matmul, a pick or a sum */
    Location saved;  /* for later bodies alone */
    int own_buffer;  /* that holds it and nothing else */
} ValueState;

/* A value to be stored by a task of some time. */
typedef struct {
    int value;
    Access access;
    bool sums_rows; /* rather than store them */
} Sink;

/* What happens at one time. */
typedef struct {
    LIST(Sink) sinks;
    LIST(Task) tasks;
} Moment;

typedef struct {
    Arena *arena;
    const TileValues *source;
    const TileValue *values;
    ValueState *states;
    TileProgram *program;
    Moment *moments;
    int times;
} Cutter;

/* When all of a value can be in a tile buffer. */
static inline int stored_time(const Cutter *c, int value) {
    return c->states[value].ready - (c->values[value].kind == VALUE_JOIN ? NEXT : 0);
}

Access tile_access(Location location, int step);

/* Keeps a tile buffer until `time`, and returns it. */
int read_at(Cutter *c, int buffer, int time);

/* A new tile buffer with all of a value, stored no earlier than `time`. */
int fill_buffer(Cutter *c, int value, int time);

/* The tile buffer that holds all of a value for a reader at `time`. */
int stage_value(Cutter *c, int value, int time);

/* Where a body at `time` loads a value, which is saved there if it was not. */
Location keep_until(Cutter *c, int value, int time);

/* Saves each costly value that a later phase uses. Cheap values are then computed from those. */
void keep_costly_values(Cutter *c);

/* Whether a body at `time` loads a value rather than computing it. */
bool is_loaded(const Cutter *c, int value, int time);

#endif
