/* A program written against release 0.1.0. Every struct that it shares with the library ends where
 * an unreadable page begins, so a read or a write past its end is a crash. */
#include <jetfuse/checkpoint.h>
#include <jetfuse/io.h>
#include <jetfuse/jetfuse.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void check(bool holds, const char *what, int line) {
    if (holds)
        return;
    fprintf(stderr, "line %d: %s\nlast error: %s\n", line, what, jf_last_error());
    exit(1);
}

#define CHECK(...) check(__VA_ARGS__, #__VA_ARGS__, __LINE__)
#define OK(...) CHECK((__VA_ARGS__) == JF_OK)

static void *fenced(const void *bytes, size_t size) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), room = (size / page + 1) * page;
    char *memory =
        mmap(NULL, room + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED && mprotect(memory + room, page, PROT_NONE) == 0);
    return memcpy(memory + room - size, bytes, size);
}

static bool with_sizes;

/* Fields go by position, which pins their order too. */
#define OPTIONS(type, ...) \
    ((type *)fenced(&(type){with_sizes ? sizeof(type) : 0, __VA_ARGS__}, sizeof(type)))

static void count_warning(void *user, const char *message) {
    (void)message;
    ++*(int *)user;
}

static bool count_look(void *user, const jf_progress *progress) {
    ++*(int *)user;
    return progress->stage->tolerance == 1e-30;
}

static jf_stage *full_stage(jf_optimizer optimizer) {
    return OPTIONS(jf_stage, optimizer, 6, JF_F64, JF_PRECISION_EXACT, 1e-40, 0.1, JF_COSINE, 0.05,
                   2, 9, 0.25, 0.8, 0.99, 1e-7, 0.5, 1e-4, 10, 4, 1e3, 1e-30);
}

static jf_device *open_device(int *warnings) {
    const jf_device_options *options =
        OPTIONS(jf_device_options, 1, "old-cache", count_warning, warnings, 1 << 20);
    char *text;
    OK(jf_info(options, &text));
    CHECK(strstr(text, "old-cache") != NULL);
    jf_free(text);
    OK(jf_cache_clear(options, NULL));
    jf_device *device;
    OK(jf_device_open(&device, "interpreter", options));
    return device;
}

static jf_program *compile(jf_device *device) {
    jf_graph *g = jf_graph_create();
    jf_value w = jf_param(g, "w", "", jf_const(g, 0));
    jf_value gap = jf_name(g, "gap", jf_sub(g, w, jf_const(g, 3)));
    jf_minimize(g, jf_square(g, gap));
    jf_add_stage(g, full_stage(JF_SGD));
    jf_program *program;
    OK(jf_compile(&program, device, g,
                  OPTIONS(jf_options, JF_F64, JF_PRECISION_EXACT, "gap", 5, true)));
    jf_graph_destroy(g);
    return program;
}

static double distance_left(jf_program *program) {
    double gap;
    OK(jf_program_run(program));
    OK(jf_program_get(program, "gap", JF_F64, &gap, 1));
    return fabs(gap);
}

static void train_with_each_optimizer(jf_trainer *trainer, jf_program *program) {
    for (jf_optimizer optimizer = JF_ADAM; optimizer <= JF_LM; optimizer++) {
        const jf_stage *stage = full_stage(optimizer);
        char *text;
        OK(jf_program_set_number(program, "w", 0));
        OK(jf_trainer_check(trainer, stage));
        OK(jf_trainer_dump(trainer, stage, JF_DUMP_IR, NULL, &text));
        jf_free(text);
        OK(jf_trainer_begin(trainer, stage));
        OK(jf_train(trainer, stage));
        CHECK(distance_left(program) < 2.9);
        const jf_stage *ran = jf_trainer_progress(trainer)->stage;
        CHECK(ran->optimizer == optimizer && ran->steps == 6 && ran->history == 4);
    }
}

/* A copy has the size that the library wrote, but only the room that this program knows of. */
static void pass_stages_back(jf_trainer *trainer, jf_program *program) {
    const jf_stage *returned[] = {jf_graph_stage(jf_program_graph(program), 0),
                                  jf_trainer_progress(trainer)->stage};
    jf_stage *copies[] = {fenced(returned[0], sizeof(jf_stage)),
                          fenced(returned[1], sizeof(jf_stage))};
    OK(jf_trainer_check(trainer, returned[0]));
    OK(jf_trainer_check(trainer, returned[1]));
    for (int i = 0; i < 2; i++) {
        copies[i]->steps = 2;
        OK(jf_program_set_number(program, "w", 0));
        OK(jf_train(trainer, copies[i]));
        CHECK(jf_trainer_progress(trainer)->stage_step == 2);
    }
}

static void pass_arrays(jf_trainer *trainer, jf_program *program) {
    const jf_state_array *state;
    int count;
    OK(jf_trainer_get_state(trainer, &state, &count));
    OK(jf_trainer_set_state(trainer, fenced(state, (size_t)count * sizeof *state), count));

    double two = 2;
    jf_array *array = fenced(&(jf_array){0, {0}, &two, false, JF_F64}, sizeof *array);
    OK(jf_program_set_array(program, "w", array));
    OK(jf_array_write(array, "w", "w.npy"));
    OK(jf_array_read(array, "w.npy"));
    CHECK(array->data[0] == 2 && distance_left(program) == 1);
    jf_array_free(array);
}

static void draw(void) {
    jf_figure *figure = jf_figure_create("figure", 1);
    jf_figure_panel(figure, OPTIONS(jf_panel, "title", "x", "y", "colour", 1, 4, true, true));
    jf_plot_line(figure, "line", 2, NULL, (double[]){2, 3});
    CHECK(jf_figure_write(figure, "figure.png") ==
          (strstr(jf_io_formats(), "png") ? JF_OK : JF_ERROR_UNAVAILABLE));
    jf_figure_destroy(figure);
}

static void use_every_struct(void) {
    int warnings = 0, looks = 0;
    jf_device *device = open_device(&warnings);
    jf_program *program = compile(device);
    jf_trainer *trainer;
    OK(jf_trainer_create(&trainer, program,
                         OPTIONS(jf_trainer_options, 2, count_look, &looks, true)));
    train_with_each_optimizer(trainer, program);
    CHECK(looks >= 8 && jf_trainer_history(trainer)->row_count == 1);
    pass_stages_back(trainer, program);
    pass_arrays(trainer, program);
    draw();
    jf_trainer_destroy(trainer);
    jf_program_destroy(program);
    jf_device_close(device);
}

int main(void) {
    use_every_struct();
    with_sizes = true;
    use_every_struct();
    return 0;
}
