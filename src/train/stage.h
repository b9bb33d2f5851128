/* A stage's defaults, its limits, and its fields as plain numbers. */
#ifndef JF_TRAIN_STAGE_H
#define JF_TRAIN_STAGE_H

#include "fuse/target.h"

#include <jetfuse/recipe.h>

/* Checks a stage and fills in its defaults. A caller's goes through READ_OPTIONS() first. */
jf_status stage_resolve(jf_stage *resolved, const jf_stage *given, Mode program_mode);

/* Whether its optimiser takes steps at a learning rate, with no search. */
static inline bool stage_descends(const jf_stage *stage) {
    return stage->optimizer != JF_LBFGS && stage->optimizer != JF_LM;
}

bool stages_equal(const jf_stage *a, const jf_stage *b);

/* Whether both choose the same terms, weights and frozen parameters. */
bool stage_choices_equal(const jf_stage *a, const jf_stage *b);

/* The fields that are texts. The name is NULL past the last. */
const char *stage_text_name(int which);
const char **stage_text(jf_stage *stage, int which);

/* The fields that are numbers, likewise. */
const char *stage_field_name(int field);
double stage_field(const jf_stage *stage, int field);
jf_status stage_set_field(jf_stage *stage, int field, double number);

#endif
