/* jf_export(): checks the request, runs the passes and writes the files. */
#include "export/sources.h"
#include "runtime/files.h"
#include "support/error.h"
#include "support/integer.h"
#include "support/options.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* What the C library has beside its symbols: types, macros and headers. */
static const char *const TAKEN_NAMES[] = {
    "_*",       "jf_*",       "JF_*",      "*_t",       "M_*",         "FP_*",      "*_MAX",
    "*_MIN",    "*INT*_C",    "HUGE_VAL*", "MATH_ERR*", "NAN",         "INFINITY",  "NULL",
    "isless*",  "isgreater*", "isfinite",  "isnormal",  "isunordered", "signbit",   "fpclassify",
    "main",     "math",       "stdint",    "stdbool",   "stdio",       "stdlib",    "string",
    "features", "real",       "rows",      "STRIPS",    "*WORK",       "REAL_BYTES"};

static bool is_in_c_library(const char *name) {
    void *libm = dlopen("libm.so.6", RTLD_LAZY | RTLD_NOLOAD); /* dlsym() also searches libc */
    bool found = libm && dlsym(libm, name);
    if (libm)
        dlclose(libm);
    for (int i = 0; i < COUNT_OF(TAKEN_NAMES); i++)
        found |= fnmatch(TAKEN_NAMES[i], name, 0) == 0;
    return found;
}

static jf_status fail_taken(const char *name) {
    return FAIL(JF_ERROR_ARGUMENT, "the name %s means something else in C: choose another", name);
}

static jf_status check_options(const jf_export_options *options) {
    const char *name = options->name;
    if ((unsigned)options->target > JF_EXPORT_CUDA)
        return FAIL(JF_ERROR_ARGUMENT, "unknown target %d", options->target);
    if (!*name || name[name_length(name)])
        return FAIL(JF_ERROR_ARGUMENT,
                    "an export's name is a letter, then letters, digits and _; not \"%.64s\"",
                    name);
    if (strlen(name) > JF_MAX_EXPORT_NAME_LENGTH)
        return FAIL(JF_ERROR_LIMIT, "an export's name has at most %d characters",
                    JF_MAX_EXPORT_NAME_LENGTH);
    return is_keyword(name) || is_in_c_library(name) ? fail_taken(name) : JF_OK;
}

typedef struct {
    const char *ending;
    Text text;
    const char *path, *draft;
} File;

/* No file is replaced until all are written, so that the source and the header always match. */
static jf_status write_files(Arena *arena, const char *folder, const char *name, File *files,
                             int count) {
    for (File *file = files; file < files + count; file++) {
        file->path = arena_printf(arena, "%s/%s%s", folder, name, file->ending);
        file->draft = arena_printf(arena, "%s.%d.tmp", file->path, (int)gettid());
    }
    const char *failed = make_folders(folder, 0777) ? NULL : folder;
    for (File *file = files; !failed && file < files + count; file++)
        failed = write_file(file->draft, file->text.chars, file->text.length) ? NULL : file->path;
    for (File *file = files; !failed && file < files + count; file++)
        failed = rename(file->draft, file->path) == 0 ? NULL : file->path;
    if (!failed)
        return JF_OK;
    jf_status status = FAIL(JF_ERROR_IO, "cannot write %s: %s", failed, errno_text().chars);
    for (File *file = files; file < files + count; file++)
        unlink(file->draft);
    return status;
}

/* These are likelier to be slips than to be meant. */
static void warn_of_omissions(const jf_program *program, const Interface *interface) {
    const char *name = interface->options.name;
    FOR_EACH (ref, interface->function->nodes) {
        const Variable *variable = variable_of(interface->g, *ref);
        if (variable && variable->kind == VARIABLE_PARAM && !variable->frozen &&
            !store_buffer(&program->store, (int)node_at(interface->g, *ref).index)) {
            jf_program_warn(program, "%s has been given no value, so it is exported untrained",
                            variable->name);
            break;
        }
    }
    bool has_rows = false;
    FOR_EACH (port, interface->ports)
        has_rows |= row_axis(interface, port->value) != NO_AXIS;
    if (interface->ports.items[0].is_output)
        jf_program_warn(program,
                        "%s takes no input: those with data or a default are built in, unless they "
                        "are named as its arguments",
                        name);
    else if (!has_rows)
        jf_program_warn(
            program, "%s ignores `rows`: no input has a named size for them, as x[N, 2] has", name);
}

typedef struct {
    jf_program *program;
    const char *folder;
    jf_export_options options;
} Export;

static jf_status export_program(void *context) {
    const Export *export = context;
    const jf_export_options *options = &export->options;
    const Interface *interface = interface_create(export->program, options);
    warn_of_omissions(export->program, interface);
    Statements statements = statements_create(routine_create(interface, &export->program->store));
    if (helpers_define(statements.helpers, options->name))
        return fail_taken(options->name);

    Arena *arena = interface->arena;
    File files[] = {{options->target == JF_EXPORT_CUDA ? ".cu" : ".c", {arena}},
                    {".h", {arena}},
                    {"_module.f90", {arena}}};
    write_source(&files[0].text, interface, &statements);
    write_header(&files[1].text, interface, &statements);
    if (options->fortran)
        write_fortran_module(&files[2].text, interface);
    return write_files(arena, export->folder, options->name, files, 2 + options->fortran);
}

#undef jf_export
jf_status jf_export(jf_program *program, const char *folder, const jf_export_options *options) {
    REQUIRE(program);
    REQUIRE(folder);
    Export export = {program, *folder ? folder : "."};
    TRY(READ_OPTIONS(jf_export_options, &export.options, options));
    export.options.name = export.options.name ? export.options.name : "field";
    TRY(check_options(&export.options));
    jf_device *device = program->store.device;
    TRY(device_enter(device)); /* for the usual rounding */
    return device_leave(device, graph_try(program->store.graph, export_program, &export));
}
