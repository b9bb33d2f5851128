/* A time-harmonic wave field on a regular grid. */
#ifndef MRE_FIELD_H
#define MRE_FIELD_H

#include <complex.h>
#include <jetfuse/io.h>

/* Axes are x, y and z, and x runs fastest. With two `dims`, each slice along z is a plane of
 * its own. */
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

/* What an inversion gives. */
typedef struct {
    Map modulus; /* Pa */
    Map misfit;  /* the share of the wave's power nearby that the modulus leaves unexplained */
} Estimate;

typedef enum { MODEL_AUTO, MODEL_HELMHOLTZ, MODEL_HETEROGENEOUS, MODEL_ELASTIC } Model;

/* Prints the cause of a failure, and returns whether there was none. */
bool report(jf_status status);

/* These two end the program with a message, since it has nothing to do after a failure. */
void check(jf_status status);
void *allocate(size_t count, size_t size);

/* Says on the standard error what was done to the data, or why the result may be wrong. */
void note(const char *format, ...) JF_PRINTF(1);
void warn(const char *format, ...) JF_PRINTF(1);

size_t grid_count(const Grid *grid);
size_t grid_stride(const Grid *grid, int axis);
int64_t grid_place(const Grid *grid, size_t voxel, int axis);

/* Sides 0 to 3 lie in the slice. False at the grid's edge. */
bool grid_neighbour(const Grid *grid, size_t voxel, int side, size_t *neighbour);

bool is_known(double complex value);
double squared(double complex value);

/* A new map of zeros. */
Map map_create(const Grid *grid);
Map map_copy(const Grid *grid, const double complex *map);

/* Adds a multiple of `term`, and frees that. */
void map_absorb(const Grid *grid, Map sum, double factor, Map term);

/* Central differences, as new maps. */
Map map_slope(const Grid *grid, const double complex *map, int axis);
Map map_curvature(const Grid *grid, const double complex *map, int axis);
Map map_laplacian(const Grid *grid, const double complex *map);

/* A Gaussian mean of the known voxels, in place. It also fills unknown voxels within its reach. */
void map_smooth(const Grid *grid, Map map, double metres);

/* Of the known voxels; NaN if there is none. */
double map_mean_square(const Grid *grid, const double complex *map);
double map_quantile(const Grid *grid, const double complex *map, double (*part)(double complex),
                    double share);

/* A new map of the wave's square, as a mean over the components and over `width` metres. */
Map field_power(const Field *field, double width);

/* How many voxels the known ones span along an axis, from `*first` on. */
int64_t field_extent(const Field *field, int axis, int64_t *first);

/* The same voxels, as separate slices. It shares the wave. */
Field field_in_slices(const Field *field);

/* Density times the angular frequency squared: the modulus times the wavenumber squared. */
double field_inertia(const Field *field);
void field_free(Field *field);

#endif
