#include "runtime/tuning.h"

#include "codegen/pipeline.h"
#include "runtime/stopwatch.h"
#include "support/error.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HEAD "# tuned "

static const double least_gain = 0.98; /* less could be noise */

void tunings_free(Tunings *tunings) {
    free(tunings->text);
    *tunings = (Tunings){0};
}

jf_status tunings_add(Tunings *tunings, const char *text) {
    const char *old = tunings->text ? tunings->text : "";
    char *both;
    if (strncmp(old, text, strlen(text)) == 0)
        return JF_OK;
    if (asprintf(&both, "%s%s", text, old) < 0)
        return FAIL_MEMORY();
    free(tunings->text);
    tunings->text = both;
    return JF_OK;
}

/* ---- Remembering ---- */

static Hash128 key_of(Arena *arena, const Store *store, const Request *request) {
    const Module *module = module_generate(arena, request);
    const Target *target = &request->target;
    const int64_t machine[] = {target->sm, target->processors, target->shared_per_block,
                               module->workspace_bytes.bound};
    Hash128 key = hash128_chain(class_key(request->size_roles, store->graph, request->lengths),
                                machine, sizeof machine);
    FOR_EACH (kernel, module->kernels)
        key = hash128_chain(key, kernel->source, strlen(kernel->source));
    return request->schedule ? hash128_chain(key, request->schedule, strlen(request->schedule))
                             : key;
}

/* The tuning that starts with that line, or NULL. */
static const char *look_up(Arena *arena, const Tunings *tunings, const char *head) {
    const char *start = tunings->text ? strstr(tunings->text, head) : NULL;
    const char *end = start ? strstr(start + 1, HEAD) : NULL;
    return end ? arena_printf(arena, "%.*s", (int)(end - start), start) : start;
}

static jf_status add_from_disk(Tunings *tunings, const jf_device *device, Hash128 key) {
    Bytes bytes;
    if (!disk_cache_read(&device->kernels.disk, key, &bytes))
        return JF_OK;
    char *text = strndup(bytes.data, bytes.size);
    jf_status status = text ? tunings_add(tunings, text) : FAIL_MEMORY();
    free(text);
    free(bytes.data);
    return status;
}

/* ---- Timing ---- */

typedef struct {
    Arena *arena;
    Stopwatch watch;
    Request request; /* with the winners so far */
    Alternatives alternatives;
    int tries;
    Text log;
} Tuner;

static const char *joined(Arena *arena, const char *forced, const char *more) {
    return arena_printf(arena, "%s\n%s\n", forced ? forced : "", more);
}

/* Of one kernel's alternatives, the first being the cost model's choice. */
static jf_status find_winner(Tuner *t, const Alternative *alternatives, int count, int *winner) {
    const Module **modules = ARENA_NEW(t->arena, const Module *, count);
    for (int i = 0; i < count; i++) {
        Request request = t->request;
        request.schedule = joined(t->arena, request.schedule, alternatives[i].text);
        modules[i] = module_generate(t->arena, &request);
        kernel_cache_foresee(t->watch.store->device, modules[i]->kernels.items,
                             modules[i]->kernels.count);
    }
    double best = INFINITY;
    for (int i = 0; i < count; i++) {
        double seconds;
        jf_status status = stopwatch_time(&t->watch, modules[i], &seconds);
        if (status == JF_ERROR_MEMORY && i > 0) /* for its workspace */
            continue;
        TRY(status);
        text_printf(&t->log, "# %" PRId64 " ns, %" PRId64 " cycles by estimate: %s\n",
                    (int64_t)(1e9 * seconds), (int64_t)alternatives[i].cycles,
                    alternatives[i].text);
        if (seconds < best) {
            best = i ? seconds : least_gain * seconds;
            *winner = i;
        }
    }
    return JF_OK;
}

static jf_status tune_kernels(void *context) {
    Tuner *t = context;
    Alternatives all = t->alternatives;
    for (int first = 0, end = 0; first < all.count; first = end) {
        while (end < all.count && all.items[end].kernel == all.items[first].kernel)
            end++;
        int winner = 0;
        TRY(find_winner(t, all.items + first, min_int(end - first, t->tries), &winner));
        t->request.schedule = joined(t->arena, t->request.schedule, all.items[first + winner].text);
        text_printf(&t->log, "%s\n", all.items[first + winner].text);
    }
    return JF_OK;
}

/* The modules have an arena of their own, so that the stopwatch is closed whatever happens. */
static jf_status tune(Arena *arena, const Store *store, void *const *addresses,
                      const Request *request, const char *head, const char **found) {
    Alternatives alternatives = module_alternatives(arena, request);
    if (!alternatives.count)
        return JF_OK;
    Arena scratch = {0};
    Tuner t = {
        &scratch, .request = *request, alternatives, store->tunings->tries, {.arena = &scratch}};
    jf_status status = stopwatch_open(&t.watch, store, request, addresses);
    if (status == JF_OK)
        status = arena_try(&scratch, tune_kernels, &t);
    stopwatch_close(&t.watch);
    char *text = NULL;
    if (status == JF_OK && asprintf(&text, "%s%s", head, text_chars(&t.log)) < 0)
        status = FAIL_MEMORY();
    arena_free(&scratch);
    if (status == JF_OK) {
        status = tunings_add(store->tunings, text);
        free(text);
    }
    *found = look_up(arena, store->tunings, head);
    return status;
}

jf_status tune_request(Arena *arena, const Store *store, void *const *addresses, Request *request) {
    Tunings *tunings = store->tunings;
    jf_device *device = store->device;
    if (!tunings || !(tunings->tries || tunings->text) || !is_gpu(&request->target))
        return JF_OK;
    Hash128 key = key_of(arena, store, request);
    const char *head =
        arena_printf(arena, HEAD "%016" PRIx64 "%016" PRIx64 "\n", key.high, key.low);
    Hash128 disk_key = hash128_chain(key, &tunings->tries, sizeof tunings->tries);
    if (tunings->tries && !look_up(arena, tunings, head))
        TRY(add_from_disk(tunings, device, disk_key));
    const char *found = look_up(arena, tunings, head);
    if (!found && tunings->tries && addresses) {
        TRY(tune(arena, store, addresses, request, head, &found));
        /* The kernels' cache warns of a folder that cannot be written. */
        if (found)
            (void)disk_cache_write(&device->kernels.disk, disk_key,
                                   (Bytes){(char *)found, strlen(found)});
    }
    if (found)
        request->schedule = joined(arena, request->schedule, found);
    return JF_OK;
}
