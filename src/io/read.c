/* Reading arrays from files, whatever their format. */
#include "io/fail.h"
#include "io/formats.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static jf_status read_by_content(Reading *reading) {
    const char *path = reading->path;
    TRY(within(path, format_refuse_foreign(path, &reading->bytes)));
    const Format *format = format_by_content(path, &reading->bytes);
    TRY(within(path, format_check_built(format)));
    return format->read(reading);
}

jf_status reading_run(Reading *reading) { return reading_run_with(reading, read_by_content); }

jf_status jf_arrays_read(jf_arrays **arrays, const char *path) {
    REQUIRE(arrays);
    *arrays = NULL;
    REQUIRE(path);
    Reading reading = {path};
    TRY(reading_run(&reading));
    *arrays = reading.arrays;
    return JF_OK;
}

/* Both a path and a part may hold colons, so the path is the longest start that is a file. Ends it
 * with a zero byte, and returns the part or NULL. */
static const char *split_source(char *source) {
    if (access(source, F_OK) == 0)
        return NULL;
    for (char *colon = source + strlen(source); colon > source; colon--) {
        if (*colon != ':')
            continue;
        *colon = '\0';
        if (access(source, F_OK) == 0)
            return colon + 1;
        *colon = ':';
    }
    return NULL;
}

bool jf_is_same_file(const char *source, const char *path) {
    if (!source || !path)
        return false;
    char file[PATH_MAX];
    snprintf(file, sizeof file, "%s", source);
    split_source(file);
    struct stat read, written;
    if (stat(file, &read) != 0 || stat(path, &written) != 0)
        return strcmp(source, path) == 0;
    return read.st_dev == written.st_dev && read.st_ino == written.st_ino;
}

static jf_status choose_entry(const Reading *reading, Entry **entry) {
    const jf_arrays *arrays = reading->arrays;
    if (reading->part && !reading->chosen) {
        *entry = arrays_find(arrays, reading->part);
        return *entry ? JF_OK
                      : FAIL(JF_ERROR_ARGUMENT, "%s has no array named '%.255s'; it holds: %s",
                             reading->path, reading->part, arrays_names(arrays).chars);
    }
    *entry = arrays->entries;
    if (arrays->count == 0)
        return FAIL(JF_ERROR_SYNTAX, "%s holds no arrays", reading->path);
    if (arrays->count > 1)
        return FAIL(JF_ERROR_ARGUMENT, "%s holds several arrays (%s); choose one, as in %s:%.255s",
                    reading->path, arrays_names(arrays).chars, reading->path, (*entry)->name);
    return JF_OK;
}

static jf_status take_array(Reading *reading, jf_array *array) {
    Entry *entry;
    TRY(reading_run(reading));
    TRY(choose_entry(reading, &entry));
    TRY(entry_status(entry));
    *array = entry->array;
    entry->array = (jf_array){0};
    return JF_OK;
}

jf_status jf_array_read(jf_array *array, const char *source) {
    REQUIRE(array);
    *array = (jf_array){0};
    REQUIRE(source);
    char *path = strdup(source);
    if (!path)
        return FAIL_MEMORY();
    Reading reading = {path, split_source(path), .single = true};
    jf_status status = take_array(&reading, array);
    jf_arrays_destroy(reading.arrays);
    free(path);
    return status;
}
