/* Unwrapping works on all offsets at once. The phase difference between two neighbours is itself a
 * sinusoid in time, which tells its wraps even where it exceeds pi. The harmonics of these
 * differences are added up along a spanning tree that takes the purest sinusoids first. */
#include "harmonic.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    double cost;
    size_t voxel;
    double complex harmonic; /* what the voxel gets by this edge */
} Edge;

typedef struct {
    const Series *series;
    double complex *turns; /* exp(i w t) at each offset */
    double *samples;       /* one number for each offset */
    Edge *heap;
    size_t queued;
    size_t *region; /* the voxels reached from one seed */
    Map harmonic;   /* NaN until a voxel is reached */
} Unwrapping;

static double complex *make_turns(size_t offsets) {
    double complex *turns = allocate(offsets, sizeof *turns);
    for (size_t k = 0; k < offsets; k++)
        turns[k] = cexp(2 * M_PI * I * (double)k / (double)offsets);
    return turns;
}

Map first_harmonic(const Series *series, double *share) {
    double complex *turns = make_turns(series->offsets);
    Map harmonic = map_create(series->grid);
    double held = 0, moving = 0, offsets = (double)series->offsets;
    bool real = true;
    for (size_t i = 0, count = grid_count(series->grid); i < count; i++) {
        const double complex *values = series->values + i * series->offsets;
        double complex mean = 0;
        for (size_t k = 0; k < series->offsets; k++)
            mean += values[k] / offsets;
        for (size_t k = 0; k < series->offsets; k++) {
            harmonic[i] += 2 * (values[k] - mean) * conj(turns[k]) / offsets;
            moving += is_known(mean) ? squared(values[k] - mean) / offsets : 0;
            real &= !is_known(mean) || cimag(values[k]) == 0;
        }
        held += is_known(mean) ? squared(harmonic[i]) : 0;
    }
    *share = held / (real ? 2 : 4) / moving;
    free(turns);
    return harmonic;
}

static double wrap(double angle) { return angle - 2 * M_PI * rint(angle / (2 * M_PI)); }

static double phase_at(const Series *series, size_t voxel, size_t offset) {
    return creal(series->values[voxel * series->offsets + offset]);
}

static bool has_phase(const Series *series, size_t voxel) {
    double sum = 0;
    for (size_t k = 0; k < series->offsets; k++)
        sum += phase_at(series, voxel, k);
    return isfinite(sum);
}

/* The sinusoid through the samples, each unwrapped to lie nearest to `guess`. Of sinusoids that fit
 * equally well, the smallest costs least. */
static Edge fit_near(const Unwrapping *u, double complex guess) {
    double offsets = (double)u->series->offsets, power = 0;
    double complex correction = 0;
    for (size_t k = 0; k < u->series->offsets; k++) {
        double rest = wrap(u->samples[k] - creal(guess * u->turns[k]));
        correction += 2 * rest * conj(u->turns[k]) / offsets;
        power += rest * rest / offsets;
    }
    return (Edge){power - squared(correction) / 2 + 0.01 * squared(guess + correction),
                  .harmonic = guess + correction};
}

/* Two samples about a quarter period apart fix a sinusoid; each may be a turn off. */
static Edge cross_edge(Unwrapping *u, size_t from, size_t to) {
    const Series *series = u->series;
    for (size_t k = 0; k < series->offsets; k++)
        u->samples[k] = wrap(phase_at(series, to, k) - phase_at(series, from, k));
    size_t quarter = (series->offsets + 1) / 4;
    Edge best = fit_near(u, 0);
    for (int first = -1; first <= 1 && best.cost > 0.05; first++) {
        for (int second = -1; second <= 1; second++) {
            double re = u->samples[0] + 2 * M_PI * first,
                   later = u->samples[quarter] + 2 * M_PI * second;
            double im = (re * creal(u->turns[quarter]) - later) / cimag(u->turns[quarter]);
            Edge edge = fit_near(u, re + I * im);
            best = edge.cost < best.cost ? edge : best;
        }
    }
    return (Edge){best.cost, to, u->harmonic[from] + best.harmonic};
}

static void push(Unwrapping *u, Edge edge) {
    size_t at = u->queued++;
    for (; at > 0 && u->heap[(at - 1) / 2].cost > edge.cost; at = (at - 1) / 2)
        u->heap[at] = u->heap[(at - 1) / 2];
    u->heap[at] = edge;
}

static Edge pop(Unwrapping *u) {
    Edge cheapest = u->heap[0], last = u->heap[--u->queued];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < u->queued; at = child) {
        child += child + 1 < u->queued && u->heap[child + 1].cost < u->heap[child].cost;
        if (u->heap[child].cost >= last.cost)
            break;
        u->heap[at] = u->heap[child];
    }
    u->heap[at] = last;
    return cheapest;
}

/* Prim's algorithm, within a slice, since the phase may jump between slices. Returns the size of
 * the region. */
static size_t grow_region(Unwrapping *u, size_t seed) {
    const Grid *grid = u->series->grid;
    size_t reached = 0;
    for (push(u, (Edge){.voxel = seed}); u->queued;) {
        Edge edge = pop(u);
        if (is_known(u->harmonic[edge.voxel]))
            continue;
        u->harmonic[edge.voxel] = edge.harmonic;
        u->region[reached++] = edge.voxel;
        for (int side = 0; side < 4; side++) {
            size_t next;
            if (grid_neighbour(grid, edge.voxel, side, &next) && !is_known(u->harmonic[next]) &&
                has_phase(u->series, next))
                push(u, cross_edge(u, edge.voxel, next));
        }
    }
    return reached;
}

/* Differences leave a constant open. A region's mean motion is small, so it does not wrap from one
 * offset to the next. */
static void settle_constant(Unwrapping *u, size_t size) {
    const Series *series = u->series;
    double complex mean = 0, motion = 0;
    for (size_t i = 0; i < size; i++)
        mean += u->harmonic[u->region[i]] / (double)size;
    for (size_t k = 0; k < series->offsets; k++) {
        size_t next = (k + 1) % series->offsets;
        double complex step = 0;
        for (size_t i = 0; i < size; i++) {
            size_t voxel = u->region[i];
            double known = creal((u->harmonic[voxel] - mean) * (u->turns[next] - u->turns[k]));
            step += cexp(I * (phase_at(series, voxel, next) - phase_at(series, voxel, k) - known));
        }
        motion += 2 * carg(step) * conj(u->turns[k]) / (double)series->offsets;
    }
    for (size_t i = 0; i < size; i++)
        u->harmonic[u->region[i]] += motion / (u->turns[1] - 1) - mean;
}

Map unwrapped_harmonic(const Series *series) {
    size_t count = grid_count(series->grid), area = grid_stride(series->grid, 2);
    Unwrapping u = {series,
                    make_turns(series->offsets),
                    allocate(series->offsets, sizeof(double)),
                    .heap = allocate(2 * area + 1, sizeof(Edge)),
                    .region = allocate(area, sizeof(size_t)),
                    .harmonic = map_create(series->grid)};
    for (size_t i = 0; i < count; i++)
        u.harmonic[i] = NAN;
    for (size_t i = 0; i < count; i++)
        if (!is_known(u.harmonic[i]) && has_phase(series, i))
            settle_constant(&u, grow_region(&u, i));
    free(u.turns);
    free(u.samples);
    free(u.heap);
    free(u.region);
    return u.harmonic;
}
