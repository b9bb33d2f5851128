/* Tiles with no matmul. One thread can take a narrow row apart and put it together in any way,
 * where maps would go through memory for each slice or concatenation. */
#ifndef JF_FUSE_PARTITION_NARROW_ROWS_H
#define JF_FUSE_PARTITION_NARROW_ROWS_H

#include "fuse/partition/rows.h"

/* Gives a component to each node that needs such a tile, and to all narrow work linked to it. */
Rows with_narrow_rows(Arena *arena, const Source *source, Rows rows);

#endif
