/* Random numbers as graph. They are hashes of the seed, a name, a counter and the position, so
 * they are the same on every device and need no state but the counter. */
#ifndef JF_MODEL_DRAW_H
#define JF_MODEL_DRAW_H

#include "ir/build.h"

typedef enum {
    DISTRIBUTION_GLOROT,
    DISTRIBUTION_NORMAL,
    DISTRIBUTION_UNIFORM,
    DISTRIBUTION_HALTON,
    DISTRIBUTION_INSIDE, /* these two have a shape and its sampler as operands */
    DISTRIBUTION_BOUNDARY
} Distribution;

static inline bool is_on_shape(const Graph *g, Ref initial) {
    return op_of(g, initial) == OP_DISTRIBUTION && node_at(g, initial).index >= DISTRIBUTION_INSIDE;
}

/* Integers live in the graph as limbs that f32 holds exactly. */
enum { LIMB_BITS = 22, SEED_LIMBS = 3 };

/* high * 2^LIMB_BITS + low. */
typedef struct {
    Ref low, high;
} Counter;

/* The state variables NAME_low and NAME_high, which start at 0. */
Counter counter_state(Graph *g, const char *name);
Ref counter_value(Graph *g, Counter counter);

/* The number of training steps done. */
Counter step_counter(Graph *g);

/* The name of the state variable that holds one limb of the program's seed. */
const char *seed_limb_name(int limb);

/* Numbers in (0, 1). Another `stream` or `epoch` gives unrelated ones. */
Ref random_uniform(Graph *g, const char *stream, Counter epoch, Shape shape);

typedef struct {
    Ref low, high;
} Bounds;

/* Whether a variable's `initial` is a distribution with bounds; and those, in order. */
bool has_bounds(const Graph *g, Ref initial);
Bounds bounds_of(Graph *g, Ref distribution);

/* Moves the numbers that lie on a bound just inside, and keeps the others. A draw has had this, but
 * needs it again if it is rounded to f32. */
Ref off_bounds(Graph *g, Ref x, Bounds bounds);

/* What a variable with an `initial` holds after `epoch` renewals. */
Ref variable_draw(Graph *g, int variable, Counter epoch);
Ref variable_start(Graph *g, int variable);

/* A GraphPass that replaces each draw by its first value, so that nothing need be stored for it. */
void draw_in_place(Graph *g, Ref *values, int count);

#endif
