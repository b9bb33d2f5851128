/* The jetfuse command: chooses a command, and prints help. */
#include "cli/commands.h"
#include "cli/job.h"
#include "cli/process.h"

#include <stdlib.h>
#include <string.h>

static const Command COMMANDS[] = {
    {"run", RUN, "FILE.jf [DATA...] [OPTION...]", "Evaluate a graph's outputs",
     "  jetfuse run model.jf x=points.csv\n"
     "  jetfuse run model.jf trained.npz x=points.npy --output u -o u.mat\n",
     command_run},
    {"train", TRAIN, "FILE.jf [DATA...] [OPTION...]",
     "Train a graph by its recipe, then write its parameters and outputs",
     "  jetfuse train model.jf data.npz -o trained.npz --plot trained.png\n"
     "  jetfuse train model.jf data.npz --optimizer adam --steps 5000 --lr 3e-3\n"
     "  jetfuse train model.jf data.npz --resume model.checkpoint.npz -o trained.npz\n",
     command_train},
    {"dump", DUMP, "FILE.jf [DATA...] --stage STAGE [OPTION...]",
     "Print a graph's operations, plan or kernels; needs sizes, but no GPU",
     "  jetfuse dump model.jf N=200 --stage plan --train\n"
     "  jetfuse dump model.jf N=200 --stage cuda --arch sm_86 > kernels.cu\n",
     command_dump},
    {"export", EXPORT, "FILE.jf [DATA...] [OPTION...]",
     "Write a trained graph as C or CUDA that needs no jetfuse",
     "  jetfuse export model.jf trained.npz --name field -o exported\n"
     "  jetfuse export model.jf trained.npz --dtype f64 --fortran -o exported\n",
     command_export},
    {"info", INFO, "[OPTION...]", "Describe the devices, the compilers and the kernel cache", NULL,
     command_info},
    {"cache", CACHE, "clear", "Empty the kernel cache", NULL, command_cache},
};

enum { COMMAND_COUNT = sizeof COMMANDS / sizeof *COMMANDS };

static const char DATA_HELP[] =
    "\nData:\n"
    "  arrays.npz, arrays.mat  each array binds to the input or parameter of its name\n"
    "  x=points.npy            one array: .npy, NIfTI, or a table such as .csv\n"
    "  x=file.mat:name         one array of a file\n"
    "  x=table.csv:a,b         columns of a table, by name or by number from 1\n"
    "  nu=0.02, 'c=[1, 2]'     a constant\n"
    "  N=200                   a named size\n";

static void print_overview(FILE *out) {
    fputs("jetfuse differentiates, fuses and compiles the computation graph in a .jf file,\n"
          "and runs or trains it on a GPU or the CPU.\n\nUsage:\n",
          out);
    for (const Command *command = COMMANDS; command < COMMANDS + COMMAND_COUNT; command++)
        fprintf(out, "  jetfuse %s %s\n      %s.\n", command->name, command->synopsis,
                command->summary);
    fputs("  jetfuse COMMAND --help\n      List a command's options.\n  jetfuse --version\n", out);
    fputs(DATA_HELP, out);
    fputs("\nJETFUSE_CACHE_DIR moves the kernel cache from $XDG_CACHE_HOME/jetfuse.\n"
          "Exit status: 0, 1 for a failed run or bad input, 2 for a wrong call.\n",
          out);
}

static void print_help(const Command *command) {
    printf("Usage: jetfuse %s %s\n\n%s.\n%s\nOptions:\n", command->name, command->synopsis,
           command->summary, command->examples ? DATA_HELP : "");
    options_describe(stdout, command);
    if (command->examples)
        printf("\nExamples:\n%s", command->examples);
}

static int perform(const char *name, bool help, int argc, char **argv) {
    const Command *command = COMMANDS;
    while (command < COMMANDS + COMMAND_COUNT && strcmp(command->name, name) != 0)
        command++;
    if (command == COMMANDS + COMMAND_COUNT)
        return usage_error(
            NULL, "'%s' is no command; they are run, train, dump, export, info and cache", name);
    for (int i = 0; i < argc; i++) /* already, so that a wrong call is reported once */
        if (strcmp(argv[i], "--distributed") == 0 && report(&(Job){0}, join_ranks()) != 0)
            return EXIT_FAILURE;
    Options options;
    if (options_parse(&options, command, argc, argv) != 0)
        return EXIT_USAGE;
    if (options.distributed && report(&(Job){0}, join_ranks()) != 0) /* if it was abbreviated */
        return EXIT_FAILURE;
    options.quiet |= !is_first_rank();
    if (!help && !options.help)
        return finish_output(command->perform(&options), options.result_path != NULL);
    if (is_first_rank())
        print_help(command);
    return finish_output(EXIT_SUCCESS, false);
}

int main(int argc, char **argv) {
    guard_writes();
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    const char *word = argv[1];
    bool help = !strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help");
    if (help && argc == 2) {
        print_overview(stdout);
    } else if (strcmp(word, "--version") == 0) {
        printf("jetfuse %s\n", jf_version());
    } else {
        int status = perform(argv[1 + help], help, argc - 1 - help, argv + 1 + help);
        leave_ranks();
        return status;
    }
    return finish_output(EXIT_SUCCESS, false);
}
