#include "random/evaluate.h"

#include "fuse/size_classes.h"
#include "support/error.h"

#include <jetfuse/lang.h>
#include <jetfuse/train.h>

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double *new_numbers(size_t count) {
    double *numbers = calloc(count + 1, sizeof *numbers);
    if (!numbers)
        abort();
    return numbers;
}

void arrays_free(Arrays *arrays) {
    while (arrays->count)
        free(arrays->items[--arrays->count].numbers);
}

void arrays_copy(Arrays *to, const Arrays *from) {
    *to = *from;
    for (Array *array = to->items; array < to->items + to->count; array++)
        array->numbers =
            memcpy(new_numbers(array->count), array->numbers, array->count * sizeof(double));
}

Array *arrays_find(Arrays *arrays, int line) {
    for (Array *array = arrays->items; array < arrays->items + arrays->count; array++) {
        const char *name = array->name;
        if (next_operand(&name) == line)
            return array;
    }
    return NULL;
}

/* Appends the arrays of a role. An input that nothing needs has none. */
static jf_status read_role(jf_program *program, jf_role role, Arrays *arrays) {
    const char *name;
    for (int i = 0; (name = jf_graph_name(jf_program_graph(program), role, i)); i++) {
        jf_buffer *buffer;
        jf_status status = jf_program_buffer(program, name, &buffer);
        if (status == JF_ERROR_UNBOUND && role == JF_INPUTS)
            continue;
        TRY(status);
        Array *array = &arrays->items[arrays->count++];
        *array = (Array){.rank = jf_buffer_rank(buffer), .count = jf_buffer_count(buffer)};
        snprintf(array->name, sizeof array->name, "%s", name);
        for (int axis = 0; axis < array->rank; axis++)
            array->shape[axis] = jf_buffer_shape(buffer)[axis];
        array->numbers = new_numbers(array->count);
        TRY(jf_buffer_read(buffer, JF_F64, array->numbers, array->count));
    }
    return JF_OK;
}

static jf_status set_sizes(jf_program *program, const Sketch *sketch) {
    const char *name;
    for (int i = 0; (name = jf_graph_name(jf_program_graph(program), JF_SIZES, i)); i++)
        TRY(jf_program_set_size(program, name, sketch->sizes[!strcmp(name, size_names[1])]));
    return JF_OK;
}

static jf_status open_program(jf_program **program, const Sketch *sketch, Variant variant) {
    jf_graph *g = NULL;
    jf_device *interpreter = NULL;
    const char *text = sketch_text(sketch);
    jf_status status = jf_graph_parse(&g, text, strlen(text), "random.jf");
    if (status == JF_OK)
        status = jf_device_open(&interpreter, "interpreter", NULL);
    if (status == JF_OK)
        status = jf_compile(program, variant.device ? variant.device : interpreter, g,
                            &(jf_options){.dtype = variant.dtype,
                                          .precision = variant.precision,
                                          .unfused = variant.unfused,
                                          .schedule = variant.trains ? NULL : variant.schedule});
    if (status == JF_OK)
        status = set_sizes(*program, sketch);
    jf_device_close(interpreter);
    jf_graph_destroy(g);
    return status;
}

static const jf_stage two_steps = {.optimizer = JF_SGD, .steps = 2, .lr = 0.125};

static jf_status open_trainer(jf_trainer **trainer, jf_program *program, Variant variant) {
    jf_trainer_options options = {.schedule = variant.schedule};
    return variant.trains ? jf_trainer_create(trainer, program, &options) : JF_OK;
}

static jf_status run(jf_program *program, jf_trainer *trainer, int gentleness, const Arrays *data) {
    for (int i = 0; data && i < data->count; i++) {
        const Array *array = &data->items[i];
        TRY(jf_program_set_shaped(program, array->name, JF_F64, array->numbers, array->rank,
                                  array->shape));
    }
    jf_stage stage = two_steps;
    stage.lr = ldexp(stage.lr, -gentleness);
    return trainer ? jf_train(trainer, &stage) : jf_program_run(program);
}

static int64_t other_in_class(int64_t rows, Random *random) {
    int64_t other = rows;
    for (int try = 0; try < 20 && (other == rows || class_bound(other) != class_bound(rows)); try++)
        other = random_below(random, 2 * (int)rows + 8);
    return class_bound(other) == class_bound(rows) ? other : rows;
}

/* The run that counts then inherits a plan, kernels and buffers that were made for other rows. Not
 * every sketch makes sense at those, so this one may fail. */
static jf_status run_resized(jf_program *program, jf_trainer *trainer, const Sketch *sketch,
                             Variant variant) {
    Sketch other = *sketch;
    Arrays data;
    for (int i = 0; i < SIZE_NAMES; i++)
        other.sizes[i] = i && sketch->sizes[i] == sketch->sizes[0]
                             ? other.sizes[0]
                             : other_in_class(sketch->sizes[i], &variant.resizing);
    if (sketch_data(&other, &data) == JF_OK && set_sizes(program, &other) == JF_OK)
        (void)run(program, trainer, variant.gentleness, &data);
    arrays_free(&data);
    return set_sizes(program, sketch);
}

static jf_status finish(jf_program *program, Arrays *arrays, jf_status status) {
    jf_program_destroy(program);
    if (status != JF_OK)
        arrays_free(arrays);
    return status;
}

jf_status evaluate(const Sketch *sketch, Variant variant, const Arrays *data, Arrays *results) {
    jf_program *program = NULL;
    results->count = 0;
    jf_status status = open_program(&program, sketch, variant);
    jf_trainer *trainer = NULL;
    if (status == JF_OK)
        status = open_trainer(&trainer, program, variant);
    if (status == JF_OK && variant.resizing)
        status = run_resized(program, trainer, sketch, variant);
    if (status == JF_OK)
        status = run(program, trainer, variant.gentleness, data);
    jf_trainer_destroy(trainer);
    if (status == JF_OK)
        status = read_role(program, variant.trains ? JF_PARAMS : JF_OUTPUTS, results);
    return finish(program, results, status);
}

jf_status sketch_data(const Sketch *sketch, Arrays *data) {
    jf_program *program = NULL;
    data->count = 0;
    jf_status status = open_program(&program, sketch, (Variant){.dtype = JF_F32});
    if (status == JF_OK)
        status = jf_program_prepare(program);
    if (status == JF_OK)
        status = read_role(program, JF_INPUTS, data);
    if (status == JF_OK)
        status = read_role(program, JF_PARAMS, data);
    return finish(program, data, status);
}

jf_status sketch_dump(const Sketch *sketch, Variant variant, jf_dump_stage stage, const char *arch,
                      char **text) {
    jf_program *program = NULL;
    jf_trainer *trainer = NULL;
    *text = NULL;
    jf_status status = open_program(&program, sketch, variant);
    if (status == JF_OK)
        status = open_trainer(&trainer, program, variant);
    if (status == JF_OK)
        status = trainer ? jf_trainer_dump(trainer, &two_steps, stage, arch, text)
                         : jf_program_dump(program, stage, arch, text);
    jf_trainer_destroy(trainer);
    jf_program_destroy(program);
    return status;
}

static void describe(const Sketch *sketch, const jf_graph *g, const Array *array, Form *form) {
    *form = (Form){.rank = array->rank};
    for (int axis = 0; axis < array->rank; axis++) {
        form->lengths[axis] = array->shape[axis];
        form->names[axis] = -1;
        for (int i = SIZE_NAMES - 1; i >= 0; i--)
            if (jf_length(g, jf_find(g, array->name), axis) < 0 &&
                sketch->sizes[i] == array->shape[axis])
                form->names[axis] = i;
    }
}

jf_status sketch_probe(const Sketch *sketch, int line, Form *form, double *largest) {
    Sketch focused = *sketch;
    sketch_focus(&focused, line);
    jf_program *program = NULL;
    Arrays results = {.count = 0};
    jf_status status = open_program(&program, &focused, (Variant){.dtype = JF_F32});
    if (status == JF_OK)
        status = jf_program_run(program);
    if (status == JF_OK)
        status = read_role(program, JF_OUTPUTS, &results);
    if (status == JF_OK) {
        const Array *array = &results.items[0];
        describe(sketch, jf_program_graph(program), array, form);
        *largest = 0;
        for (size_t i = 0; i < array->count; i++)
            *largest =
                isnan(array->numbers[i]) ? INFINITY : fmax(*largest, fabs(array->numbers[i]));
        arrays_free(&results);
    }
    return finish(program, &results, status);
}

const char *form_text(Form form) {
    static char text[24 * JF_MAX_RANK];
    char *end = text;
    *end = '\0';
    for (int axis = 0; axis < form.rank; axis++) {
        end += sprintf(end, "%s", axis ? ", " : "");
        end += form.names[axis] >= 0 ? sprintf(end, "%s", size_names[form.names[axis]])
                                     : sprintf(end, "%" PRId64, form.lengths[axis]);
    }
    return text;
}
