/* A training recipe: the optimisers to run, one stage after another. */
#ifndef JETFUSE_RECIPE_H
#define JETFUSE_RECIPE_H

#include <jetfuse/graph.h>

typedef enum jf_optimizer {
    JF_ADAM = 0,
    JF_SGD,
    JF_LBFGS, /* with a strong Wolfe line search */
    JF_LM,    /* Levenberg-Marquardt, for a loss that is a weighted sum of squares */
    JF_SOAP   /* Adam in the eigenbases of each matrix's gradients, for wide networks */
} jf_optimizer;

typedef enum jf_schedule {
    JF_CONSTANT = 0,
    JF_EXPONENTIAL, /* from lr to final_lr over the stage */
    JF_COSINE,      /* the same, along half a cosine */
    JF_PLATEAU      /* times `factor` after `patience` steps without a new lowest loss */
} jf_schedule;

typedef enum jf_acceleration {
    JF_GEODESIC = 0, /* each step bends with the residuals' curvature */
    JF_NO_ACCELERATION
} jf_acceleration;

typedef struct jf_stage {
    size_t struct_size;
    jf_optimizer optimizer;
    int64_t steps;          /* default 1000 */
    jf_dtype dtype;         /* default: the program's, but f64 for Levenberg-Marquardt */
    jf_precision precision; /* default: the program's */
    double target_loss;     /* stop once the loss is below this; default: never */

    /* Adam, SGD and SOAP. No number here causes a compile when it changes. */
    double lr; /* default 1e-3 */
    jf_schedule schedule;
    double final_lr;     /* default lr / 100; on a plateau the lowest rate, default 0 */
    int64_t warmup;      /* steps over which the rate rises from 0 */
    int64_t patience;    /* default 500 */
    double factor;       /* default 0.5 */
    double beta1, beta2; /* default 0.9 and 0.999, for SOAP 0.95 and 0.99; negative for 0 */
    double epsilon;      /* default 1e-8 */
    double momentum;     /* SGD */
    double weight_decay; /* decoupled from the gradient, as in AdamW */
    double clip;         /* the largest norm of the whole gradient; default: none */

    /* L-BFGS and Levenberg-Marquardt. */
    int history;      /* L-BFGS: pairs kept; default 50 */
    double damping;   /* Levenberg-Marquardt: at the start; default: from the Jacobian */
    double tolerance; /* stop when progress, relative to the loss, is below this */

    /* For this stage alone. Each is a list with commas, which the library copies. */
    const char *freeze;  /* "k, net": params and networks to hold still, beside jf_freeze()'s */
    const char *terms;   /* "data, edge": the only terms in the loss; the rest are still logged */
    const char *weights; /* "edge=10, pde=ramp": for a term, a number or a named scalar */

    jf_acceleration acceleration; /* Levenberg-Marquardt */
    int refresh;                  /* SOAP: steps between renewals of its bases; default 10 */

    /* By the graph's metrics, whenever they are measured. */
    const char *until;     /* "error < 1e-4, score > 0.9": stop once one of these holds */
    const char *best;      /* "error": end with the parameters at which this was lowest */
    int64_t best_patience; /* stop after so many steps without a new best; default: never */
} jf_stage;

#define JF_STAGE_INIT JF_INIT(jf_stage)

/* Appends a stage to the graph's recipe. */
JF_API void jf_add_stage(jf_graph *g, const jf_stage *stage);

/* A stage of the recipe, or NULL past the last. Valid until a stage is added. It may be copied,
 * changed and passed back with its struct_size as it is. */
JF_API const jf_stage *jf_graph_stage(const jf_graph *g, int index);

/* ---- Wrappers that fill in struct_size: see base.h ---- */

static inline void jf_add_stage_sized(jf_graph *g, const jf_stage *stage) {
    JF_FILL_SIZE(jf_stage, stage)
    jf_add_stage(g, stage);
}
#define jf_add_stage jf_add_stage_sized

#endif
