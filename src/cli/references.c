/* --reference: what an output is compared with, in a number, a picture and a VTK file. */
#include "cli/job.h"

#include <math.h>
#include <string.h>

static bool is_wanted(const Job *job, const char *name) {
    OutputName wanted;
    for (int i = 0; wanted_output(job, i, &wanted); i++)
        if (strcmp(wanted.chars, name) == 0)
            return true;
    return false;
}

/* Splits NAME=SOURCE. Returns the source, or NULL. */
static const char *split(const char *reference, OutputName *name) {
    int length = (int)strcspn(reference, "=");
    snprintf(name->chars, sizeof name->chars, "%.*s", length, reference);
    return reference[length] ? reference + length + 1 : NULL;
}

jf_status read_references(Job *job) {
    TRY(jf_arrays_create(&job->references));
    for (int i = 0; i < job->options->references.count; i++) {
        OutputName name;
        const char *source = split(job->options->references.items[i], &name);
        if (!source || !is_wanted(job, name.chars))
            return jf_set_error(JF_ERROR_ARGUMENT,
                                "--reference takes OUTPUT=FILE, but %s is no output", name.chars);
        if (is_wanted(job, source))
            continue;
        jf_array array;
        TRY(jf_array_read(&array, source));
        jf_status status = jf_arrays_add(job->references, name.chars, &array);
        jf_array_free(&array);
        TRY(status);
    }
    return JF_OK;
}

bool is_reference_file(const Job *job, const char *path) {
    OutputName name;
    for (int i = 0; i < job->options->references.count; i++)
        if (jf_is_same_file(split(job->options->references.items[i], &name), path))
            return true;
    return false;
}

const jf_array *reference_of(const Job *job, const char *output) {
    const jf_array *array = NULL;
    if (jf_arrays_has(job->references, output))
        (void)jf_arrays_get(job->references, output, &array);
    return array;
}

/* Axes of length 1 come and go, but nothing is transposed to fit. */
static bool fits(const jf_array *output, const jf_array *reference) {
    int axis = 0;
    for (int i = 0; i < reference->rank; i++) {
        while (axis < output->rank && output->shape[axis] == 1)
            axis++;
        if (reference->shape[i] != 1 &&
            (axis == output->rank || output->shape[axis++] != reference->shape[i]))
            return false;
    }
    return jf_array_count(output) == jf_array_count(reference);
}

jf_status compare_with_references(const Job *job, const jf_arrays *outputs) {
    for (int i = 0; i < job->options->references.count; i++) {
        OutputName name;
        const char *source = split(job->options->references.items[i], &name);
        const jf_array *output, *reference;
        TRY(jf_arrays_get(outputs, name.chars, &output));
        if (is_wanted(job, source)) {
            TRY(jf_arrays_get(outputs, source, &reference));
            TRY(jf_arrays_add(job->references, name.chars, reference));
        }
        reference = reference_of(job, name.chars);
        if (!fits(output, reference))
            return jf_set_error(
                JF_ERROR_SHAPE,
                "%s is no reference for %s, since their shapes differ; they have %zu "
                "and %zu numbers",
                source, name.chars, jf_array_count(reference), jf_array_count(output));
        double error = 0, size = 0;
        for (size_t k = 0; k < jf_array_count(output); k++) {
            error = hypot(error, output->data[k] - reference->data[k]);
            size = hypot(size, reference->data[k]);
        }
        note(job->options, "%s differs from its reference by %.2e (relative L2)", name.chars,
             error / size);
    }
    return JF_OK;
}

jf_status add_with_reference(const Job *job, jf_arrays *fields, const char *name,
                             const jf_array *output) {
    TRY(jf_arrays_add(fields, name, output));
    const jf_array *reference = reference_of(job, name);
    if (!reference || !fits(output, reference))
        return JF_OK;
    char label[JF_MAX_NAME_LENGTH + 16];
    jf_array other = *output;
    other.data = reference->data;
    snprintf(label, sizeof label, "%s.reference", name);
    TRY(jf_arrays_add(fields, label, &other));
    TRY(jf_array_copy(&other, output));
    for (size_t i = 0; i < jf_array_count(output); i++)
        other.data[i] -= reference->data[i];
    snprintf(label, sizeof label, "%s.difference", name);
    jf_status status = jf_arrays_add(fields, label, &other);
    jf_array_free(&other);
    return status;
}
