/* A host with its own MPI, on three processes. Two of them train together, and the third alone. */
#include <jetfuse/jetfuse.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 10001 };

#define CHECK(claim)                                                                 \
    do {                                                                             \
        if (!(claim)) {                                                              \
            fprintf(stderr, "line %d: %s: %s\n", __LINE__, #claim, jf_last_error()); \
            MPI_Abort(MPI_COMM_WORLD, 1);                                            \
        }                                                                            \
    } while (0)

#define CHECK_FAILS(call, status, text) CHECK((call) == (status) && strstr(jf_last_error(), text))

static const char GRAPH[] = "input x[N, 1]\nparam a = 1\nu = a * x\n"
                            "minimize mean((u - x**2)**2)\noutput u\n";
static double x[ROWS], read_back[ROWS];

static bool last_rank_stops(void *ranks, const jf_progress *progress) {
    return progress->step != 4 || jf_ranks_index(ranks) + 1 < jf_ranks_count(ranks);
}

static void check_data(jf_device *device, jf_program *program, jf_ranks *ranks) {
    CHECK(!jf_program_set(program, "x", JF_F64, x, ROWS));
    int64_t own_rows = jf_ranks_count(ranks) == 1 ? ROWS : ROWS / 2 + jf_ranks_index(ranks);
    CHECK(jf_device_counter(device, JF_BYTES_HELD) == own_rows * (int64_t)sizeof *x);
    CHECK(!jf_program_get(program, "x", JF_F64, read_back, ROWS) &&
          !memcmp(x, read_back, sizeof x));

    jf_buffer *lent;
    CHECK(!jf_buffer_wrap(&lent, device, JF_F64, 2, (int64_t[]){ROWS, 1}, x));
    CHECK(!jf_program_bind(program, "x", lent));
    jf_buffer_destroy(lent);
    CHECK(!jf_program_run(program) && !jf_program_get(program, "u", JF_F64, read_back, ROWS));
    CHECK(!memcmp(x, read_back, sizeof x));
}

static void check_failures(jf_program *program, jf_trainer *trainer, jf_ranks *ranks) {
    int index = jf_ranks_index(ranks);
    CHECK(index == 0 || !jf_program_bind(program, "x", NULL));
    CHECK_FAILS(jf_trainer_advance(trainer, 1), JF_ERROR_UNBOUND,
                "x[N, 1] has no value (on rank 1)");
    CHECK(!jf_program_set(program, "x", JF_F64, x, ROWS - index));
    CHECK_FAILS(jf_program_run(program), JF_ERROR_ARGUMENT, "out of step");
    CHECK(!jf_program_set(program, "x", JF_F64, x, ROWS));
    CHECK(!jf_trainer_advance(trainer, 1) && !jf_trainer_sync(trainer));
    CHECK(jf_trainer_progress(trainer)->step == 9);
    if (index == 0) /* while the other closes */
        CHECK_FAILS(jf_trainer_advance(trainer, 1), JF_ERROR_ARGUMENT, "another rank has left");
}

int main(void) {
    jf_ranks *ranks;
    MPI_Comm group = MPI_COMM_WORLD;
    bool refuses_early = jf_ranks_open(&ranks, &group) == JF_ERROR_ARGUMENT;
    int index;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &index);
    CHECK(refuses_early);
    CHECK_FAILS(jf_ranks_open(&ranks, &(MPI_Comm){MPI_COMM_NULL}), JF_ERROR_ARGUMENT, "NULL");
    MPI_Comm_split(MPI_COMM_WORLD, index > 0, 0, &group);
    CHECK(!jf_ranks_open(&ranks, &group) && jf_ranks_count(ranks) == (index ? 2 : 1));
    MPI_Comm_free(&group);
    for (int i = 0; i < ROWS; i++)
        x[i] = sin(i) + 0.5;

    jf_graph *g;
    jf_device *device;
    jf_program *program;
    jf_trainer *trainer;
    CHECK(!jf_graph_parse(&g, GRAPH, strlen(GRAPH), NULL));
    CHECK(!jf_device_open(&device, "interpreter", &(jf_device_options){.ranks = ranks}));
    CHECK(!jf_compile(&program, device, g, &(jf_options){.dtype = JF_F64}));
    check_data(device, program, ranks);

    const jf_trainer_options options = {
        .sync_interval = 2, .callback = last_rank_stops, .user = ranks};
    const jf_stage stage = {.optimizer = JF_SGD, .steps = 8, .lr = 0.1};
    CHECK(!jf_trainer_create(&trainer, program, &options) && !jf_train(trainer, &stage));
    const jf_progress *progress = jf_trainer_progress(trainer);
    CHECK(progress->step == 4 && progress->stop == JF_STOP_CALLBACK);
    CHECK(!jf_train(trainer, &stage) && progress->step == 8);
    double alone = progress->loss;
    MPI_Bcast(&alone, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    CHECK(fabs(progress->loss - alone) < 1e-12 * alone);
    if (index > 0)
        check_failures(program, trainer, ranks);

    jf_ranks_close(ranks);
    CHECK_FAILS(jf_program_run(program), JF_ERROR_ARGUMENT, "closed");
    jf_trainer_destroy(trainer);
    jf_program_destroy(program);
    jf_device_close(device);
    jf_graph_destroy(g);
    MPI_Barrier(MPI_COMM_WORLD); /* MPI is still the host's */
    return MPI_Finalize();
}
