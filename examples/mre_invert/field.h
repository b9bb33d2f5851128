/* A time-harmonic wave field on a regular grid. */
#ifndef MRE_FIELD_H
#define MRE_FIELD_H

#include <complex.h>
#include <jetfuse/io.h>

/* Axes are x, y and z, and x runs fastest. A plane has one voxel along z. */
typedef struct {
    int dims;
    int64_t size[3];
    double spacing[3]; /* metres */
} Grid;

/* A complex number for each voxel of a grid; NaN where there is none. */
typedef double complex *Map;

typedef struct {
    Grid grid;
    int components;
    Map wave[3];      /* displacement, in any unit; all are NaN at the same voxels */
    double frequency; /* Hz */
    double density;   /* kg/m^3 */
} Field;

typedef enum { MODEL_AUTO, MODEL_HELMHOLTZ, MODEL_HETEROGENEOUS, MODEL_ELASTIC } Model;

/* Prints the cause of a failure, and returns whether there was none. */
bool report(jf_status status);

/* These two end the program with a message, since it has nothing to do after a failure. */
void check(jf_status status);
void *allocate(size_t count, size_t size);

size_t grid_count(const Grid *grid);
size_t grid_stride(const Grid *grid, int axis);
int64_t grid_place(const Grid *grid, size_t voxel, int axis);

bool is_known(double complex value);
double squared(double complex value);

/* A new map of zeros. */
Map map_create(const Grid *grid);

/* Central differences, as new maps. */
Map map_slope(const Grid *grid, const double complex *map, int axis);
Map map_curvature(const Grid *grid, const double complex *map, int axis);

/* A Gaussian mean of the known voxels, in place. It also fills unknown voxels within its reach. */
void map_smooth(const Grid *grid, Map map, double metres);

/* Of the known voxels; NaN if there is none. */
double map_mean_square(const Grid *grid, const double complex *map);
double map_quantile(const Grid *grid, const double complex *map, double (*part)(double complex),
                    double share);

/* Density times the angular frequency squared: the modulus times the wavenumber squared. */
double field_inertia(const Field *field);
void field_free(Field *field);

#endif
