/* A trainer's state as named arrays. These names are the format of checkpoints. */
#include "train/trainer.h"

#include "model/windows.h"
#include "support/error.h"
#include "support/integer.h"
#include "train/marching.h"
#include "train/stage.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PREFIX "train."
#define STAGE_PREFIX PREFIX "stage."
#define DRAW_PREFIX PREFIX "draw."
#define MEMO_PREFIX PREFIX "memo."
#define TUNINGS_NAME PREFIX "tunings"

typedef struct {
    char chars[JF_MAX_NAME_LENGTH + 64];
} ArrayName;

static ArrayName joined(const char *prefix, const char *rest) {
    ArrayName name;
    snprintf(name.chars, sizeof name.chars, "%s%s", prefix, rest);
    return name;
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* The name under which a variable of the session is saved; empty if it is not. */
static ArrayName saved_name(const Variable *variable) {
    if (variable->kind == VARIABLE_DRAW)
        return joined(DRAW_PREFIX, variable->name);
    if (variable->balanced || starts_with(variable->name, OPTIMIZER_STATE))
        return joined(PREFIX, variable->name + 1);
    return (ArrayName){""};
}

static const struct {
    const char *name;
    size_t offset;
    int64_t lowest;
} counts[] = {
    {PREFIX "step", offsetof(Position, step), 0},
    {PREFIX "stage_start", offsetof(Position, stage_start), 0},
    {PREFIX "optimizer_start", offsetof(Position, optimizer_start), 0},
    {PREFIX "stage_index", offsetof(Position, stage_index), -1},
    {PREFIX "recipe_index", offsetof(Position, recipe_index), -1},
};

static int64_t *count_in(Position *position, int which) {
    return (int64_t *)((char *)position + counts[which].offset);
}

/* ---- Getting ---- */

typedef struct {
    jf_trainer *trainer;
    Arena *arena;
    int64_t history_rows; /* the most to give */
    LIST(jf_state_array) arrays;
} Export;

static double *add_array(Export *out, const char *name, jf_dtype dtype, int rank,
                         const int64_t *shape) {
    jf_state_array array = {arena_printf(out->arena, "%s", name), dtype, rank};
    int64_t count = 1;
    for (int axis = 0; axis < rank; axis++)
        count *= array.shape[axis] = shape[axis];
    double *numbers = ARENA_NEW(out->arena, double, count);
    array.numbers = numbers;
    PUSH(out->arena, out->arrays, array);
    return numbers;
}

static void add_number(Export *out, const char *name, double number) {
    *add_array(out, name, JF_F64, 0, NULL) = number;
}

static void add_table(Export *out, const char *name, int64_t rows, int64_t columns,
                      const double *numbers) {
    double *copy = add_array(out, name, JF_F64, 2, (int64_t[]){rows, columns});
    for (int64_t i = 0; i < rows * columns; i++)
        copy[i] = numbers[i];
}

/* A number for each byte; nothing for NULL. */
static void add_text(Export *out, const char *name, const char *text) {
    if (!text)
        return;
    int64_t length = (int64_t)strlen(text);
    double *bytes = add_array(out, name, JF_F32, 1, &length);
    for (int64_t i = 0; i < length; i++)
        bytes[i] = (unsigned char)text[i];
}

static jf_status export_params(Export *out) {
    jf_program *program = out->trainer->program;
    const Session *session = out->trainer->session;
    const char *name;
    for (int i = 0; (name = jf_graph_name(program->store.graph, JF_PARAMS, i)); i++) {
        jf_buffer *buffer;
        TRY(jf_program_buffer(program, name, &buffer));
        jf_dtype dtype = session && session->store.dtype == JF_F64 ? JF_F64 : buffer->dtype;
        double *numbers = add_array(out, name, dtype, buffer->rank, buffer->shape);
        TRY(session ? session_read_param(session, graph_find_variable(program->store.graph, name),
                                         numbers)
                    : jf_buffer_read(buffer, JF_F64, numbers, buffer->count));
    }
    return JF_OK;
}

static jf_status add_buffer(Export *out, const char *name, const jf_buffer *buffer) {
    double *numbers = add_array(out, name, buffer->dtype == JF_F32 ? JF_F32 : JF_F64, buffer->rank,
                                buffer->shape);
    if (!buffer->is_share)
        return jf_buffer_read(buffer, JF_F64, numbers, buffer->count);
    jf_buffer *whole;
    TRY(exchange_gather(&whole, buffer));
    jf_status status = jf_buffer_read(whole, JF_F64, numbers, whole->count);
    jf_buffer_destroy(whole);
    return status;
}

static jf_status export_session(Export *out, const Session *session) {
    const Graph *g = session->store.graph;
    for (int field = 0; stage_field_name(field); field++)
        add_number(out, joined(STAGE_PREFIX, stage_field_name(field)).chars,
                   stage_field(&out->trainer->position.stage, field));
    for (int which = 0; stage_text_name(which); which++)
        add_text(out, joined(STAGE_PREFIX, stage_text_name(which)).chars,
                 *stage_text(&out->trainer->position.stage, which));
    for (int variable = 0; variable < g->variables.count; variable++) {
        const jf_buffer *buffer = store_buffer(&session->store, variable);
        ArrayName name = saved_name(&g->variables.items[variable]);
        bool stale = session->draws_stale && g->variables.items[variable].kind == VARIABLE_DRAW;
        if (buffer && *name.chars && !stale)
            TRY(add_buffer(out, name.chars, buffer));
    }
    for (const Memo *memo = session->memos; memo; memo = memo->next)
        add_table(out, joined(MEMO_PREFIX, memo->name).chars, memo->rows, memo->columns,
                  memo->numbers);
    return JF_OK;
}

static jf_status export_all(void *context) {
    Export *out = context;
    jf_trainer *trainer = out->trainer;
    TRY(export_params(out));
    for (int which = 0; which < COUNT_OF(counts); which++)
        add_number(out, counts[which].name, (double)*count_in(&trainer->position, which));
    if (trainer->program->store.graph->windows.count)
        add_number(out, PREFIX "window_start", (double)trainer->position.window_start);
    add_number(out, PREFIX "stop", trainer->position.stop);
    add_number(out, PREFIX "seed_low", (double)(trainer->seed & UINT32_MAX));
    add_number(out, PREFIX "seed_high", (double)(trainer->seed >> 32));
    add_text(out, TUNINGS_NAME, trainer->program->tunings.text);
    jf_history history = trainer->history;
    int64_t skipped = max64(0, history.row_count - out->history_rows);
    add_table(out, PREFIX "history", history.row_count - skipped, history.column_count,
              skipped ? trainer->rows + skipped * history.column_count : trainer->rows);
    return trainer->session ? export_session(out, trainer->session) : JF_OK;
}

jf_status jf_trainer_get_state(jf_trainer *trainer, const jf_state_array **arrays, int *count) {
    return jf_trainer_get_recent_state(trainer, INT64_MAX, arrays, count);
}

jf_status jf_trainer_get_recent_state(jf_trainer *trainer, int64_t history_rows,
                                      const jf_state_array **arrays, int *count) {
    REQUIRE(trainer);
    REQUIRE(arrays);
    REQUIRE(count);
    *arrays = NULL;
    *count = 0;
    jf_status status = trainer_collect(trainer);
    arena_free(&trainer->state);
    Export out = {trainer, &trainer->state, max64(0, history_rows)};
    if (status == JF_OK)
        status = arena_try(out.arena, export_all, &out);
    TRY(trainer_conclude_call(trainer, status));
    *arrays = out.arrays.items;
    *count = out.arrays.count;
    return JF_OK;
}

/* ---- Setting ---- */

typedef struct {
    jf_trainer *trainer;
    const jf_state_array *arrays;
    int count;
    Position position;
    uint64_t seed;
    Session *session;
    char *texts; /* of the stage, until the trainer has copied them */
} Import;

static const jf_state_array *find(const Import *in, const char *name) {
    for (int i = 0; i < in->count; i++)
        if (strcmp(in->arrays[i].name, name) == 0)
            return &in->arrays[i];
    return NULL;
}

static int64_t element_count(const jf_state_array *array) {
    int64_t count = 1;
    for (int axis = 0; axis < array->rank; axis++)
        count = saturating_mul(count, array->shape[axis]);
    return count;
}

static jf_status check_arrays(const Import *in) {
    for (int i = 0; i < in->count; i++) {
        const jf_state_array *array = &in->arrays[i];
        bool valid = array->name && array->rank >= 0 && array->rank <= JF_MAX_RANK;
        for (int axis = 0; valid && axis < array->rank; axis++)
            valid = array->shape[axis] >= 0;
        if (!valid || element_count(array) > JF_MAX_ELEMENTS ||
            (element_count(array) && !array->numbers))
            return FAIL(JF_ERROR_ARGUMENT, "array %d of the state is malformed", i);
    }
    return JF_OK;
}

static jf_status read_number(const Import *in, const char *name, double *number) {
    const jf_state_array *array = find(in, name);
    if (!array || element_count(array) != 1)
        return FAIL(JF_ERROR_SYNTAX, "the state lacks the number %s", name);
    *number = array->numbers[0];
    return JF_OK;
}

static jf_status read_integer(const Import *in, const char *name, int64_t lowest, int64_t highest,
                              int64_t *integer) {
    double number;
    TRY(read_number(in, name, &number));
    if (!(number >= (double)lowest && number <= (double)highest && number == floor(number)))
        return FAIL(JF_ERROR_SYNTAX, "the state's %s is %s, which it cannot be", name,
                    number_text(number, JF_F64).chars);
    *integer = (int64_t)number;
    return JF_OK;
}

/* `text` has room for it, and is zeros. */
static jf_status read_text(const jf_state_array *array, char *text) {
    for (int64_t i = 0; i < element_count(array); i++) {
        if (!(array->numbers[i] >= 1 && array->numbers[i] <= UCHAR_MAX))
            return FAIL(JF_ERROR_SYNTAX, "the state's %s is no text", array->name);
        text[i] = (char)(unsigned char)array->numbers[i];
    }
    return JF_OK;
}

/* Another schedule would round sums differently. */
static jf_status read_tunings(const Import *in) {
    const jf_state_array *array = find(in, TUNINGS_NAME);
    if (!array)
        return JF_OK;
    char *text = calloc((size_t)element_count(array) + 1, 1);
    jf_status status = text ? read_text(array, text) : FAIL_MEMORY();
    if (status == JF_OK)
        status = tunings_add(&in->trainer->program->tunings, text);
    free(text);
    return status;
}

static jf_status read_texts(Import *in, jf_stage *stage) {
    size_t bytes = 1;
    for (int which = 0; stage_text_name(which); which++) {
        const jf_state_array *array = find(in, joined(STAGE_PREFIX, stage_text_name(which)).chars);
        bytes += array ? (size_t)element_count(array) + 1 : 0;
    }
    char *next = in->texts = calloc(bytes, 1);
    if (!next)
        return FAIL_MEMORY();
    for (int which = 0; stage_text_name(which); which++) {
        const jf_state_array *array = find(in, joined(STAGE_PREFIX, stage_text_name(which)).chars);
        if (!array)
            continue;
        *stage_text(stage, which) = next;
        TRY(read_text(array, next));
        next += element_count(array) + 1;
    }
    return JF_OK;
}

static jf_status read_position(Import *in) {
    Position *position = &in->position;
    for (int which = 0; which < COUNT_OF(counts); which++) {
        int64_t highest = which == 0                 ? (int64_t)1 << 2 * LIMB_BITS
                          : counts[which].lowest < 0 ? INT32_MAX - 1
                                                     : position->step;
        TRY(read_integer(in, counts[which].name, counts[which].lowest, highest,
                         count_in(position, which)));
    }
    int64_t stop, low, high;
    TRY(read_integer(in, PREFIX "stop", JF_RUNNING, JF_STOP_PATIENCE, &stop));
    TRY(read_integer(in, PREFIX "seed_low", 0, UINT32_MAX, &low));
    TRY(read_integer(in, PREFIX "seed_high", 0, UINT32_MAX, &high));
    position->stop = (jf_stop)stop;
    in->seed = (uint64_t)high << 32 | (uint64_t)low;
    if (position->stage_index < 0) {
        *position = (Position){.stage_index = -1, .recipe_index = -1};
        return JF_OK;
    }
    if (find(in, PREFIX "window_start"))
        TRY(read_integer(in, PREFIX "window_start", 0, position->stage_index + 1,
                         &position->window_start));
    jf_stage stage = {0};
    for (int field = 0; stage_field_name(field); field++) {
        /* A setting that is newer than the state keeps its default. The optimiser has none. */
        ArrayName name = joined(STAGE_PREFIX, stage_field_name(field));
        double number = 0;
        if (find(in, name.chars) || strcmp(name.chars, STAGE_PREFIX "optimizer") == 0)
            TRY(read_number(in, name.chars, &number));
        TRY(stage_set_field(&stage, field, number));
    }
    TRY(read_texts(in, &stage));
    return trainer_resolve(in->trainer, &position->stage, &stage);
}

/* Binds a new buffer that holds the array; the store checks its shape. */
static jf_status bind_array(Store *store, int variable, const jf_state_array *array) {
    jf_buffer *buffer;
    TRY(store_buffer_to_fill(store, variable, array->rank, array->shape, &buffer));
    jf_status status =
        buffer_write_whole(buffer, JF_F64, array->numbers, buffer_whole_count(buffer));
    if (status == JF_OK)
        status = store_bind(store, variable, (Binding){buffer});
    jf_buffer_destroy(buffer);
    return status;
}

static jf_status bind_params(const Import *in, Store *store) {
    const Graph *g = store->graph;
    for (int variable = 0; variable < g->variables.count; variable++) {
        const char *name = g->variables.items[variable].name;
        if (g->variables.items[variable].kind != VARIABLE_PARAM)
            continue;
        if (!find(in, name))
            return FAIL(JF_ERROR_ARGUMENT, "the state lacks the param %s: is it another model's?",
                        name);
        TRY(bind_array(store, variable, find(in, name)));
    }
    return JF_OK;
}

static jf_status import_session(Import *in) {
    TRY(trainer_new_session(in->trainer, &in->position, in->seed, &in->session));
    Store *store = &in->session->store;
    TRY(bind_params(in, store));
    for (int variable = 0; variable < store->graph->variables.count; variable++) {
        ArrayName name = saved_name(&store->graph->variables.items[variable]);
        const jf_state_array *array = *name.chars ? find(in, name.chars) : NULL;
        /* Points that do not fit, as when their number has been changed, are drawn anew. */
        jf_status status = array ? bind_array(store, variable, array) : JF_OK;
        if (status != JF_ERROR_SHAPE || !starts_with(name.chars, DRAW_PREFIX))
            TRY(status);
    }
    for (const jf_state_array *array = in->arrays; array < in->arrays + in->count; array++) {
        double *numbers;
        if (!starts_with(array->name, MEMO_PREFIX) || array->rank != 2)
            continue;
        TRY(session_memo(in->session, array->name + strlen(MEMO_PREFIX), array->shape[0],
                         array->shape[1], &numbers));
        for (int64_t i = 0; i < element_count(array); i++)
            numbers[i] = array->numbers[i];
    }
    return JF_OK;
}

/* A buffer that the program has is written in place, since it may be the caller's. */
static jf_status hand_over_params(Store *program, const Store *staged) {
    for (int variable = 0; variable < staged->binding_count; variable++) {
        jf_buffer *source = store_buffer(staged, variable), *own = store_buffer(program, variable);
        if (!source)
            continue;
        bool in_place =
            own && !own->read_only && memcmp(own->shape, source->shape, sizeof own->shape) == 0;
        if (in_place)
            TRY(jf_buffer_copy(own, source));
        TRY(store_bind(program, variable,
                       in_place ? program->bindings[variable] : (Binding){source, .given = true}));
    }
    return JF_OK;
}

/* A history with other columns is dropped, unless it only lacks the metrics. */
static const jf_state_array *find_history(const Import *in) {
    const jf_state_array *history = find(in, PREFIX "history");
    const jf_history *own = &in->trainer->history;
    int64_t lacking = history && history->rank == 2 ? own->column_count - history->shape[1] : -1;
    return lacking == 0 || lacking == own->metric_count ? history : NULL;
}

static jf_status check_window(const Import *in) {
    int64_t count = in->trainer->program->store.graph->windows.count;
    return count ? read_integer(in, WINDOW_NAME, 0, count - 1, &(int64_t){0}) : JF_OK;
}

static jf_status import_all(Import *in, Store *staged) {
    jf_trainer *trainer = in->trainer;
    TRY(check_arrays(in));
    TRY(read_position(in));
    TRY(read_tunings(in));
    TRY(bind_params(in, staged));
    TRY(check_window(in));
    if (in->position.stage_index >= 0)
        TRY(import_session(in));
    const jf_state_array *history = find_history(in);
    TRY(trainer_collect(trainer));
    TRY(history_reserve(trainer, history ? history->shape[0] : 0));
    TRY(jf_program_check_seed(trainer->program, in->seed));
    TRY(hand_over_params(&trainer->program->store, staged));

    history_replace(trainer, history ? history->numbers : NULL, history ? history->shape[0] : 0,
                    history ? history->shape[1] : 0);
    trainer->seed = in->seed;
    trainer_adopt(trainer, in->session, &in->position);
    in->session = NULL;
    TRY(marching_window(trainer->program, &trainer->progress.window));
    return trainer->session ? session_publish(trainer->session) : JF_OK;
}

jf_status jf_trainer_set_state(jf_trainer *trainer, const jf_state_array *arrays, int count) {
    REQUIRE(trainer);
    REQUIRE(arrays);
    TRY(trainer_check_idle(trainer, __func__));
    const Store *program = &trainer->program->store;
    Store staged = {program->graph, program->device, program->dtype};
    Import in = {trainer, arrays, count};
    jf_status status = import_all(&in, &staged);
    trainer_discard_session(in.session, &in.position.stage);
    store_free(&staged);
    free(in.texts);
    return status;
}
