/* What a trainer refuses or warns of, because it would otherwise go wrong in silence. */
#ifndef JF_TRAIN_DIAGNOSTICS_H
#define JF_TRAIN_DIAGNOSTICS_H

#include "train/trainer.h"

/* Of statements between stages, and of parameters in draws. Call it inside graph_try(). */
void note_graph(const jf_trainer *trainer);

/* Refuses a loss that is a mean of nothing, and warns of batches that look paired but are not. */
jf_status check_sizes(jf_trainer *trainer);

/* The trained parameters as a stage found them. It starts as all zeros. */
typedef struct {
    double *point;
    int64_t size, step;
} Snapshot;

jf_status snapshot_take(Snapshot *snapshot, const jf_trainer *trainer);
void snapshot_free(Snapshot *snapshot);

/* Warns of parameters that are still at `start`, though a small change would lower the loss. */
jf_status note_unmoved(jf_trainer *trainer, Snapshot *start);

#endif
