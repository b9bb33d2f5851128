#include "runtime/instance.h"

#include "runtime/device.h"
#include "support/error.h"
#include "support/integer.h"

#include <stdlib.h>

enum {
    /* A recording holds at most so many runs, and about so many launches. Beyond that it takes
     * longer to build and saves nothing. */
    MAX_RECORDED_RUNS = 64,
    MAX_RECORDED_LAUNCHES = 256,
    /* Recording pays only if it is replayed, which a host that keeps rebinding never does. */
    CALLS_BEFORE_RECORDING = 2,

    /* A workspace up to this size is made for the whole class at once. */
    SMALL_WORKSPACE = 16 << 20
};

/* An extent that outlives its module. */
typedef struct {
    int64_t bound;
    int rule; /* or -1 if it is fixed */
} Count;

typedef struct {
    ArgumentKind kind;
    Count value;
} Meaning;

typedef struct {
    void *memory;
    size_t bytes;
} Workspace;

struct Instance {
    Arena arena;
    jf_device *device;
    int count; /* of kernels */
    Code **codes;
    Launch *launches;
    Count *blocks, *work; /* by kernel */

    LIST(FormulaRule) rules;
    int64_t *values; /* of the rules */

    Workspace workspace;
    Count workspace_bytes;
    LIST(WorkspaceConstant) constants;
    jf_dtype dtype;
    bool captured;           /* a host's CUDA graph may use the workspace at any time, */
    LIST(Workspace) retired; /* or one of these that it has outgrown */

    int64_t *words; /* the arguments of all kernels */
    size_t words_bytes;
    Meaning *meanings;
    int word_count;
    void *mirror; /* of the words on the device, if a kernel takes them indirectly */
    bool mirror_stale;

    void *recordings[MAX_RECORDED_RUNS + 1]; /* by number of runs */
    bool recorded;
    int64_t calls, rebound_at; /* of instance_run(); `calls` when an address last changed */
};

typedef struct {
    Instance *instance;
    const Module *module;
} Creation;

static bool is_indirect(const Instance *instance, const Kernel *kernel) {
    return kernel->indirect && is_gpu(&instance->device->target);
}

/* A struct has at least one byte, so a kernel has at least one word. */
static int word_count(const Kernel *kernel) { return max_int(kernel->arguments.count, 1); }

static Count count_of(Extent extent) {
    return (Count){extent.bound, varies(extent) ? extent.formula->rule : -1};
}

static int64_t value_of(const Instance *instance, Count count) {
    return count.rule < 0 ? count.bound : instance->values[count.rule];
}

/* Copies what is needed of the module's formulas and constants, and makes room for its arguments.
 */
static jf_status keep_module(Instance *instance, const Module *module) {
    Arena *arena = &instance->arena;
    if (module->formulas)
        FOR_EACH (rule, module->formulas->rules)
            PUSH(arena, instance->rules, *rule);
    instance->values = ARENA_NEW(arena, int64_t, instance->rules.count);
    instance->workspace_bytes = count_of(module->workspace_bytes);
    FOR_EACH (constant, module->constants)
        PUSH(arena, instance->constants, *constant);

    bool mirrored = false;
    FOR_EACH (kernel, module->kernels) {
        instance->word_count += word_count(kernel);
        mirrored |= is_indirect(instance, kernel);
    }
    instance->words_bytes = (size_t)instance->word_count * sizeof(int64_t);
    instance->words = ARENA_NEW(arena, int64_t, instance->word_count);
    instance->meanings = ARENA_NEW(arena, Meaning, instance->word_count);
    return mirrored ? device_allocate(instance->device, instance->words_bytes, &instance->mirror)
                    : JF_OK;
}

/* Notes what the kernel's words from `first` on mean, and returns its parameter. */
static void *lay_out_arguments(Instance *instance, const Kernel *kernel, int first) {
    Meaning *meaning = &instance->meanings[first];
    *meaning = (Meaning){ARGUMENT_INTEGER, count_of(fixed(0))};
    FOR_EACH (argument, kernel->arguments)
        *meaning++ = (Meaning){(ArgumentKind)argument->kind, count_of(argument->value)};
    if (!is_indirect(instance, kernel))
        return &instance->words[first];
    int64_t **address = ARENA_NEW(&instance->arena, int64_t *, 1);
    *address = (int64_t *)instance->mirror + first;
    return address;
}

static jf_status build(void *context) {
    const Creation *creation = context;
    Instance *instance = creation->instance;
    jf_device *device = instance->device;
    const Kernel *kernels = creation->module->kernels.items;
    int count = creation->module->kernels.count;
    TRY(device_check_uncaptured(device, "compile"));
    instance->codes = ARENA_NEW(&instance->arena, Code *, count);
    instance->launches = ARENA_NEW(&instance->arena, Launch, count);
    instance->blocks = ARENA_NEW(&instance->arena, Count, count);
    instance->work = ARENA_NEW(&instance->arena, Count, count);
    TRY(kernel_cache_acquire(device, kernels, count, instance->codes));
    instance->count = count;
    TRY(keep_module(instance, creation->module));
    for (int i = 0, word = 0; i < count; word += word_count(&kernels[i++])) {
        const Kernel *kernel = &kernels[i];
        instance->launches[i] = (Launch){.code = instance->codes[i],
                                         .threads = kernel->threads,
                                         .shared_bytes = kernel->shared_bytes,
                                         .starts_early = kernel->starts_early,
                                         .arguments = lay_out_arguments(instance, kernel, word)};
        instance->blocks[i] = count_of(kernel->blocks);
        instance->work[i] = count_of(kernel->work);
    }
    return JF_OK;
}

jf_status instance_create(Instance **instance, jf_device *device, const Module *module,
                          jf_dtype dtype) {
    *instance = NULL;
    TRY(device_enter(device));
    Instance *made = calloc(1, sizeof *made);
    if (!made)
        return device_leave(device, FAIL_MEMORY());
    made->device = device;
    made->dtype = dtype;
    jf_status status = arena_try(&made->arena, build, &(Creation){made, module});
    if (status == JF_OK && !module->formulas)
        status = instance_resize(made, NULL, NULL);
    if (status == JF_OK)
        *instance = made;
    else
        instance_destroy(made);
    return device_leave(device, status);
}

static void forget_recordings(Instance *instance) {
    jf_device *device = instance->device;
    for (int runs = 0; instance->recorded && runs <= MAX_RECORDED_RUNS; runs++) {
        if (instance->recordings[runs])
            device_clean_up(device, device->backend->forget, instance->recordings[runs]);
        instance->recordings[runs] = NULL;
    }
    instance->recorded = false;
}

void instance_destroy(Instance *instance) {
    if (!instance)
        return;
    forget_recordings(instance);
    device_release(instance->device, instance->workspace.memory, instance->workspace.bytes);
    FOR_EACH (workspace, instance->retired)
        device_release(instance->device, workspace->memory, workspace->bytes);
    device_release(instance->device, instance->mirror, instance->words_bytes);
    for (int i = 0; i < instance->count; i++)
        kernel_cache_release(instance->device, instance->codes[i]);
    arena_free(&instance->arena);
    free(instance);
}

static void note_new_arguments(Instance *instance) {
    forget_recordings(instance);
    instance->rebound_at = instance->calls;
    instance->mirror_stale = instance->mirror != NULL;
}

/* One that is outgrown gets some room to spare, so that a batch that keeps growing seldom waits. */
static jf_status grow_workspace(void *context) {
    Instance *instance = context;
    Workspace *own = &instance->workspace;
    int64_t needed = value_of(instance, instance->workspace_bytes);
    if ((size_t)needed <= own->bytes)
        return JF_OK;
    TRY(device_check_uncaptured(instance->device, "allocate"));
    int64_t wanted = max64(needed + (own->memory ? needed / 4 : 0), SMALL_WORKSPACE);
    size_t bytes = (size_t)max64(needed, min64(wanted, instance->workspace_bytes.bound));
    if (instance->captured)
        PUSH(&instance->arena, instance->retired, *own);
    else
        device_release(instance->device, own->memory, own->bytes);
    *own = (Workspace){0};

    void *memory;
    TRY(device_allocate(instance->device, bytes, &memory));
    jf_status status = JF_OK;
    FOR_EACH (constant, instance->constants)
        if (status == JF_OK)
            status =
                device_write(instance->device, (char *)memory + constant->offset, instance->dtype,
                             constant->array.numbers, JF_F64, (size_t)constant->array.count);
    if (status == JF_OK)
        *own = (Workspace){memory, bytes};
    else
        device_release(instance->device, memory, bytes);
    return status;
}

static jf_status resize(Instance *instance) {
    jf_device *device = instance->device;
    note_new_arguments(instance);
    TRY(arena_try(&instance->arena, grow_workspace, instance));
    for (int i = 0; i < instance->word_count; i++) {
        Meaning word = instance->meanings[i];
        intptr_t base = word.kind == ARGUMENT_WORKSPACE ? (intptr_t)instance->workspace.memory : 0;
        if (word.kind != ARGUMENT_VARIABLE)
            instance->words[i] = base + value_of(instance, word.value);
    }
    for (int i = 0; i < instance->count; i++) {
        instance->launches[i].blocks = value_of(instance, instance->blocks[i]);
        instance->launches[i].work = value_of(instance, instance->work[i]);
        TRY(device->backend->provide(device, &instance->launches[i]));
    }
    return JF_OK;
}

jf_status instance_resize(Instance *instance, const Graph *g, Lengths lengths) {
    formulas_evaluate(instance->rules.items, instance->rules.count, g, lengths, instance->values);
    TRY(device_enter(instance->device));
    return device_leave(instance->device, resize(instance));
}

bool instance_is_indirect(const Instance *instance) { return instance->mirror != NULL; }

jf_status instance_bind(Instance *instance, void *const *addresses) {
    bool changed = false;
    for (int i = 0; i < instance->word_count; i++) {
        if (instance->meanings[i].kind != ARGUMENT_VARIABLE)
            continue;
        intptr_t address = (intptr_t)addresses[instance->meanings[i].value.bound];
        changed |= instance->words[i] != address;
        instance->words[i] = address;
    }
    if (changed)
        note_new_arguments(instance);
    if (instance->mirror_stale)
        TRY(device_upload(instance->device, instance->mirror, instance->words,
                          instance->words_bytes));
    instance->mirror_stale = false;
    return JF_OK;
}

static jf_status launch_each(Instance *instance, int64_t repeats) {
    jf_device *device = instance->device;
    bool timed = device->profile.on && !device->captured;
    for (int64_t run = 0; run < repeats; run++) {
        for (int i = 0; i < instance->count; i++) {
            const Launch *launch = &instance->launches[i];
            TRY(timed ? profile_launch(device, launch) : device->backend->launch(device, launch));
            device->counters[JF_LAUNCHES]++;
            device->counters[JF_SUBMISSIONS]++;
        }
    }
    return JF_OK;
}

static jf_status replay(Instance *instance, int64_t repeats) {
    jf_device *device = instance->device;
    int most = max_int(1, min_int(MAX_RECORDED_RUNS, MAX_RECORDED_LAUNCHES / instance->count));
    while (repeats > 0) {
        int runs = (int)min64(repeats, most);
        void **recording = &instance->recordings[runs];
        instance->recorded = true;
        if (!*recording)
            TRY(device->backend->record(device, (Sequence){instance->launches, instance->count},
                                        runs, recording));
        TRY(device->backend->replay(device, *recording));
        device->counters[JF_LAUNCHES] += (int64_t)runs * instance->count;
        device->counters[JF_SUBMISSIONS]++;
        repeats -= runs;
    }
    return JF_OK;
}

static bool worth_recording(const Instance *instance, int64_t repeats) {
    const jf_device *device = instance->device;
    if (!device->backend->record || device->captured || device->profile.on ||
        saturating_mul(repeats, instance->count) < 2)
        return false;
    bool steady = instance->calls - instance->rebound_at >= CALLS_BEFORE_RECORDING;
    bool never_rebound = instance->rebound_at == 0;
    return steady || repeats >= 2 * MAX_RECORDED_RUNS || (repeats > 1 && never_rebound);
}

jf_status instance_run(Instance *instance, int64_t repeats) {
    jf_device *device = instance->device;
    TRY(device_enter(device));
    instance->captured |= device->captured;
    jf_status status = worth_recording(instance, repeats) ? replay(instance, repeats)
                                                          : launch_each(instance, repeats);
    instance->calls++;
    return device_leave(device, status);
}
