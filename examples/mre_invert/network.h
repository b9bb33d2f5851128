/* The physics-informed networks and their loss, as a graph.
 *
 * All is without units: lengths are in radians of the typical wave, and the modulus is relative to
 * the one that gives that wave. Each of G patches has networks of its own, along a group axis
 * that a single patch does without.
 * The graph's inputs are
 *     x [N, G, dims]            the voxels, in half voxels from the patch's centre
 *     measured [N, G, 2 C]      the wave there: each component's real and imaginary part
 *     trust [N, G, 1]           a weight for each voxel
 *     smoothing [G, 1]
 *     half_voxel [dims]
 *     wave_B, modulus_B         Fourier frequencies, [G, dims, features]; the first are trained
 *     log_start [2]             the logarithm of the modulus to start from
 *     ramp_steps
 * and its outputs are log_modulus [N, G, 2] and misfit [N, G, 2 C], the squared error of the wave.
 */
#ifndef MRE_NETWORK_H
#define MRE_NETWORK_H

#include "field.h"

typedef struct {
    int dims, components;
    Model model;
    bool bulk_motion;       /* u may hold an unknown linear part besides the shear wave */
    int64_t patches, batch; /* the batch is of each patch */
    int64_t wave_features, modulus_features;
} Design;

jf_graph *build_network(const Design *design);

#endif
