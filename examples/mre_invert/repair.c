#include "repair.h"

#include "bulk.h"
#include "outliers.h"
#include "slices.h"
#include "survey.h"

#include <math.h>

/* A third derivative across slices needs that many, and that many to a wavelength. */
enum { FEWEST_SLICES = 5, FEWEST_SLICES_IN_WAVE = 4 };

static bool is_slab(const Field *field, double wavenumber) {
    const Grid *grid = &field->grid;
    int64_t first;
    double gap = grid->spacing[2];
    bool thick = gap > 1.6 * fmax(grid->spacing[0], grid->spacing[1]) &&
                 gap * wavenumber > 2 * M_PI / FEWEST_SLICES_IN_WAVE;
    return field_extent(field, 2, &first) < FEWEST_SLICES || thick;
}

static void split_slab(Field *field, double width) {
    double in_volume = creal(squared_wavenumber(field, SIGNAL_DISPLACEMENT, width));
    field->grid.dims = 2;
    double excess = in_volume / creal(squared_wavenumber(field, SIGNAL_DISPLACEMENT, width)) - 1;
    note("the slices are too few or too thick for a volume, so each is inverted alone");
    if (excess > 0.1)
        warn("the wave differs between slices. Unless their phase jumps, it crosses them, and the "
             "modulus is too high by %.0f%% or more",
             100 * excess);
}

void repair_field(Field *field) {
    normalise(field);
    size_t dropped = drop_rough_rim(field);
    if (dropped)
        note("%zu rough voxels at the rim are left out", dropped);
    double steps = share_of_steps(field);
    if (steps > 0.003)
        warn("the wave jumps at %.1f%% of the voxels, so the modulus will be too low. If its phase "
             "is wrapped, give the phase images with --axes and --phase; if those voxels are "
             "noise, give --mask",
             100 * steps);

    Field slices = field_in_slices(field);
    double wavenumber = estimate_wavenumber(&slices);
    if (!(wavenumber > 0))
        return;
    double width = fmin(0.6 / wavenumber, 3 * field->grid.spacing[0]);
    if (field->grid.dims == 3 && is_slab(field, wavenumber))
        split_slab(field, width);
    double jump = field->grid.dims == 3 ? align_slices(field, width) : 0;
    if (jump > 0)
        note("phase jumps of up to %.0f degrees between slices are undone", jump * 180 / M_PI);
    double bulk = remove_bulk_motion(field, width);
    if (bulk > 0)
        note("bulk motion of %.2g times the wave is taken out", bulk);
    normalise(field);
}
