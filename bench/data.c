/* Data with the distributions of workloads.py. */
#include "bench.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BOUNDARY_ROWS = 512 };

static double normal(unsigned short *state) {
    double radius = sqrt(-2 * log1p(-erand48(state)));
    return radius * cos(2 * M_PI * erand48(state));
}

static bool ends_with(const char *name, const char *end) {
    return strlen(name) >= strlen(end) && strcmp(name + strlen(name) - strlen(end), end) == 0;
}

static float draw(const char *name, jf_role role, int rank, const int64_t *shape,
                  unsigned short *state) {
    if (role == JF_PARAMS)
        return (float)(normal(state) * (rank == 2 ? sqrt(2 / (double)(shape[0] + shape[1])) : 0.1));
    return (float)(ends_with(name, "_B") ? normal(state) : 2 * erand48(state) - 1);
}

/* A named size is the case's number of rows, but for boundary arrays, whose names end in b. */
static jf_status set_array(jf_program *program, jf_role role, int index, int64_t rows,
                           int64_t period) {
    const jf_graph *g = jf_program_graph(program);
    const char *name = jf_graph_name(g, role, index);
    int rank = jf_rank(g, jf_find(g, name));
    int64_t shape[JF_MAX_RANK] = {0};
    size_t count = 1, distinct = 1;
    for (int axis = 0; axis < rank; axis++) {
        int64_t length = jf_length(g, jf_find(g, name), axis);
        bool repeats = length < 0 && !ends_with(name, "b");
        shape[axis] = repeats ? rows : length < 0 ? BOUNDARY_ROWS : length;
        count *= (size_t)shape[axis];
        distinct *= (size_t)(repeats ? period : shape[axis]);
    }
    float *numbers = calloc(count + 1, sizeof *numbers);
    if (!numbers)
        return jf_set_error(JF_ERROR_MEMORY, "out of memory");
    unsigned short state[3] = {1, (unsigned short)role, (unsigned short)(40503 * index)};
    for (size_t i = 0; i < count; i++)
        numbers[i] = i < distinct ? draw(name, role, rank, shape, state) : numbers[i - distinct];
    jf_status status = jf_program_set(program, name, JF_F32, numbers, count);
    free(numbers);
    return status;
}

jf_status data_set(jf_program *program, int64_t rows, int64_t period) {
    for (jf_role role = JF_INPUTS; role <= JF_PARAMS; role++)
        for (int i = 0; jf_graph_name(jf_program_graph(program), role, i); i++)
            TRY(set_array(program, role, i, rows, period));
    return JF_OK;
}

static jf_status read_array(jf_program *program, const char *name, double **numbers,
                            size_t *count) {
    jf_buffer *buffer;
    TRY(jf_program_buffer(program, name, &buffer));
    *count = jf_buffer_count(buffer);
    *numbers = calloc(*count + 1, sizeof **numbers);
    return *numbers ? jf_buffer_read(buffer, JF_F64, *numbers, *count)
                    : jf_set_error(JF_ERROR_MEMORY, "out of memory");
}

static bool has_rows(const jf_graph *g, const char *name) {
    bool found = false;
    for (int axis = 0; axis < jf_rank(g, jf_find(g, name)); axis++)
        found |= jf_length(g, jf_find(g, name), axis) < 0;
    return found;
}

/* Along the line through `once` and what the output is now, after two periods. */
static jf_status extrapolate(jf_program *program, const char *name, const double *once,
                             int64_t periods) {
    jf_buffer *buffer;
    TRY(jf_program_buffer(program, name, &buffer));
    double *twice = NULL;
    size_t count = 0;
    jf_status status = read_array(program, name, &twice, &count);
    for (size_t i = 0; !status && twice && i < count; i++)
        twice[i] = once[i] + (double)(periods - 1) * (twice[i] - once[i]);
    if (status == JF_OK)
        status = jf_buffer_write(buffer, JF_F64, twice, count);
    free(twice);
    return status;
}

jf_status data_extrapolate(jf_program *reference, int64_t period, int64_t periods) {
    enum { MOST_OUTPUTS = 64 };
    const jf_graph *g = jf_program_graph(reference);
    double *once[MOST_OUTPUTS] = {NULL};
    jf_status status = JF_OK;
    bool any = false;
    for (int i = 0; !status && i < MOST_OUTPUTS && jf_graph_name(g, JF_OUTPUTS, i); i++) {
        if (!has_rows(g, jf_graph_name(g, JF_OUTPUTS, i)))
            status = read_array(reference, jf_graph_name(g, JF_OUTPUTS, i), &once[i], &(size_t){0});
        any |= once[i] != NULL;
    }
    if (any && status == JF_OK)
        status = data_set(reference, 2 * period, period);
    if (any && status == JF_OK)
        status = jf_program_run(reference);
    for (int i = 0; i < MOST_OUTPUTS; i++) {
        if (once[i] && status == JF_OK)
            status = extrapolate(reference, jf_graph_name(g, JF_OUTPUTS, i), once[i], periods);
        free(once[i]);
    }
    return status;
}

static double relative_error(const double *actual, size_t count, const double *expected,
                             size_t period) {
    double difference = 0, size = 0;
    for (size_t i = 0, j = 0; i < count; i++, j = j + 1 < period ? j + 1 : 0) {
        difference += (actual[i] - expected[j]) * (actual[i] - expected[j]);
        size += expected[j] * expected[j];
    }
    return difference == 0 ? 0 : isnan(difference) ? INFINITY : sqrt(difference / size);
}

jf_status data_compare(jf_program *program, jf_program *reference, jf_role role, double *error) {
    jf_status status = JF_OK;
    const char *name;
    *error = 0;
    for (int i = 0; !status && (name = jf_graph_name(jf_program_graph(program), role, i)); i++) {
        double *actual = NULL, *expected = NULL;
        size_t count = 0, period = 0;
        status = read_array(program, name, &actual, &count);
        if (status == JF_OK)
            status = read_array(reference, name, &expected, &period);
        if (status == JF_OK && actual && expected)
            *error = fmax(*error, relative_error(actual, count, expected, period));
        free(actual);
        free(expected);
    }
    return status;
}

int64_t data_bytes(jf_program *program) {
    static const jf_role roles[] = {JF_INPUTS, JF_PARAMS, JF_OUTPUTS};
    size_t bytes = 0;
    for (int k = 0; k < COUNT_OF(roles); k++) {
        const char *name;
        jf_buffer *buffer;
        for (int i = 0; (name = jf_graph_name(jf_program_graph(program), roles[k], i)); i++)
            if (jf_program_buffer(program, name, &buffer) == JF_OK)
                bytes += jf_buffer_count(buffer) * jf_dtype_size(jf_buffer_dtype(buffer));
    }
    return (int64_t)bytes;
}
