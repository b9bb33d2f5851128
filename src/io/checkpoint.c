/* Checkpoints and loss histories: a trainer's arrays, in files. */
#include "io/array.h"
#include "io/fail.h"
#include "io/file.h"
#include "io/journal.h"
#include "io/seed.h"

#include <stdlib.h>
#include <string.h>

#define FORMAT_NAME "train.format"
#define HISTORY_NAME "train.history"
#define EARLIER_NAME "train.earlier_rows" /* of the history, which are only in the journal */

enum { RECENT_ROWS = 4096 };

static jf_status add_state(jf_arrays *arrays, jf_trainer *trainer, int64_t history_rows) {
    const jf_state_array *state;
    int count;
    TRY(jf_trainer_get_recent_state(trainer, history_rows, &state, &count));
    TRY(jf_arrays_add(arrays, FORMAT_NAME, &(jf_array){.data = &(double){JF_CHECKPOINT_FORMAT}}));
    for (int i = 0; i < count; i++) {
        jf_array array = {state[i].rank, .data = (double *)state[i].numbers,
                          .dtype = state[i].dtype};
        memcpy(array.shape, state[i].shape, sizeof array.shape);
        TRY(jf_arrays_add(arrays, state[i].name, &array));
    }
    return JF_OK;
}

static jf_status add_whole_state(jf_arrays *arrays, jf_trainer *trainer) {
    return add_state(arrays, trainer, INT64_MAX);
}

static jf_status add_recent_state(jf_arrays *arrays, jf_trainer *trainer) {
    TRY(add_state(arrays, trainer, RECENT_ROWS));
    double earlier = (double)(jf_trainer_history(trainer)->row_count - RECENT_ROWS);
    return jf_arrays_add(arrays, EARLIER_NAME, &(jf_array){.data = &earlier});
}

static jf_status add_column(jf_arrays *arrays, const jf_history *history, int column) {
    const char *kind = column < history->column_count - history->metric_count ? "term." : "metric.";
    char name[JF_MAX_NAME_LENGTH + 8]; /* a term may be called "rate" too */
    snprintf(name, sizeof name, "%s%s", jf_arrays_has(arrays, history->columns[column]) ? kind : "",
             history->columns[column]);
    jf_array array;
    TRY(jf_array_create(&array, 1, &history->row_count, false));
    for (int64_t row = 0; row < history->row_count; row++)
        array.data[row] = history->numbers[row * history->column_count + column];
    jf_status status = jf_arrays_add(arrays, name, &array);
    jf_array_free(&array);
    return status;
}

static jf_status sync_history(jf_trainer *trainer) {
    jf_status status = jf_trainer_sync(trainer);
    return status == JF_ERROR_NUMERIC ? JF_OK : status; /* the way to a NaN is worth a look */
}

static jf_status add_history(jf_arrays *arrays, jf_trainer *trainer) {
    TRY(sync_history(trainer));
    const jf_history *history = jf_trainer_history(trainer);
    for (int column = 0; column < history->column_count; column++)
        TRY(add_column(arrays, history, column));
    return JF_OK;
}

static bool writes(const jf_trainer *trainer) {
    return jf_ranks_index(jf_trainer_ranks(trainer)) == 0;
}

static jf_status save(jf_trainer *trainer, const char *path,
                      jf_status (*add)(jf_arrays *arrays, jf_trainer *trainer)) {
    jf_arrays *arrays;
    jf_status status = jf_arrays_create(&arrays);
    if (status == JF_OK)
        status = add(arrays, trainer);
    if (status == JF_OK && writes(trainer))
        status = jf_arrays_write(arrays, path);
    jf_arrays_destroy(arrays);
    return jf_ranks_agree(jf_trainer_ranks(trainer), status);
}

jf_status jf_checkpoint_save(jf_trainer *trainer, const char *path) {
    REQUIRE(trainer);
    REQUIRE(path);
    if (!has_extension(path, ".npz"))
        return FAIL(JF_ERROR_ARGUMENT, "cannot write %s: a checkpoint's extension is .npz", path);
    TRY(save(trainer, path, add_whole_state));
    if (writes(trainer))
        journal_remove(path);
    return JF_OK;
}

jf_status jf_checkpoint_update(jf_trainer *trainer, const char *path) {
    REQUIRE(trainer);
    REQUIRE(path);
    TRY(sync_history(trainer));
    const jf_history *history = jf_trainer_history(trainer);
    bool is_journalled = writes(trainer) && has_extension(path, ".npz") &&
                         history->row_count > RECENT_ROWS && journal_extend(path, history);
    return is_journalled ? save(trainer, path, add_recent_state)
                         : jf_checkpoint_save(trainer, path);
}

jf_status jf_history_save(jf_trainer *trainer, const char *path) {
    REQUIRE(trainer);
    REQUIRE(path);
    return save(trainer, path, add_history);
}

static jf_status check_format(const jf_arrays *arrays) {
    if (!jf_arrays_has(arrays, FORMAT_NAME))
        return FAIL(JF_ERROR_SYNTAX, "it is no checkpoint: it has no array " FORMAT_NAME);
    const jf_array *format;
    TRY(jf_arrays_get(arrays, FORMAT_NAME, &format));
    if (jf_array_count(format) != 1 || !(format->data[0] >= 1))
        return FAIL(JF_ERROR_SYNTAX, "its " FORMAT_NAME " is no version number");
    if (format->data[0] > JF_CHECKPOINT_FORMAT)
        return FAIL(JF_ERROR_SYNTAX,
                    "the checkpoint has format %.0f, but jetfuse %s reads only up to %d",
                    format->data[0], jf_version(), JF_CHECKPOINT_FORMAT);
    return JF_OK;
}

static jf_status describe(jf_state_array *state, const jf_arrays *arrays, const char *name) {
    const jf_array *array;
    TRY(jf_arrays_get(arrays, name, &array));
    if (array->is_complex)
        return FAIL(JF_ERROR_SYNTAX, "%s is complex", name);
    *state = (jf_state_array){name, array->dtype, array->rank, .numbers = array->data};
    memcpy(state->shape, array->shape, sizeof state->shape);
    return JF_OK;
}

static jf_status complete_history(jf_arrays *arrays, const char *path) {
    Entry *history = arrays_find(arrays, HISTORY_NAME),
          *earlier = arrays_find(arrays, EARLIER_NAME);
    double rows = earlier && jf_array_count(&earlier->array) == 1 ? earlier->array.data[0] : 0;
    if (!history || !(rows >= 1 && rows <= (double)JF_MAX_ELEMENTS))
        return JF_OK;
    return journal_restore(path, (int64_t)rows, &history->array);
}

static jf_status set_state(void *trainer, jf_arrays *arrays, const char *path) {
    TRY(check_format(arrays));
    TRY(complete_history(arrays, path));
    int count = 1; /* the format is there */
    while (jf_arrays_name(arrays, count))
        count++;
    jf_state_array *state = calloc((size_t)count, sizeof *state);
    jf_status status = state ? JF_OK : FAIL_MEMORY();
    for (int i = 0; status == JF_OK && i < count; i++)
        status = describe(&state[i], arrays, jf_arrays_name(arrays, i));
    if (status == JF_OK)
        status = jf_trainer_set_state(trainer, state, count);
    free(state);
    return status;
}

static jf_status set_params(void *program, jf_arrays *arrays, const char *path) {
    (void)path;
    if (jf_arrays_has(arrays, FORMAT_NAME))
        TRY(check_format(arrays));
    const jf_graph *g = jf_program_graph(program);
    const char *name;
    for (int i = 0; (name = jf_graph_name(g, JF_PARAMS, i)); i++)
        if (!jf_arrays_has(arrays, name))
            return FAIL(JF_ERROR_ARGUMENT, "it lacks the param %s: is it another model's?", name);
    for (int i = 0; (name = jf_graph_name(g, JF_PARAMS, i)); i++) {
        const jf_array *array;
        TRY(jf_arrays_get(arrays, name, &array));
        TRY(jf_program_set_array(program, name, array));
    }
    return seed_check(program, arrays);
}

static jf_status load(void *into, const char *path,
                      jf_status (*set)(void *into, jf_arrays *arrays, const char *path)) {
    jf_arrays *arrays;
    TRY(jf_arrays_read(&arrays, path));
    jf_status status = within(path, set(into, arrays, path));
    jf_arrays_destroy(arrays);
    return status;
}

jf_status jf_checkpoint_load(jf_trainer *trainer, const char *path) {
    REQUIRE(trainer);
    REQUIRE(path);
    return load(trainer, path, set_state);
}

jf_status jf_checkpoint_load_params(jf_program *program, const char *path) {
    REQUIRE(program);
    REQUIRE(path);
    return load(program, path, set_params);
}
