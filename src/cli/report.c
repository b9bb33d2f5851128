/* Errors, notes and the profile. */
#include "cli/job.h"
#include "cli/process.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { LONGEST_QUOTED_LINE = 160 };

/* Reads the line and column of a text that starts with a place in the job's file. */
static bool starts_with_place(const Job *job, const char *text, int64_t *line, int64_t *column) {
    size_t length = job->path ? strlen(job->path) : 0;
    if (!length || strncmp(text, job->path, length) != 0 || text[length] != ':')
        return false;
    text = parse_count(text + length + 1, line);
    return text && *text == ':' && parse_count(text + 1, column);
}

/* Blanks what is not for printing. Returns false for a line that would not show as it stands. */
static bool tidy_line(char *text, ssize_t length) {
    if (length > LONGEST_QUOTED_LINE || (size_t)length != strlen(text))
        return false;
    text[strcspn(text, "\r\n")] = '\0';
    for (char *c = text; *c; c++)
        if (iscntrl((unsigned char)*c))
            *c = ' ';
    return true;
}

/* For a mistake that shows only with the data. The reader quotes the others itself. */
static void quote_line(const char *path, int64_t line, int64_t column) {
    struct stat kind;
    FILE *file = stat(path, &kind) == 0 && S_ISREG(kind.st_mode) ? fopen(path, "rb") : NULL;
    if (!file)
        return;
    char *text = NULL;
    size_t capacity = 0;
    ssize_t length = 0;
    while (line-- > 0 && length >= 0)
        length = getline(&text, &capacity, file);
    if (length > 0 && tidy_line(text, length))
        fprintf(stderr, "    %s\n    %*s\n", text, (int)column, "^");
    free(text);
    fclose(file);
}

/* The name of that role which follows `phrase` in the message, or NULL. */
static const char *mentioned(const jf_graph *g, jf_role role, const char *message,
                             const char *phrase) {
    const char *rest = strstr(message, phrase), *name;
    if (!rest)
        return NULL;
    rest += strlen(phrase);
    size_t length = strcspn(rest, "[ ");
    for (int i = 0; (name = jf_graph_name(g, role, i)); i++)
        if (strlen(name) == length && strncmp(rest, name, length) == 0)
            return name;
    return NULL;
}

static void report_missing_input(const Job *job, const char *message, const char *input) {
    jf_value value = jf_find(job->graph, input);
    const char *origin = jf_origin(job->graph, value);
    int64_t line, column;
    fprintf(stderr, "%s: %s\n", origin, message);
    if (starts_with_place(job, origin, &line, &column))
        quote_line(job->path, line, column);
    fprintf(stderr, "hint: pass %s=%s, or a .npz or .mat file that holds %s\n", input,
            jf_rank(job->graph, value) ? "FILE" : "NUMBER", input);
}

int report(const Job *job, jf_status status) {
    status = jf_ranks_agree(process_ranks(), status);
    if (status == JF_OK || !is_first_rank())
        return status == JF_OK ? EXIT_SUCCESS : EXIT_FAILURE;
    const char *message = jf_last_error();
    const jf_graph *unbound = status == JF_ERROR_UNBOUND ? job->graph : NULL;
    const char *input = mentioned(unbound, JF_INPUTS, message, "the input ");
    const char *size = mentioned(unbound, JF_SIZES, message, "the size ");
    int64_t line, column;
    if (input) {
        report_missing_input(job, message, input);
    } else if (starts_with_place(job, message, &line, &column)) {
        fprintf(stderr, "%s\n", message);
        if (job->graph)
            quote_line(job->path, line, column);
    } else {
        fprintf(stderr, "jetfuse: %s\n", message);
    }
    if (size)
        fprintf(stderr, "hint: pass %s=200, or give the file a line: size %s = 200\n", size, size);
    return EXIT_FAILURE;
}

void note(const Options *options, const char *format, ...) {
    if (options->quiet)
        return;
    va_list arguments;
    va_start(arguments, format);
    fputs("note: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
}

void print_warning(void *user, const char *message) {
    (void)user;
    if (is_first_rank())
        fprintf(stderr, "warning: %s\n", message);
}

void print_profile(const jf_device *device) {
    if (!jf_device_profile(device, 0)) {
        fputs("there is no profile, since no compiled kernel has run\n", stderr);
        return;
    }
    const jf_kernel_profile *kernel;
    double total = 0;
    for (int i = 0; (kernel = jf_device_profile(device, i)); i++)
        total += kernel->seconds;
    fprintf(stderr, "%-28s %8s %10s %6s %7s %7s %9s %8s %8s\n", "kernel", "launches", "us each",
            "share", "blocks", "threads", "registers", "shared B", "local B");
    for (int i = 0; (kernel = jf_device_profile(device, i)); i++)
        fprintf(stderr, "%-28s %8" PRId64 " %10.1f %5.1f%% %7" PRId64 " %7d %9d %8d %8d\n",
                kernel->name, kernel->launches, 1e6 * kernel->seconds / (double)kernel->launches,
                total > 0 ? 100 * kernel->seconds / total : 0, kernel->blocks, kernel->threads,
                kernel->registers, kernel->shared_bytes, kernel->local_bytes);
    fprintf(stderr, "%.3f ms in kernels on %s\n", 1e3 * total, jf_device_name(device));
}
