/* Starting a stage's compiles before its steps ask for them one by one. */
#include "train/trainer.h"

#include "support/integer.h"
#include "train/descent.h"
#include "train/stage.h"

bool share_kernels(const jf_stage *a, const jf_stage *b) {
    return a->optimizer == b->optimizer && a->dtype == b->dtype && a->precision == b->precision &&
           stage_choices_equal(a, b) && (!stage_descends(a) || descent_step_fits(a, b));
}

const Foreseen *foreseen_like(const jf_trainer *trainer, const jf_stage *stage) {
    for (int back = 1; back <= min64(trainer->foreseen_count, MOST_FORESEEN); back++) {
        const Foreseen *seen = &trainer->foreseen[(trainer->foreseen_count - back) % MOST_FORESEEN];
        if (share_kernels(&seen->stage, stage))
            return seen;
    }
    return NULL;
}

Executables scheduled_executables(const Method *method, Session *session) {
    Executables all = method->executables(session);
    if (all.step)
        executable_force(all.step, session->schedule);
    return all;
}

void foresee_session(const Method *method, Session *session) {
    if (share_sizes(&session->store, &session->program->store, session->problem, false) != JF_OK)
        return;
    Executables all = scheduled_executables(method, session);
    Executable *redraw = session_redraw(session);
    if (!session->only_plans && !redraw && !all.others[0] && !all.others[1])
        return; /* there is nothing to compile beside the step */
    executable_foresee(all.step);
    executable_foresee(redraw);
    for (int i = 0; i < COUNT_OF(all.others); i++)
        executable_foresee(all.others[i]);
}
