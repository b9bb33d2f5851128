#include "fuse/spy.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { OTHER_ROWS = 256 };

static jf_graph *subject_graph(Subject subject) {
    if (subject.text)
        return formula_graph(subject.text);
    char path[1024];
    jf_graph *g;
    snprintf(path, sizeof path, "%s/%s", SOURCE_DIR, subject.file);
    assert_ok(jf_graph_read(&g, path));
    return g;
}

jf_program *subject_program(jf_device *device, Subject subject) {
    jf_graph *g = subject_graph(subject);
    jf_program *program;
    assert_ok(jf_compile(&program, device, g, &subject.options));
    jf_graph_destroy(g);
    if (subject.rows)
        assert_ok(jf_program_set_size(program, "N", subject.rows));
    /* Few graphs have these sizes, and a size that is missed fails later. */
    (void)jf_program_set_size(program, "M", OTHER_ROWS);
    (void)jf_program_set_size(program, "K", OTHER_ROWS);
    return program;
}

char *subject_dump(Subject subject, jf_dump_stage stage) {
    const char *arch = subject.arch ? subject.arch : "sm_90";
    jf_device *device;
    jf_trainer *trainer = NULL;
    char *text;
    assert_ok(jf_device_open(&device, "interpreter", NULL));
    jf_program *program = subject_program(device, subject);
    jf_trainer_options settings = {.schedule = subject.options.schedule};
    if (jf_trainer_create(&trainer, program, &settings) == JF_OK)
        assert_ok(jf_trainer_dump(trainer, subject.stage ? subject.stage : &(jf_stage){0}, stage,
                                  arch, &text));
    else
        assert_ok(jf_program_dump(program, stage, arch, &text));
    jf_trainer_destroy(trainer);
    jf_program_destroy(program);
    jf_device_close(device);
    return text;
}

PlanFacts subject_plan(Subject subject) {
    jf_free(subject_dump(subject, JF_DUMP_PLAN));
    return spy.latest;
}

double *numbers_of(jf_program *program, const char *name, size_t *count) {
    jf_buffer *buffer;
    assert_ok(jf_program_buffer(program, name, &buffer));
    *count = jf_buffer_count(buffer);
    double *numbers = calloc(*count, sizeof *numbers);
    assert_ok(jf_buffer_read(buffer, JF_F64, numbers, *count));
    return numbers;
}

void copy_variables(jf_program *from, jf_program *to) {
    static const jf_role roles[] = {JF_INPUTS, JF_PARAMS};
    const char *name;
    for (int k = 0; k < COUNT_OF(roles); k++) {
        for (int i = 0; (name = jf_graph_name(jf_program_graph(from), roles[k], i)); i++) {
            size_t count;
            double *numbers = numbers_of(from, name, &count);
            assert_ok(jf_program_set(to, name, JF_F64, numbers, count));
            free(numbers);
        }
    }
}

double assert_agreement(jf_program *program, jf_program *reference, const char *name,
                        double tolerance) {
    size_t count;
    double *actual = numbers_of(program, name, &count), error = 0, norm = 0;
    double *expected = numbers_of(reference, name, &count);
    for (size_t i = 0; i < count; i++) {
        if (fabs(expected[i]) < 1e30) {
            error = hypot(error, actual[i] - expected[i]);
            norm = hypot(norm, expected[i]);
        } else {
            assert_close(actual[i], expected[i], tolerance);
        }
    }
    free(actual);
    free(expected);
    if (!(error <= tolerance * norm))
        fail_msg("%s is off by %g", name, error / norm);
    return error / norm;
}
