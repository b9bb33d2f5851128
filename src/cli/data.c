/* The DATA of the command line: files of named arrays, and NAME=VALUE. */
#include "cli/job.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char NAME_CHARACTERS[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

/* Those of numbers, lists, arithmetic, pi, inf and nan. */
static const char CONSTANT_CHARACTERS[] = "0123456789.,_eE+-*/()[] pinfa";

bool has_extension(const char *path, const char *extension) {
    size_t length = strlen(path), wanted = strlen(extension);
    return length >= wanted && strcasecmp(path + length - wanted, extension) == 0;
}

bool is_archive(const char *path) {
    return has_extension(path, ".npz") || has_extension(path, ".mat");
}

bool graph_has(const jf_graph *g, jf_role role, const char *name) {
    const char *own;
    for (int i = 0; (own = jf_graph_name(g, role, i)); i++)
        if (strcmp(own, name) == 0)
            return true;
    return false;
}

bool wanted_output(const Job *job, int index, OutputName *name) {
    const char *list = job->options->outputs;
    if (!list) {
        list = index < job->own_output_count ? jf_graph_name(job->graph, JF_OUTPUTS, index) : "";
        index = 0;
    }
    for (list += strspn(list, ", "); index > 0; index--, list += strspn(list, ", "))
        list += strcspn(list, ", ");
    snprintf(name->chars, sizeof name->chars, "%.*s", (int)strcspn(list, ", "), list);
    return *list;
}

Datum datum_of(const jf_graph *g, const char *argument) {
    Datum datum = {DATA_FILE, "", argument};
    size_t length = strspn(argument, NAME_CHARACTERS);
    if (!length || length >= sizeof datum.name || argument[length] != '=')
        return datum;
    memcpy(datum.name, argument, length);
    bool takes_array = graph_has(g, JF_INPUTS, datum.name) || graph_has(g, JF_PARAMS, datum.name);
    bool is_size = graph_has(g, JF_SIZES, datum.name);
    if (!takes_array && !is_size && access(argument, F_OK) == 0)
        return datum; /* a file such as lr=0.1.npz */
    datum.kind = is_size && !takes_array ? DATA_SIZE : DATA_ARRAY;
    datum.value += length + 1;
    return datum;
}

static jf_status evaluate(const jf_graph *g, jf_array *array) {
    jf_device *device = NULL;
    jf_program *program = NULL;
    jf_status status = jf_device_open(&device, "interpreter", NULL);
    if (status == JF_OK)
        status = jf_compile(&program, device, g, &(jf_options){.dtype = JF_F64, .outputs = "c"});
    if (status == JF_OK)
        status = jf_program_run(program);
    if (status == JF_OK)
        status = jf_program_get_array(program, "c", array);
    jf_program_destroy(program);
    jf_device_close(device);
    return status;
}

/* A constant means what it would in a .jf file, where beside an integer it keeps all its digits. */
static jf_status read_constant(const Datum *datum, bool for_integers, jf_array *array) {
    char *text;
    int length = asprintf(&text, for_integers ? "c = int(0) + (%s)\noutput c" : "c = %s\noutput c",
                          datum->value);
    if (length < 0)
        return jf_set_error(JF_ERROR_MEMORY, "out of memory");
    jf_graph *g;
    jf_status status = jf_graph_parse(&g, text, (size_t)length, NULL);
    free(text);
    if (status == JF_OK)
        status = evaluate(g, array);
    else if (status != JF_ERROR_MEMORY)
        jf_set_error(status, "%s=%s: there is no such file, and it is no constant such as %s",
                     datum->name, datum->value, "0.02, 1e-3/pi or [1, 2]");
    jf_graph_destroy(g);
    return status;
}

static jf_status bind_array(const Job *job, const Datum *datum) {
    if (graph_has(job->graph, JF_DRAWS, datum->name))
        return jf_set_error(JF_ERROR_ARGUMENT,
                            "%s is a draw, which takes no data; declare it as an input instead",
                            datum->name);
    const char *value = datum->value;
    char *number_end;
    (void)strtod(value, &number_end);
    bool is_constant =
        !value[strspn(value, CONSTANT_CHARACTERS)] && (!*number_end || access(value, F_OK) != 0);
    jf_array array = {0};
    bool for_integers = jf_is_int(job->graph, jf_find(job->graph, datum->name));
    jf_status status =
        is_constant ? read_constant(datum, for_integers, &array) : jf_array_read(&array, value);
    if (status == JF_OK)
        status = jf_program_set_array(job->program, datum->name, &array);
    jf_array_free(&array);
    return status;
}

static jf_status bind_size(const Job *job, const Datum *datum) {
    int64_t size;
    const char *end = parse_count(datum->value, &size);
    if (!end || *end)
        return jf_set_error(JF_ERROR_ARGUMENT, "the size %s is a whole number, not '%s'",
                            datum->name, datum->value);
    return jf_program_set_size(job->program, datum->name, size);
}

/* Lists the files, and the names that get a value from elsewhere. */
static jf_status list_files(const Job *job, const Datum *data, int count, const char **paths,
                            const char **others) {
    for (const Datum *datum = data; datum < data + count; datum++) {
        if (datum->kind == DATA_FILE && has_extension(datum->value, ".npy"))
            return jf_set_error(JF_ERROR_ARGUMENT, "say which input %s is for: NAME=%s",
                                datum->value, datum->value);
        if (datum->kind == DATA_FILE)
            *paths++ = datum->value;
        else
            *others++ = datum->name;
    }
    for (int i = 0;
         job->options->resume_path && (*others = jf_graph_name(job->graph, JF_PARAMS, i)); i++)
        others++;
    return JF_OK;
}

static jf_status bind_files(const Job *job, const Datum *data, int count) {
    int params = 0;
    while (jf_graph_name(job->graph, JF_PARAMS, params))
        params++;
    const char **paths = (const char **)calloc((size_t)count + 1, sizeof *paths);
    const char **others = (const char **)calloc((size_t)count + (size_t)params + 1, sizeof *others);
    jf_status status = paths && others ? list_files(job, data, count, paths, others)
                                       : jf_set_error(JF_ERROR_MEMORY, "out of memory");
    if (status == JF_OK)
        status = jf_program_set_files(job->program, paths, others);
    free((void *)paths);
    free((void *)others);
    return status;
}

jf_status bind_data(const Job *job) {
    int count = job->options->operand_count - 1;
    Datum *data = calloc((size_t)count + 1, sizeof *data);
    if (!data)
        return jf_set_error(JF_ERROR_MEMORY, "out of memory");
    for (int i = 0; i < count; i++)
        data[i] = datum_of(job->graph, job->options->operands[i + 1]);
    jf_status status = bind_files(job, data, count);
    for (DataKind kind = DATA_ARRAY; kind <= DATA_SIZE; kind++)
        for (const Datum *datum = data; status == JF_OK && datum < data + count; datum++)
            if (datum->kind == kind)
                status = kind == DATA_ARRAY ? bind_array(job, datum) : bind_size(job, datum);
    free(data);
    return status;
}
