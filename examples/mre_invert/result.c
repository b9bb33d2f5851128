#include "result.h"

#include <math.h>
#include <stdlib.h>

/* Where one frequency has a node or has faded, the others decide. */
static void combine_voxel(Result *whole, const Result *parts, int count, size_t voxel) {
    double complex modulus = 0, direct = 0;
    double weights = 0, direct_weights = 0, confidence = 0;
    for (const Result *part = parts; part < parts + count; part++) {
        double own = fmax(0, creal(part->confidence[voxel])), weight = own * own + 1e-6;
        if (is_known(part->modulus[voxel])) {
            modulus += weight * clog(part->modulus[voxel]);
            confidence += weight * own;
            weights += weight;
        }
        if (is_known(part->direct[voxel])) {
            direct += weight * clog(part->direct[voxel]);
            direct_weights += weight;
        }
    }
    whole->modulus[voxel] = cexp(modulus / weights);
    whole->direct[voxel] = cexp(direct / direct_weights);
    whole->confidence[voxel] = weights > 0 ? confidence / weights : direct_weights > 0 ? 0 : NAN;
}

Result combine_results(Result *parts, int count, double density) {
    Result whole = parts[0];
    whole.speed = map_create(&whole.grid);
    for (size_t i = 0, voxels = grid_count(&whole.grid); i < voxels; i++) {
        combine_voxel(&whole, parts, count, i);
        whole.speed[i] = 1 / creal(csqrt(density / whole.modulus[i]));
    }
    for (int f = 1; f < count; f++)
        result_free(&parts[f]);
    return whole;
}

void result_free(Result *result) {
    free(result->modulus);
    free(result->direct);
    free(result->confidence);
    free(result->speed);
}
