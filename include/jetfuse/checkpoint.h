/* Checkpoints and loss histories as files. These are in libjetfuse_io.
 *
 * A checkpoint is a .npz file. It holds each parameter under its own name, so it is also plain data
 * for a program, and the trainer's state under names that start with "train.". A write that fails
 * or is interrupted leaves the old file whole.
 *
 * With ranks, all of them call these. Rank 0 writes, and any number of ranks can load the file. */
#ifndef JETFUSE_CHECKPOINT_H
#define JETFUSE_CHECKPOINT_H

#include <jetfuse/io.h>
#include <jetfuse/train.h>

/* Stored as "train.format". Every release opens all earlier versions. */
#define JF_CHECKPOINT_FORMAT 1

JF_API jf_status jf_checkpoint_save(jf_trainer *trainer, const char *path);

/* For saving again and again, at a cost that does not grow with the steps. The checkpoint gets the
 * end of the history, and a long one is appended to the file PATH.history. Loading joins the two;
 * without that file, only the start of the history is lost. jf_checkpoint_save() removes it. */
JF_API jf_status jf_checkpoint_update(jf_trainer *trainer, const char *path);

/* Training then goes on as if it had never stopped: to the same bits on the same device. */
JF_API jf_status jf_checkpoint_load(jf_trainer *trainer, const char *path);

/* Sets only the parameters, to evaluate the trained model or to train it afresh. */
JF_API jf_status jf_checkpoint_load_params(jf_program *program, const char *path);

/* Adds the trainer's seed to trained parameters, under the name JF_SEED_ARRAY. Like a checkpoint,
 * their file then gives the warning of jf_program_check_seed() when a program is set from it. */
#define JF_SEED_ARRAY "jetfuse_seed"
JF_API jf_status jf_arrays_add_seed(jf_arrays *arrays, jf_trainer *trainer);

/* Writes the columns of jf_trainer_history() as jf_arrays_write() does: to .csv, say. */
JF_API jf_status jf_history_save(jf_trainer *trainer, const char *path);

#endif
