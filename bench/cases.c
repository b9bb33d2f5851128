/* Which graphs there are to time, at which sizes and in which modes. */
#include "bench.h"

#include <stdlib.h>
#include <string.h>

static const JobMode known_modes[] = {
    {"exact", "jetfuse", {0}, 1e-4},
    {"tf32", "jetfuse-tf32", {.precision = JF_PRECISION_TF32}, 2e-2},
    {"f16", "jetfuse-f16", {.precision = JF_PRECISION_F16}, 4e-2},
    {"f64", "jetfuse-f64", {.dtype = JF_F64}, 1e-10},
    {"unfused", "jetfuse-unfused", {.unfused = true}, 1e-4},
};

static const struct {
    const char *name, *folder;
    const char *gpu, *cpu; /* sizes in the suites of those names */
} known_graphs[] = {
    {"bias_tanh", "workloads", "262144", "262144"},
    {"fourier", "workloads", "262144", ""},
    {"forward", "workloads", "200,1000,10000,1048576", "200,10000"},
    {"fit", "workloads", "200,1000", ""},
    {"helmholtz", "workloads", "200,1000,10000,100000", "200,10000"},
    {"burgers", "workloads", "8192", "8192"},
    {"mre3d", "workloads", "1024,16384", "1024"},
    {"allen_cahn", "workloads", "8192", ""},
    {"product", "networks", "4096", ""},
};

/* The suite of graphs that are no narrow MLP. Each of their rows takes the interpreter long. */
static const struct {
    const char *name, *sizes;
} graphs[] = {{"softmax", "65536"}, {"layer_norm", "65536"},   {"pair_sum", "32768"},
              {"ensemble", "4096"}, {"poisson100", "1024"},    {"gated256", "8192"},
              {"width512", "8192"}, {"width64", "8192,100000"}};

enum { USUAL_PERIOD = 256, GRAPH_PERIOD = 64 };

static const char *const networks[] = {"width20",      "width50",   "width100", "width200",
                                       "deep",         "skips",     "gated",    "third_order",
                                       "fourth_order", "point_sets"};
static const char network_sizes[] = "997,9999";

static const JobMode *find_mode(const char *name, size_t length) {
    for (const JobMode *mode = known_modes; mode < known_modes + COUNT_OF(known_modes); mode++)
        if (strlen(mode->name) == length && strncmp(mode->name, name, length) == 0)
            return mode;
    return NULL;
}

static jf_status add_modes(Jobs *jobs, Job job, const char *modes) {
    for (const char *at = modes; *(at += strspn(at, ",")); at += strcspn(at, ",")) {
        job.mode = find_mode(at, strcspn(at, ","));
        if (!job.mode)
            return jf_set_error(JF_ERROR_ARGUMENT, "there is no mode %s", at);
        if (jobs->count == MOST_JOBS)
            return jf_set_error(JF_ERROR_LIMIT, "more than %d cases", MOST_JOBS);
        jobs->items[jobs->count++] = job;
    }
    return JF_OK;
}

static jf_status add_sizes(Jobs *jobs, const char *path, const char *sizes, const char *modes,
                           int period) {
    Job job = {.longest_period = period};
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    snprintf(job.name, sizeof job.name, "%.*s", (int)strcspn(name, ". \"\\"), name);
    snprintf(job.path, sizeof job.path, "%s", path);
    for (char *end; *sizes; sizes = end + (*end == ',')) {
        job.rows = strtoll(sizes, &end, 10);
        if (job.rows < 1)
            return jf_set_error(JF_ERROR_ARGUMENT, "\"%s\" is not a number of rows", sizes);
        TRY(add_modes(jobs, job, modes));
    }
    return JF_OK;
}

jf_status jobs_add(Jobs *jobs, const char *folder, const char *wanted, const char *modes) {
    char name[512], path[512];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(wanted, ":"), wanted);
    const char *sizes = strchr(wanted, ':') ? strchr(wanted, ':') + 1 : NULL;
    if (strstr(name, ".jf"))
        return add_sizes(jobs, name, sizes ? sizes : network_sizes, modes, USUAL_PERIOD);

    int before = jobs->count;
    for (int i = 0; i < COUNT_OF(known_graphs); i++) {
        bool cpu = strcmp(name, "cpu") == 0;
        const char *usual = cpu ? known_graphs[i].cpu : known_graphs[i].gpu;
        snprintf(path, sizeof path, "%s/%s/%s.jf", folder, known_graphs[i].folder,
                 known_graphs[i].name);
        if (cpu || strcmp(name, "gpu") == 0 || strcmp(name, known_graphs[i].name) == 0)
            TRY(add_sizes(jobs, path, sizes ? sizes : usual, modes, USUAL_PERIOD));
    }
    for (int i = 0; i < COUNT_OF(networks); i++) {
        snprintf(path, sizeof path, "%s/networks/%s.jf", folder, networks[i]);
        if (strcmp(name, "networks") == 0 || strcmp(name, networks[i]) == 0)
            TRY(add_sizes(jobs, path, sizes ? sizes : network_sizes, modes, USUAL_PERIOD));
    }
    for (int i = 0; i < COUNT_OF(graphs); i++) {
        snprintf(path, sizeof path, "%s/graphs/%s.jf", folder, graphs[i].name);
        if (strcmp(name, "graphs") == 0 || strcmp(name, graphs[i].name) == 0)
            TRY(add_sizes(jobs, path, sizes ? sizes : graphs[i].sizes, modes, GRAPH_PERIOD));
    }
    return jobs->count > before ? JF_OK
                                : jf_set_error(JF_ERROR_ARGUMENT, "there is no case %s", wanted);
}
