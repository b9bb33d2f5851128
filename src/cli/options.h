/* The command line. */
#ifndef JF_CLI_OPTIONS_H
#define JF_CLI_OPTIONS_H

#include <jetfuse/jetfuse.h>

#include <stdio.h>

enum { EXIT_USAGE = 2, NOT_GIVEN = -1 };

/* Bits, so that an option can name the commands that take it. */
typedef enum { RUN = 1, TRAIN = 2, DUMP = 4, INFO = 8, CACHE = 16, EXPORT = 32 } CommandKind;

/* Beyond the library's stages of a dump: the graph as a .jf file, and a second name for ir. */
enum { DUMP_JF = JF_DUMP_MODULE + 1, DUMP_GRAPH };

typedef struct Command Command;

enum { MOST_REPEATS = 16 };

/* Of an option that may be given several times. */
typedef struct {
    const char *items[MOST_REPEATS];
    int count;
} Texts;

/* What is not given is zero, unless a comment says otherwise. */
typedef struct {
    const Command *command;
    char **operands; /* what is no option */
    int operand_count;
    bool help;

    const char *device, *outputs, *kernels, *schedule_path;
    int dtype, precision;
    int64_t seed, threads;
    bool unfused, tune, profile, quiet, distributed;
    const char *result_path, *plot_path, *draws_path;
    Texts references;

    int optimizer; /* NOT_GIVEN */
    const char *steps, *recipe;
    double lr, time_limit;
    int64_t sync_interval, checkpoint_every;
    const char *history_path, *checkpoint_path, *resume_path;

    int stage; /* NOT_GIVEN */
    const char *arch;
    bool train;

    const char *name, *arguments;
    int target;
    bool fortran;
} Options;

struct Command {
    const char *name;
    CommandKind kind;
    const char *synopsis, *summary, *examples;
    int (*perform)(const Options *options); /* returns the exit status */
};

/* By jf_optimizer; ends with NULL. */
extern const char *const OPTIMIZER_NAMES[];

/* `argv[0]` is the command's name. Returns 0, or EXIT_USAGE after a message. */
int options_parse(Options *options, const Command *command, int argc, char **argv);
void options_describe(FILE *out, const Command *command);

/* Reports a wrong call, and returns EXIT_USAGE. */
int usage_error(const Command *command, const char *format, ...) JF_PRINTF(2);

/* Reads a whole number, which may be written as 1e5. Returns where it ends, or NULL. */
const char *parse_count(const char *text, int64_t *count);

#endif
