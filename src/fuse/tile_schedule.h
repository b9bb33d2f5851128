/* Cuts a tile's values into stages, and decides what is kept in slots and what is computed again.
 *
 * A value is ready in the stage of the last product that it needs, so activations and their
 * derivatives become that product's epilogue. Bodies are then built on demand, last stage first: a
 * value from an earlier stage is loaded if a slot still holds it, computed again if that is cheap
 * from such slots, and saved in a slot of its own otherwise.
 *
 * Times are twice the stage. Restaged, a weight gradient takes the odd time after its stage, so
 * that its operands need only be on chip for a moment. */
#ifndef JF_FUSE_TILE_SCHEDULE_H
#define JF_FUSE_TILE_SCHEDULE_H

#include "fuse/tile_values.h"

enum { NEXT = 2, MOST_STACKED = 16, MOST_RECOMPUTED = 24, NO_SLOT = -1 };

typedef struct {
    int slot, column;
} Home;

typedef struct {
    bool live, from_outside; /* the latter: it is cheap, and needs nothing that the tile computes */
    bool compared;           /* as in NodePlan */
    int cost;
    int ready;            /* when a body of its width can compute it */
    Home staged;          /* in an operand of a product, a pick or a sum */
    Home saved;           /* for later bodies alone */
    int own_slot;         /* that holds it and nothing else */
    int step, step_owner; /* in the body being built */
} ValuePlan;

/* A value to be stored by the loop of some time. */
typedef struct {
    int value;
    Access access;
} Sink;

typedef LIST(Sink) Sinks;

typedef struct {
    const TileValues *source;
    Planner *p;
    const TileValue *values;
    ValuePlan *plans;
    Tile tile;
    int times;
    Sinks *sinks; /* by time */
    LIST(Task) tasks;
    int bodies;
} Scheduler;

/* When all of a value can be in a slot. */
static inline int stored_time(const Scheduler *s, int value) {
    return s->plans[value].ready - (s->values[value].kind == VALUE_JOIN ? NEXT : 0);
}

/* ---- tile_homes.c ---- */

Access slot_access(Home home, int step);
int read_at(Scheduler *s, int slot, int time);

/* A new slot with all of a value, stored no earlier than `time`. */
int fill_slot(Scheduler *s, int value, int time);

/* The slot that holds all of a value for a reader at `time`. */
int stage_value(Scheduler *s, int value, int time);

/* Where a body at `time` can load a value without making any slot live longer; or NO_SLOT. */
Home live_home(const Scheduler *s, int value, int time);
Home keep_until(Scheduler *s, int value, int time);

/* Keeps what later stages need and cannot compute, so that what they can compute from it
 * is known. */
void keep_anchors(Scheduler *s);

/* Whether a body at `time` can have an earlier value within a budget of operations. */
bool is_recoverable(const Scheduler *s, int v, int time, int *budget);

/* ---- tile_loops.c ---- */

/* Makes the tasks that store the sinks of a time. That may add sinks to earlier times. */
void build_loops(Scheduler *s, int time);

#endif
