/* jetfuse train */
#include "cli/commands.h"
#include "cli/process.h"
#include "cli/progress.h"
#include "cli/recipe.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    Job job;
    Recipe recipe;
    jf_trainer *trainer;
    jf_arrays *outputs;
    bool misses_reference; /* which fails the command, but must not cost its results */
    Display display;
    int first_stage; /* that is left to run */
    double started;
    int64_t saved_step; /* of the latest checkpoint */
} Training;

/* Why the command wants training to stop, or NULL. All ranks get the same answer. */
static const char *reason_to_stop(const Training *t) {
    double limit = t->job.options->time_limit;
    if (is_interrupted())
        return "it was interrupted";
    int is_late = limit > 0 && seconds_now() - t->started > limit;
    if (limit > 0)
        (void)jf_ranks_largest(process_ranks(), &is_late);
    return is_late ? "the time limit was reached" : NULL;
}

/* A checkpoint that fails is no reason to throw the training away. */
static void save_if_due(Training *t, int64_t step) {
    const Options *options = t->job.options;
    int64_t every = options->checkpoint_every;
    if (!every || step / every == t->saved_step / every)
        return;
    t->saved_step = step;
    if (jf_checkpoint_update(t->trainer, options->checkpoint_path) != JF_OK) {
        display_clear(&t->display);
        print_warning(NULL, jf_last_error());
    }
}

static bool observe(void *user, const jf_progress *progress) {
    Training *t = user;
    display_update(&t->display, progress);
    save_if_due(t, progress->step);
    return !reason_to_stop(t);
}

static jf_status resume(const Training *t, bool wants_history) {
    const Options *options = t->job.options;
    TRY(jf_checkpoint_load(t->trainer, options->resume_path));
    int64_t lacking =
        jf_trainer_progress(t->trainer)->step - jf_trainer_history(t->trainer)->row_count;
    if (wants_history && lacking > 0)
        note(options, "%s has no history of the first %" PRId64 " steps", options->resume_path,
             lacking);
    return JF_OK;
}

/* Finds every mistake that it can before the first step. */
static jf_status prepare(Training *t) {
    const Options *options = t->job.options;
    TRY(job_compile(&t->job, t->recipe.dtype));
    jf_trainer_options settings = {sizeof settings,
                                   .sync_interval = options->sync_interval,
                                   .callback = observe,
                                   .user = t,
                                   .schedule = t->job.schedule,
                                   .no_history = !options->history_path && !options->plot_path};
    TRY(jf_trainer_create(&t->trainer, t->job.program, &settings));
    if (options->resume_path)
        TRY(resume(t, !settings.no_history));
    t->saved_step = jf_trainer_progress(t->trainer)->step;
    t->first_stage = recipe_resume(&t->recipe, options, jf_trainer_progress(t->trainer));
    catch_interruptions(); /* before NVRTC runs, which puts back the handlers that it found */
    for (int i = t->first_stage; i < t->recipe.count; i++)
        TRY(jf_trainer_foresee(t->trainer, &t->recipe.stages[i]));
    for (int i = 1; i < t->recipe.count; i++)
        TRY(jf_trainer_check(t->trainer, &t->recipe.stages[i]));
    TRY(jf_program_prepare(t->job.program));
    TRY(jf_device_check_kernels(t->job.device));
    if (process_ranks())
        note(options, "%d rank%s, of which the first is on %s; sums go through %s",
             jf_ranks_count(process_ranks()), jf_ranks_count(process_ranks()) == 1 ? "" : "s",
             jf_device_name(t->job.device), jf_device_transport(t->job.device));
    if (!options->checkpoint_path && !(options->result_path && is_archive(options->result_path)))
        note(options, "the parameters will not be saved; -o FILE.npz would keep them");
    return options->profile ? jf_device_set_profiling(t->job.device, true) : JF_OK;
}

static jf_status run_window(Training *t, int first) {
    const Options *options = t->job.options;
    for (int i = first; i < t->recipe.count && (i == first || !reason_to_stop(t)); i++) {
        t->display = display_start(options->quiet);
        jf_status status = jf_train(t->trainer, &t->recipe.stages[i]);
        display_clear(&t->display);
        TRY(status);
        const jf_progress *progress = jf_trainer_progress(t->trainer);
        display_finish(&t->display, progress,
                       progress->stop == JF_STOP_CALLBACK ? reason_to_stop(t)
                                                          : jf_stop_text(progress->stop));
    }
    return JF_OK;
}

static bool has_next_window(const Training *t) {
    const jf_progress *progress = jf_trainer_progress(t->trainer);
    return t->recipe.count > 0 && progress->window + 1 < progress->window_count;
}

static jf_status run_stages(Training *t) {
    const Options *options = t->job.options;
    if (t->first_stage == t->recipe.count && has_next_window(t)) {
        TRY(jf_trainer_next_window(t->trainer));
        t->first_stage = 0;
    }
    if (t->first_stage > 0 && t->first_stage == t->recipe.count)
        note(options, "the checkpoint has finished the recipe; --steps N would train further");
    TRY(run_window(t, t->first_stage));
    while (has_next_window(t) && !reason_to_stop(t)) {
        TRY(jf_trainer_next_window(t->trainer));
        TRY(run_window(t, 0));
    }
    if (options->profile && is_first_rank())
        print_profile(t->job.device);
    return JF_OK;
}

/* STEM.checkpoint.npz in the current folder, numbered if that is taken. */
static void name_checkpoint(const char *graph_path, char *path, size_t size) {
    const char *slash = strrchr(graph_path, '/'), *name = slash ? slash + 1 : graph_path;
    int stem = (int)strlen(name) - (has_extension(name, ".jf") ? 3 : 0);
    snprintf(path, size, "%.*s.checkpoint.npz", stem, name);
    for (int number = 2; access(path, F_OK) == 0; number++)
        snprintf(path, size, "%.*s.checkpoint-%d.npz", stem, name, number);
}

static void say_how_to_resume(const Training *t, const char *path) {
    if (is_first_rank())
        fprintf(stderr, "saved step %" PRId64 "; to go on from it, add --resume %s\n",
                jf_trainer_progress(t->trainer)->step, path);
}

/* Keeps work that would otherwise be lost. */
static void rescue(const Training *t) {
    char path[PATH_MAX];
    name_checkpoint(t->job.path, path, sizeof path);
    if (report(&t->job, jf_checkpoint_save(t->trainer, path)) == 0)
        say_how_to_resume(t, path);
}

/* Pictures and VTK files need the inputs that outputs lie on. Rank 0 makes those alone, so all
 * ranks must have given it their rows before. */
static jf_status gather_inputs(const Job *job) {
    const char *name;
    if (!process_ranks() || !(job->options->plot_path || jf_is_vtk(job->options->result_path)))
        return JF_OK;
    for (int i = 0; (name = jf_graph_name(job->graph, JF_INPUTS, i)); i++) {
        jf_status status = jf_program_buffer(job->program, name, &(jf_buffer *){NULL});
        if (status != JF_ERROR_UNBOUND)
            TRY(status);
    }
    return JF_OK;
}

static jf_status save_results(Training *t) {
    TRY(jf_program_run(t->job.program));
    TRY(gather_inputs(&t->job));
    TRY(jf_ranks_agree(process_ranks(), collect_outputs(&t->job, &t->outputs)));
    t->misses_reference = report(&t->job, compare_with_references(&t->job, t->outputs));
    return is_first_rank() ? deliver_results(&t->job, t->outputs, t->trainer) : JF_OK;
}

static int save_records(const Training *t) {
    const char *path = t->job.options->history_path;
    int failed = path ? report(&t->job, jf_history_save(t->trainer, path)) : 0;
    bool draws = is_first_rank();
    failed |=
        t->misses_reference | report(&t->job, draws && t->outputs ? plot_draws(&t->job) : JF_OK);
    const jf_history *history = jf_trainer_history(t->trainer);
    return report(&t->job, draws ? plot_results(&t->job, t->outputs, history) : JF_OK) | failed;
}

/* Each file is tried whatever became of the others, the most valuable first. */
static int save_all(Training *t, bool has_results) {
    const Job *job = &t->job;
    const char *path = job->options->checkpoint_path;
    bool saved = path && report(job, jf_checkpoint_save(t->trainer, path)) == 0;
    int lost = !has_results || report(job, save_results(t)) != 0 ||
               (!job->options->result_path && flush_output() != 0);
    (void)jf_ranks_largest(process_ranks(), &lost);
    bool delivered = !lost;
    if (!delivered && saved)
        say_how_to_resume(t, path);
    else if (!delivered)
        rescue(t);
    int failed = save_records(t);
    if (delivered && path && !saved)
        rescue(t);
    return failed || !delivered || (path && !saved) ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* After a loss that is not finite there are still results: those of the last good parameters. */
static int train_and_save(Training *t) {
    jf_status status = run_stages(t);
    int failed = report(&t->job, status);
    int has_work = jf_trainer_progress(t->trainer)->step > 0;
    (void)jf_ranks_largest(process_ranks(), &has_work);
    if (failed && status != JF_ERROR_NUMERIC && !has_work)
        return failed;
    return save_all(t, !is_interrupted() && (status == JF_OK || status == JF_ERROR_NUMERIC)) |
           failed;
}

int command_train(const Options *options) {
    if (options->checkpoint_every && !options->checkpoint_path)
        return usage_error(options->command, "--checkpoint-every needs --checkpoint");
    Training t = {.started = seconds_now()};
    int exit_status = job_open(&t.job, options);
    if (exit_status == 0)
        exit_status = recipe_choose(&t.recipe, &t.job);
    if (exit_status == 0)
        exit_status = report(&t.job, prepare(&t));
    if (exit_status == 0)
        exit_status = train_and_save(&t);
    jf_arrays_destroy(t.outputs);
    jf_trainer_destroy(t.trainer);
    recipe_free(&t.recipe);
    job_close(&t.job);
    end_if_interrupted();
    return exit_status;
}
