/* Arrays as text: a line for each run of the last axis. */
#include "cli/job.h"
#include "cli/process.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

/* On a terminal, a long axis shows only this many at each end. */
enum { EDGE_ROWS = 10, EDGE_COLUMNS = 3 };

/* With the fewest digits that read back as the same number. */
static void print_number(double number, jf_dtype dtype, int width) {
    char text[40] = "nan";
    for (int digits = dtype == JF_F32 ? 6 : 15; digits <= 17 && !isnan(number); digits++) {
        snprintf(text, sizeof text, "%.*g", digits, number);
        if ((dtype == JF_F32 ? strtof(text, NULL) : strtod(text, NULL)) == number)
            break;
    }
    printf(" %*s", width, text);
}

/* The index that is shown after `index`. Prints the gap where it jumps. */
static size_t next_shown(size_t index, size_t count, size_t edge, const char *gap) {
    if (index + 1 != edge || count <= 2 * edge + 1)
        return index + 1;
    fputs(gap, stdout);
    return count - edge;
}

void print_array(const char *name, const jf_array *array) {
    fputs(name, stdout);
    for (int axis = 0; axis < array->rank; axis++)
        printf("%s%" PRId64, axis ? ", " : "[", array->shape[axis]);
    fputs(array->rank ? "] =\n" : " =", stdout);

    size_t count = jf_array_count(array);
    size_t columns = array->rank > 1 ? (size_t)array->shape[array->rank - 1] : 1;
    size_t rows = count ? count / columns : 0, brief = isatty(STDOUT_FILENO);
    int width = array->rank == 0 ? 0 : array->dtype == JF_F32 ? 14 : 23;
    for (size_t row = 0; row < rows && !ferror(stdout);
         row = next_shown(row, rows, brief * EDGE_ROWS, "  ...\n")) {
        for (size_t column = 0; column < columns;
             column = next_shown(column, columns, brief * EDGE_COLUMNS, " ..."))
            if (array->dtype == JF_I64)
                printf(" %*" PRId64, width, jf_array_integer(array, row * columns + column));
            else
                print_number(array->data[row * columns + column], array->dtype, width);
        putchar('\n');
    }
    flush_output(); /* while errno has the cause of a failure */
}
