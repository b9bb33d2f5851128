/* jetfuse dump */
#include "cli/commands.h"
#include "cli/job.h"
#include "cli/recipe.h"

static jf_dump_stage stage_of(const Options *options) {
    return options->stage == DUMP_GRAPH ? JF_DUMP_IR : (jf_dump_stage)options->stage;
}

static jf_status dump_step(Job *job, const Recipe *recipe, char **text) {
    TRY(job_compile(job, recipe->dtype));
    jf_trainer *trainer;
    TRY(jf_trainer_create(&trainer, job->program,
                          &(jf_trainer_options){.schedule = job->schedule}));
    jf_status status = jf_trainer_dump(trainer, recipe->count ? recipe->stages : NULL,
                                       stage_of(job->options), job->options->arch, text);
    jf_trainer_destroy(trainer);
    return status;
}

static jf_status dump(Job *job, const Recipe *recipe, char **text) {
    const Options *options = job->options;
    if (options->stage == DUMP_JF)
        return jf_graph_print(job->graph, text);
    if (options->train)
        return dump_step(job, recipe, text);
    TRY(job_compile(job, (jf_dtype)options->dtype));
    return jf_program_dump(job->program, stage_of(options), options->arch, text);
}

int command_dump(const Options *options) {
    if (options->stage == NOT_GIVEN)
        return usage_error(
            options->command,
            "dump needs --stage: graph, ir, plan, dot, cuda, ptx, c, partition, tile, "
            "schedule, layout, module or jf");
    if (!options->train && overrides_recipe(options))
        return usage_error(options->command, "the options of training need --train");
    Job job;
    Recipe recipe = {0};
    char *text = NULL;
    int exit_status = job_open(&job, options);
    if (exit_status == 0)
        exit_status = recipe_choose(&recipe, &job);
    if (exit_status == 0)
        exit_status = report(&job, dump(&job, &recipe, &text));
    if (text)
        fputs(text, stdout);
    jf_free(text);
    recipe_free(&recipe);
    job_close(&job);
    return exit_status;
}
