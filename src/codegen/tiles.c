#include "codegen/tiles.h"

#include <inttypes.h>

Share emit_share(Emitter *e, int region) {
    int groups = region_at(e->plan, region)->tile->groups;
    if (groups == 1)
        return (Share){"block", emit_blocks(e, region)};
    text_line(&e->frame->declarations,
              "const long long group = block %% %1$d, share = block / %1$d;", groups);
    e->outer_indices[GROUP_AXIS] = "group";
    Extent shares = extent_quotient(e->plan->layout->regions[region].blocks, fixed(groups));
    return (Share){"share", emit_count(e, shares, "shares")};
}

const char *emit_own_partial(Emitter *e, int region, int buffer, const char *writer) {
    const Buffer *own = buffer_at(e, buffer);
    int64_t stride = e->plan->layout->buffers[buffer].partial_stride.bound;
    const char *base = emit_buffer(e, buffer);
    return own->is_by_group
               ? arena_printf(e->arena, "%s + (share * %" PRId64 " + group * %" PRId64 ")", base,
                              stride, own->count.bound / region_at(e->plan, region)->tile->groups)
               : arena_printf(e->arena, "%s + %s * %" PRId64, base, writer, stride);
}
