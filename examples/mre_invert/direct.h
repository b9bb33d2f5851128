/* Direct inversion: mu = -rho w^2 s / lap s, where the modulus is locally uniform. */
#ifndef MRE_DIRECT_H
#define MRE_DIRECT_H

#include "field.h"

/* What s is. Derivatives drop bulk motion, and the curl drops pressure waves too. */
typedef enum { SIGNAL_DISPLACEMENT, SIGNAL_SLOPES, SIGNAL_CURL } Signal;

/* A new map of d u_a / d x_b + sign * d u_c / d x_d. */
Map slope_pair(const Field *field, int a, int b, double sign, int c, int d);

/* -lap s / s by least squares over the whole field, after smoothing by `width` metres. */
double complex squared_wavenumber(const Field *field, Signal signal, double width);

/* The modulus, by least squares over a neighbourhood of that width. */
Estimate invert_directly(const Field *field, Signal signal, double width);

#endif
