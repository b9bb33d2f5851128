/* A job: the graph of the command line, compiled for its device and given its data. */
#ifndef JF_CLI_JOB_H
#define JF_CLI_JOB_H

#include "cli/options.h"

#include <jetfuse/checkpoint.h>

/* Returns from the calling function if `call` fails. */
#define TRY(call)                   \
    do {                            \
        jf_status status_ = (call); \
        if (status_ != JF_OK)       \
            return status_;         \
    } while (0)

typedef struct {
    const Options *options;
    const char *path; /* of the .jf file */
    char *schedule;   /* the text of --schedule, or NULL */
    jf_graph *graph;
    jf_device *device;
    jf_program *program;
    int own_output_count;  /* of the graph's; those after them are draws that a picture needs */
    char *computed;        /* the names of --output and of such draws, or NULL */
    jf_arrays *references; /* by the name of their output */
} Job;

/* ---- job.c ---- */

jf_device_options device_options(const Options *options);

/* Reads the graph and opens the device. Returns 0, or an exit status after a message. Either way,
 * close the job. */
int job_open(Job *job, const Options *options);
void job_close(Job *job);

/* Also binds the data, and checks that the files asked for can be written. */
jf_status job_compile(Job *job, jf_dtype dtype);

/* ---- data.c ---- */

/* In the order in which they bind, so that NAME=VALUE overrides a file wherever it stands. */
typedef enum { DATA_FILE, DATA_ARRAY, DATA_SIZE } DataKind;

/* An operand: NAME=VALUE, or a file of named arrays as the value alone. */
typedef struct {
    DataKind kind;
    char name[JF_MAX_NAME_LENGTH + 1];
    const char *value;
} Datum;

Datum datum_of(const jf_graph *g, const char *operand);
jf_status bind_data(const Job *job);
bool has_extension(const char *path, const char *extension); /* in any letter case */

/* Whether a file of this name can hold arrays of any shapes, parameters among them. */
bool is_archive(const char *path);

bool graph_has(const jf_graph *g, jf_role role, const char *name);

typedef struct {
    char chars[JF_MAX_NAME_LENGTH + 1];
} OutputName;

/* Those of --output, or else of the file. False past the last. */
bool wanted_output(const Job *job, int index, OutputName *name);

/* ---- destinations.c ---- */

jf_status check_destinations(const Job *job);

/* Again for -o, since --output or a missing input may have left an output out. */
jf_status check_results_lose_nothing(const Job *job, const jf_arrays *results);

/* ---- report.c: all to standard error ---- */

/* Prints the library's latest error unless `status` is JF_OK. Returns the exit status. With ranks,
 * it waits for all, and any one's failure is that of all. */
int report(const Job *job, jf_status status);
void note(const Options *options, const char *format, ...) JF_PRINTF(2);
void print_warning(void *user, const char *message);
void print_profile(const jf_device *device);

/* ---- results.c ---- */

/* After a run: the outputs that it computed. Says which it left out. */
jf_status collect_outputs(const Job *job, jf_arrays **outputs);

/* Writes to the file of -o and prints the single numbers, or else prints all. The parameters are
 * results too, unless `trainer` is NULL. */
jf_status deliver_results(const Job *job, const jf_arrays *outputs, jf_trainer *trainer);

/* Draws into the file of --plot, if that is given. `history` may be NULL. */
jf_status plot_results(const Job *job, const jf_arrays *outputs, const jf_history *history);

/* ---- fields.c ---- */

/* Before compiling: has the draws computed too that a picture or a VTK file will need. */
jf_status list_computed(Job *job);

jf_status write_fields(const Job *job, const jf_arrays *results, const char *path);
jf_status plot_draws(const Job *job);

/* ---- references.c ---- */

jf_status read_references(Job *job);
bool is_reference_file(const Job *job, const char *path);

/* After a run: takes those that are outputs themselves, and says how far off each output is. */
jf_status compare_with_references(const Job *job, const jf_arrays *outputs);

/* NULL if it has none. */
const jf_array *reference_of(const Job *job, const char *output);

/* Adds an output, and any reference and difference. */
jf_status add_with_reference(const Job *job, jf_arrays *fields, const char *name,
                             const jf_array *output);

/* ---- image.c ---- */

bool is_image(const char *path);
jf_status write_image(const Job *job, const jf_arrays *results, const char *path);

/* ---- print.c ---- */

void print_array(const char *name, const jf_array *array);

#endif
