#include "runtime/edits.h"

#include "codegen/fingerprint.h"
#include "runtime/files.h"
#include "support/error.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { LARGEST_FILE = 64 << 20 };

typedef struct {
    Edits *edits;
    const char *path, *suffix;
    DIR *folder;
    Bytes file; /* the one being read */
} Reading;

static jf_status fail_read(const char *path) {
    return FAIL(errno == ENOMEM ? JF_ERROR_MEMORY : JF_ERROR_IO, "cannot read kernels from %s: %s",
                path, errno_text().chars);
}

/* `line` is what follows the mark. */
static jf_status add_kernel(Edits *edits, Edit edit, const char *line) {
    char digits[17], name[128];
    if (sscanf(line, "%16[0-9a-f] of %127[A-Za-z0-9_]", digits, name) != 2 || strlen(digits) != 16)
        return FAIL(JF_ERROR_SYNTAX,
                    "%s: a line that starts with \"%s\" has been changed; keep it as it was dumped",
                    edit.path, FINGERPRINT_MARK);
    edit.fingerprint = strtoull(digits, NULL, 16);
    edit.name = arena_printf(&edits->arena, "%s", name);
    FOR_EACH (other, edits->kernels)
        if (other->fingerprint == edit.fingerprint && other->path != edit.path)
            return FAIL(JF_ERROR_ARGUMENT, "%s and %s replace the same kernel: keep one of them",
                        other->path, edit.path);
    PUSH(&edits->arena, edits->kernels, edit);
    return JF_OK;
}

static jf_status add_file(Reading *reading, const char *path) {
    Edits *edits = reading->edits;
    struct stat facts;
    if (stat(path, &facts) == 0 && (!S_ISREG(facts.st_mode) || facts.st_size > LARGEST_FILE))
        return FAIL(JF_ERROR_IO,
                    "cannot read kernels from %s: it is no plain file of at most %d MiB", path,
                    LARGEST_FILE >> 20);
    free(reading->file.data);
    reading->file = (Bytes){0};
    if (!read_file(path, &reading->file))
        return fail_read(path);
    Edit edit = {.path = arena_printf(&edits->arena, "%s", path)};
    edit.source = arena_printf(&edits->arena, "%s", reading->file.data);
    const char *line = strstr(edit.source, FINGERPRINT_MARK);
    if (!line)
        return FAIL(JF_ERROR_SYNTAX, "%s holds no dumped kernel: no line starts with \"%s\"", path,
                    FINGERPRINT_MARK);
    for (; line; line = strstr(line + 1, FINGERPRINT_MARK))
        TRY(add_kernel(edits, edit, line + strlen(FINGERPRINT_MARK)));
    return JF_OK;
}

static jf_status add_all(void *context) {
    Reading *reading = context;
    if (!reading->folder)
        return add_file(reading, reading->path);
    for (const struct dirent *item; (item = readdir(reading->folder));) {
        const char *suffix = strrchr(item->d_name, '.');
        if (*item->d_name != '.' && suffix && strcmp(suffix, reading->suffix) == 0)
            TRY(add_file(reading, arena_printf(&reading->edits->arena, "%s/%s", reading->path,
                                               item->d_name)));
    }
    return reading->edits->kernels.count
               ? JF_OK
               : FAIL(JF_ERROR_ARGUMENT, "%s holds no kernels for this device: no file ends in %s",
                      reading->path, reading->suffix);
}

jf_status edits_read(Edits *edits, const char *path, const char *suffix) {
    Reading reading = {edits, path, suffix, opendir(path)};
    if (!reading.folder && errno != ENOTDIR)
        return fail_read(path);
    jf_status status = arena_try(&edits->arena, add_all, &reading);
    if (reading.folder)
        closedir(reading.folder);
    free(reading.file.data);
    return status;
}

void edits_free(Edits *edits) {
    arena_free(&edits->arena);
    *edits = (Edits){0};
}

/* A module may run one kernel several times. Its dump then has a copy for each, in their order. */
const Edit *edits_match(Edits *edits, const Kernel *kernels, int index) {
    uint64_t fingerprint = edits->kernels.count ? kernel_fingerprint(&kernels[index]) : 0;
    Edit *found = NULL;
    int earlier = 0;
    FOR_EACH (edit, edits->kernels) {
        if (edit->fingerprint != fingerprint)
            continue;
        while (found && earlier < index &&
               strcmp(kernels[earlier].source, kernels[index].source) != 0)
            earlier++;
        if (found && earlier++ == index)
            break;
        found = edit;
    }
    if (found)
        found->matched = true;
    return found;
}

jf_status edits_check(const Edits *edits) {
    FOR_EACH (edit, edits->kernels)
        if (!edit->matched)
            return FAIL(JF_ERROR_ARGUMENT,
                        "%s: %s no longer fits: jetfuse generates no kernel with its fingerprint "
                        "here. The graph, a size, the outputs, the type, the precision, the "
                        "optimiser, the device or the version of jetfuse is not that of the dump; "
                        "dump it again, and carry your edit over",
                        edit->path, edit->name);
    return JF_OK;
}
