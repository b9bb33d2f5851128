/* Running a sketch. */
#ifndef JF_TESTS_EVALUATE_H
#define JF_TESTS_EVALUATE_H

#include "random/sketch.h"

typedef struct {
    char name[16];
    int rank;
    int64_t shape[JF_MAX_RANK];
    size_t count;
    double *numbers;
} Array;

typedef struct {
    Array items[MOST_LINES];
    int count;
} Arrays;

void arrays_free(Arrays *arrays);
void arrays_copy(Arrays *to, const Arrays *from);
Array *arrays_find(Arrays *arrays, int line); /* or NULL */

/* One way to run a graph. */
typedef struct {
    jf_device *device; /* NULL for the interpreter */
    jf_dtype dtype;
    bool unfused;
    bool trains; /* the results are the parameters after two steps of SGD, not the outputs */
    jf_precision precision;
    int gentleness; /* how often the rate of SGD is halved */
    const char *schedule;
    Random forcing;  /* if not 0, a judge draws the schedule from this seed */
    Random resizing; /* if not 0, the program first runs at other row counts of the same classes */
    bool halves;     /* the schedule that is drawn has its tiles use halves, if they can */
} Variant;

/* The inputs and parameters as they are declared to start, in numbers that f32 holds. */
jf_status sketch_data(const Sketch *sketch, Arrays *data);

/* With no `data`, inputs and parameters start as declared. Results are empty on failure. */
jf_status evaluate(const Sketch *sketch, Variant variant, const Arrays *data, Arrays *results);

/* As jf_program_dump(), or jf_trainer_dump(). Nothing is compiled. */
jf_status sketch_dump(const Sketch *sketch, Variant variant, jf_dump_stage stage, const char *arch,
                      char **text);

/* From the variant's `forcing`: a schedule that fits, or NULL. Valid until the next call. */
const char *random_schedule(const Sketch *sketch, Variant variant, const char *arch);

/* A value's lengths, and which of them go by a name (an index into size_names, else -1). */
typedef struct {
    int rank;
    int64_t lengths[JF_MAX_RANK];
    int names[JF_MAX_RANK];
} Form;

/* Computes one line on the interpreter. `largest` is its largest size, infinite for a NaN. */
jf_status sketch_probe(const Sketch *sketch, int line, Form *form, double *largest);

/* As "N, 3". Valid until the next call. */
const char *form_text(Form form);

#endif
