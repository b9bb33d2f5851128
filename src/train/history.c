/* The loss history, and the progress that shows its latest row. */
#include "train/trainer.h"

#include "support/error.h"
#include "support/integer.h"

#include <math.h>
#include <stdlib.h>

void history_create(jf_trainer *trainer) {
    Graph *g = trainer->program->store.graph;
    int terms = trainer->problem->logged.count - 1, metrics = g->metrics.count;
    int count = COLUMN_TERMS + terms + metrics;
    const char **columns = ARENA_NEW(&g->arena, const char *, count);
    columns[COLUMN_STEP] = "step";
    columns[COLUMN_STAGE] = "stage";
    columns[COLUMN_LOSS] = "loss";
    columns[COLUMN_RATE] = "rate";
    for (int term = 0; term < terms; term++)
        columns[COLUMN_TERMS + term] = jf_graph_name(g, JF_TERMS, term);
    for (int metric = 0; metric < metrics; metric++)
        columns[count - metrics + metric] = g->metrics.items[metric].name;
    trainer->latest = ARENA_NEW(&g->arena, double, count);
    trainer->history =
        (jf_history){.column_count = count, .columns = columns, .metric_count = metrics};
    trainer->progress = (jf_progress){.term_count = terms,
                                      .term_names = columns + COLUMN_TERMS,
                                      .terms = trainer->latest + COLUMN_TERMS,
                                      .metric_count = metrics,
                                      .metric_names = columns + count - metrics,
                                      .metrics = trainer->latest + count - metrics,
                                      .window_count = (int)max64(1, g->windows.count)};
    history_replace(trainer, NULL, 0, 0);
    history_update_progress(trainer);
}

jf_status history_reserve(jf_trainer *trainer, int64_t more_rows) {
    int64_t needed = trainer->options.no_history ? 1 : trainer->history.row_count + more_rows;
    if (needed <= trainer->row_capacity)
        return JF_OK;
    int64_t capacity = max64(needed, 2 * trainer->row_capacity);
    double *rows =
        realloc(trainer->rows, (size_t)(capacity * trainer->history.column_count) * sizeof *rows);
    if (!rows)
        return FAIL_MEMORY();
    trainer->history.numbers = trainer->rows = rows;
    trainer->row_capacity = capacity;
    return JF_OK;
}

void history_show(jf_trainer *trainer, const double *logged, double rate) {
    trainer->latest[COLUMN_LOSS] = logged[0];
    trainer->latest[COLUMN_RATE] = rate;
    for (int term = 0; term < trainer->progress.term_count; term++)
        trainer->latest[COLUMN_TERMS + term] = logged[1 + term];
}

static int first_metric(const jf_history *history) {
    return history->column_count - history->metric_count;
}

void history_record(jf_trainer *trainer, const double *logged, double rate) {
    jf_history *history = &trainer->history;
    history_show(trainer, logged, rate);
    trainer->latest[COLUMN_STEP] = (double)++trainer->position.step;
    trainer->latest[COLUMN_STAGE] = (double)trainer->position.stage_index;
    if (trainer->options.no_history)
        history->row_count = 0;
    double *row = trainer->rows + history->row_count++ * history->column_count;
    for (int column = 0; column < history->column_count; column++)
        row[column] = column < first_metric(history) ? trainer->latest[column] : NAN;
}

void history_record_metric(jf_trainer *trainer, int metric, double value) {
    const jf_history *history = &trainer->history;
    int column = first_metric(history) + metric;
    trainer->latest[column] = value;
    if (history->row_count && trainer->position.step > trainer->position.stage_start)
        trainer->rows[(history->row_count - 1) * history->column_count + column] = value;
}

void history_replace(jf_trainer *trainer, const double *rows, int64_t row_count, int64_t width) {
    jf_history *history = &trainer->history;
    history->row_count = trainer->options.no_history ? min64(row_count, 1) : row_count;
    for (int column = 0; column < history->column_count; column++)
        trainer->latest[column] = NAN;
    for (int64_t row = 0; row < history->row_count; row++) {
        for (int column = 0; column < history->column_count; column++) {
            double number = column < width
                                ? rows[(row_count - history->row_count + row) * width + column]
                                : NAN;
            trainer->rows[row * history->column_count + column] = number;
            if (column < first_metric(history) || !isnan(number))
                trainer->latest[column] = number;
        }
    }
}

void history_update_progress(jf_trainer *trainer) {
    const Position *position = &trainer->position;
    jf_progress *progress = &trainer->progress;
    progress->step = position->step;
    progress->stage_index = (int)position->stage_index;
    progress->stage = trainer->session ? &position->stage : NULL;
    progress->stage_step = position->step - position->stage_start;
    progress->window_stage = (int)(position->stage_index - position->window_start);
    progress->stop = position->stop;
    progress->loss = trainer->latest[COLUMN_LOSS];
    progress->rate = trainer->latest[COLUMN_RATE];
}

const jf_progress *jf_trainer_progress(const jf_trainer *trainer) {
    return trainer ? &trainer->progress : NULL;
}

const jf_history *jf_trainer_history(const jf_trainer *trainer) {
    return trainer ? &trainer->history : NULL;
}
