#include "runtime/stray_indices.h"

#include "support/error.h"

#include <inttypes.h>

/* No index is noted as 0, which is in range wherever there are rows. */
static jf_status check_node(const IndexWatch *watch, Ref ref) {
    const Graph *g = watch->store->graph;
    Node node = node_at(g, ref), size = node_at(g, node.operands[1]);
    jf_buffer *record = store_buffer(watch->store, (int)node_at(g, node.operands[2]).index);
    int64_t index;
    TRY(jf_buffer_read(record, JF_I64, &index, 1));
    if (index == 0)
        return JF_OK;
    TRY(jf_buffer_write(record, JF_I64, &(int64_t){0}, 1));
    int64_t length = size.op == OP_SIZE ? watch->sizes->lengths[size.index] : (int64_t)size.number;
    const char *origin = g->notes.items[ref].origin;
    return FAIL(JF_ERROR_SHAPE, "%s%sthe index %" PRId64 " is out of range for an axis of %" PRId64,
                origin ? origin : "", origin ? ": " : "", index, length);
}

/* Clears every record, from the last to the first, whose error then stands. */
static jf_status check(PendingCheck *pending) {
    const IndexWatch *watch = (const IndexWatch *)pending;
    RefList nodes = watch->function->plain->nodes;
    jf_status status = JF_OK;
    for (int at = nodes.count - 1; at >= 0; at--) {
        jf_status own = op_of(watch->store->graph, nodes.items[at]) == OP_INDEX
                            ? check_node(watch, nodes.items[at])
                            : JF_OK;
        status = own == JF_OK ? status : own;
    }
    return status;
}

IndexWatch index_watch(const Store *store, const Function *function, const Sizes *sizes) {
    IndexWatch watch = {{check}, store, function, sizes};
    FOR_EACH (ref, function->plain->nodes)
        watch.any |= op_of(store->graph, *ref) == OP_INDEX;
    return watch;
}

jf_status index_watch_ran(IndexWatch *watch) {
    jf_device *device = watch->store->device;
    if (watch->any && is_gpu(&device->target))
        device_defer_check(device, &watch->pending);
    return watch->any && !is_gpu(&device->target) ? check(&watch->pending) : JF_OK;
}
