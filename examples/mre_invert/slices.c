/* A wave that crosses the slices changes its phase between them too, so making neighbours alike is
 * only a start. The turns are then those that best meet lap s + k^2 s = 0, where s is the slopes
 * within a slice. */
#include "slices.h"

#include <math.h>
#include <stdlib.h>

/* What the residual at a slice is a sum of. ACROSS is the Laplacian within it, times dz^2. */
enum { BELOW, HERE, ABOVE, ACROSS, TERMS };

/* Sums of conj(term i) term j over a slice. */
typedef double complex Gram[TERMS][TERMS];

typedef struct {
    Gram *grams;
    int64_t slices;
} Stack;

/* Takes `s` over. */
static void add_signal(const Stack *stack, const Grid *planes, Map s, double width) {
    Map across = map_laplacian(planes, s);
    size_t area = grid_stride(planes, 2), count = grid_count(planes);
    for (size_t i = 0; i < count; i++)
        s[i] = is_known(across[i]) ? s[i] : NAN;
    Map smooth = map_copy(planes, s);
    map_smooth(planes, smooth, width);
    map_smooth(planes, across, width);
    for (size_t i = area; i + area < count; i++) {
        if (!is_known(s[i - area] + s[i] + s[i + area]))
            continue;
        double complex terms[] = {smooth[i - area], smooth[i], smooth[i + area],
                                  across[i] * squared(planes->spacing[2])};
        for (int a = 0; a < TERMS; a++)
            for (int b = 0; b < TERMS; b++)
                stack->grams[i / area][a][b] += conj(terms[a]) * terms[b];
    }
    free(across);
    free(smooth);
    free(s);
}

/* `turns[z]` is given to slice z + 1 against slice z. */
static void weigh_terms(const double *turns, int64_t z, double complex here,
                        double complex weights[TERMS]) {
    weights[BELOW] = cexp(-I * turns[z - 1]);
    weights[HERE] = here;
    weights[ABOVE] = cexp(I * turns[z]);
    weights[ACROSS] = 1;
}

/* The product of one term with the weighted sum of the others. */
static double complex against_others(Gram gram, int term, const double complex weights[TERMS]) {
    double complex sum = 0;
    for (int other = 0; other < TERMS; other++)
        sum += other == term ? 0 : gram[term][other] * weights[other];
    return sum;
}

/* The squared residual over the signal's power. `*here` becomes the best (k dz)^2 - 2. */
static double residual(const Stack *stack, const double *turns, double complex *here) {
    double complex weights[TERMS], projection = 0;
    double power = 0, others = 0;
    for (int64_t z = 1; z + 1 < stack->slices; z++) {
        weigh_terms(turns, z, 0, weights);
        power += creal(stack->grams[z][HERE][HERE]);
        projection += against_others(stack->grams[z], HERE, weights);
        for (int term = 0; term < TERMS; term++)
            others += creal(conj(weights[term]) * (against_others(stack->grams[z], term, weights) +
                                                   stack->grams[z][term][term] * weights[term]));
    }
    *here = -projection / power;
    return others / power - squared(*here);
}

/* Sets each turn in its own best place. */
static void relax(const Stack *stack, double *turns) {
    double complex here, weights[TERMS];
    residual(stack, turns, &here);
    for (int64_t z = 0; z + 1 < stack->slices; z++) {
        double complex pull = 0;
        if (z > 0) {
            weigh_terms(turns, z, here, weights);
            pull -= against_others(stack->grams[z], ABOVE, weights);
        }
        if (z + 2 < stack->slices) {
            weigh_terms(turns, z + 1, here, weights);
            pull -= conj(against_others(stack->grams[z + 1], BELOW, weights));
        }
        turns[z] = pull != 0 ? carg(pull) : turns[z];
    }
}

/* The turn that makes two slices most alike. */
static double likening_turn(const Stack *stack, int64_t z) {
    return -carg(z > 0 ? stack->grams[z][HERE][ABOVE] : stack->grams[1][BELOW][HERE]);
}

/* The wave's own step is the same throughout, and is searched for. */
static void start_turns(const Stack *stack, double *turns) {
    enum { TRIALS = 60 };
    double least = INFINITY, best = 0;
    for (int trial = -TRIALS; trial <= TRIALS + 1; trial++) {
        double step = trial <= TRIALS ? 1.5 * trial / TRIALS : best;
        double complex here;
        for (int64_t z = 0; z + 1 < stack->slices; z++)
            turns[z] = likening_turn(stack, z) + step;
        /* A single plane wave fits any step; the smallest is taken. */
        double found = residual(stack, turns, &here) * (1 + step * step);
        best = found < least ? step : best;
        least = fmin(least, found);
    }
}

static double align_together(Field *field, double width) {
    Grid planes = field_in_slices(field).grid;
    Stack stack = {allocate((size_t)planes.size[2], sizeof(Gram)), planes.size[2]};
    for (int c = 0; c < field->components; c++)
        for (int axis = 0; axis < 2; axis++)
            add_signal(&stack, &planes, map_slope(&planes, field->wave[c], axis), width);
    double *turns = allocate((size_t)stack.slices, sizeof *turns), largest = 0, total = 0;
    double complex here;
    double before = residual(&stack, turns, &here);
    start_turns(&stack, turns);
    for (int sweep = 0; sweep < 200; sweep++)
        relax(&stack, turns);
    double after = residual(&stack, turns, &here);
    bool better = before > 2 * after + 0.02 * squared(here + 2);
    size_t area = grid_stride(&planes, 2);
    for (size_t z = 1; better && z < (size_t)stack.slices; z++) {
        largest = fmax(largest, fabs(turns[z - 1]));
        total += turns[z - 1];
        double complex turn = cexp(I * total);
        for (int c = 0; c < field->components; c++)
            for (size_t i = z * area; i < (z + 1) * area; i++)
                field->wave[c][i] *= turn;
    }
    free(turns);
    free(stack.grams);
    return largest;
}

/* Components are scanned one after the other, so they need not share their jumps. */
double align_slices(Field *field, double width) {
    double largest = align_together(field, width);
    for (int c = 0; c < field->components && field->components > 1; c++)
        largest = fmax(largest, align_together(&(Field){field->grid, 1, {field->wave[c]}}, width));
    return largest;
}
