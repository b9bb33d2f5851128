/* What a model adds to a graph: networks, sampled points and a loss. */
#ifndef JETFUSE_MODEL_H
#define JETFUSE_MODEL_H

#include <jetfuse/graph.h>

/* ---- Networks ----
 * These declare their parameters when first called with a name. A later call with the same name
 * applies the same network to other points. */

typedef jf_value (*jf_activation)(jf_graph *g, jf_value x);

/* x @ NAME_W0 + NAME_b0, the activation, and so on, with no activation after the last layer.
 * `widths` holds `count` numbers, the input's width first. Weights start from jf_glorot(), biases
 * from 0. */
JF_API jf_value jf_mlp(jf_graph *g, const char *name, jf_value x, int count, const int64_t *widths,
                       jf_activation activation);

/* The same with sine activations, the first layer's multiplied by `frequency`, and weights that
 * start uniform in a range that keeps activations spread evenly at any depth. */
JF_API jf_value jf_siren(jf_graph *g, const char *name, jf_value x, int count,
                         const int64_t *widths, double frequency);

/* [sin z, cos z] with z = 2 pi x @ NAME_B: 2 * `count` columns. NAME_B starts normal with the
 * given deviation, and is frozen unless `trained`. */
JF_API jf_value jf_fourier(jf_graph *g, const char *name, jf_value x, int64_t count,
                           double deviation, bool trained);

/* [sin(k w x), cos(k w x)] for k = 1 .. harmonics and w = 2 pi / period, from one column. Any
 * function of these is periodic in x. */
JF_API jf_value jf_periodic(jf_graph *g, jf_value x, double period, int harmonics);

/* ---- Tables ----
 * They are differentiable by the point and by the table. Outside it they hold its edge's values.
 * A table may have 2^24 entries, or more if its sizes are numbers and not names. */

/* numpy.interp. `xp` rises, and it and `fp` are vectors or single columns. `left` and `right`, the
 * values outside, may be all zeros for those of the ends. */
JF_API jf_value jf_interp(jf_graph *g, jf_value x, jf_value xp, jf_value fp, jf_value left,
                          jf_value right);

/* Samples a grid at `points` [N, D], for D up to 3. The grid has D axes and perhaps one more for C
 * channels, and the result is [N, 1] or [N, C]. Its first and last nodes lie at `low` and `high`.
 * `order` is 1 for linear, or 3 for a cubic with continuous slopes that is exact for quadratics. */
JF_API jf_value jf_grid_sample(jf_graph *g, jf_value grid, jf_value points, jf_value low,
                               jf_value high, int order);

/* A multiresolution hash grid over the unit cube, of up to 4 dimensions: `levels` * `features`
 * columns with two continuous derivatives. Its levels have from `coarsest` to `finest` cells a side
 * and at most `size` nodes, a power of two. Like a network, it declares a parameter: NAME_table. */
JF_API jf_value jf_hash_grid(jf_graph *g, const char *name, jf_value points, int levels,
                             int features, int64_t size, double coarsest, double finest);

/* The hash of a cell's three whole coordinates, as a real below 2^24. */
JF_API jf_value jf_spatial_hash(jf_graph *g, jf_value x, jf_value y, jf_value z);

/* ---- Points ----
 * Training renews a draw on the device every `every` steps; 0 keeps the first. Outside training it
 * is that first draw. The numbers depend on the program's seed and the draw's name alone. */

/* `shape` has one or two axes. Derivatives may be taken by a draw as by an input. */
JF_API jf_value jf_draw(jf_graph *g, const char *name, const char *shape, jf_value distribution,
                        int64_t every);

/* `rows` rows (a size, such as "256" or "B") picked at random, with replacement, from an input.
 * Batches with the same `rows` and `every`, from inputs with the same first size, pick the same
 * rows. */
JF_API jf_value jf_batch(jf_graph *g, const char *name, jf_value data, const char *rows,
                         int64_t every);

/* The `every` of a draw or a batch; -1 for any other value. */
JF_API int64_t jf_draw_every(const jf_graph *g, jf_value draw);

/* Moves a draw towards where `error`, one number per row, is large: on renewal a row is kept with
 * a chance that makes the density settle at 1 + |error| / mean(|error|) times the draw's own. */
JF_API void jf_resample(jf_graph *g, jf_value draw, jf_value error);

/* ---- The loss ---- */

/* Adds a scalar to the loss, which training lowers and which is the output "loss". */
JF_API void jf_minimize(jf_graph *g, jf_value scalar);

/* Adds weight * scalar to the loss; training logs the scalar under `name`. The weight is any
 * scalar: a constant, an input (to change it without a compile), a function of jf_step() (a
 * schedule) or jf_balanced(). */
JF_API void jf_term(jf_graph *g, const char *name, jf_value scalar, jf_value weight);

/* A weight for one term. It starts at 1, and every `every` steps it moves so that the gradients of
 * all balanced terms have the same norm. */
JF_API jf_value jf_balanced(jf_graph *g, int64_t every);

/* The number of training steps done so far. */
JF_API jf_value jf_step(jf_graph *g);

/* The loss as it stands; all zeros if there is none. */
JF_API jf_value jf_loss(const jf_graph *g);

/* A weight for each residual, which stops gradients: exp(-epsilon * the sum of the mean squared
 * residuals of all earlier times). The range of `t` is cut into `bins` equal parts for that. */
JF_API jf_value jf_causal(jf_graph *g, jf_value residual, jf_value t, jf_value epsilon, int bins);

/* A scalar that training measures every `every` steps and at the end of each stage, as it would an
 * output. It is no part of the loss, but see jf_stage's `until` and `best`. */
JF_API void jf_metric(jf_graph *g, const char *name, jf_value scalar, int64_t every);

/* ---- Time windows ----
 * Training runs the whole recipe in each window in turn, from the parameters of the one before. */

#define JF_MAX_WINDOWS 256

/* Cuts the time between two scalars into `count` equal windows. */
JF_API void jf_windows(jf_graph *g, int64_t count, jf_value start, jf_value end);

/* Of the window that is being trained: its number from 0, which is the frozen param "window", and
 * its first and last time. */
JF_API jf_value jf_window(jf_graph *g);
JF_API jf_value jf_window_start(jf_graph *g);
JF_API jf_value jf_window_end(jf_graph *g);

/* `value` as it was in the window before, with that window's parameters, start and end. In the
 * first window it is `first`. This adds a frozen param NAME_previous for each param NAME. */
JF_API jf_value jf_previous(jf_graph *g, jf_value value, jf_value first);

/* One field over all time: `value` as it is in the window that `t` lies in, or NaN if training has
 * not reached that. This adds a frozen param NAME_windows for each param NAME. */
JF_API jf_value jf_stitch(jf_graph *g, jf_value value, jf_value t);

#endif
