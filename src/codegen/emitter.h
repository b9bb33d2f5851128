/* What the CUDA and C emitters share: a kernel's arguments and names, and bodies as expressions. */
#ifndef JF_CODEGEN_EMITTER_H
#define JF_CODEGEN_EMITTER_H

#include "codegen/module.h"
#include "fuse/plan.h"

/* Kernel parameters must stay under 4 KiB. */
enum { MOST_DIRECT_ARGUMENTS = 500 };

/* The names in use in one scope of generated code. */
typedef struct Scope {
    const struct Scope *outer;
    Table names;
} Scope;

typedef struct Outline Outline;

/* One kernel being written. Start it with the first three fields. */
typedef struct {
    Arena *arena;
    const Plan *plan;
    Kernel *kernel;
    Text code;   /* its regions' functions */
    Text fields; /* of its struct of arguments */
    const Launch *launch;
    int region_number;
    Scope field_names;
    Table field_index;
    LIST(const char *) field_texts;

    /* For outline.c. A kernel is written twice, the first time only to count repeats. */
    int kernel_number;
    bool counting;
    Table *uses, function_index;
    Text functions;
    Outline *outline; /* while a piece is written as a function; it then leaves out users' names */
} Emitter;

/* Emits a piece of code as a call if the kernel has it at least `repeats` times, else in place. */
void emit_shareable(Emitter *e, const char *stem, int repeats, void (*emit)(void *context),
                    void *context);

/* How such a piece refers to an expression of the code around it. `type` ends in a blank or '*'. */
const char *emit_parameter(Emitter *e, const char *type, const char *stem, const char *argument);

/* An identifier like `wanted`, which may be a user's name or NULL, that is new in the scope and
 * means nothing to a compiler or to the building blocks. */
const char *claim_name(Arena *arena, Scope *scope, const char *wanted, const char *fallback);

/* These add to the kernel's arguments as needed, and return expressions such as "a->x" and "64". */
const char *emit_buffer(Emitter *e, int buffer);
const char *emit_extent(Emitter *e, Extent extent, const char *meaning);

/* The position of an access, given an expression for each of `rank` indices; NULL skips an axis.
 * A varying number is cast to the type `index`, which the caller defines. */
const char *emit_position(Emitter *e, const Access *access, const char *const *indices, int rank);

/* The same added to `base`, as "a->x + i0 * 3". */
const char *emit_address(Emitter *e, const char *base, const Access *access,
                         const char *const *indices, int rank);

/* A literal of the type `real`, exact in any locale. */
const char *emit_number(const Emitter *e, double number);

/* The enumerator of the blocks for OP_ADD, OP_MINIMUM or OP_MAXIMUM. */
const char *fold_name(Op fold);

/* A pointwise op as an operator or one call, on a, b and c. NULL for other ops. */
const char *op_call(Op op);

/* Declares `index` variables i<first> .. i<end - 1> from `flat`, which counts over those axes of
 * the domain, the last of them in units of `vector` elements. Fills in their names. */
void emit_indices(Emitter *e, const Domain *domain, int first, int end, const char *flat,
                  int vector, const char **names);

/* How a region's steps meet memory. Values have the type `vec`, for which the building blocks
 * define the arithmetic operators, the functions that ops.h names, splat(real), and
 * sine_cosine(vec, vec *, vec *). */
typedef struct {
    /* An expression for a step that is neither a constant, an operation nor a write. */
    const char *(*read)(void *context, const Step *step, const char *operand);
    /* Emits the lines of a store or a reduction. */
    void (*write)(void *context, const Step *step, const char *value);
    void *context;
    const Scope *scope;
} Dialect;

/* Emits a body's statements, and returns an expression for its last step if that is a value. */
const char *emit_body(Emitter *e, const Body *body, const Dialect *dialect);

typedef struct {
    bool ops[OP_COUNT], kinds[REGION_TILE + 1], folds, warp_tiles;
} Needs;

Needs find_needs(const Launch *launches, int count);

/* One target's way of writing kernels. */
typedef struct {
    /* What comes before the kernels of these launches: types and building blocks. */
    void (*prelude)(Text *text, const Plan *plan, const Launch *launches, int count);
    /* Writes the statements of a region's function into e->code. They may use `a`, the arguments;
     * `block`, counted from the region's first; and on the CPU `scratch`. */
    void (*region)(Emitter *e, const Launch *launch, const Region *region);
    /* The heads of a region's function and of the kernel, up to the opening brace and any first
     * lines. */
    void (*region_head)(Emitter *e, const char *name, const char *arguments_type);
    void (*kernel_head)(Emitter *e, const Launch *launch, const char *arguments_type);
    const char *more_call_arguments; /* after `a` and the block */
} Language;

extern const Language cuda_language, c_language;

#endif
