/* The file formats: what each one's reader and writer is given. formats.c has their table. */
#ifndef JF_IO_FORMATS_H
#define JF_IO_FORMATS_H

#include "io/array.h"
#include "io/file.h"

/* One file being read. A reader's errors name the file. */
typedef struct {
    const char *path;
    const char *part;      /* the one part that is wanted, if not NULL */
    const jf_graph *graph; /* only its inputs and parameters are wanted, if not NULL */
    bool single;           /* the caller wants one array */

    FILE *stream;
    Bytes bytes;       /* the start of the file, or all of it after reading_load() */
    jf_arrays *arrays; /* the result; names that are not wanted have no data */
    bool chosen;       /* the reader has applied `part`, and `arrays` holds just the result */
} Reading;

/* Reads the file at `path`, and fills `arrays`, which the caller destroys. */
jf_status reading_run(Reading *reading);

jf_status reading_load(Reading *reading);
bool reading_wants(const Reading *reading, const char *name);

bool graph_has_role(const jf_graph *g, jf_role role, const char *name);

/* Whether the graph has an input or a parameter of that name. */
bool graph_takes(const jf_graph *g, const char *name);

/* As arrays_put(), but a failure's text gets the file and the name. */
jf_status reading_put(Reading *reading, const char *name, jf_status status, jf_array *array);

/* The array of a format without names is named after its file. */
jf_status reading_put_only(Reading *reading, jf_array *array);

/* A writer's errors give only the cause. */
typedef jf_status Reader(Reading *reading);
typedef jf_status Writer(Draft *draft, const jf_arrays *arrays);

/* As reading_run(), for a file whose format is known. */
jf_status reading_run_with(Reading *reading, Reader *read);

typedef struct {
    const char *name;
    const char *extensions[3];
    const char *library; /* that it needs */
    Reader *read;        /* these are NULL in a build without that library */
    Writer *write;
    bool holds_one;
    const char *module; /* the folder of its reader and writer, if it needs a library */
} Format;

/* NULL if the extension is unknown. */
const Format *format_by_extension(const char *path);

/* From the first FORMAT_HEAD_SIZE bytes, or all if there are fewer. What is nothing else is a
 * table. */
enum { FORMAT_HEAD_SIZE = 1024 };
const Format *format_by_content(const char *path, const Bytes *head);

/* Fails, with a remedy, if the head is that of a well-known format that is not read. */
jf_status format_refuse_foreign(const char *path, const Bytes *head);

/* Fails, naming the library, if this build lacks the format. */
jf_status format_check_built(const Format *format);

Reader npy_read, npz_read, mat_read, mat73_read, nifti_read, table_read;
Writer npy_write, npz_write, mat_write, nifti_write, table_write;

#endif
