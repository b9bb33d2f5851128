#include "runtime/piece.h"

#include "ir/interpret.h"
#include "runtime/dump.h"
#include "runtime/placement.h"
#include "runtime/stray_indices.h"
#include "runtime/tuning.h"
#include "support/error.h"

#include <stdlib.h>
#include <string.h>

/* The function for one class of sizes and one alignment. */
typedef struct Variant {
    struct Variant *older;
    Hash128 key, lengths_key; /* of the class, and of the sizes that it last ran */
    Instance *instance;       /* NULL if the interpreter runs it */
    bool captured;            /* a CUDA graph of the host's may run it at any time */
} Variant;

struct Piece {
    Store *store;
    Request request; /* but for the lengths */
    Sizes sizes;
    Hash128 class_key, lengths_key;
    Placement placement;
    IndexWatch index_watch;
    Variant *variants; /* by latest use, so the first is the one prepared */
    bool sized, prepared;
    uint64_t layout, version; /* of the store, when those were set */
};

static jf_status start_request(void *context) {
    Piece *piece = context;
    request_start(&piece->request, piece->store->graph, piece->request.function);
    return JF_OK;
}

jf_status piece_create(Piece **piece, Store *store, const Function *function, Mode mode) {
    *piece = malloc(sizeof **piece);
    if (!*piece)
        return FAIL_MEMORY();
    **piece = (Piece){.store = store, .request = {function, .mode = mode}};
    (*piece)->index_watch = index_watch(store, function, &(*piece)->sizes);
    jf_status status = graph_try(store->graph, start_request, *piece);
    if (status == JF_OK)
        status = placement_create(&(*piece)->placement, function);
    if (status != JF_OK) {
        piece_destroy(*piece);
        *piece = NULL;
    }
    return status;
}

void piece_force(Piece *piece, const char *schedule) { piece->request.schedule = schedule; }

static void drop_variant(Variant **link) {
    Variant *variant = *link;
    *link = variant->older;
    instance_destroy(variant->instance);
    free(variant);
}

void piece_destroy(Piece *piece) {
    if (!piece)
        return;
    while (piece->variants)
        drop_variant(&piece->variants);
    device_drop_check(piece->store->device, &piece->index_watch.pending);
    placement_free(&piece->placement);
    sizes_free(&piece->sizes);
    free(piece);
}

/* Drops all but the latest `kept` variants and the captured ones. Says whether it dropped any. */
static bool drop_old_variants(Piece *piece, int kept) {
    bool dropped = false;
    for (Variant **link = &piece->variants; *link;) {
        if ((*link)->captured || kept-- > 0) {
            link = &(*link)->older;
        } else {
            drop_variant(link);
            dropped = true;
        }
    }
    return dropped;
}

static Hash128 hash_lengths(const SizeRoles *roles, Lengths lengths) {
    Hash128 key = {0};
    FOR_EACH (dim, roles->used)
        key = hash128_chain(key, &lengths[*dim], sizeof *lengths);
    return key;
}

static Request request_for(const Piece *piece, Lengths lengths) {
    Request request = piece->request;
    request.lengths = lengths;
    request.target = piece->store->device->target;
    request.mode.dtype = piece->store->dtype;
    request.mode.unaligned |= piece->placement.unaligned;
    return request;
}

typedef struct {
    Arena arena;
    Piece *piece;
    Instance **instance;
} Generation;

static jf_status generate(void *context) {
    Generation *generation = context;
    Piece *piece = generation->piece;
    const Store *store = piece->store;
    Request request = request_for(piece, piece->sizes.lengths);
    TRY(tune_request(&generation->arena, store, piece->placement.addresses, &request));
    return instance_create(generation->instance, store->device,
                           module_generate(&generation->arena, &request), store->dtype);
}

/* A CPU whose compiler is missing, fails or hangs leaves `instance` NULL, for the interpreter,
 * unless the user has given it kernels to run. */
static jf_status make_instance(Piece *piece, Instance **instance) {
    jf_device *device = piece->store->device;
    if (device->interprets)
        return JF_OK;
    Generation generation = {.piece = piece, .instance = instance};
    jf_status status = arena_try(&generation.arena, generate, &generation);
    arena_free(&generation.arena);
    if (is_gpu(&device->target) || device->kernels.edits.kernels.count ||
        (status != JF_ERROR_UNAVAILABLE && status != JF_ERROR_COMPILE))
        return status;
    if (!device->warned_of_interpreter)
        device_warn(device, "using the interpreter, which is slow: %s", jf_last_error());
    device->warned_of_interpreter = true;
    device->interprets = status == JF_ERROR_UNAVAILABLE; /* so as not to wait for a hang twice */
    return JF_OK;
}

static jf_status add_variant(Piece *piece, Hash128 key) {
    TRY(device_check_uncaptured(piece->store->device, "compile"));
    drop_old_variants(piece, MAX_VARIANTS - 1);
    Variant *variant = calloc(1, sizeof *variant);
    jf_status status = variant ? make_instance(piece, &variant->instance) : FAIL_MEMORY();
    if (status != JF_OK) {
        free(variant);
        return status;
    }
    variant->key = key;
    variant->older = piece->variants;
    piece->variants = variant;
    return JF_OK;
}

/* A host's CUDA graph holds its own copy of the arguments, unless those lie in device memory. */
static bool serves(const Variant *variant, Hash128 key, Hash128 lengths_key) {
    bool frozen = variant->captured && variant->instance && instance_is_indirect(variant->instance);
    return memcmp(&variant->key, &key, sizeof key) == 0 &&
           (!frozen || memcmp(&variant->lengths_key, &lengths_key, sizeof lengths_key) == 0);
}

/* Brings the variant for the sizes and addresses as they are to the front. */
static jf_status choose_variant(Piece *piece) {
    Hash128 key = piece->class_key;
    key.low ^= piece->placement.unaligned;
    for (Variant **link = &piece->variants; *link; link = &(*link)->older) {
        Variant *variant = *link;
        if (!serves(variant, key, piece->lengths_key))
            continue;
        *link = variant->older;
        variant->older = piece->variants;
        piece->variants = variant;
        return JF_OK;
    }
    jf_device *device = piece->store->device;
    TRY(device_enter(device));
    return device_leave(device, add_variant(piece, key));
}

static jf_status follow_layout(Piece *piece) {
    Store *store = piece->store;
    if (piece->sized && piece->layout == store->layout)
        return JF_OK;
    piece->sized = false;
    TRY(store_prepare(store, piece->request.function, &piece->sizes));
    const SizeRoles *roles = piece->request.size_roles;
    piece->class_key = class_key(roles, store->graph, piece->sizes.lengths);
    piece->lengths_key = hash_lengths(roles, piece->sizes.lengths);
    piece->layout = store->layout;
    piece->sized = true;
    return JF_OK;
}

static jf_status fit_instance(Piece *piece) {
    Variant *variant = piece->variants;
    const Graph *g = piece->store->graph;
    if (memcmp(&variant->lengths_key, &piece->lengths_key, sizeof(Hash128)) != 0) {
        variant->lengths_key = (Hash128){0};
        jf_status status = instance_resize(variant->instance, g, piece->sizes.lengths);
        if (status == JF_ERROR_MEMORY && drop_old_variants(piece, 1))
            status = instance_resize(variant->instance, g, piece->sizes.lengths);
        TRY(status);
        variant->lengths_key = piece->lengths_key;
    }
    return instance_bind(variant->instance, piece->placement.addresses);
}

jf_status piece_prepare(Piece *piece) {
    Store *store = piece->store;
    if (piece->prepared && piece->version == store->version)
        return JF_OK;
    piece->prepared = false;
    TRY(follow_layout(piece));
    TRY(placement_update(&piece->placement, store));
    TRY(choose_variant(piece));
    if (piece->variants->instance)
        TRY(fit_instance(piece));
    piece->version = store->version;
    piece->prepared = true;
    return JF_OK;
}

static jf_status run_one_by_one(Piece *piece, int64_t repeats) {
    Instance *instance = piece->variants->instance;
    for (int64_t i = 0; i < repeats; i++) {
        TRY(instance ? instance_run(instance, 1)
                     : interpret(piece->request.function, piece->sizes.lengths, piece->store->dtype,
                                 piece->placement.addresses));
        TRY(placement_finish_run(&piece->placement, piece->store));
    }
    return JF_OK;
}

static jf_status run_prepared(Piece *piece, int64_t repeats) {
    Variant *variant = piece->variants;
    if (piece->store->device->captured) {
        variant->captured = true;
        TRY(placement_hold(&piece->placement, piece->store));
    }
    TRY(variant->instance && !piece->placement.detoured ? instance_run(variant->instance, repeats)
                                                        : run_one_by_one(piece, repeats));
    return index_watch_ran(&piece->index_watch);
}

jf_status piece_run(Piece *piece, int64_t repeats) {
    jf_device *device = piece->store->device;
    TRY(piece_prepare(piece));
    TRY(device_enter(device));
    return device_leave(device, run_prepared(piece, repeats));
}

/* ---- Without data ---- */

/* The request that preparing would make now. The caller frees `sizes`, also after a failure. */
static jf_status foresee_request(const Piece *piece, Sizes *sizes, Request *request) {
    TRY(store_sizes(piece->store, piece->request.function, sizes));
    *request = request_for(piece, sizes->lengths);
    request->mode.unaligned |= placement_foresees_unaligned(&piece->placement, piece->store);
    return sizes_check(piece->request.function, sizes->lengths);
}

typedef struct {
    Arena arena;
    const Store *store;
    Request request;
} Foresight;

static jf_status recall_tuning(void *context) {
    Foresight *foresight = context;
    return tune_request(&foresight->arena, foresight->store, NULL, &foresight->request);
}

static jf_status generate_ahead(void *context) {
    Foresight *foresight = context;
    TRY(recall_tuning(foresight));
    const Module *module = module_generate(&foresight->arena, &foresight->request);
    kernel_cache_foresee(foresight->store->device, module->kernels.items, module->kernels.count);
    return JF_OK;
}

void piece_foresee(Piece *piece) {
    jf_device *device = piece->store->device;
    Foresight foresight = {.store = piece->store};
    Sizes sizes = {0};
    if (!device->interprets && foresee_request(piece, &sizes, &foresight.request) == JF_OK &&
        device_enter(device) == JF_OK)
        device_leave(device, arena_try(&foresight.arena, generate_ahead, &foresight));
    arena_free(&foresight.arena);
    sizes_free(&sizes);
}

jf_status piece_dump(Piece *piece, jf_dump_stage stage, const char *arch, char **text) {
    Sizes sizes = {0};
    Foresight foresight = {.store = piece->store};
    jf_status status = foresee_request(piece, &sizes, &foresight.request);
    if (status == JF_OK && !arch)
        status = arena_try(&foresight.arena, recall_tuning, &foresight);
    if (status == JF_OK)
        status = dump_request(foresight.request, stage, arch, text);
    arena_free(&foresight.arena);
    sizes_free(&sizes);
    return status;
}
