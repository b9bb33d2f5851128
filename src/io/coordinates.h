/* Where the rows of a program's output lie: the columns of the inputs and draws that it is computed
 * from row by row. */
#ifndef JF_IO_COORDINATES_H
#define JF_IO_COORDINATES_H

#include <jetfuse/io.h>

typedef struct {
    char name[128];
    bool varies;
    double *numbers; /* one for each row */
} Coordinate;

/* Only so many are kept. */
enum { MOST_COORDINATES = 16 };

typedef struct {
    Coordinate columns[MOST_COORDINATES];
    int count;
    int varying;         /* among all, kept or not */
    const char *unknown; /* a draw that is no output, so that its points cannot be had */
} Coordinates;

/* Free them whatever it returns. */
jf_status coordinates_find(Coordinates *found, jf_program *program, const char *output,
                           int64_t rows);
void coordinates_free(Coordinates *found);

/* Drops those that are the same in all rows. */
void coordinates_keep_varying(Coordinates *found);

/* As "x", or "x[1]" if the array has several. */
void name_column(char *text, size_t size, const char *array, size_t column, size_t columns);

#endif
