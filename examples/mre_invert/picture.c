#include "picture.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    jf_figure *figure;
    const Field *field;
    size_t start; /* the slice's first voxel */
    double *millimetres[2];
    double *values;
    const double complex *confidence;
} Picture;

/* Of equally full slices, the one nearest to the middle. */
static int64_t fullest_slice(const Field *field) {
    const Grid *grid = &field->grid;
    size_t area = grid_stride(grid, 2);
    int64_t fullest = 0;
    double most = 0;
    for (int64_t z = 0; z < grid->size[2]; z++) {
        double known = -fabs((double)z / (double)grid->size[2] - 0.5);
        for (size_t i = 0; i < area; i++)
            known += is_known(field->wave[0][(size_t)z * area + i]);
        fullest = known > most ? z : fullest;
        most = fmax(most, known);
    }
    return fullest;
}

/* `panel.low` and `panel.high` are in the map's own unit, which is then multiplied by `factor`. */
static void add_map(const Picture *picture, jf_panel panel, const double complex *map,
                    double (*part)(double complex), double factor) {
    const Grid *grid = &picture->field->grid;
    for (size_t i = 0, at = picture->start; i < grid_stride(grid, 2); i++, at++)
        picture->values[i] = is_known(picture->field->wave[0][at]) ? factor * part(map[at]) : NAN;
    panel.x_label = "x (mm)";
    panel.y_label = "y (mm)";
    panel.equal_scales = true;
    panel.low *= factor;
    panel.high *= factor;
    jf_figure_panel(picture->figure, &panel);
    jf_plot_grid(picture->figure, (size_t)grid->size[1], (size_t)grid->size[0],
                 picture->millimetres[0], picture->millimetres[1], picture->values);
}

/* Every third diagonal, where it runs through doubtful voxels. NaN lifts the pen. */
static void add_hatching(const Picture *picture) {
    const Grid *grid = &picture->field->grid;
    size_t area = grid_stride(grid, 2), count = 0;
    double *x = allocate(3 * area, sizeof *x), *y = allocate(3 * area, sizeof *y);
    for (size_t i = 0; i < area; i++) {
        int64_t column = grid_place(grid, i, 0), row = grid_place(grid, i, 1);
        if ((column + row) % 3 != 0 || !(creal(picture->confidence[picture->start + i]) < DOUBTFUL))
            continue;
        for (int end = -1; end <= 1; end += 2, count++) {
            x[count] = picture->millimetres[0][column] + 500 * end * grid->spacing[0];
            y[count] = picture->millimetres[1][row] - 500 * end * grid->spacing[1];
        }
        x[count] = y[count] = NAN;
        count++;
    }
    if (count)
        jf_plot_line(picture->figure, NULL, count, x, y);
    free(x);
    free(y);
}

/* The three maps of one part share their colours. */
static void add_part(const Picture *picture, const char *name, double (*part)(double complex),
                     const double complex *const maps[3]) {
    static const char *const methods[] = {"network", "direct inversion", "truth"};
    const Grid *grid = &picture->field->grid;
    const double complex *reference = maps[2] ? maps[2] : maps[0] ? maps[0] : maps[1];
    double low = map_quantile(grid, reference, part, 0.005),
           high = map_quantile(grid, reference, part, 0.995);
    double margin = 0.05 * (high - low) + 0.02 * map_quantile(grid, reference, cabs, 0.5);
    for (int i = 0; i < 3; i++) {
        char title[64];
        snprintf(title, sizeof title, "%s modulus: %s", name, methods[i]);
        if (maps[i])
            add_map(picture,
                    (jf_panel){.title = title,
                               .colour_label = "kPa",
                               .low = low - margin,
                               .high = high + margin},
                    maps[i], part, 1e-3);
        if (i == (maps[0] ? 0 : 1))
            add_hatching(picture);
    }
}

jf_status draw_picture(const char *path, const Field *field, const Result *result,
                       const double complex *truth) {
    const Grid *grid = &field->grid;
    const double complex *const maps[] = {result->trained ? result->modulus : NULL, result->direct,
                                          truth};
    int64_t slice = fullest_slice(field);
    char title[96];
    int used =
        snprintf(title, sizeof title, "Shear modulus from a wave at %g Hz", field->frequency);
    if (grid->size[2] > 1)
        snprintf(title + used, sizeof title - (size_t)used, ", z = %g mm",
                 1e3 * (double)slice * grid->spacing[2]);
    Picture picture = {jf_figure_create(title, 2 + (maps[0] != NULL) + (truth != NULL)), field,
                       (size_t)slice * grid_stride(grid, 2),
                       .values = allocate(grid_stride(grid, 2), sizeof(double)),
                       .confidence = result->confidence};
    for (int axis = 0; axis < 2; axis++) {
        picture.millimetres[axis] = allocate((size_t)grid->size[axis], sizeof(double));
        for (int64_t i = 0; i < grid->size[axis]; i++)
            picture.millimetres[axis][i] = 1e3 * (double)i * grid->spacing[axis];
    }
    int strongest = 0;
    for (int c = 1; c < field->components; c++)
        if (map_mean_square(grid, field->wave[c]) > map_mean_square(grid, field->wave[strongest]))
            strongest = c;
    add_map(&picture, (jf_panel){.title = "Wave: real part", .colour_label = "displacement / RMS"},
            field->wave[strongest], creal, 1);
    add_part(&picture, "Storage", creal, maps);
    add_map(&picture, (jf_panel){.title = "Wave: amplitude", .colour_label = "displacement / RMS"},
            field->wave[strongest], cabs, 1);
    add_part(&picture, "Loss", cimag, maps);
    jf_status status = jf_figure_write(picture.figure, path);
    jf_figure_destroy(picture.figure);
    free(picture.millimetres[0]);
    free(picture.millimetres[1]);
    free(picture.values);
    return status;
}
