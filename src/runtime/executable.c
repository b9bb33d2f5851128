#include "runtime/executable.h"

#include "ir/split/local.h"
#include "runtime/exchange.h"
#include "support/error.h"
#include "support/integer.h"

#include <stdlib.h>
#include <string.h>

/* A piece, and the exchange after it. */
typedef struct {
    Piece *piece;
    RefList sums;
    jf_buffer *blocks[2]; /* all the real sums, and all the integer ones; or NULL */
} Round;

struct Executable {
    Store *store;
    const Function *function;
    Mode mode;
    const char *schedule;
    Round *rounds;
    int count;
    bool some_lack_rows; /* as the rounds were made */

    bool laid_out;
    uint64_t version; /* of the store, when the sums were laid out */
    uint64_t topic;   /* a hash of the shapes that all ranks must agree on */
};

static void drop_rounds(Executable *executable) {
    for (int i = 0; i < executable->count; i++) {
        piece_destroy(executable->rounds[i].piece);
        for (int type = 0; type < 2; type++)
            jf_buffer_destroy(executable->rounds[i].blocks[type]);
    }
    executable->count = 0;
}

static jf_status make_rounds(void *context) {
    Executable *executable = context;
    Graph *g = executable->store->graph;
    LocalPieces pieces = local_pieces(g, executable->function, executable->some_lack_rows);
    Round *rounds = ARENA_NEW(&g->arena, Round, pieces.count);
    drop_rounds(executable);
    executable->rounds = rounds;
    for (int i = 0; i < pieces.count; i++) {
        rounds[i].sums = pieces.items[i].sums;
        jf_status status = piece_create(&rounds[i].piece, executable->store,
                                        pieces.items[i].function, executable->mode);
        if (status != JF_OK) {
            drop_rounds(executable);
            return status;
        }
        executable->count++;
    }
    executable_force(executable, executable->schedule);
    return JF_OK;
}

jf_status executable_create(Executable **executable, Store *store, const Function *function,
                            Mode mode) {
    *executable = malloc(sizeof **executable);
    if (!*executable)
        return FAIL_MEMORY();
    **executable = (Executable){store, function, mode};
    jf_status status = graph_try(store->graph, make_rounds, *executable);
    if (status != JF_OK) {
        executable_destroy(*executable);
        *executable = NULL;
    }
    return status;
}

void executable_destroy(Executable *executable) {
    if (executable)
        drop_rounds(executable);
    free(executable);
}

/* The last piece before an exchange has the gradient, and so most of the work. */
static Piece *main_piece(const Executable *executable) {
    return executable->rounds[max_int(0, executable->count - 2)].piece;
}

void executable_force(Executable *executable, const char *schedule) {
    executable->schedule = schedule;
    piece_force(main_piece(executable), schedule);
}

/* ---- The sums ---- */

static jf_status bind_sum(Store *store, Ref sum, jf_buffer *block, int64_t first, Lengths lengths) {
    int variable = (int)node_at(store->graph, sum).index;
    Shape shape = shape_of(store->graph, sum);
    int64_t extents[JF_MAX_RANK] = {0};
    for (int axis = 0; axis < shape.rank; axis++)
        extents[axis] = lengths[shape.dims[axis]];
    jf_buffer *part, *old = store_buffer(store, variable);
    TRY(buffer_describe(&part, store->device, block->dtype, shape.rank, extents));
    buffer_lay_on(part, block, (size_t)first);
    bool is_bound = old && old->block == block && old->memory == part->memory &&
                    memcmp(old->shape, extents, sizeof extents) == 0;
    jf_status status = is_bound ? JF_OK : store_bind(store, variable, (Binding){part});
    jf_buffer_destroy(part);
    return status;
}

/* The numbers of that type that a sum takes in a block, where the next is to be aligned. */
static int64_t room_for(const Store *store, Ref sum, jf_dtype dtype, Lengths lengths) {
    bool belongs = store_dtype(store, (int)node_at(store->graph, sum).index) == dtype;
    int64_t count = shape_count(shape_of(store->graph, sum), lengths);
    return belongs ? round_up(max64(count, 1), VECTOR_ALIGNMENT / (int64_t)jf_dtype_size(dtype))
                   : 0;
}

/* Binds a round's sums of one type to parts of one block, so that one exchange serves them all. */
static jf_status lay_out_block(Store *store, RefList sums, jf_dtype dtype, jf_buffer **block,
                               Lengths lengths) {
    int64_t total = 0, first = 0;
    FOR_EACH (sum, sums)
        total += room_for(store, *sum, dtype, lengths);
    if (total && (!*block || (*block)->count != (size_t)total)) {
        jf_buffer_destroy(*block);
        TRY(jf_buffer_create(block, store->device, dtype, 1, &total));
    }
    FOR_EACH (sum, sums) {
        int64_t room = room_for(store, *sum, dtype, lengths);
        if (room)
            TRY(bind_sum(store, *sum, *block, first, lengths));
        first += room;
    }
    return JF_OK;
}

/* Notes the shapes of the split variables, and makes the rounds anew if they need others. */
static jf_status follow_shares(Executable *executable, Lengths lengths) {
    Graph *g = executable->store->graph;
    bool some_lack_rows = false;
    Hash128 topic = {0};
    FOR_EACH (read, executable->function->reads) {
        const Variable *variable = &g->variables.items[*read];
        if (variable->share == NO_REF)
            continue;
        int64_t rows = lengths[shape_of(g, variable->node).dims[0]];
        some_lack_rows |= rows < g->ranks.count;
        topic = hash128_chain(topic, &rows, sizeof rows);
    }
    executable->topic = topic.low;
    if (some_lack_rows == executable->some_lack_rows && executable->count)
        return JF_OK;
    executable->some_lack_rows = some_lack_rows;
    jf_status status = graph_try(g, make_rounds, executable);
    if (status != JF_OK)
        executable->some_lack_rows = !some_lack_rows;
    return status;
}

static jf_status lay_out_sums(Executable *executable, Sizes *sizes) {
    Store *store = executable->store;
    TRY(store_check_inputs(store, executable->function));
    TRY(store_sizes(store, executable->function, sizes));
    TRY(sizes_check(executable->function, sizes->lengths));
    TRY(follow_shares(executable, sizes->lengths));
    TRY(store_sizes(store, executable->function, sizes)); /* new rounds may have new sizes */
    for (int i = 0; i < executable->count; i++) {
        Round *round = &executable->rounds[i];
        TRY(lay_out_block(store, round->sums, store->dtype, &round->blocks[0], sizes->lengths));
        TRY(lay_out_block(store, round->sums, JF_I64, &round->blocks[1], sizes->lengths));
    }
    return JF_OK;
}

/* ---- Running ---- */

jf_status executable_prepare(Executable *executable) {
    Store *store = executable->store;
    if (executable->count != 1 &&
        (!executable->laid_out || executable->version != store->version)) {
        Sizes sizes = {0};
        jf_status status = lay_out_sums(executable, &sizes);
        sizes_free(&sizes);
        TRY(status);
    }
    for (int i = 0; i < executable->count; i++)
        TRY(piece_prepare(executable->rounds[i].piece));
    executable->laid_out = true;
    executable->version = store->version;
    return JF_OK;
}

static jf_status run_rounds(const Executable *executable, int64_t repeats) {
    for (int64_t run = 0; run < repeats; run++) {
        for (int i = 0; i < executable->count; i++) {
            const Round *round = &executable->rounds[i];
            TRY(piece_run(round->piece, 1));
            for (int type = 0; type < 2; type++)
                if (round->blocks[type])
                    TRY(exchange_queue_sum(round->blocks[type]));
        }
    }
    return JF_OK;
}

static jf_status run_together(const Executable *executable, int64_t repeats) {
    const jf_device *device = executable->store->device;
    TRY(device_check_uncaptured(device, "exchange sums with other ranks"));
    TRY(ranks_meet(device->options.ranks, executable->topic));
    return exchanges_queued(device, run_rounds(executable, repeats));
}

jf_status executable_run(Executable *executable, int64_t repeats) {
    if (executable->count == 1)
        return piece_run(executable->rounds[0].piece, repeats);
    jf_device *device = executable->store->device;
    TRY(executable_prepare(executable));
    TRY(device_enter(device));
    return device_leave(device, run_together(executable, repeats));
}

void executable_foresee(Executable *executable) {
    for (int i = 0; executable && i < executable->count; i++)
        piece_foresee(executable->rounds[i].piece);
}

jf_status executable_dump(Executable *executable, jf_dump_stage stage, const char *arch,
                          char **text) {
    return piece_dump(main_piece(executable), stage, arch, text);
}
