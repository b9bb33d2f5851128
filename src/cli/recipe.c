#include "cli/recipe.h"

#include <stdlib.h>
#include <string.h>

bool overrides_recipe(const Options *options) {
    return options->optimizer != NOT_GIVEN || options->steps || options->lr > 0 || options->recipe;
}

void recipe_free(Recipe *recipe) {
    free(recipe->stages);
    jf_graph_destroy(recipe->parsed);
}

/* A graph with no stages has the default one. */
static jf_status copy_stages(Recipe *recipe, const jf_graph *g) {
    for (recipe->count = 1; jf_graph_stage(g, recipe->count);)
        recipe->count++;
    recipe->stages = calloc((size_t)recipe->count, sizeof *recipe->stages);
    if (!recipe->stages)
        return jf_set_error(JF_ERROR_MEMORY, "out of memory");
    for (int i = 0; jf_graph_stage(g, i); i++)
        recipe->stages[i] = *jf_graph_stage(g, i);
    return JF_OK;
}

/* Each part between semicolons is the rest of a train statement. */
static jf_status parse_stages(Recipe *recipe, const char *stages) {
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    for (const char *at = stages; out && *at;) {
        int part = (int)strcspn(at, ";");
        fprintf(out, "train %.*s\n", part, at);
        at += part + strspn(at + part, "; ");
    }
    jf_status status = out && fclose(out) == 0
                           ? jf_graph_parse(&recipe->parsed, text, length, "--recipe")
                           : jf_set_error(JF_ERROR_MEMORY, "out of memory");
    if (status == JF_OK)
        status = copy_stages(recipe, recipe->parsed);
    free(text);
    return status;
}

static void keep_optimizer(Recipe *recipe, jf_optimizer optimizer) {
    jf_stage kept = {.optimizer = optimizer};
    for (int i = recipe->count - 1; i >= 0; i--)
        if (recipe->stages[i].optimizer == optimizer)
            kept = recipe->stages[i];
    recipe->stages[0] = kept;
    recipe->count = 1;
}

/* A schedule keeps its shape: the final rate moves with the first. */
static int set_rate(Recipe *recipe, const Options *options) {
    static const double default_rate = 1e-3;
    bool used = false;
    for (jf_stage *stage = recipe->stages; stage < recipe->stages + recipe->count; stage++) {
        if (stage->optimizer == JF_LBFGS || stage->optimizer == JF_LM)
            continue;
        stage->final_lr *= options->lr / (stage->lr > 0 ? stage->lr : default_rate);
        stage->lr = options->lr;
        used = true;
    }
    return used ? 0
                : usage_error(options->command, "--lr is for adam, sgd and soap, and none runs");
}

static int set_steps(Recipe *recipe, const Options *options) {
    bool for_each = strchr(options->steps, ',') != NULL;
    const char *at = options->steps;
    int kept = 0;
    for (int i = 0; i < recipe->count; i++) {
        jf_stage stage = recipe->stages[i];
        const char *end = parse_count(at, &stage.steps);
        if (!end || *end != (for_each && i + 1 < recipe->count ? ',' : '\0'))
            return usage_error(options->command,
                               "--steps is a whole number, or one for each stage (%d), not '%s'",
                               recipe->count, options->steps);
        at = for_each ? end + 1 : at;
        if (stage.steps)
            recipe->stages[kept++] = stage;
    }
    recipe->count = kept;
    return 0;
}

/* A stage that names no type keeps its usual one, even when another makes the program f64. */
static void set_types(Recipe *recipe, const Options *options) {
    recipe->dtype = options->dtype ? (jf_dtype)options->dtype : JF_F32;
    for (jf_stage *stage = recipe->stages; stage < recipe->stages + recipe->count; stage++) {
        if (options->dtype)
            stage->dtype = (jf_dtype)options->dtype;
        else if (!stage->dtype)
            stage->dtype = stage->optimizer == JF_LM ? JF_F64 : JF_F32;
        if (options->precision)
            stage->precision = (jf_precision)options->precision;
        if (stage->dtype == JF_F64)
            recipe->dtype = JF_F64;
    }
}

int recipe_choose(Recipe *recipe, const Job *job) {
    const Options *options = job->options;
    jf_status status =
        options->recipe ? parse_stages(recipe, options->recipe) : copy_stages(recipe, job->graph);
    if (status != JF_OK)
        return status == JF_ERROR_MEMORY ? report(job, status)
                                         : usage_error(options->command, "%s", jf_last_error());
    if (options->optimizer != NOT_GIVEN)
        keep_optimizer(recipe, (jf_optimizer)options->optimizer);
    if ((options->lr > 0 && set_rate(recipe, options)) ||
        (options->steps && set_steps(recipe, options)))
        return EXIT_USAGE;
    set_types(recipe, options);
    return 0;
}

int recipe_resume(const Recipe *recipe, const Options *options, const jf_progress *progress) {
    if (progress->window_stage < 0)
        return 0;
    /* Earlier resumptions with other options may have begun more stages than the recipe has. */
    int at = progress->window_stage < recipe->count ? progress->window_stage : recipe->count - 1;
    while (at >= 0 && recipe->stages[at].optimizer != progress->stage->optimizer)
        at--;
    if (at < 0)
        return 0;
    if (progress->stop == JF_RUNNING || progress->stop == JF_STOP_CALLBACK ||
        progress->stop == JF_STOP_NOT_FINITE)
        return at;
    /* Options ask for further training, unless they are those of the run that is half done. */
    bool has_more = at + 1 < recipe->count || progress->window + 1 < progress->window_count;
    bool half_done = has_more && recipe->stages[at].steps == progress->stage->steps;
    return overrides_recipe(options) && !half_done ? 0 : at + 1;
}
