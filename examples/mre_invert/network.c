/* One network gives the displacement u and the stress, and another the modulus mu. They must meet
 *     the data:      u = measured
 *     the balance:   div stress + u = 0
 *     Hooke's law:   stress = mu * strain(u), apart from a pressure
 * With the stress as an unknown of its own, only first derivatives occur and none of mu, so the
 * equations also hold across the edge of an inclusion. A complex value is two columns. */
#include "network.h"

#include <inttypes.h>
#include <jetfuse/model.h>
#include <stdio.h>

enum { WAVE_WIDTH = 64, MODULUS_WIDTH = 32 };

static const double pressure_scale = 2;   /* it tends to be larger than the other stresses */
static const double modulus_scale = 0.3;  /* so that it changes more slowly than the wave */
static const double physics_weight = 0.4; /* against the data's 1 */
static const double bulk_slope = 0.02;    /* a pressure wave's wavenumber, roughly */
static const double gentle_slope = 0.02;  /* of log mu; below it, roughness is quadratic */

/* The squared residuals so far, and what they are made from. */
typedef struct {
    jf_graph *g;
    int dims;
    jf_value axes[3];
    jf_value unknowns; /* the wave network's output: the components of u, then stresses */
    jf_value inertial; /* u without bulk motion, for the scalar models */
    int taken;         /* complex columns of it that have a meaning */
    jf_value softer, stiffer_re, stiffer_im; /* |mu|^(-1/2), and mu times that */
    jf_value balance, hooke;
} Physics;

static jf_value column_of(jf_graph *g, jf_value x, int column) {
    return jf_slice(g, x, -1, column, column + 1, 1);
}

static jf_value complex_column(jf_graph *g, jf_value x, int column) {
    return jf_slice(g, x, -1, 2 * column, 2 * column + 2, 1);
}

static jf_value displacement(const Physics *p, int component) {
    return complex_column(p->g, p->unknowns, component);
}

static jf_value next_unknown(Physics *p) { return complex_column(p->g, p->unknowns, p->taken++); }

static jf_value slope(const Physics *p, jf_value value, int axis) {
    return jf_d(p->g, value, p->axes[axis]);
}

static jf_value add_square(jf_graph *g, jf_value sum, jf_value residual) {
    return jf_add(g, sum, jf_square(g, residual));
}

/* a - mu b, divided by sqrt|mu| so that its square favours neither a soft nor a stiff modulus. */
static jf_value mismatch(const Physics *p, jf_value a, jf_value b) {
    jf_graph *g = p->g;
    jf_value turned[2];
    turned[0] = jf_neg(g, column_of(g, b, 1));
    turned[1] = column_of(g, b, 0);
    jf_value product = jf_add(g, jf_mul(g, p->stiffer_re, b),
                              jf_mul(g, p->stiffer_im, jf_concat(g, 2, turned, -1)));
    return jf_sub(g, jf_mul(g, p->softer, a), product);
}

/* div(mu grad u) + u = 0 for one component, or mu lap u + u = 0 if mu is taken as uniform. */
static void add_scalar_wave(Physics *p, int component, bool uniform) {
    jf_graph *g = p->g;
    jf_value u = complex_column(g, p->inertial, component), force = jf_const(g, 0);
    for (int axis = 0; axis < p->dims; axis++) {
        jf_value flux = next_unknown(p), strain = slope(p, displacement(p, component), axis);
        force = jf_add(g, force, slope(p, flux, axis));
        p->hooke =
            add_square(g, p->hooke, uniform ? jf_sub(g, flux, strain) : mismatch(p, flux, strain));
    }
    p->balance =
        add_square(g, p->balance, uniform ? mismatch(p, jf_neg(g, u), force) : jf_add(g, force, u));
}

/* div(mu (grad u + grad u^T)) + grad pressure + u = 0. The pressure is free, so this holds for any
 * Poisson's ratio. */
static void add_elastic_wave(Physics *p) {
    jf_graph *g = p->g;
    jf_value stress[3][3], pressure = jf_scale(g, pressure_scale, next_unknown(p)),
                           dilation = jf_const(g, 0);
    int last = p->dims - 1;
    for (int i = 0; i <= last; i++)
        dilation = jf_add(g, dilation, jf_scale(g, 1.0 / p->dims, slope(p, displacement(p, i), i)));
    stress[last][last] = pressure;
    for (int i = 0; i < last; i++) {
        jf_value normal = next_unknown(p);
        jf_value stretch = jf_sub(g, slope(p, displacement(p, i), i), dilation);
        p->hooke = add_square(g, p->hooke, mismatch(p, normal, jf_scale(g, 2, stretch)));
        stress[i][i] = jf_add(g, pressure, normal);
        stress[last][last] = jf_sub(g, stress[last][last], normal);
        for (int j = i + 1; j <= last; j++) {
            stress[i][j] = stress[j][i] = next_unknown(p);
            jf_value shear =
                jf_add(g, slope(p, displacement(p, i), j), slope(p, displacement(p, j), i));
            p->hooke = add_square(g, p->hooke, mismatch(p, stress[i][j], shear));
        }
    }
    for (int i = 0; i <= last; i++) {
        jf_value force = displacement(p, i);
        for (int j = 0; j <= last; j++)
            force = jf_add(g, force, slope(p, stress[i][j], j));
        p->balance = add_square(g, p->balance, force);
    }
}

static int elastic_components(const Design *design) {
    return design->model == MODEL_ELASTIC ? design->dims : 0;
}

/* Between [points, patches, k], which derivatives take, and [patches, points, k], which products
 * take. */
static jf_value swap_rows(jf_graph *g, jf_value x) {
    return jf_rank(g, x) == 3 ? jf_transpose(g, x, 3, (int[]){1, 0, 2}) : x;
}

typedef struct {
    char text[72];
} Shape;

/* [`before`, patches, rows, columns], without `rows` if that is 0. A single patch gets no axis. */
static Shape stacked(const Design *design, const char *before, int64_t rows, int64_t columns) {
    char patches[24] = "", middle[24] = "";
    if (design->patches > 1)
        snprintf(patches, sizeof patches, "%" PRId64 ", ", design->patches);
    if (rows)
        snprintf(middle, sizeof middle, "%" PRId64 ", ", rows);
    Shape shape;
    snprintf(shape.text, sizeof shape.text, "%s%s%s%" PRId64, before, patches, middle, columns);
    return shape;
}

/* It is declared at its first use. */
static jf_value shared_param(jf_graph *g, const char *name, Shape shape, jf_value initial) {
    jf_value found = jf_find(g, name);
    return found.node ? found : jf_param(g, name, shape.text, initial);
}

/* As jf_mlp(), with weights for each patch. */
static jf_value stacked_mlp(jf_graph *g, const Design *design, const char *network, jf_value x,
                            int count, const int64_t *widths, jf_activation activation) {
    for (int layer = 0; layer + 1 < count; layer++) {
        char name[32];
        snprintf(name, sizeof name, "%s_W%d", network, layer);
        jf_value weights = shared_param(
            g, name, stacked(design, "", widths[layer], widths[layer + 1]), jf_glorot(g));
        snprintf(name, sizeof name, "%s_b%d", network, layer);
        jf_value bias = shared_param(
            g, name, stacked(design, "", design->patches > 1, widths[layer + 1]), jf_const(g, 0));
        x = jf_add(g, jf_matmul(g, layer ? activation(g, x) : x, weights), bias);
    }
    return x;
}

static jf_value fourier_features(jf_graph *g, jf_value x, const char *frequencies) {
    jf_value angles = jf_matmul(g, x, jf_find(g, frequencies)), parts[2];
    parts[0] = jf_sin(g, angles);
    parts[1] = jf_cos(g, angles);
    return jf_concat(g, 2, parts, -1);
}

static jf_value wave_network(jf_graph *g, const Design *design, jf_value x) {
    int elastic = elastic_components(design);
    int stresses = elastic * (elastic + 1) / 2 + (design->components - elastic) * design->dims;
    int64_t unknowns = design->components + stresses;
    int64_t widths[] = {2 * design->wave_features, WAVE_WIDTH, WAVE_WIDTH, WAVE_WIDTH,
                        2 * unknowns};
    return swap_rows(
        g, stacked_mlp(g, design, "wave", fourier_features(g, x, "wave_B"), 5, widths, jf_silu));
}

/* A pressure wave is so long that it shows as a linear function, whose inertia no shear bears. */
static jf_value without_bulk_motion(jf_graph *g, const Design *design, jf_value unknowns,
                                    jf_value x) {
    int64_t widths[] = {design->dims, 2 * (int64_t)design->components};
    jf_value u = jf_slice(g, unknowns, -1, 0, widths[1], 1);
    if (!design->bulk_motion || elastic_components(design) == design->components)
        return u;
    return jf_sub(g, u,
                  swap_rows(g, stacked_mlp(g, design, "bulk", jf_scale(g, bulk_slope, x), 2, widths,
                                           jf_tanh)));
}

/* The logarithm of mu, so that mu stays positive and a soft inclusion counts like a stiff one. */
static jf_value modulus_network(jf_graph *g, const Design *design, jf_value x) {
    int64_t widths[] = {2 * design->modulus_features, MODULUS_WIDTH, MODULUS_WIDTH, 2};
    jf_value change =
        swap_rows(g, stacked_mlp(g, design, "modulus", fourier_features(g, x, "modulus_B"), 4,
                                 widths, jf_tanh));
    return jf_add(g, jf_scale(g, modulus_scale, change), jf_find(g, "log_start"));
}

/* Total variation, which lets the modulus jump but not ripple. */
static jf_value roughness(const Physics *p, jf_value log_modulus) {
    jf_graph *g = p->g;
    jf_value sum = jf_const(g, gentle_slope * gentle_slope / 2);
    for (int axis = 0; axis < p->dims; axis++)
        sum = add_square(g, sum, slope(p, log_modulus, axis));
    jf_value steepness = jf_sqrt(g, jf_add(g, column_of(g, sum, 0), column_of(g, sum, 1)));
    return jf_mean(g, jf_mul(g, jf_find(g, "smoothing"), steepness));
}

static void declare_inputs(jf_graph *g, const Design *design) {
    int dims = design->dims;
    jf_input(g, "x", stacked(design, "N, ", 0, dims).text);
    jf_input(g, "measured", stacked(design, "N, ", 0, 2 * design->components).text);
    jf_input(g, "trust", stacked(design, "N, ", 0, 1).text);
    jf_input(g, "smoothing", stacked(design, "", 0, 1).text);
    jf_input(g, "half_voxel", dims == 3 ? "3" : "2");
    jf_param(g, "wave_B", stacked(design, "", dims, design->wave_features).text, jf_const(g, 0));
    jf_input(g, "modulus_B", stacked(design, "", dims, design->modulus_features).text);
    jf_input(g, "log_start", "2");
    jf_input(g, "ramp_steps", "");
}

/* The equations are tested anywhere inside a voxel, so the networks cannot bend between voxels. */
static void add_physics_terms(jf_graph *g, const Design *design, jf_value voxels, jf_value trust) {
    char shape[48];
    snprintf(shape, sizeof shape, "%" PRId64 ", %d", design->batch, design->dims);
    jf_value half = jf_find(g, "half_voxel");
    jf_value offset = jf_draw(g, "offset", shape, jf_uniform(g, jf_neg(g, half), half), 1);
    jf_value x = jf_add(g, voxels, offset), log_modulus = modulus_network(g, design, x);

    Physics p = {g, design->dims, .unknowns = wave_network(g, design, x),
                 .taken = design->components};
    for (int axis = 0; axis < design->dims; axis++)
        p.axes[axis] = jf_column(g, offset, axis);
    jf_value root = jf_exp(g, jf_scale(g, 0.5, column_of(g, log_modulus, 0))),
             angle = column_of(g, log_modulus, 1);
    p.softer = jf_div(g, jf_const(g, 1), root);
    p.stiffer_re = jf_mul(g, root, jf_cos(g, angle));
    p.stiffer_im = jf_mul(g, root, jf_sin(g, angle));
    p.inertial = without_bulk_motion(g, design, p.unknowns, x);
    p.balance = p.hooke = jf_const(g, 0);
    if (design->model == MODEL_ELASTIC)
        add_elastic_wave(&p);
    for (int c = elastic_components(design); c < design->components; c++)
        add_scalar_wave(&p, c, design->model == MODEL_HELMHOLTZ);

    /* The data come first: until they are fitted, the equations would pull u to zero. */
    jf_value ramp = jf_minimum(g, jf_const(g, 1), jf_div(g, jf_step(g), jf_find(g, "ramp_steps")));
    jf_value weight = jf_scale(g, physics_weight / design->components, ramp);
    jf_term(g, "balance", jf_mean(g, jf_mul(g, trust, p.balance)), weight);
    jf_term(g, "hooke", jf_mean(g, jf_mul(g, trust, p.hooke)), weight);
    jf_term(g, "roughness", roughness(&p, log_modulus), ramp);
}

static jf_value places(jf_graph *g, jf_value x) {
    return jf_mul(g, swap_rows(g, x), jf_find(g, "half_voxel"));
}

static jf_value misfit_at(jf_graph *g, const Design *design, jf_value voxels, jf_value measured) {
    jf_value fitted =
        jf_slice(g, wave_network(g, design, voxels), -1, 0, 2 * design->components, 1);
    return jf_square(g, jf_sub(g, fitted, measured));
}

jf_graph *build_network(const Design *design) {
    jf_graph *g = jf_graph_create();
    char rows[24];
    snprintf(rows, sizeof rows, "%" PRId64, design->batch);
    declare_inputs(g, design);
    jf_value voxels = places(g, jf_batch(g, "x_batch", jf_find(g, "x"), rows, 1));
    jf_value measured = jf_batch(g, "measured_batch", jf_find(g, "measured"), rows, 1);
    jf_value trust = jf_batch(g, "trust_batch", jf_find(g, "trust"), rows, 1);

    jf_value misfit = misfit_at(g, design, voxels, measured);
    jf_term(g, "data", jf_mean(g, jf_mul(g, trust, misfit)), jf_const(g, 1));
    add_physics_terms(g, design, voxels, trust);
    jf_value all = places(g, jf_find(g, "x"));
    jf_output(g, "log_modulus", modulus_network(g, design, all));
    jf_output(g, "misfit", misfit_at(g, design, all, jf_find(g, "measured")));
    return g;
}
