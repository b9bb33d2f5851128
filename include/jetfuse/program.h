/* Programs: a graph on a device, with its data and parameters.
 *
 * A program compiles kernels when it first meets a class of sizes, and reuses them after. A warm
 * run allocates nothing, compiles nothing and does not wait.
 *
 * A program serves one thread at a time, together with all else on its device. */
#ifndef JETFUSE_PROGRAM_H
#define JETFUSE_PROGRAM_H

#include <jetfuse/buffer.h>
#include <jetfuse/graph.h>

typedef struct jf_program jf_program;

typedef struct jf_options {
    size_t struct_size;
    jf_dtype dtype;
    jf_precision precision;
    const char *outputs; /* names parted by commas; default: the graph's outputs */
    uint64_t seed;       /* for parameters and draws */
    bool unfused;        /* one kernel for each operation, for comparison */

    /* Choices to force on every run and dump: all or part of what JF_DUMP_SCHEDULE prints. The text
     * is copied. If it does not fit, they give JF_ERROR_ARGUMENT. */
    const char *schedule;

    /* On a GPU, time the most promising schedules when a class of sizes is first met, in runs and
     * in training, and use the fastest. The kernel cache and checkpoints keep it. */
    bool tune;
    int tune_count; /* how many to time for each kernel; default 8 */
} jf_options;

#define JF_OPTIONS_INIT JF_INIT(jf_options)

/* The program keeps its own copy of the graph. */
JF_API jf_status jf_compile(jf_program **program, jf_device *device, const jf_graph *g,
                            const jf_options *options);
JF_API void jf_program_destroy(jf_program *program);

/* Copies `count` numbers from the host into an input or a parameter, converting their type. One
 * named size of its shape is worked out from `count`; give any others by jf_program_set_size().
 * Doubles that an f32 program cannot hold give a warning, once for each name. */
JF_API jf_status jf_program_set(jf_program *program, const char *name, jf_dtype dtype,
                                const void *data, size_t count);

/* The same with the array's whole shape, which binds every named size in it. */
JF_API jf_status jf_program_set_shaped(jf_program *program, const char *name, jf_dtype dtype,
                                       const void *data, int rank, const int64_t *shape);

/* Sets a scalar input or parameter. */
JF_API jf_status jf_program_set_number(jf_program *program, const char *name, double number);

/* Gives a named size that no array binds, such as a draw's number of rows. */
JF_API jf_status jf_program_set_size(jf_program *program, const char *name, int64_t size);

/* Uses `buffer` for an input, a parameter or an output, with no copy. It must be of the program's
 * device and type. NULL undoes the binding. */
JF_API jf_status jf_program_bind(jf_program *program, const char *name, jf_buffer *buffer);

/* Computes the outputs. Only the inputs that they reach are needed. Outputs that are named in the
 * options or bound to a buffer must be computable; of the others, those that lack an input are left
 * out, and it is an error only if none remains. */
JF_API jf_status jf_program_run(jf_program *program);

/* Computes only these of the program's outputs, parted by commas: a model without its loss, say.
 * Each must be computable. NULL is as jf_program_run(). */
JF_API jf_status jf_program_run_outputs(jf_program *program, const char *outputs);

/* These do all that such a run needs, compiling and allocating, without running. */
JF_API jf_status jf_program_prepare(jf_program *program);
JF_API jf_status jf_program_prepare_outputs(jf_program *program, const char *outputs);

/* The shape that an output would have if it were computed now, so that a buffer can be made for it.
 * JF_ERROR_UNBOUND if it cannot be computed. */
JF_API jf_status jf_program_output_shape(jf_program *program, const char *name, int *rank,
                                         int64_t shape[JF_MAX_RANK]);

/* Copies an output of the latest run, a parameter or an input to the host. This waits. */
JF_API jf_status jf_program_get(jf_program *program, const char *name, jf_dtype dtype, void *data,
                                size_t count);

/* The buffer behind such a name. It belongs to the program, and is valid until a size or the
 * name's binding changes. An output that was left out gives JF_ERROR_UNBOUND, and the error names
 * the input that it lacks. Of an input that is split among ranks, it is a read-only copy of all
 * their rows. */
JF_API jf_status jf_program_buffer(jf_program *program, const char *name, jf_buffer **buffer);

/* The program's copy of the graph. */
JF_API const jf_graph *jf_program_graph(const jf_program *program);

/* Says that the parameters were trained under `seed`. If the program has another, and its outputs
 * depend on a draw that is never renewed, that gives a warning. */
JF_API jf_status jf_program_check_seed(jf_program *program, uint64_t seed);

/* Sends a warning to the `log` function of the program's device, for code layered on jetfuse. */
JF_API void jf_program_warn(const jf_program *program, const char *format, ...) JF_PRINTF(2);

typedef enum jf_dump_stage {
    JF_DUMP_IR,   /* the operations after differentiation and simplification */
    JF_DUMP_PLAN, /* what was fused, and why each region ends where it does */
    JF_DUMP_DOT,  /* the operations and their regions, for Graphviz */
    JF_DUMP_CUDA, /* the kernels, which nvcc compiles as they stand */
    JF_DUMP_PTX,  /* needs NVRTC */
    JF_DUMP_C,    /* the kernels for the CPU */

    /* The values between the graph and its kernels, in the order in which they are made. */
    JF_DUMP_PARTITION, /* the regions, their order, and what each reads and writes */
    JF_DUMP_TILE,      /* the programs of the tile regions */
    JF_DUMP_SCHEDULE,  /* every choice of how the regions run, as a text that can be forced */
    JF_DUMP_LAYOUT,    /* the offsets and strides that follow from those */
    JF_DUMP_MODULE     /* the launches and their arguments, as formulas in the row counts */
} jf_dump_stage;

/* Writes what a run would do, as a text to free with jf_free(). It needs sizes, but no data and no
 * GPU. `arch` is "sm_86" or the like, or "cpu"; NULL means the program's device, or sm_90 for CUDA
 * and PTX when that is no GPU. */
JF_API jf_status jf_program_dump(jf_program *program, jf_dump_stage stage, const char *arch,
                                 char **text);

/* What has been tuned: each schedule that was timed, and the winner. The text is empty if nothing
 * has, and lasts until the program or its trainer next does anything. */
JF_API const char *jf_program_tunings(const jf_program *program);

/* ---- Wrappers that fill in struct_size: see base.h ---- */

static inline jf_status jf_compile_sized(jf_program **program, jf_device *device, const jf_graph *g,
                                         const jf_options *options) {
    JF_FILL_SIZE(jf_options, options)
    return jf_compile(program, device, g, options);
}
#define jf_compile jf_compile_sized

#endif
