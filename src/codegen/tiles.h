/* What the code of tile regions has in common on every target. */
#ifndef JF_CODEGEN_TILES_H
#define JF_CODEGEN_TILES_H

#include "codegen/emitter.h"

/* Which of the points a block takes: so much of so many equal parts. */
typedef struct {
    const char *number, *count;
} Share;

/* Declares the block's `group` and its `share` of that, if the region has groups. */
Share emit_share(Emitter *e, int region);

/* Where a block leaves its partial sum. `writer` numbers it among those of the whole region. */
const char *emit_own_partial(Emitter *e, int region, int buffer, const char *writer);

#endif
