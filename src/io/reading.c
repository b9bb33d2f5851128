/* What the readers of all formats share. */
#include "io/fail.h"
#include "io/formats.h"
#include "io/seed.h"

#include <stdlib.h>
#include <string.h>

jf_status reading_load(Reading *reading) {
    return within(reading->path,
                  bytes_fill_from_file(&reading->bytes, reading->stream, SIZE_MAX - 1));
}

bool graph_has_role(const jf_graph *g, jf_role role, const char *name) {
    const char *other;
    for (int i = 0; (other = jf_graph_name(g, role, i)); i++)
        if (strcmp(other, name) == 0)
            return true;
    return false;
}

bool graph_takes(const jf_graph *g, const char *name) {
    return graph_has_role(g, JF_INPUTS, name) || graph_has_role(g, JF_PARAMS, name);
}

bool reading_wants(const Reading *reading, const char *name) {
    if (reading->graph)
        return graph_takes(reading->graph, name) || is_seed_array(name);
    return !reading->part || strcmp(reading->part, name) == 0;
}

jf_status reading_put(Reading *reading, const char *name, jf_status status, jf_array *array) {
    if (status != JF_OK)
        jf_set_error(status, "%s:%.255s: %s", reading->path, name, jf_last_error());
    return arrays_put(reading->arrays, name, status, array);
}

jf_status reading_put_only(Reading *reading, jf_array *array) {
    const char *slash = strrchr(reading->path, '/'), *file = slash ? slash + 1 : reading->path;
    char stem[JF_MAX_NAME_LENGTH + 1];
    snprintf(stem, sizeof stem, "%.*s", (int)strcspn(file, "."), file);
    return arrays_put(reading->arrays, stem, JF_OK, array);
}

static jf_status read_open_file(Reading *reading, Reader *read) {
    const char *path = reading->path;
    TRY(within(path, bytes_fill_from_file(&reading->bytes, reading->stream, FORMAT_HEAD_SIZE)));
    if (reading->bytes.size == 0)
        return FAIL(JF_ERROR_SYNTAX, "%s: the file is empty", path);
    TRY(jf_arrays_create(&reading->arrays));
    return read(reading);
}

jf_status reading_run_with(Reading *reading, Reader *read) {
    reading->stream = fopen(reading->path, "rbe");
    if (!reading->stream)
        return within(reading->path, fail_errno());
    jf_status status = read_open_file(reading, read);
    (void)fclose(reading->stream);
    free(reading->bytes.data);
    if (status != JF_OK) {
        jf_arrays_destroy(reading->arrays);
        reading->arrays = NULL;
    }
    return status;
}
