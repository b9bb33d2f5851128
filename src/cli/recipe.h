/* The stages to train by: the file's, as the options change them. */
#ifndef JF_CLI_RECIPE_H
#define JF_CLI_RECIPE_H

#include "cli/job.h"

typedef struct {
    jf_stage *stages;
    int count;
    jf_dtype dtype;   /* the widest of any stage */
    jf_graph *parsed; /* from --recipe; it owns the texts of the stages */
} Recipe;

bool overrides_recipe(const Options *options);

/* Returns 0, or an exit status after a message. Either way, free the recipe. */
int recipe_choose(Recipe *recipe, const Job *job);
void recipe_free(Recipe *recipe);

/* The stage to go on with from a checkpoint; `count` if none is left in its window. */
int recipe_resume(const Recipe *recipe, const Options *options, const jf_progress *progress);

#endif
