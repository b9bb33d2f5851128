/* One table of options drives both parsing and --help. */
#include "cli/options.h"

#include "cli/process.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* Words by their value in the enum; "" is a value with no word. */
const char *const OPTIMIZER_NAMES[] = {"adam", "sgd", "lbfgs", "lm", "soap", NULL};
static const char *const DTYPES[] = {"", "f32", "f64", NULL};
static const char *const PRECISIONS[] = {"", "exact", "tf32", "f16", NULL};
static const char *const TARGETS[] = {"c", "cuda", NULL};
static const char *const STAGES[] = {"ir",     "plan",      "dot",   "cuda",     "ptx",
                                     "c",      "partition", "tile",  "schedule", "layout",
                                     "module", "jf",        "graph", NULL};

typedef enum { FLAG, TEXT, TEXTS, WORD, COUNT, POSITIVE } ValueType;

typedef struct {
    const char *spelling, *placeholder;
    int commands;
    ValueType type;
    size_t offset;
    const char *help;
    const char *const *words;
    int64_t least, most;
} Option;

enum { GRAPH = RUN | TRAIN | DUMP, ANY = ~0, MOST_THREADS = 1024 };

#define FIELD(name) offsetof(Options, name)

// clang-format off
static const Option OPTIONS[] = {
    {"-o", "PATH", RUN | TRAIN | EXPORT, TEXT, FIELD(result_path),
     "write the results to a .npz, .mat, .csv, .npy, NIfTI or\nVTK (.vtu, .vtk) file; or an export into this folder"},
    {"--output", "A,B", GRAPH | EXPORT, TEXT, FIELD(outputs),
     "the named values to compute (default: the file's outputs)"},
    {"--plot", "FILE.png", RUN | TRAIN, TEXT, FIELD(plot_path),
     "draw the outputs and, after training, the loss"},
    {"--plot-draws", "FILE.png", RUN | TRAIN, TEXT, FIELD(draws_path),
     "draw the first points of every draw"},
    {"--reference", "OUT=FILE", RUN | TRAIN, TEXTS, FIELD(references),
     "compare an output with an array or with another output,\nalso in the plot and the VTK file; once for each"},

    {"--stage", "STAGE", DUMP, WORD, FIELD(stage),
     "graph or ir: the operations, after differentiation\nplan: what was fused, and why each region ends\n"
     "dot: both of those, for Graphviz\ncuda, ptx, c: the kernels\n"
     "partition, tile, schedule, layout, module: the steps between\n"
     "jf: the graph, with its functions expanded", STAGES},
    {"--arch", "ARCH", DUMP, TEXT, FIELD(arch), "the target, such as sm_86 or cpu (default: the device)"},
    {"--train", NULL, DUMP, FLAG, FIELD(train), "show a training step of the first stage"},

    {"--name", "NAME", EXPORT, TEXT, FIELD(name), "of the function and its files (default: field)"},
    {"--target", "TARGET", EXPORT, WORD, FIELD(target), "c (default) or cuda", TARGETS},
    {"--fortran", NULL, EXPORT, FLAG, FIELD(fortran), "also write a Fortran module with the interface"},
    {"--arguments", "A,B", EXPORT, TEXT, FIELD(arguments),
     "inputs that stay arguments, though they have data or a\ndefault"},

    {"--optimizer", "NAME", TRAIN | DUMP, WORD, FIELD(optimizer),
     "adam, sgd, soap, lbfgs or lm: run this one alone, with\nthe settings of the recipe's first such stage",
     OPTIMIZER_NAMES},
    {"--steps", "N[,N...]", TRAIN | DUMP, TEXT, FIELD(steps),
     "the steps of every stage, or of each in turn; 0 skips one"},
    {"--lr", "X", TRAIN | DUMP, POSITIVE, FIELD(lr), "the learning rate of Adam, SGD and SOAP"},
    {"--recipe", "STAGES", TRAIN | DUMP, TEXT, FIELD(recipe),
     "other stages, such as 'adam(steps=500, clip=1); lbfgs'"},
    {"--time-limit", "SECONDS", TRAIN, POSITIVE, FIELD(time_limit),
     "stop then, and write the results so far"},
    {"--sync-interval", "N", TRAIN, COUNT, FIELD(sync_interval),
     "steps between looks at the loss (default 10); it changes\nno result",
     .least = 1, .most = JF_MAX_SYNC_INTERVAL},
    {"--history", "FILE.csv", TRAIN, TEXT, FIELD(history_path),
     "write the loss, its terms and the metrics by step"},
    {"--checkpoint", "FILE.npz", TRAIN, TEXT, FIELD(checkpoint_path),
     "save all that training needs to go on, at the end or on\nCtrl-C"},
    {"--checkpoint-every", "N", TRAIN, COUNT, FIELD(checkpoint_every), "and also every N steps",
     .least = 1, .most = INT64_MAX},
    {"--resume", "FILE.npz", TRAIN, TEXT, FIELD(resume_path), "go on from a checkpoint"},
    {"--distributed", NULL, TRAIN, FLAG, FIELD(distributed),
     "share the points among the processes of mpirun or srun"},

    {"--seed", "N", GRAPH | EXPORT, COUNT, FIELD(seed), "for parameters and draws (default 0)",
     .most = INT64_MAX},
    {"--device", "DEVICE", GRAPH | EXPORT, TEXT, FIELD(device),
     "auto (default), cpu, cuda, cuda:N or interpreter"},
    {"--dtype", "TYPE", GRAPH | EXPORT, WORD, FIELD(dtype), "f32 (default) or f64", DTYPES},
    {"--precision", "LEVEL", GRAPH, WORD, FIELD(precision),
     "exact (default), or tf32 or f16 for faster f32 products", PRECISIONS},
    {"--threads", "N", GRAPH | INFO, COUNT, FIELD(threads),
     "on the CPU (default: one for each usable processor)", .least = 1, .most = MOST_THREADS},
    {"--unfused", NULL, GRAPH, FLAG, FIELD(unfused), "one kernel for each operation, for comparison"},
    {"--schedule", "FILE", GRAPH, TEXT, FIELD(schedule_path),
     "force these choices: all or part of what --stage schedule\nprints; in training, for the first stage"},
    {"--tune", NULL, GRAPH, FLAG, FIELD(tune),
     "time the most promising schedules on the GPU, and use the\nfastest; the cache keeps it"},
    {"--kernels", "PATH", RUN | TRAIN, TEXT, FIELD(kernels),
     "run these kernels, a dump that you have edited or a folder\nof them, in place of those that they came from"},
    {"--profile", NULL, RUN | TRAIN, FLAG, FIELD(profile),
     "print each kernel's time, registers and shared memory"},
    {"--quiet", NULL, RUN | TRAIN | EXPORT, FLAG, FIELD(quiet), "print no progress and no notes"},
    {"--help", NULL, ANY, FLAG, FIELD(help), "print this"},
};
// clang-format on

enum { OPTION_COUNT = sizeof OPTIONS / sizeof *OPTIONS, FIRST_CODE = 256, HELP_COLUMN = 26 };

int usage_error(const Command *command, const char *format, ...) {
    if (!is_first_rank())
        return EXIT_USAGE;
    va_list arguments;
    va_start(arguments, format);
    fputs("jetfuse: ", stderr);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fprintf(stderr, "\nSee 'jetfuse %s%s--help'.\n", command ? command->name : "",
            command ? " " : "");
    return EXIT_USAGE;
}

void options_describe(FILE *out, const Command *command) {
    for (const Option *option = OPTIONS; option < OPTIONS + OPTION_COUNT; option++) {
        if (!(option->commands & (int)command->kind))
            continue;
        int column = fprintf(out, "  %s %s", option->spelling,
                             option->placeholder ? option->placeholder : "");
        for (const char *line = option->help; *line; column = 0) {
            int length = (int)strcspn(line, "\n");
            fprintf(out, "%*s%.*s\n", HELP_COLUMN - column, "", length, line);
            line += length + (line[length] == '\n');
        }
    }
}

const char *parse_count(const char *text, int64_t *count) {
    if (*text < '0' || *text > '9')
        return NULL;
    char *end;
    errno = 0;
    *count = strtoll(text, &end, 10);
    if (*end != '.' && *end != 'e' && *end != 'E')
        return errno ? NULL : end;
    double number = strtod(text, &end);
    if (number != floor(number) || number > 0x1p53)
        return NULL;
    *count = (int64_t)number;
    return end;
}

static int store_word(const Command *command, const Option *option, const char *text, int *field) {
    char choices[128] = "";
    for (int i = 0; option->words[i]; i++) {
        if (!*option->words[i])
            continue;
        if (strcmp(option->words[i], text) == 0) {
            *field = i;
            return 0;
        }
        size_t used = strlen(choices);
        snprintf(choices + used, sizeof choices - used, "%s%s", used ? ", " : "", option->words[i]);
    }
    return usage_error(command, "%s is one of %s, not '%s'", option->spelling, choices, text);
}

static int store_count(const Command *command, const Option *option, const char *text,
                       int64_t *field) {
    const char *end = parse_count(text, field);
    if (end && !*end && *field >= option->least && *field <= option->most)
        return 0;
    return usage_error(command, "%s is a whole number from %" PRId64 " to %" PRId64 ", not '%s'",
                       option->spelling, option->least, option->most, text);
}

static int store_positive(const Command *command, const Option *option, const char *text,
                          double *field) {
    char *end;
    *field = strtod(text, &end);
    if (!*end && *field > 0 && isfinite(*field))
        return 0;
    return usage_error(command, "%s is a number above 0, not '%s'", option->spelling, text);
}

static int store_another(const Command *command, const Option *option, const char *text,
                         Texts *field) {
    if (field->count == MOST_REPEATS)
        return usage_error(command, "%s is given more than %d times", option->spelling,
                           MOST_REPEATS);
    field->items[field->count++] = text;
    return 0;
}

static int store(Options *options, const Option *option, const char *text) {
    const Command *command = options->command;
    if (!(option->commands & (int)command->kind))
        return usage_error(command, "%s does not take %s", command->name, option->spelling);
    void *field = (char *)options + option->offset;
    switch (option->type) {
    case FLAG:
        *(bool *)field = true;
        return 0;
    case TEXT:
        *(const char **)field = text;
        return *text ? 0 : usage_error(command, "%s is empty", option->spelling);
    case TEXTS:
        return store_another(command, option, text, field);
    case WORD:
        return store_word(command, option, text, field);
    case COUNT:
        return store_count(command, option, text, field);
    default:
        return store_positive(command, option, text, field);
    }
}

/* The option that getopt_long() means by a code. */
static const Option *option_of(int code) {
    return &OPTIONS[code == 'o' ? 0 : code == 'h' ? OPTION_COUNT - 1 : code - FIRST_CODE];
}

static int refuse(const Command *command, int code, char **argv) {
    if (code == ':')
        return usage_error(command, "%s needs a value", option_of(optopt)->spelling);
    if (optopt >= FIRST_CODE)
        return usage_error(command, "%s takes no value", option_of(optopt)->spelling);
    if (optopt)
        return usage_error(command, "unknown option -%c", optopt);
    return usage_error(command, "unknown option %s", argv[optind - 1]);
}

int options_parse(Options *options, const Command *command, int argc, char **argv) {
    *options = (Options){command, argv + 1, .optimizer = NOT_GIVEN, .stage = NOT_GIVEN};
    struct option table[OPTION_COUNT] = {{0}};
    for (int i = 1; i < OPTION_COUNT; i++) /* all but -o */
        table[i - 1] =
            (struct option){OPTIONS[i].spelling + 2, OPTIONS[i].type != FLAG, NULL, FIRST_CODE + i};

    /* The leading '-' returns operands in their turn, so they can move to the front. */
    for (int code; (code = getopt_long(argc, argv, "-:o:h", table, NULL)) != -1;) {
        if (code == '?' || code == ':')
            return refuse(command, code, argv);
        if (code == 1)
            options->operands[options->operand_count++] = optarg;
        else if (store(options, option_of(code), optarg) != 0)
            return EXIT_USAGE;
    }
    while (optind < argc)
        options->operands[options->operand_count++] = argv[optind++];
    return 0;
}
