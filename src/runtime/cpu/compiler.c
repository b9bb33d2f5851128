#include "runtime/cpu/compiler.h"

#include "runtime/cpu/process.h"
#include "support/error.h"
#include "support/integer.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#if defined(__x86_64__)
#define NATIVE "-march=native"
#else
#define NATIVE "-mcpu=native"
#endif

/* Never -ffast-math: it loses NaNs, and loading its library switches the host to flush-to-zero.
 * Nor contraction: the graph says where a multiply-add rounds once. */
#define OPTIONS \
    "-std=gnu11", "-O2", NATIVE, "-ffp-contract=off", "-fno-math-errno", "-fPIC", "-pipe", "-w"

enum { COMPILE_SECONDS = 60, PROBE_SECONDS = 10 };

static bool is_program(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode) && access(path, X_OK) == 0;
}

/* Relative folders of the PATH are skipped: the working directory may be anybody's. */
static bool find_program(Path *path, const char *name) {
    if (strchr(name, '/'))
        return path_format(path, "%s", name) && is_program(path->chars);
    const char *folders = environment_value("PATH");
    folders = folders ? folders : "/usr/bin:/bin";
    for (Path folder; path_next(&folder, &folders);)
        if (folder.chars[0] == '/' && path_format(path, "%s/%s", folder.chars, name) &&
            is_program(path->chars))
            return true;
    return false;
}

static jf_status locate(Path *path) {
    const char *given = environment_value("JETFUSE_CC");
    if (given)
        return find_program(path, given)
                   ? JF_OK
                   : FAIL(JF_ERROR_UNAVAILABLE, "JETFUSE_CC is %s, which is no program", given);
    if (find_program(path, "cc") || find_program(path, "gcc") || find_program(path, "clang"))
        return JF_OK;
    return FAIL(JF_ERROR_UNAVAILABLE,
                "no C compiler was found: install gcc or clang, or set JETFUSE_CC to one");
}

/* The macros that it predefines hold its version and all that "native" means on this machine. */
static jf_status probe(Compiler *compiler, Outcome *outcome) {
    static const char version_macro[] = "#define __VERSION__ \"";
    const char *program = compiler->path.chars;
    const char *arguments[] = {program, OPTIONS, "-dM", "-E", "-x", "c", "/dev/null", NULL};
    TRY(process_run(arguments, fmin(compiler->seconds, PROBE_SECONDS), outcome));
    const char *version = strstr(outcome->output, version_macro);
    if (outcome->failed || !version)
        return FAIL(JF_ERROR_UNAVAILABLE, "%s does not work as gcc or clang would: %.500s", program,
                    outcome->output);
    version += strlen(version_macro);
    snprintf(compiler->version, sizeof compiler->version, "%.*s", (int)strcspn(version, "\""),
             version);
    compiler->identity = hash128(outcome->output, strlen(outcome->output));
    for (int i = 1; arguments[i]; i++)
        compiler->identity = hash128_chain(compiler->identity, arguments[i], strlen(arguments[i]));
    return hash_program(&compiler->identity, program)
               ? JF_OK
               : FAIL(JF_ERROR_UNAVAILABLE, "cannot read %s: %s", program, errno_text().chars);
}

jf_status compiler_find(Compiler *compiler) {
    const char *limit = environment_value("JETFUSE_CC_SECONDS");
    long seconds = limit ? strtol(limit, NULL, 10) : 0;
    compiler->seconds = seconds > 0 ? (double)seconds : COMPILE_SECONDS;
    TRY(locate(&compiler->path));
    Outcome *outcome = malloc(sizeof *outcome);
    jf_status status = outcome ? probe(compiler, outcome) : FAIL_MEMORY();
    free(outcome);
    return status;
}

typedef struct {
    Path folder, source, library;
} Scratch;

static bool make_scratch(Scratch *scratch) {
    const char *places[] = {environment_value("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"};
    for (int i = 0; i < COUNT_OF(places); i++) {
        if (!places[i] || places[i][0] != '/' ||
            !path_format(&scratch->folder, "%.2000s/jetfuse-XXXXXX", places[i]) ||
            !mkdtemp(scratch->folder.chars))
            continue;
        path_format(&scratch->source, "%s/kernel.c", scratch->folder.chars);
        path_format(&scratch->library, "%s/kernel.so", scratch->folder.chars);
        return true;
    }
    return false;
}

static jf_status fail_file(const char *action, const char *path) {
    return FAIL(errno == ENOMEM ? JF_ERROR_MEMORY : JF_ERROR_COMPILE, "cannot %s %s: %s", action,
                path, errno_text().chars);
}

static jf_status build(const Compiler *compiler, const Scratch *scratch, const char *name,
                       Bytes *library) {
    const char *program = compiler->path.chars, *output = scratch->library.chars;
    const char *arguments[] = {program, OPTIONS, "-shared", "-o", output, scratch->source.chars,
                               "-lm",   NULL};
    Outcome outcome;
    TRY(process_run(arguments, compiler->seconds, &outcome));
    if (outcome.failed || access(output, F_OK) != 0)
        return FAIL(JF_ERROR_COMPILE, "%s failed on the kernel %s:\n%.1500s", program, name,
                    outcome.output);
    return read_file(output, library) ? JF_OK : fail_file("read", output);
}

jf_status compiler_run(const Compiler *compiler, const char *name, const char *source,
                       Bytes *library) {
    Scratch scratch;
    if (!make_scratch(&scratch))
        return fail_file("make", "a temporary folder");
    jf_status status = write_file(scratch.source.chars, source, strlen(source))
                           ? build(compiler, &scratch, name, library)
                           : fail_file("write", scratch.source.chars);
    unlink(scratch.source.chars);
    unlink(scratch.library.chars);
    rmdir(scratch.folder.chars);
    return status;
}
