#include "train/rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const busy_model =
    "size N = 12\n"
    "draw x[N, 1] = uniform(0, 1) every 3\n"
    "draw z[5, 1] = halton(0, 1)\n"
    "net = mlp([1, 4, 1], tanh)\n"
    "r = d(net(x), x) - cos(3 * x)\n"
    "resample x by r\n"
    "term slope = mean(r**2) weight balanced(every=7)\n"
    "term level = mean((net(z) - sin(3 * z) / 3)**2) weight balanced(7)\n"
    "term small = sum(net_b0**2) weight minimum(step / 100, 1)\n";

static void take_note(void *user, const char *message) {
    Notes *notes = user;
    size_t used = strlen(notes->text);
    snprintf(notes->text + used, sizeof notes->text - used, "%s\n", message);
    notes->count++;
}

void assert_noted(Notes *notes, const char *part) {
    if (notes->count != 1 || !strstr(notes->text, part))
        fail_msg("expected one note with '%s', but got %d:\n%s", part, notes->count, notes->text);
    *notes = (Notes){0};
}

Rig rig_open(const char *text, RigOptions options) {
    Rig rig;
    jf_graph *g;
    assert_ok(jf_graph_parse(&g, text, strlen(text), "model.jf"));
    const char *cache = getenv("JETFUSE_CACHE_DIR");
    const jf_device_options noting = {
        .cache_dir = cache ? cache : TEST_CACHE_DIR, .log = take_note, .log_user = options.notes};
    rig.device = open_backend(options.backend, options.notes ? &noting : NULL);
    assert_ok(jf_compile(&rig.program, rig.device, g, &options.program));
    assert_ok(jf_trainer_create(&rig.trainer, rig.program, &options.trainer));
    jf_graph_destroy(g);
    return rig;
}

void rig_close(Rig rig) {
    jf_device_close(rig.device);
    jf_program_destroy(rig.program);
    jf_trainer_destroy(rig.trainer);
}

double rig_number(Rig rig, const char *name, size_t index) {
    jf_buffer *buffer;
    assert_ok(jf_program_buffer(rig.program, name, &buffer));
    size_t count = jf_buffer_count(buffer);
    assert_true(index < count);
    double *numbers = calloc(count, sizeof *numbers);
    assert_ok(jf_buffer_read(buffer, JF_F64, numbers, count));
    double number = numbers[index];
    free(numbers);
    return number;
}

double rig_logged(Rig rig, int64_t step, const char *column) {
    const jf_history *history = jf_trainer_history(rig.trainer);
    assert_in_range(step, 1, history->row_count);
    for (int i = 0; i < history->column_count; i++)
        if (strcmp(history->columns[i], column) == 0)
            return history->numbers[(step - 1) * history->column_count + i];
    fail_msg("the history has no column %s", column);
    return 0;
}

const jf_state_array *rig_state(Rig rig, const char *name) {
    const jf_state_array *arrays;
    int count;
    assert_ok(jf_trainer_get_state(rig.trainer, &arrays, &count));
    for (int i = 0; i < count; i++)
        if (strcmp(arrays[i].name, name) == 0)
            return &arrays[i];
    fail_msg("the state has no array %s", name);
    return NULL;
}

void rig_copy_state(Rig to, Rig from) {
    const jf_state_array *arrays;
    int count;
    assert_ok(jf_trainer_get_state(from.trainer, &arrays, &count));
    assert_ok(jf_trainer_set_state(to.trainer, arrays, count));
}

void assert_same_state(Rig a, Rig b, const char *except) {
    const jf_state_array *arrays;
    int count;
    assert_ok(jf_trainer_get_state(a.trainer, &arrays, &count));
    for (const jf_state_array *mine = arrays; mine < arrays + count; mine++) {
        if (except && strncmp(mine->name, except, strlen(except)) == 0)
            continue;
        const jf_state_array *theirs = rig_state(b, mine->name);
        size_t bytes = sizeof(double);
        for (int axis = 0; axis < mine->rank; axis++)
            bytes *= (size_t)mine->shape[axis];
        if (memcmp(mine->shape, theirs->shape, sizeof mine->shape) != 0 ||
            memcmp(mine->numbers, theirs->numbers, bytes) != 0)
            fail_msg("%s differs", mine->name);
    }
}
