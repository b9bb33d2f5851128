/* One kernel being written, in any language: its text, its names and its operands.
 *
 * An operand is what may differ between two pieces of code that are otherwise the same, such as two
 * layers of a network: an array, a place in shared memory or a count. See repeats.h. */
#ifndef JF_CODEGEN_EMITTER_H
#define JF_CODEGEN_EMITTER_H

#include "codegen/module.h"
#include "codegen/names.h"
#include "fuse/schedule/plan.h"

typedef struct Emitter Emitter;

typedef struct {
    const char *arrow;        /* from the arguments to a field */
    const char *pointer_type; /* of a place in shared memory */
    const char *op_prefix;    /* of the library's pointwise functions */
    const char *splat;        /* a format that makes a number a value */

    /* Fills the library, and returns the lines that every translation unit starts with. */
    const char *(*start)(Library *library, const Source *source);

    /* Sees to it that the library has `function` for values of `type`, and returns its name. It
     * exists for single numbers, in the library or in the C library. */
    const char *(*lift)(Library *library, const char *function, int arity, const char *type);

    /* Writes the statements of a region. They may use `block`, counted from the region's first. */
    void (*region)(Emitter *e, int region);

    /* Writes the kernel's head and its first statements, which declare `block_name`. */
    void (*head)(Emitter *e, const char *arguments_type, const char *block_name);

    /* Writes the statements of a launch that runs no regions, if its machine has any such. */
    void (*side_launch)(Emitter *e);
} Language;

typedef LIST(Argument) Operands;

/* The pointers that some code declares before its statements. */
typedef struct {
    Text declarations;
    Scope scope;
    Table index;
    LIST(const char *) names;
} Frame;

/* While the body of a loop is written. */
typedef struct {
    const char *counter;
    int turns, period;
    const Operands *operands; /* of each turn */
    int next;                 /* among those */

    /* Operands that must be arguments make a struct, of which `array` has one for each turn. */
    const char *array;
    Frame fields;
    LIST(Operands) values; /* by field */
} Loop;

struct Emitter {
    Arena *arena;
    const Plan *plan;
    const Language *language;
    Library *library;
    const LaunchLayout *launch;
    Kernel *kernel;

    Text code;
    Frame *frame;
    Scope *scope;                        /* the innermost */
    const char *cast;                    /* of integer arguments to the type of indices */
    Frame fields;                        /* of the struct of arguments */
    const char *outer_indices[MAX_AXES]; /* of the axes that loops further out run over */

    Operands *probe; /* if set, code is written without names, and its operands are only listed */
    Loop *loop;
};

/* A name for a variable of the innermost scope. */
const char *emit_name(Emitter *e, const char *wanted);

void emit_comment(Emitter *e, const char *lines);

/* Starts a frame, whose code is kept apart until emit_frame_end() puts the declarations first. */
typedef struct {
    Frame frame;
    Frame *outer_frame;
    Scope *outer_scope;
    Text outer_code;
} OpenFrame;

void emit_frame_start(Emitter *e, OpenFrame *open);
void emit_frame_end(Emitter *e, OpenFrame *open);

/* ---- Operands. Each returns an expression, and adds to the arguments if it must. ---- */

const char *emit_buffer(Emitter *e, int buffer);
const char *emit_workspace(Emitter *e, Extent offset_bytes, const char *name);
const char *emit_count(Emitter *e, Extent count, const char *name);

/* A pointer to `offset` past `base`. */
const char *emit_pointer(Emitter *e, const char *base, int64_t offset, const char *name);

/* Adds the arguments of the loop that has been written. */
void emit_loop_arguments(Emitter *e);

/* Like emit_count(), but a fixed extent is part of the code. */
const char *emit_extent(Emitter *e, Extent extent, const char *name);

/* ---- Indices ---- */

/* The position of an access, given an expression for each of `rank` indices; NULL skips an axis
 * that has no outer index. */
const char *emit_position(Emitter *e, const Access *access, const char *const *indices, int rank);

/* The same added to `base`, as "a.x + i0 * 3". */
const char *emit_address(Emitter *e, const char *base, const Access *access,
                         const char *const *indices, int rank);

/* Declares i<first> .. i<end - 1> of a type from `flat`, which counts over those axes of the
 * domain, the last of them in units of `vector` elements. Fills in their names. */
void emit_indices(Emitter *e, const char *type, const Domain *domain, int first, int end,
                  const char *flat, int vector, const char **names);

static inline const Buffer *buffer_at(const Emitter *e, int buffer) {
    return &e->plan->partition->buffers.items[buffer];
}

static inline const char *emit_blocks(Emitter *e, int region) {
    return emit_count(e, e->plan->layout->regions[region].blocks, "blocks");
}

#endif
