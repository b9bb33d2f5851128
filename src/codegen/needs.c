/* Which building blocks some kernels need. */
#include "codegen/emitter.h"

static void note_body(Needs *needs, const Body *body) {
    FOR_EACH (step, *body) {
        needs->ops[step->op] |= step->kind == STEP_OP;
        needs->folds |= step->kind == STEP_FINISH || step->kind == STEP_REDUCE;
    }
}

Needs find_needs(const Launch *launches, int count) {
    Needs needs = {0};
    for (const Launch *launch = launches; launch < launches + count; launch++) {
        FOR_EACH (region, launch->regions) {
            needs.kinds[(*region)->kind] = true;
            needs.warp_tiles |= (*region)->tile.by_warps;
            note_body(&needs, &(*region)->body);
            note_body(&needs, &(*region)->left);
            note_body(&needs, &(*region)->right);
            FOR_EACH (task, (*region)->tile.tasks)
                note_body(&needs, &task->body);
        }
    }
    return needs;
}
