#include "regions.h"

#include "files.h"
#include "overlay.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { STIFFNESS, STORAGE, LOSS, ANGLE, SPEED, QUANTITIES };
enum { LABEL, VOXELS, DOUBTFUL_VOXELS, FIRST_QUARTILE, COLUMNS = FIRST_QUARTILE + 3 * QUANTITIES };

typedef struct {
    double label;
    size_t voxel;
} Member;

typedef double Row[COLUMNS];

Map read_labels(const char *source, const Grid *grid, const Arrangement *arrangement) {
    Map labels = read_overlay(source, grid, arrangement);
    bool any = false;
    for (size_t i = 0, count = grid_count(grid); i < count; i++) {
        labels[i] = is_known(labels[i]) ? labels[i] : 0;
        if (cabs(labels[i] - rint(creal(labels[i]))) > 1e-3)
            check(jf_set_error(JF_ERROR_ARGUMENT, "%s holds %g, but labels are whole numbers",
                               source, creal(labels[i])));
        labels[i] = rint(creal(labels[i]));
        any |= labels[i] != 0;
    }
    if (!any)
        check(jf_set_error(JF_ERROR_ARGUMENT, "%s labels no voxel: it is 0 throughout", source));
    return labels;
}

static int compare_members(const void *a, const void *b) {
    double first = ((const Member *)a)->label, second = ((const Member *)b)->label;
    return (first > second) - (first < second);
}

static void summarise(const Result *result, const Member *members, size_t count, Row row) {
    static double (*const parts[])(double complex) = {cabs, creal, cimag, carg, creal};
    Grid line = {1, {(int64_t)count, 1, 1}};
    Map values = map_create(&line);
    row[LABEL] = members->label;
    for (size_t i = 0; i < count; i++) {
        bool known = is_known(result->modulus[members[i].voxel]);
        row[VOXELS] += known;
        row[DOUBTFUL_VOXELS] += known && creal(result->confidence[members[i].voxel]) < DOUBTFUL;
    }
    for (int quantity = 0; quantity < QUANTITIES; quantity++) {
        for (size_t i = 0; i < count; i++)
            values[i] = (quantity == SPEED ? result->speed : result->modulus)[members[i].voxel];
        for (int k = 0; k < 3; k++)
            row[FIRST_QUARTILE + 3 * quantity + k] =
                map_quantile(&line, values, parts[quantity], 0.25 * (k + 1));
    }
    free(values);
}

static void print_rows(Row *rows, size_t count) {
    puts("region   voxels doubtful  |G*| in Pa (quartiles)  storage    loss   angle    m/s");
    for (size_t i = 0; i < count; i++) {
        const double *row = rows[i], *medians = row + FIRST_QUARTILE + 1;
        printf("%6.0f %8.0f %8.0f %7.0f (%6.0f %6.0f) %8.0f %7.0f %7.3f %6.2f\n", row[LABEL],
               row[VOXELS], row[DOUBTFUL_VOXELS], medians[0], medians[-1], medians[1],
               medians[3 * STORAGE], medians[3 * LOSS], medians[3 * ANGLE], medians[3 * SPEED]);
    }
}

static jf_status write_rows(Row *rows, size_t count, const char *path) {
    static const char *const counts[] = {"region", "voxels", "doubtful"};
    static const char *const quantities[] = {"stiffness", "storage", "loss", "angle", "speed"};
    static const char *const quartiles[] = {"q1", "median", "q3"};
    jf_arrays *table;
    jf_array column;
    check(jf_arrays_create(&table));
    check(jf_array_create(&column, 1, (int64_t[]){(int64_t)count}, false));
    for (int k = 0; k < COLUMNS; k++) {
        char name[32];
        int nth = k - FIRST_QUARTILE;
        if (nth >= 0)
            snprintf(name, sizeof name, "%s_%s", quantities[nth / 3], quartiles[nth % 3]);
        for (size_t i = 0; i < count; i++)
            column.data[i] = rows[i][k];
        check(jf_arrays_add(table, nth >= 0 ? name : counts[k], &column));
    }
    jf_status status = jf_arrays_write(table, path);
    jf_array_free(&column);
    jf_arrays_destroy(table);
    return status;
}

bool tabulate_regions(const Result *result, const double complex *labels, const char *path) {
    size_t voxels = grid_count(&result->grid), count = 0, regions = 0;
    Member *members = allocate(voxels, sizeof *members);
    for (size_t i = 0; i < voxels; i++)
        if (!labels || labels[i] != 0)
            members[count++] = (Member){labels ? creal(labels[i]) : 1, i};
    qsort(members, count, sizeof *members, compare_members);
    for (size_t i = 0; i < count; i++)
        regions += i == 0 || members[i].label != members[i - 1].label;
    Row *rows = allocate(regions, sizeof *rows);
    for (size_t start = 0, end = 0, row = 0; start < count; start = end) {
        while (end < count && members[end].label == members[start].label)
            end++;
        summarise(result, members + start, end - start, rows[row++]);
    }
    print_rows(rows, regions);
    bool written = !path || report_written(write_rows(rows, regions, path), path);
    free(rows);
    free(members);
    return written;
}
