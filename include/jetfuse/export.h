/* A program as source code that needs no jetfuse. See docs/export.md. */
#ifndef JETFUSE_EXPORT_H
#define JETFUSE_EXPORT_H

#include <jetfuse/program.h>

/* Limits. Going beyond one gives JF_ERROR_LIMIT. */
#define JF_MAX_EXPORT_NAME_LENGTH 56
#define JF_MAX_EXPORT_ROW_BYTES (1 << 18) /* of the values that one row needs at a time */
#define JF_MAX_EXPORT_NUMBERS (1 << 24)   /* in one array that is built in */

typedef enum jf_export_target {
    JF_EXPORT_C = 0, /* NAME.c and NAME.h */
    JF_EXPORT_CUDA   /* NAME.cu and NAME.h */
} jf_export_target;

typedef struct jf_export_options {
    size_t struct_size;
    const char *name; /* of the function and its files; default "field" */
    jf_export_target target;
    bool fortran; /* also write NAME_module.f90 */

    /* Names parted by commas. */
    const char *outputs;   /* default: the program's, without the loss unless they were named */
    const char *arguments; /* inputs that stay arguments, though they have data or a default */
} jf_export_options;

#define JF_EXPORT_OPTIONS_INIT JF_INIT(jf_export_options)

/* Writes a function that computes the outputs row by row, in the program's type, into `folder`,
 * which is made if need be. The parameters are built in as they are now, and so are the inputs that
 * have data or a default; the other inputs that the outputs reach are its arguments.
 *
 * If an operation mixes rows, the error names it, and nothing is written. */
JF_API jf_status jf_export(jf_program *program, const char *folder,
                           const jf_export_options *options);

/* ---- Wrappers that fill in struct_size: see base.h ---- */

static inline jf_status jf_export_sized(jf_program *program, const char *folder,
                                        const jf_export_options *options) {
    JF_FILL_SIZE(jf_export_options, options)
    return jf_export(program, folder, options);
}
#define jf_export jf_export_sized

#endif
