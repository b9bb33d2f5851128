#include "runtime/executable.h"

#include "ir/interpret.h"
#include "runtime/dump.h"
#include "runtime/placement.h"
#include "runtime/stray_indices.h"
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

struct Executable {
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
    Executable *executable = context;
    request_start(&executable->request, executable->store->graph, executable->request.function);
    return JF_OK;
}

jf_status executable_create(Executable **executable, Store *store, const Function *function,
                            Mode mode) {
    *executable = malloc(sizeof **executable);
    if (!*executable)
        return FAIL_MEMORY();
    **executable = (Executable){.store = store, .request = {function, .mode = mode}};
    (*executable)->index_watch = index_watch(store, function, &(*executable)->sizes);
    jf_status status = graph_try(store->graph, start_request, *executable);
    if (status == JF_OK)
        status = placement_create(&(*executable)->placement, function);
    if (status != JF_OK) {
        executable_destroy(*executable);
        *executable = NULL;
    }
    return status;
}

void executable_force(Executable *executable, const char *schedule) {
    executable->request.schedule = schedule;
}

static void drop_variant(Variant **link) {
    Variant *variant = *link;
    *link = variant->older;
    instance_destroy(variant->instance);
    free(variant);
}

void executable_destroy(Executable *executable) {
    if (!executable)
        return;
    while (executable->variants)
        drop_variant(&executable->variants);
    device_drop_check(executable->store->device, &executable->index_watch.pending);
    placement_free(&executable->placement);
    sizes_free(&executable->sizes);
    free(executable);
}

/* Drops all but the latest `kept` variants and the captured ones. Says whether it dropped any. */
static bool drop_old_variants(Executable *executable, int kept) {
    bool dropped = false;
    for (Variant **link = &executable->variants; *link;) {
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

static Request request_for(const Executable *executable, Lengths lengths) {
    Request request = executable->request;
    request.lengths = lengths;
    request.target = executable->store->device->target;
    request.mode.dtype = executable->store->dtype;
    request.mode.unaligned |= executable->placement.unaligned;
    return request;
}

typedef struct {
    Arena arena;
    Executable *executable;
    Instance **instance;
} Generation;

static jf_status generate(void *context) {
    Generation *generation = context;
    Executable *executable = generation->executable;
    const Store *store = executable->store;
    Request request = request_for(executable, executable->sizes.lengths);
    return instance_create(generation->instance, store->device,
                           module_generate(&generation->arena, &request), store->dtype);
}

/* A CPU whose compiler is missing, fails or hangs leaves `instance` NULL, for the interpreter,
 * unless the user has given it kernels to run. */
static jf_status make_instance(Executable *executable, Instance **instance) {
    jf_device *device = executable->store->device;
    if (device->interprets)
        return JF_OK;
    Generation generation = {.executable = executable, .instance = instance};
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

static jf_status add_variant(Executable *executable, Hash128 key) {
    TRY(device_check_uncaptured(executable->store->device, "compile"));
    drop_old_variants(executable, MAX_VARIANTS - 1);
    Variant *variant = calloc(1, sizeof *variant);
    jf_status status = variant ? make_instance(executable, &variant->instance) : FAIL_MEMORY();
    if (status != JF_OK) {
        free(variant);
        return status;
    }
    variant->key = key;
    variant->older = executable->variants;
    executable->variants = variant;
    return JF_OK;
}

/* A host's CUDA graph holds its own copy of the arguments, unless those lie in device memory. */
static bool serves(const Variant *variant, Hash128 key, Hash128 lengths_key) {
    bool frozen = variant->captured && variant->instance && instance_is_indirect(variant->instance);
    return memcmp(&variant->key, &key, sizeof key) == 0 &&
           (!frozen || memcmp(&variant->lengths_key, &lengths_key, sizeof lengths_key) == 0);
}

/* Brings the variant for the sizes and addresses as they are to the front. */
static jf_status choose_variant(Executable *executable) {
    Hash128 key = executable->class_key;
    key.low ^= executable->placement.unaligned;
    for (Variant **link = &executable->variants; *link; link = &(*link)->older) {
        Variant *variant = *link;
        if (!serves(variant, key, executable->lengths_key))
            continue;
        *link = variant->older;
        variant->older = executable->variants;
        executable->variants = variant;
        return JF_OK;
    }
    jf_device *device = executable->store->device;
    TRY(device_enter(device));
    return device_leave(device, add_variant(executable, key));
}

static jf_status follow_layout(Executable *executable) {
    Store *store = executable->store;
    if (executable->sized && executable->layout == store->layout)
        return JF_OK;
    executable->sized = false;
    TRY(store_prepare(store, executable->request.function, &executable->sizes));
    const SizeRoles *roles = executable->request.size_roles;
    executable->class_key = class_key(roles, store->graph, executable->sizes.lengths);
    executable->lengths_key = hash_lengths(roles, executable->sizes.lengths);
    executable->layout = store->layout;
    executable->sized = true;
    return JF_OK;
}

static jf_status fit_instance(Executable *executable) {
    Variant *variant = executable->variants;
    const Graph *g = executable->store->graph;
    if (memcmp(&variant->lengths_key, &executable->lengths_key, sizeof(Hash128)) != 0) {
        variant->lengths_key = (Hash128){0};
        jf_status status = instance_resize(variant->instance, g, executable->sizes.lengths);
        if (status == JF_ERROR_MEMORY && drop_old_variants(executable, 1))
            status = instance_resize(variant->instance, g, executable->sizes.lengths);
        TRY(status);
        variant->lengths_key = executable->lengths_key;
    }
    return instance_bind(variant->instance, executable->placement.addresses);
}

jf_status executable_prepare(Executable *executable) {
    Store *store = executable->store;
    if (executable->prepared && executable->version == store->version)
        return JF_OK;
    executable->prepared = false;
    TRY(follow_layout(executable));
    TRY(placement_update(&executable->placement, store));
    TRY(choose_variant(executable));
    if (executable->variants->instance)
        TRY(fit_instance(executable));
    executable->version = store->version;
    executable->prepared = true;
    return JF_OK;
}

static jf_status run_one_by_one(Executable *executable, int64_t repeats) {
    Instance *instance = executable->variants->instance;
    for (int64_t i = 0; i < repeats; i++) {
        TRY(instance ? instance_run(instance, 1)
                     : interpret(executable->request.function, executable->sizes.lengths,
                                 executable->store->dtype, executable->placement.addresses));
        TRY(placement_finish_run(&executable->placement, executable->store));
    }
    return JF_OK;
}

static jf_status run_prepared(Executable *executable, int64_t repeats) {
    Variant *variant = executable->variants;
    if (executable->store->device->captured) {
        variant->captured = true;
        TRY(placement_hold(&executable->placement, executable->store));
    }
    TRY(variant->instance && !executable->placement.detoured
            ? instance_run(variant->instance, repeats)
            : run_one_by_one(executable, repeats));
    return index_watch_ran(&executable->index_watch);
}

jf_status executable_run(Executable *executable, int64_t repeats) {
    jf_device *device = executable->store->device;
    TRY(executable_prepare(executable));
    TRY(device_enter(device));
    return device_leave(device, run_prepared(executable, repeats));
}

/* ---- Without data ---- */

/* The request that preparing would make now. The caller frees `sizes`, also after a failure. */
static jf_status foresee_request(const Executable *executable, Sizes *sizes, Request *request) {
    TRY(store_sizes(executable->store, executable->request.function, sizes));
    *request = request_for(executable, sizes->lengths);
    request->mode.unaligned |=
        placement_foresees_unaligned(&executable->placement, executable->store);
    return sizes_check(executable->request.function, sizes->lengths);
}

typedef struct {
    Arena arena;
    jf_device *device;
    Request request;
} Foresight;

static jf_status generate_ahead(void *context) {
    Foresight *foresight = context;
    const Module *module = module_generate(&foresight->arena, &foresight->request);
    kernel_cache_foresee(foresight->device, module->kernels.items, module->kernels.count);
    return JF_OK;
}

void executable_foresee(Executable *executable) {
    if (!executable)
        return;
    Foresight foresight = {.device = executable->store->device};
    Sizes sizes = {0};
    if (!foresight.device->interprets &&
        foresee_request(executable, &sizes, &foresight.request) == JF_OK &&
        device_enter(foresight.device) == JF_OK)
        device_leave(foresight.device, arena_try(&foresight.arena, generate_ahead, &foresight));
    arena_free(&foresight.arena);
    sizes_free(&sizes);
}

jf_status executable_dump(Executable *executable, jf_dump_stage stage, const char *arch,
                          char **text) {
    Sizes sizes = {0};
    Request request;
    jf_status status = foresee_request(executable, &sizes, &request);
    if (status == JF_OK)
        status = dump_request(request, stage, arch, text);
    sizes_free(&sizes);
    return status;
}
