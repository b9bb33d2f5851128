/* A history beside a checkpoint, in CHECKPOINT.history, which grows by appending. After a short
 * header come the rows, as the host's doubles. Nothing but its rows ties it to a checkpoint: one
 * that is left from another run has others. */
#ifndef JF_IO_JOURNAL_H
#define JF_IO_JOURNAL_H

#include <jetfuse/io.h>
#include <jetfuse/train.h>

/* Puts the rows that it lacks on the disk. Returns whether it could. */
bool journal_extend(const char *checkpoint, const jf_history *history);

/* Puts `earlier` rows in front of the `recent` ones, if the journal has both. */
jf_status journal_restore(const char *checkpoint, int64_t earlier, jf_array *recent);

void journal_remove(const char *checkpoint);

#endif
