/* Files into programs, by the names of their arrays. An array whose name is a little off would
 * leave a default or random weights in its place, so that gives a warning. */
#include "io/fail.h"
#include "io/formats.h"
#include "io/seed.h"

#include <string.h>

typedef struct {
    jf_program *program;
    const jf_graph *graph;
    const char *const *others;
    jf_arrays *names; /* of all the files' arrays, with no data */
    Phrase paths;
} Binder;

static jf_status set_entries(Binder *binder, const Reading *reading) {
    bool any = false, any_param = false;
    for (int i = 0; i < reading->arrays->count; i++) {
        const Entry *entry = &reading->arrays->entries[i];
        if (binder->names->count < JF_MAX_ARRAYS)
            TRY(arrays_put(binder->names, entry->name, JF_OK, &(jf_array){0}));
        if (!graph_takes(binder->graph, entry->name))
            continue;
        TRY(entry_status(entry));
        TRY(within(reading->path,
                   jf_program_set_array(binder->program, entry->name, &entry->array)));
        any = true;
        any_param |= graph_has_role(binder->graph, JF_PARAMS, entry->name);
    }
    if (!any)
        return FAIL(JF_ERROR_ARGUMENT,
                    "%s: none of its arrays (%s) has the name of an input or param", reading->path,
                    arrays_names(reading->arrays).chars);
    return any_param ? seed_check(binder->program, reading->arrays) : JF_OK;
}

static jf_status set_file(Binder *binder, const char *path) {
    Reading reading = {path, .graph = binder->graph};
    TRY(reading_run(&reading));
    jf_status status = set_entries(binder, &reading);
    jf_arrays_destroy(reading.arrays);
    phrase_list(&binder->paths, path);
    return status;
}

static bool is_given(const Binder *binder, const char *name) {
    for (const char *const *other = binder->others; other && *other; other++)
        if (strcmp(*other, name) == 0)
            return true;
    return jf_arrays_has(binder->names, name);
}

static bool is_unknown(const Binder *binder, const char *name) {
    return !jf_find(binder->graph, name).node && strcmp(name, "loss") != 0 &&
           strcmp(name, JF_SEED_ARRAY) != 0 && strncmp(name, "train.", strlen("train.")) != 0;
}

/* As net_w0 and net.W0 do from net_W0. */
static bool differs_in_style(const char *a, const char *b) {
    for (;; a++, b++) {
        a += strspn(a, "_-./ ");
        b += strspn(b, "_-./ ");
        if (!*a || !*b || (*a | ' ') != (*b | ' '))
            return !*a && !*b;
    }
}

/* In one letter of four or more. */
static bool differs_by_a_slip(const char *a, const char *b) {
    size_t a_length = strlen(a), b_length = strlen(b), start = 0, end = 0;
    size_t longer = a_length > b_length ? a_length : b_length;
    size_t shorter = a_length + b_length - longer;
    while (start < shorter && a[start] == b[start])
        start++;
    while (start + end < shorter && a[a_length - 1 - end] == b[b_length - 1 - end])
        end++;
    return longer >= 4 && start + end + 1 == longer;
}

/* As net_W0 and model_W0 do. */
static bool differs_in_network(const char *a, const char *b) {
    const char *layer = strrchr(a, '_'), *other = strrchr(b, '_');
    return layer && other && strcmp(layer, other) == 0 && layer[1] && strchr("WbB", layer[1]) &&
           !layer[2 + strspn(layer + 2, "0123456789")];
}

/* Inputs such as x_test and y_test are alike on purpose. */
static bool is_near_miss(jf_role role, const char *wanted, const char *name) {
    return differs_in_style(wanted, name) ||
           (role == JF_PARAMS &&
            (differs_by_a_slip(wanted, name) || differs_in_network(wanted, name)));
}

typedef struct {
    bool any_from_files;
    Phrase lacking, near_misses;
} Gaps;

/* Whether the files' array `name` may be meant for something that got no value. */
static bool is_misnamed(const Binder *binder, jf_role role, const char *name) {
    const char *wanted;
    for (int i = 0; (wanted = jf_graph_name(binder->graph, role, i)); i++)
        if (is_near_miss(role, wanted, name) && !is_given(binder, wanted))
            return is_unknown(binder, name);
    return false;
}

static bool has_near_miss(const Binder *binder, jf_role role, const char *wanted) {
    const char *name;
    for (int i = 0; (name = jf_arrays_name(binder->names, i)); i++)
        if (is_near_miss(role, wanted, name) && is_unknown(binder, name))
            return true;
    return false;
}

static Gaps find_gaps(const Binder *binder, jf_role role) {
    Gaps gaps = {false};
    const char *name;
    for (int i = 0; (name = jf_graph_name(binder->graph, role, i)); i++) {
        gaps.any_from_files |= jf_arrays_has(binder->names, name);
        if (!is_given(binder, name) && (role == JF_PARAMS || has_near_miss(binder, role, name)))
            phrase_list(&gaps.lacking, name);
    }
    for (int i = 0; *gaps.lacking.chars && (name = jf_arrays_name(binder->names, i)); i++)
        if (is_misnamed(binder, role, name))
            phrase_list(&gaps.near_misses, name);
    return gaps;
}

static Phrase unknown_names(const Binder *binder) {
    Phrase names = {""};
    const char *name;
    for (int i = 0; (name = jf_arrays_name(binder->names, i)); i++)
        if (is_unknown(binder, name))
            phrase_list(&names, name);
    return names;
}

/* Files that show no sign of holding parameters are only data, and lack none. */
static void warn_of_gaps(const Binder *binder) {
    Gaps inputs = find_gaps(binder, JF_INPUTS), params = find_gaps(binder, JF_PARAMS);
    if (*inputs.lacking.chars)
        jf_program_warn(binder->program, "inputs that are not in %s: %s; unused there: %s",
                        binder->paths.chars, inputs.lacking.chars, inputs.near_misses.chars);
    if (!*params.lacking.chars || !(params.any_from_files || *params.near_misses.chars))
        return;
    Phrase unused = *params.near_misses.chars ? params.near_misses : unknown_names(binder);
    jf_program_warn(binder->program, "params that are not in %s keep their initial values: %s%s%s",
                    binder->paths.chars, params.lacking.chars,
                    *unused.chars ? "; unused there: " : "", unused.chars);
}

jf_status jf_program_set_files(jf_program *program, const char *const *paths,
                               const char *const *others) {
    REQUIRE(program);
    REQUIRE(paths);
    Binder binder = {program, jf_program_graph(program), others};
    jf_status status = jf_arrays_create(&binder.names);
    for (; status == JF_OK && *paths; paths++)
        status = set_file(&binder, *paths);
    if (status == JF_OK && binder.names->count)
        warn_of_gaps(&binder);
    jf_arrays_destroy(binder.names);
    return status;
}

jf_status jf_program_set_file(jf_program *program, const char *path) {
    REQUIRE(program);
    REQUIRE(path);
    return jf_program_set_files(program, (const char *[]){path, NULL}, NULL);
}
