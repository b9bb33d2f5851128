/* A model from .jf text, with its device, program and trainer. */
#ifndef JF_TESTS_TRAIN_RIG_H
#define JF_TESTS_TRAIN_RIG_H

#include "common/backends.h"
#include "common/check.h"

typedef struct {
    jf_device *device;
    jf_program *program;
    jf_trainer *trainer;
} Rig;

/* The warnings of a rig, one after another. */
typedef struct {
    int count;
    char text[4096];
} Notes;

/* There has been one warning since the last such check, and it contains `part`. */
void assert_noted(Notes *notes, const char *part);

typedef struct {
    TestBackend backend; /* default: the interpreter, which costs no compile */
    jf_options program;
    jf_trainer_options trainer;
    Notes *notes; /* without it, a warning ends the program */
} RigOptions;

#define FASTEST (has_real_gpu() ? BACKEND_GPU : BACKEND_CPU)

/* The arguments after the text are fields of RigOptions. */
#define RIG(...) RIG_WITH(__VA_ARGS__, )
#define RIG_WITH(text, ...) rig_open(text, (RigOptions){.program.struct_size = 0, __VA_ARGS__})
#define RIG64(...) RIG(__VA_ARGS__, .program.dtype = JF_F64)
#define STAGE(...) (&(jf_stage){__VA_ARGS__})

Rig rig_open(const char *text, RigOptions options);
void rig_close(Rig rig);

/* One element of a parameter, an input or an output of the latest run. */
double rig_number(Rig rig, const char *name, size_t index);

/* A number of the history; steps count from 1. */
double rig_logged(Rig rig, int64_t step, const char *column);

/* An array of the trainer's state, valid until the next is asked for. */
const jf_state_array *rig_state(Rig rig, const char *name);

/* As saving a checkpoint of one and loading it into the other. */
void rig_copy_state(Rig to, Rig from);

/* Parameters, optimiser, draws and history have the same bits. Arrays whose names start with
 * `except`, which may be NULL, are left out. */
void assert_same_state(Rig a, Rig b, const char *except);

/* A small network with every kind of state: draws, resampling, balanced and scheduled weights. */
extern const char *const busy_model;

#endif
