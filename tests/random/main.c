/* Runs random graphs in worker processes, so that a crash or a hang is a finding like any other. */
#include "random/families.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static const char usage[] =
    "Usage: random_graphs [OPTION...]\n"
    "Checks random graphs against the interpreter, and prints each failure as a small .jf file.\n"
    "Each program has first run at other row counts of the same classes.\n\n"
    "  --seeds FIRST:END  default 0:100; odd seeds give networks, even ones any operations\n"
    "  --family NAMES     instead, graphs of these families in turn, parted by commas, or all:\n"
    "                     rows, pairs, bodies, ode_steps, small_matrices, ensembles, subdomains,\n"
    "                     dimensions, normed_networks, point_sets\n"
    "  --budget           only plan a family's graphs, and check their kernels and workspace\n"
    "  --step N           take every Nth seed\n"
    "  --device NAME      cpu (the default), cuda, standin (CUDA source on the host), or\n"
    "                     interpreter, whose derivatives are compared with finite differences\n"
    "  --jobs N           worker processes, default 1\n"
    "  --all              run each graph in f32 and f64, fused and unfused, and train it;\n"
    "                     otherwise the seed picks one way, and unfused only for even seeds\n"
    "  --force            force a random schedule on each graph\n"
    "  --halves           likewise, with instructions that take halves\n"
    "  --tf32, --f16      allow that precision in f32\n"
    "  --seconds N        start no more graphs after that time\n"
    "  --shrink N         attempts to simplify each failure, default 100\n"
    "  --generate         only generate kernels, for several targets, without running them\n"
    "  --print            print the graphs instead of running them\n";

enum { MOST_JOBS = 64, MOST_FAMILIES = 32, SECONDS_PER_GRAPH = 900, EXIT_SKIPPED = 77 };

typedef struct {
    long first, end, step, jobs, shrink;
    const char *device;
    time_t deadline; /* or 0 */
    int all, print, generate, force, halves, precision, budget;
    const Family *families[MOST_FAMILIES];
    int family_count;
} Options;

/* Shared by all processes. */
typedef struct {
    atomic_long next, passed, failed;
    long current[MOST_JOBS];
} Progress;

static void print_sketch(const Sketch *sketch) {
    printf("# N=%" PRId64 " M=%" PRId64 "\n%s\n", sketch->sizes[0], sketch->sizes[1],
           sketch_text(sketch));
    fflush(stdout);
}

static bool check(const Options *options, long seed, Sketch sketch, Judge judge, Variant variant) {
    Verdict result = judge(&sketch, variant);
    if (result.outcome == RIGHT)
        return true;
    if (result.outcome == WRONG && !options->budget) { /* a smaller graph has another budget */
        shrink(&sketch, judge, variant, (int)options->shrink);
        Verdict small = judge(&sketch, variant);
        result = small.outcome == WRONG ? small : result;
    }
    printf("# Seed %ld on %s, %s, %s%s: %s\n", seed, options->device,
           variant.dtype == JF_F64 ? "f64" : "f32", variant.unfused ? "unfused" : "fused",
           variant.trains ? ", trained" : "", result.reason);
    if (variant.forcing && !options->generate)
        printf("# Schedule: %s\n", random_schedule(&sketch, variant, NULL));
    print_sketch(&sketch);
    return false;
}

static bool check_seed(const Options *options, jf_device *device, long seed) {
    Sketch sketch;
    Random random = (Random)seed;
    if (options->family_count)
        options->families[seed % options->family_count]->generate(&sketch, &random);
    else
        (seed % 2 ? generate_network : generate_tensors)(&sketch, &random);
    if (options->print) {
        print_sketch(&sketch);
        return true;
    }
    if (options->budget)
        return check(options, seed, sketch, judge_by_budget, (Variant){.dtype = JF_F32});
    if (strcmp(options->device, "interpreter") == 0)
        return check(options, seed, sketch, judge_by_differences, (Variant){.dtype = JF_F64}) &&
               check(options, seed, sketch, judge_by_interpreter, (Variant){.dtype = JF_F32});

    bool trainable = sketch.loss != NO_LINE && sketch.sizes[0] && sketch.sizes[1] &&
                     strstr(sketch_text(&sketch), "param");
    int chosen = one_in(&random, 3) && !options->precision && !options->halves;
    chosen |= (seed % 2 == 0 && !options->family_count && one_in(&random, 8)) << 1;
    chosen |= (trainable && one_in(&random, 2)) << 2;
    Judge judge = options->generate ? judge_by_generating : judge_by_interpreter;
    for (int way = 0; way < (trainable ? 8 : 4); way++) {
        Variant variant = {device,
                           way & 1 ? JF_F64 : JF_F32,
                           way & 2,
                           way & 4,
                           (jf_precision)options->precision,
                           .forcing = options->force || options->halves ? seed + 1 : 0,
                           .resizing = seed + 1,
                           .halves = options->halves};
        if ((options->all || way == chosen) && !check(options, seed, sketch, judge, variant))
            return false;
    }
    return true;
}

/* A back end that falls back to the interpreter would agree with it all too well, for this graph
 * and all after it. So another worker takes over. */
static void fail_on_warning(void *user, const char *message) {
    (void)user;
    printf("# Warning: %s\n", message);
    fflush(stdout);
    _exit(EXIT_FAILURE);
}

static int work(const Options *options, Progress *progress, int job) {
    jf_device *device;
    jf_device_options device_options = {.log = fail_on_warning};
    bool stands_in = strcmp(options->device, "standin") == 0;
    if (stands_in) { /* not by use_standin(), so that this runs where there is no cmocka */
        setenv("JETFUSE_CUDA_DRIVER", STANDIN_LIBRARY, 1);
        setenv("JETFUSE_NVRTC", STANDIN_LIBRARY, 1);
    }
    jf_status status =
        jf_device_open(&device, stands_in ? "cuda" : options->device, &device_options);
    if (status != JF_OK) {
        printf("%s\n", jf_last_error());
        return strcmp(options->device, "cuda") == 0 ? EXIT_SKIPPED : EXIT_FAILURE;
    }
    for (long seed; (seed = atomic_fetch_add(&progress->next, options->step)) < options->end;) {
        if (options->deadline && time(NULL) > options->deadline)
            break;
        progress->current[job] = seed;
        alarm(SECONDS_PER_GRAPH);
        ++*(check_seed(options, device, seed) ? &progress->passed : &progress->failed);
    }
    jf_device_close(device);
    return EXIT_SUCCESS;
}

static pid_t start_worker(const Options *options, Progress *progress, int job) {
    fflush(stdout);
    progress->current[job] = -1;
    pid_t worker = fork();
    if (worker == 0)
        exit(work(options, progress, job));
    return worker;
}

static void supervise(const Options *options, Progress *progress) {
    pid_t workers[MOST_JOBS];
    for (int job = 0; job < options->jobs; job++)
        workers[job] = start_worker(options, progress, job);
    int status;
    for (pid_t ended; (ended = wait(&status)) > 0;) {
        if (status == 0 || (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SKIPPED))
            continue;
        for (int job = 0; job < options->jobs; job++) {
            if (workers[job] != ended)
                continue;
            printf("# Seed %ld ended its process: %s\n", progress->current[job],
                   WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "see above");
            progress->failed++;
            if (progress->current[job] >= 0 && progress->next < options->end)
                workers[job] = start_worker(options, progress, job);
        }
    }
}

static bool add_families(Options *options, char *names) {
    for (const char *name; (name = strsep(&names, ","));) {
        int before = options->family_count;
        for (int i = 0; family_at(i) && options->family_count < MOST_FAMILIES; i++)
            if (strcmp(name, "all") == 0 || strcmp(name, family_at(i)->name) == 0)
                options->families[options->family_count++] = family_at(i);
        if (options->family_count == before)
            return false;
    }
    return true;
}

static bool read_options(int argc, char **argv, Options *options) {
    const struct option names[] = {{"all", no_argument, &options->all, true},
                                   {"generate", no_argument, &options->generate, true},
                                   {"force", no_argument, &options->force, true},
                                   {"halves", no_argument, &options->halves, true},
                                   {"budget", no_argument, &options->budget, true},
                                   {"family", required_argument, NULL, 'f'},
                                   {"print", no_argument, &options->print, true},
                                   {"tf32", no_argument, &options->precision, JF_PRECISION_TF32},
                                   {"f16", no_argument, &options->precision, JF_PRECISION_F16},
                                   {"device", required_argument, NULL, 'd'},
                                   {"seeds", required_argument, NULL, 's'},
                                   {"step", required_argument, NULL, 't'},
                                   {"jobs", required_argument, NULL, 'j'},
                                   {"shrink", required_argument, NULL, 'k'},
                                   {"seconds", required_argument, NULL, 'e'},
                                   {NULL}};
    for (int option; (option = getopt_long(argc, argv, "", names, NULL)) != -1;) {
        char *rest = "";
        long number = optarg ? strtol(optarg, &rest, 10) : 0;
        if (option == '?' || (option == 'f' && !add_families(options, optarg)))
            return false;
        if (option == 'd')
            options->device = optarg;
        if (option == 's') {
            options->first = number;
            options->end = *rest == ':' ? strtol(rest + 1, NULL, 10) : number + 1;
        }
        options->step = option == 't' ? number : options->step;
        options->jobs = option == 'j' ? number : options->jobs;
        options->shrink = option == 'k' ? number : options->shrink;
        options->deadline = option == 'e' ? time(NULL) + number : options->deadline;
    }
    return optind == argc && options->step > 0 && options->jobs > 0 && options->jobs <= MOST_JOBS &&
           (options->family_count || !options->budget);
}

int main(int argc, char **argv) {
    Options options = {.end = 100, .step = 1, .jobs = 1, .shrink = 100, .device = "cpu"};
    if (!read_options(argc, argv, &options)) {
        fputs(usage, stderr);
        return 2;
    }
    Progress *progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (progress == MAP_FAILED)
        return EXIT_FAILURE;
    progress->next = options.first;
    supervise(&options, progress);
    printf("%ld passed, %ld failed\n", (long)progress->passed, (long)progress->failed);
    return progress->failed ? EXIT_FAILURE : progress->passed ? EXIT_SUCCESS : EXIT_SKIPPED;
}
