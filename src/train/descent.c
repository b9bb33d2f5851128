/* Adam, SGD and SOAP on the host's side: queueing steps, and reading their log in one transfer. */
#include "train/descent.h"

#include "support/convert.h"
#include "support/error.h"
#include "support/integer.h"

#include <math.h>
#include <stdlib.h>

/* The steps write to the log's first page. Before its rings would wrap, it is copied to the next
 * free page, on the device. */
typedef struct {
    Executable *step, *balance;
    jf_stage compiled; /* the stage that `step` was built for */
    Soap soap;         /* with no sides for the others */
    RefList log_variables;
    jf_buffer *log;
    double *numbers; /* room for the log and then for one record */
    int64_t full_pages, in_first_page;
    bool has_previous;
    Objective objective; /* compiled only if it is asked for */
} Descent;

static void destroy(void *optimizer) {
    Descent *descent = optimizer;
    executable_destroy(descent->step);
    executable_destroy(descent->balance);
    soap_free(&descent->soap);
    objective_free(&descent->objective);
    jf_buffer_destroy(descent->log);
    free(descent->numbers);
    free(descent);
}

static jf_status list_log(void *context) {
    Session *session = context;
    Descent *descent = session->optimizer;
    descent->log_variables = descent_log(session->store.graph, session->problem);
    return JF_OK;
}

static jf_status create(Session *session, const jf_stage *stage, int64_t sync_interval) {
    Descent *descent = session->optimizer = calloc(1, sizeof *descent);
    if (!descent)
        return FAIL_MEMORY();
    TRY(graph_try(session->store.graph, list_log, session));
    TRY(share_buffer(&descent->log, session, descent->log_variables,
                     ceil_div(sync_interval, LOG_STEPS)));
    descent->numbers =
        calloc(descent->log->count + (size_t)session->problem->logged.count + 1, sizeof(double));
    if (!descent->numbers)
        return FAIL_MEMORY();
    if (stage->optimizer == JF_SOAP)
        TRY(soap_open(&descent->soap, session));
    return session->problem->balanced.count
               ? session_compile(session, &descent->balance, descent_balance, stage)
               : JF_OK;
}

static jf_status begin(jf_trainer *trainer, Session *session, const Position *position,
                       const jf_stage *earlier) {
    if (!earlier)
        TRY(create(session, &position->stage, trainer->options.sync_interval));
    Descent *descent = session->optimizer;
    if (!earlier || !descent_step_fits(&descent->compiled, &position->stage)) {
        TRY(session_compile(session, &descent->step, descent_step,
                            &(DescentRule){&position->stage, &descent->soap}));
        TRY(soap_compile(&descent->soap));
    }
    descent->compiled = position->stage;
    return descent_configure(session, position, earlier);
}

static Executables executables(Session *session) {
    Descent *descent = session->optimizer;
    Executables all = {descent->step,
                       {descent->balance, descent->soap.power, descent->soap.commit}};
    /* The objective is seldom run, but an edit of its kernels must not be taken for a stale one. */
    descent->objective.session = session;
    if (session->only_plans && session->store.device->kernels.edits.kernels.count &&
        objective_compile(&descent->objective) == JF_OK)
        all.others[3] = objective_executable(&descent->objective);
    return all;
}

/* ---- Queueing ---- */

static jf_status turn_page(Descent *descent) {
    jf_buffer *first = NULL, *next = NULL;
    int64_t size = descent->log->shape[1];
    jf_status status = buffer_part(&first, descent->log, 0, 1, &size);
    if (status == JF_OK)
        status = buffer_part(&next, descent->log, (descent->full_pages + 1) * size, 1, &size);
    if (status == JF_OK)
        status = jf_buffer_copy(next, first);
    jf_buffer_destroy(first);
    jf_buffer_destroy(next);
    TRY(status);
    descent->full_pages++;
    descent->in_first_page = 0;
    return JF_OK;
}

/* Moves the balanced weights if any is due, and shortens `steps` to end when one is next. */
static jf_status balance(const jf_trainer *trainer, int64_t *steps) {
    const Descent *descent = trainer->session->optimizer;
    int64_t done = trainer->position.step + trainer->queued;
    bool due = false;
    FOR_EACH (weight, trainer->session->problem->balanced) {
        int64_t every = variable_of(trainer->session->store.graph, *weight)->every;
        due |= done > 0 && done % every == 0;
        *steps = min64(*steps, every - done % every);
    }
    return due ? executable_run(descent->balance, 1) : JF_OK;
}

static jf_status run(jf_trainer *trainer, int64_t steps) {
    Descent *descent = trainer->session->optimizer;
    const Position *position = &trainer->position;
    TRY(executable_prepare(descent->step));
    if (descent->balance)
        TRY(executable_prepare(descent->balance));
    while (steps > 0) {
        if (descent->in_first_page == LOG_STEPS)
            TRY(turn_page(descent));
        int64_t count = min64(steps, LOG_STEPS - descent->in_first_page);
        TRY(balance(trainer, &count));
        TRY(soap_refresh(&descent->soap, position->stage.refresh,
                         position->step + trainer->queued - position->optimizer_start, &count));
        descent->in_first_page += count;
        trainer->queued += count;
        steps -= count;
        TRY(executable_run(descent->step, count));
    }
    return JF_OK;
}

/* ---- Collecting ---- */

/* Clears `*finite` if the buffer, which may be NULL, holds a number that is not. */
static jf_status check_buffer(const jf_buffer *buffer, bool *finite) {
    if (!buffer)
        return JF_OK;
    double *numbers = calloc(buffer->count + 1, sizeof *numbers);
    if (!numbers)
        return FAIL_MEMORY();
    jf_status status = jf_buffer_read(buffer, JF_F64, numbers, buffer->count);
    for (size_t i = 0; i < buffer->count; i++)
        *finite &= isfinite(numbers[i]) != 0;
    free(numbers);
    return status;
}

/* Says so if what stopped Adam was a finite gradient with an infinite square. */
static jf_status explain_overflow(jf_trainer *trainer) {
    const Store *store = &trainer->session->store;
    FOR_EACH (parameter, trainer->session->problem->trained) {
        bool mean_is_finite = true, square_is_finite = true;
        TRY(check_buffer(session_state_like(trainer->session, MEAN_STATE, *parameter),
                         &mean_is_finite));
        TRY(check_buffer(session_state_like(trainer->session, SQUARE_STATE, *parameter),
                         &square_is_finite));
        if (!mean_is_finite || square_is_finite)
            continue;
        device_warn(store->device,
                    "the square of the gradient of %s overflows %s, so Adam cannot move it; scale "
                    "the loss down, or give the stage %s",
                    variable_of(store->graph, *parameter)->name, dtype_name(store->dtype),
                    store->dtype == JF_F32 ? "clip=1 or dtype=f64" : "clip=1");
        trainer->overflowed = true;
        break;
    }
    return JF_OK;
}

/* After a step that was not finite. */
static jf_status restore_previous(jf_trainer *trainer) {
    Store *store = &trainer->session->store;
    const Descent *descent = trainer->session->optimizer;
    FOR_EACH (parameter, trainer->session->problem->trained) {
        const jf_buffer *previous =
            session_state_like(trainer->session, PREVIOUS_STATE, *parameter);
        if (descent->has_previous && previous)
            TRY(jf_buffer_copy(store_buffer(store, variable_index(store->graph, *parameter)),
                               previous));
    }
    TRY(session_publish(trainer->session));
    return explain_overflow(trainer);
}

static void read_page(jf_trainer *trainer, const double *page) {
    Descent *descent = trainer->session->optimizer;
    int columns = trainer->session->problem->logged.count + 1;
    const double *latest = page + columns * LOG_STEPS;
    double *filed = descent->numbers + descent->log->count;
    jf_stop stop = (jf_stop)latest[columns];
    int64_t done = ((int64_t)latest[columns + 1] - trainer->position.step) & ((1 << LIMB_BITS) - 1);
    for (done = min64(done, trainer->queued); done > 0; done--, trainer->queued--) {
        for (int column = 0; column < columns; column++)
            filed[column] = page[column * LOG_STEPS + (trainer->position.step + 1) % LOG_STEPS];
        const double *record = done > 1 || stop == JF_STOP_NOT_FINITE ? filed : latest;
        history_record(trainer, record, record[columns - 1]);
        descent->has_previous = true;
    }
    if (stop == JF_STOP_NOT_FINITE)
        history_show(trainer, latest, latest[columns - 1]);
    trainer->position.stop = stop;
}

static jf_status collect(jf_trainer *trainer) {
    Descent *descent = trainer->session->optimizer;
    int64_t size = descent->log->shape[1], used = (descent->full_pages + 1) * size;
    jf_buffer *pages;
    TRY(buffer_part(&pages, descent->log, 0, 1, &used));
    jf_status status = jf_buffer_read(pages, JF_F64, descent->numbers, (size_t)used);
    jf_buffer_destroy(pages);
    TRY(status);
    for (int64_t page = 1; page <= descent->full_pages; page++)
        read_page(trainer, descent->numbers + page * size);
    read_page(trainer, descent->numbers);
    descent->full_pages = descent->in_first_page = trainer->queued = 0;
    return trainer->position.stop == JF_STOP_NOT_FINITE ? restore_previous(trainer) : JF_OK;
}

/* A bad gradient shows in the loss of the step after it, and the last step has none after it. */
static jf_status finish(jf_trainer *trainer) {
    const Store *store = &trainer->session->store;
    bool finite = true;
    FOR_EACH (parameter, trainer->session->problem->trained)
        TRY(check_buffer(store_buffer(store, variable_index(store->graph, *parameter)), &finite));
    if (finite)
        return JF_OK;
    trainer->position.stop = JF_STOP_NOT_FINITE;
    return restore_previous(trainer);
}

static jf_status objective_of(Session *session, Objective **objective) {
    *objective = &((Descent *)session->optimizer)->objective;
    (*objective)->session = session;
    if (!(*objective)->executable)
        TRY(objective_compile(*objective));
    return objective_prepare(*objective);
}

const Method descent_method = {executables, begin, run, collect, finish, objective_of, destroy};
