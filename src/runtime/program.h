/* A program: a graph's own copy, its store, and an executable for each set of outputs run. */
#ifndef JF_RUNTIME_PROGRAM_H
#define JF_RUNTIME_PROGRAM_H

#include "runtime/executable.h"
#include "runtime/tuning.h"

/* What a run asks of an output. */
typedef enum { NOT_WANTED, IF_COMPUTABLE, REQUIRED } Demand;

typedef struct {
    const char *name;
    Assignment assignment;
    const Function *alone; /* tells what the output needs */
    Demand demand;
    bool selected; /* `current` computes it */
} Output;

typedef struct {
    const bool *outputs; /* which it computes */
    Executable *executable;
} Selection;

struct jf_program {
    int references;
    Store store;
    Mode mode;
    Tunings tunings;
    const char *schedule; /* that is forced, or NULL */
    bool outputs_named;   /* by the options, so that none may be left out */
    LIST(Output) outputs;
    LIST(Selection) selections;
    Executable *current;
    uint64_t layout; /* of the store, when `current` was chosen */
};

jf_program *program_retain(jf_program *program);

/* The variable that takes an output, or -1. */
int program_output(const jf_program *program, const char *name);

bool program_computed(const jf_program *program, int variable);

/* JF_ERROR_UNBOUND, with the cause, if the output of that variable cannot be computed. */
jf_status program_check_output(jf_program *program, int variable);

/* ---- program_warnings.c: of numbers that an f32 program cannot hold ---- */

/* `data` is what the variable has just been set to. */
void program_check_numbers(jf_program *program, int index, jf_dtype dtype, const void *data);
jf_status program_check_constants(jf_program *program);

#endif
