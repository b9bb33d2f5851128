#include "field.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool report(jf_status status) {
    if (status != JF_OK)
        fprintf(stderr, "mre_invert: %s\n", jf_last_error());
    return status == JF_OK;
}

void check(jf_status status) {
    if (!report(status))
        exit(1);
}

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (memory)
        return memory;
    fputs("mre_invert: out of memory\n", stderr);
    exit(1);
}

static void say(const char *kind, const char *format, va_list arguments) {
    fflush(stdout);
    fputs(kind, stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
}

void note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say("note: ", format, arguments);
    va_end(arguments);
}

void warn(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say("warning: ", format, arguments);
    va_end(arguments);
}

size_t grid_stride(const Grid *grid, int axis) {
    size_t stride = 1;
    for (int faster = 0; faster < axis; faster++)
        stride *= (size_t)grid->size[faster];
    return stride;
}

size_t grid_count(const Grid *grid) { return grid_stride(grid, 3); }

int64_t grid_place(const Grid *grid, size_t voxel, int axis) {
    return (int64_t)(voxel / grid_stride(grid, axis)) % grid->size[axis];
}

bool grid_neighbour(const Grid *grid, size_t voxel, int side, size_t *neighbour) {
    int axis = side / 2;
    *neighbour = side % 2 ? voxel + grid_stride(grid, axis) : voxel - grid_stride(grid, axis);
    return grid_place(grid, voxel, axis) != (side % 2 ? grid->size[axis] - 1 : 0);
}

bool is_known(double complex value) { return isfinite(creal(value)) && isfinite(cimag(value)); }

double squared(double complex value) {
    return creal(value) * creal(value) + cimag(value) * cimag(value);
}

Map map_create(const Grid *grid) { return allocate(grid_count(grid), sizeof(double complex)); }

Map map_copy(const Grid *grid, const double complex *map) {
    return memcpy(map_create(grid), map, grid_count(grid) * sizeof *map);
}

void map_absorb(const Grid *grid, Map sum, double factor, Map term) {
    for (size_t i = 0, count = grid_count(grid); i < count; i++)
        sum[i] += factor * term[i];
    free(term);
}

static Map apply_stencil(const Grid *grid, const double complex *map, int axis,
                         const double weights[3]) {
    Map result = map_create(grid);
    size_t stride = grid_stride(grid, axis), count = grid_count(grid);
    size_t span = stride * (size_t)grid->size[axis];
    for (size_t start = 0; start < count; start += span)
        for (size_t i = start; i < start + span; i++)
            result[i] = i < start + stride || i + stride >= start + span
                            ? NAN
                            : weights[0] * map[i - stride] + weights[1] * map[i] +
                                  weights[2] * map[i + stride];
    return result;
}

Map map_slope(const Grid *grid, const double complex *map, int axis) {
    double weight = 0.5 / grid->spacing[axis];
    return apply_stencil(grid, map, axis, (double[]){-weight, 0, weight});
}

Map map_curvature(const Grid *grid, const double complex *map, int axis) {
    double weight = 1 / (grid->spacing[axis] * grid->spacing[axis]);
    return apply_stencil(grid, map, axis, (double[]){weight, -2 * weight, weight});
}

Map map_laplacian(const Grid *grid, const double complex *map) {
    Map laplacian = map_curvature(grid, map, 0);
    for (int axis = 1; axis < grid->dims; axis++)
        map_absorb(grid, laplacian, 1, map_curvature(grid, map, axis));
    return laplacian;
}

/* A voxel as a term of a mean: all zeros if it is unknown or beyond the edge. */
typedef struct {
    double complex value;
    double weight;
} Term;

static void smooth_line(Map line, size_t stride, size_t length, const double *weights, size_t reach,
                        Term *padded) {
    for (size_t i = 0; i < length; i++)
        padded[reach + i] = is_known(line[i * stride]) ? (Term){line[i * stride], 1} : (Term){0};
    for (size_t i = 0; i < length; i++) {
        const Term *centre = padded + reach + i;
        Term sum = *centre;
        for (size_t k = 1; k <= reach; k++) {
            sum.value += weights[k] * ((centre - k)->value + (centre + k)->value);
            sum.weight += weights[k] * ((centre - k)->weight + (centre + k)->weight);
        }
        line[i * stride] = sum.weight > 0 ? sum.value / sum.weight : NAN;
    }
}

static void smooth_along(const Grid *grid, Map map, int axis, double voxels) {
    size_t length = (size_t)grid->size[axis], stride = grid_stride(grid, axis);
    size_t reach = (size_t)fmin(ceil(3 * voxels), (double)length);
    double *weights = allocate(reach + 1, sizeof *weights);
    Term *padded = allocate(length + 2 * reach, sizeof *padded);
    for (size_t k = 0; k <= reach; k++)
        weights[k] = exp(-0.5 * pow((double)k / voxels, 2));
    for (size_t start = 0, count = grid_count(grid); start < count; start += stride * length)
        for (size_t i = start; i < start + stride; i++)
            smooth_line(map + i, stride, length, weights, reach, padded);
    free(weights);
    free(padded);
}

void map_smooth(const Grid *grid, Map map, double metres) {
    for (int axis = 0; axis < grid->dims && metres > 0; axis++)
        smooth_along(grid, map, axis, metres / grid->spacing[axis]);
}

double map_mean_square(const Grid *grid, const double complex *map) {
    double sum = 0, known = 0;
    for (size_t i = 0, count = grid_count(grid); i < count; i++) {
        sum += is_known(map[i]) ? squared(map[i]) : 0;
        known += is_known(map[i]);
    }
    return sum / known;
}

/* The number that sorting would put at `rank`, by Hoare's selection, which reorders them. */
static double select_rank(double *numbers, int64_t count, int64_t rank) {
    for (int64_t low = 0, high = count - 1; low < high;) {
        double pivot = numbers[rank];
        int64_t left = low, right = high;
        while (left <= right) {
            while (numbers[left] < pivot)
                left++;
            while (pivot < numbers[right])
                right--;
            if (left > right)
                break;
            double moved = numbers[left];
            numbers[left++] = numbers[right];
            numbers[right--] = moved;
        }
        low = right < rank ? left : low;
        high = rank < left ? right : high;
    }
    return numbers[rank];
}

double map_quantile(const Grid *grid, const double complex *map, double (*part)(double complex),
                    double share) {
    double *parts = allocate(grid_count(grid), sizeof *parts);
    size_t known = 0;
    for (size_t i = 0, count = grid_count(grid); i < count; i++)
        if (is_known(map[i]))
            parts[known++] = part(map[i]);
    double place = share * ((double)known - 1), result = NAN;
    if (known) {
        double below = select_rank(parts, (int64_t)known, (int64_t)place);
        double above = select_rank(parts, (int64_t)known, (int64_t)ceil(place));
        result = below + (place - floor(place)) * (above - below);
    }
    free(parts);
    return result;
}

Map field_power(const Field *field, double width) {
    Map power = map_create(&field->grid);
    for (size_t i = 0, count = grid_count(&field->grid); i < count; i++)
        for (int c = 0; c < field->components; c++)
            power[i] += squared(field->wave[c][i]) / field->components;
    map_smooth(&field->grid, power, width);
    return power;
}

int64_t field_extent(const Field *field, int axis, int64_t *first) {
    int64_t last = 0;
    *first = field->grid.size[axis] - 1;
    for (size_t i = 0, count = grid_count(&field->grid); i < count; i++) {
        if (!is_known(field->wave[0][i]))
            continue;
        int64_t place = grid_place(&field->grid, i, axis);
        *first = place < *first ? place : *first;
        last = place > last ? place : last;
    }
    return last - *first + 1;
}

Field field_in_slices(const Field *field) {
    Field slices = *field;
    slices.grid.dims = 2;
    return slices;
}

double field_inertia(const Field *field) {
    return field->density * pow(2 * M_PI * field->frequency, 2);
}

void field_free(Field *field) {
    for (int c = 0; c < field->components; c++)
        free(field->wave[c]);
}
