/* Array files, in libjetfuse_io: NumPy, MATLAB, NIfTI, tables and VTK. Pictures are in plot.h.
 *
 * A file is recognised by its content when read, and by its extension, in any letter case, when
 * written. An index means what it means in the program that wrote the file: a(i, j) in MATLAB is
 * a[i - 1][j - 1] here. Writing is atomic: whatever happens, the path holds the old file or the new
 * one. A format whose library was left out of the build gives JF_ERROR_UNAVAILABLE. */
#ifndef JETFUSE_IO_H
#define JETFUSE_IO_H

#include <jetfuse/plot.h>
#include <jetfuse/program.h>

/* Limits of a set of arrays, and so of a file. */
#define JF_MAX_ARRAYS 32768
#define JF_MAX_ARRAY_NAME_LENGTH 1023

/* ---- Arrays on the host ---- */

/* All zeros is no array. To write or bind memory of your own, fill one in and do not free it. */
typedef struct jf_array {
    int rank;
    int64_t shape[JF_MAX_RANK];
    double *data;    /* row-major */
    bool is_complex; /* each element is two numbers: real, imaginary */
    jf_dtype dtype;  /* in files: JF_F32, JF_F64, which is the default, or JF_I64 */
} jf_array;

/* A new array of zeros. */
JF_API jf_status jf_array_create(jf_array *array, int rank, const int64_t *shape, bool is_complex);
JF_API jf_status jf_array_copy(jf_array *copy, const jf_array *array);

/* Frees an array that the library made, and sets it to all zeros. */
JF_API void jf_array_free(jf_array *array);

/* An array of JF_I64 comes from an integer output, or from a file whose integers go beyond 2^53.
 * Its `data` holds the nearest doubles, and behind them as many int64_t. This gives an element
 * exactly, unless its double has been changed since. */
JF_API int64_t jf_array_integer(const jf_array *array, size_t index);

/* The numbers in `data`: the product of the shape, doubled if the array is complex. */
JF_API size_t jf_array_count(const jf_array *array);

/* ---- Sets of named arrays, in the order in which they were added ---- */

typedef struct jf_arrays jf_arrays;

JF_API jf_status jf_arrays_create(jf_arrays **arrays);
JF_API void jf_arrays_destroy(jf_arrays *arrays);

/* Adds a copy of the array, in place of any that has the name. */
JF_API jf_status jf_arrays_add(jf_arrays *arrays, const char *name, const jf_array *array);

/* NULL past the last. */
JF_API const char *jf_arrays_name(const jf_arrays *arrays, int index);
JF_API bool jf_arrays_has(const jf_arrays *arrays, const char *name);

/* The array belongs to the set, and is valid until the set changes. What a file held under a name
 * but is no array of numbers, such as a text or a pickle, fails here and not before. */
JF_API jf_status jf_arrays_get(const jf_arrays *arrays, const char *name, const jf_array **array);

/* ---- Files ---- */

/* Reads one array. `source` is a path, and after a colon may choose a part of the file:
 *     points.npy   scan.nii.gz   arrays.npz:x   solution.mat:usol   solution.mat:mesh.nodes
 *     table.csv    table.csv:pressure   table.csv:x,y   table.dat:3   table.dat:1-2
 * Columns count from 1, and a table is [rows, columns]. A file that holds one array needs
 * no name. */
JF_API jf_status jf_array_read(jf_array *array, const char *source);

/* Reads all that a file names: its arrays, its variables, or its columns, each as [rows, 1]. */
JF_API jf_status jf_arrays_read(jf_arrays **arrays, const char *path);

/* Writes .npz, .mat, .csv or .tsv; or, if the set holds one array, .npy, .nii or .nii.gz. In a
 * table the arrays stand side by side, so they need as many rows. */
JF_API jf_status jf_arrays_write(const jf_arrays *arrays, const char *path);
JF_API jf_status jf_array_write(const jf_array *array, const char *name, const char *path);

/* Fails now, before long work, if `path` could not be written later: its extension is unknown, its
 * library or folder is missing, or permission is. It knows .png and VTK too, and changes
 * nothing. */
JF_API jf_status jf_check_writable(const char *path);

/* Whether writing `path` would replace what `source` reads, as jf_array_read() takes it. Files that
 * do not exist are compared by name. False if either is NULL. */
JF_API bool jf_is_same_file(const char *source, const char *path);

/* The formats of this build, such as "npy npz mat nii csv png". */
JF_API const char *jf_io_formats(void);

/* ---- NIfTI images. Their axes are x, y, z and then any others; scaling is applied. ---- */

/* Whether the file holds a NIfTI image, gzipped or not. */
JF_API bool jf_is_nifti(const char *path);

/* The size of a voxel along x, y and z in metres. JF_ERROR_UNBOUND if the file states no unit. */
JF_API jf_status jf_nifti_spacing(const char *path, double metres[3]);

/* The matrix that takes a voxel's (i, j, k, 1) to its place in metres, from the sform or else the
 * qform. A file with no unit is taken to be in mm. JF_ERROR_UNBOUND if it states neither form. */
JF_API jf_status jf_nifti_affine(const char *path, double affine[3][4]);

/* Writes an image with the voxel size, units and orientation of the image at `like`. */
JF_API jf_status jf_nifti_write(const jf_array *array, const char *path, const char *like);

/* ---- VTK files, for ParaView. They are only written. ---- */

/* Whether the path ends in .vtu (XML) or .vtk (the legacy format). */
JF_API bool jf_is_vtk(const char *path);

/* Writes fields on `points`, [N, D], whose first three columns place them. A field has N rows, or
 * is one number. Points that make a grid, with holes or without, are joined into cells. */
JF_API jf_status jf_vtk_write(const jf_array *points, const jf_arrays *fields, const char *path);

/* ---- Programs ---- */

/* Copies an array into an input or a parameter. Axes of length 1 come and go as needed, so N values
 * fit [N, 1] whether they are a vector, a row or a column. A complex array fits a last axis
 * of 2. */
JF_API jf_status jf_program_set_array(jf_program *program, const char *name, const jf_array *array);

/* Sets every input and parameter that the file has an array for, and ignores its other arrays. It
 * is an error if none is set. A file that has only some of the parameters gives a warning, as does
 * an array whose name nearly is one that the file lacks. */
JF_API jf_status jf_program_set_file(jf_program *program, const char *path);

/* The same for files that complete one another; a later one overrides an earlier one. `others` are
 * names that the caller sets itself, and may be NULL. Both lists end with NULL. */
JF_API jf_status jf_program_set_files(jf_program *program, const char *const *paths,
                                      const char *const *others);

/* A new array with an output of the latest run, a parameter or an input. */
JF_API jf_status jf_program_get_array(jf_program *program, const char *name, jf_array *array);

/* A new array with the points that an output of the latest run lies on: the columns of the inputs
 * and draws that it is computed from row by row; if there are more than three, those that vary.
 * Such draws must be outputs too. JF_ERROR_UNBOUND if there are no such points. */
JF_API jf_status jf_program_get_points(jf_program *program, const char *output, jf_array *points);

/* As jf_plot_output(), with a reference of as many numbers, and the difference, beside it. */
JF_API void jf_plot_comparison(jf_figure *figure, jf_program *program, const char *output,
                               const jf_array *reference);

#endif
