/* A session: the arrays of one optimiser in one type, and their ties to the program's.
 *
 * It has a store of its own. In the program's type that store shares the program's buffers for data
 * and parameters; in another it holds converted copies, and hands the parameters back after each
 * run of steps. */
#ifndef JF_TRAIN_SESSION_H
#define JF_TRAIN_SESSION_H

#include "runtime/exchange.h"
#include "runtime/program.h"
#include "train/problem.h"

/* Numbers that an optimiser keeps on the host between steps. They go into checkpoints. */
typedef struct Memo {
    struct Memo *next;
    char name[32];
    int64_t rows, columns;
    double numbers[];
} Memo;

typedef struct {
    jf_program *program;
    const Problem *problem;
    Store store;
    Mode mode;
    bool only_plans; /* it will take no step, so it loads no library and has no device memory */
    const char *schedule; /* that is forced on its step, or NULL */
    Memo *memos;
    void *optimizer; /* the method's own */

    Executable *redraw;
    const Function *redraw_function;
    bool draws_stale;
    bool draws_rounded;    /* from f64 to f32, and not yet moved off their bounds */
    uint64_t draws_stamp;  /* of the newest input that the draws have seen; 0 if not known */
    uint64_t params_stamp; /* of the program's store when its parameters were last converted */
    uint64_t layout;       /* of the program's store when its sizes were last taken; 0 if never */
} Session;

/* ---- session.c ---- */

/* Start one with `program`, `problem`, `mode` and the first four fields of `store`. */
void session_free(Session *session);

/* Takes over the draws and weights of the session before it. */
jf_status session_inherit(Session *session, const Session *earlier);

/* Takes the program's sizes, data and parameters as they are now, and draws points if there are
 * none that fit them. `step` is the number of steps done or queued. */
jf_status session_take(Session *session, int64_t step);

/* What draws the points; NULL if there are none, or if it cannot be made. */
Executable *session_redraw(Session *session);

/* Hands the program what training has changed. It does not wait. */
jf_status session_publish(Session *session);

/* The same for the step count and balanced weights, if a function of the program reads them. */
jf_status session_publish_states(Session *session, const Function *reader);

/* A parameter of the program, with any further digits that the session has. It has started. */
jf_status session_read_param(const Session *session, int variable, double *numbers);

static inline jf_buffer *session_buffer(const Session *session, Ref variable) {
    return store_buffer(&session->store, variable_index(session->store.graph, variable));
}

static inline jf_ranks *session_ranks(const Session *session) {
    return session->store.device->options.ranks;
}

/* The buffer of what state_like() made for a variable, or NULL. */
jf_buffer *session_state_like(const Session *session, const char *prefix, Ref variable);

/* States that the graph lacks are skipped. */
jf_status session_write(Session *session, const char *state, double number);
jf_status session_write_counter(Session *session, const char *counter, int64_t count);
jf_status session_set_clock(Session *session, int64_t step);

/* Replaces `*executable` by one for the function that `build` makes. */
typedef const Function *(*BuildFunction)(Graph *g, const Problem *problem, const void *context);
jf_status session_compile(Session *session, Executable **executable, BuildFunction build,
                          const void *context);

/* The memo of that name; zeros if there was none of that shape. */
jf_status session_memo(Session *session, const char *name, int64_t rows, int64_t columns,
                       double **numbers);

/* ---- share.c: between stores ---- */

/* The sizes as a function that reads the problem's arrays would have them. */
jf_status problem_sizes(const Store *store, const Problem *problem, Sizes *sizes);

/* States in `to` the sizes that the problem has in `from`, and starts there what has a start. */
jf_status share_sizes(Store *to, Store *from, const Problem *problem, bool starts);

/* Gives `to` a buffer of its own like `like` to fill, unless it has one. */
jf_status share_shape(Store *to, int variable, const jf_buffer *like);

/* Copies a variable, converting its type, if `from` has it. */
jf_status share_value(Store *to, const Store *from, int variable);

/* Binds variables to consecutive parts of one new buffer, so that one transfer reads them all. The
 * buffer is [pages, their elements], and they are in its first page. It must outlive their use. */
jf_status share_buffer(jf_buffer **whole, Session *session, RefList variables, int64_t pages);

/* A buffer over a part of `whole`. */
jf_status buffer_part(jf_buffer **part, const jf_buffer *whole, int64_t first, int rank,
                      const int64_t *shape);

#endif
