#include "runtime/kernel_cache.h"

#include "codegen/fingerprint.h"
#include "runtime/device.h"
#include "support/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct CachedKernel {
    Code code; /* first, so that a Code leads back here; without an entry until it is loaded */
    const Edit *edit; /* or NULL */
    int users;
    CachedKernel *next; /* in its bucket */
    char name[];
};

/* The link that leads to the kernel, or the NULL that ends its bucket. */
static CachedKernel **link_to(KernelCache *cache, Hash128 key) {
    CachedKernel **link = &cache->buckets[key.low % KERNEL_BUCKETS];
    while (*link && memcmp(&(*link)->code.key, &key, sizeof key) != 0)
        link = &(*link)->next;
    return link;
}

static void unload(jf_device *device, void *code) { device->backend->unload(device, code); }

static void drop(jf_device *device, CachedKernel *kernel) {
    *link_to(&device->kernels, kernel->code.key) = kernel->next;
    if (kernel->code.library)
        device_clean_up(device, unload, &kernel->code);
    free(kernel);
}

static CachedKernel *take_idle(KernelCache *cache, int index) {
    CachedKernel *kernel = cache->idle[index];
    cache->idle_count--;
    for (int i = index; i < cache->idle_count; i++)
        cache->idle[i] = cache->idle[i + 1];
    return kernel;
}

void kernel_cache_release(jf_device *device, Code *code) {
    KernelCache *cache = &device->kernels;
    CachedKernel *kernel = (CachedKernel *)code;
    if (!kernel || --kernel->users > 0)
        return;
    if (!code->entry) {
        drop(device, kernel);
        return;
    }
    if (cache->idle_count == MAX_IDLE_KERNELS)
        drop(device, take_idle(cache, 0));
    cache->idle[cache->idle_count++] = kernel;
}

/* A bit of the key tells an edited kernel, which is never written to the disk. */
static bool is_edited(Hash128 key) { return key.high & 1; }

static void write_to_disk(jf_device *device, Hash128 key, Bytes binary) {
    KernelCache *cache = &device->kernels;
    if (!is_edited(key) && disk_cache_write(&cache->disk, key, binary) != JF_OK &&
        !cache->warned_of_disk) {
        cache->warned_of_disk = true;
        device_warn(device, "keeping kernels in memory only: %s", jf_last_error());
    }
}

void kernel_cache_settle(jf_device *device) {
    char error[ERROR_TEXT_SIZE]; /* it may follow a failure */
    snprintf(error, sizeof error, "%s", jf_last_error());
    compile_stop(device, write_to_disk);
    jf_set_error(JF_OK, "%s", error);
}

void kernel_cache_clear(jf_device *device) {
    KernelCache *cache = &device->kernels;
    kernel_cache_settle(device);
    while (cache->idle_count > 0)
        drop(device, take_idle(cache, cache->idle_count - 1));
}

static bool write_source(const char *path, const Kernel *kernel) {
    size_t size = strlen(kernel->source) + strlen(kernel->name) + sizeof FINGERPRINT_LINE + 16;
    char *text = malloc(size);
    if (text)
        snprintf(text, size, FINGERPRINT_LINE "%s", kernel_fingerprint(kernel), kernel->name,
                 kernel->source);
    bool written = text && write_file(path, text, strlen(text));
    free(text);
    return written;
}

/* Writes the source to $JETFUSE_DUMP_DIR, if that is set. */
static void dump_source(jf_device *device, const Kernel *kernel, Hash128 key) {
    const char *folder = environment_value("JETFUSE_DUMP_DIR");
    Path path;
    if (!folder || (make_folders(folder, 0777) &&
                    path_format(&path, "%s/%.100s-%08" PRIx64 "%s", folder, kernel->name,
                                key.high >> 32, device->backend->source_suffix) &&
                    write_source(path.chars, kernel)))
        return;
    if (!device->kernels.warned_of_dump)
        device_warn(device, "cannot write kernels to %s: %s", folder, errno_text().chars);
    device->kernels.warned_of_dump = true;
}

static Hash128 key_of(Hash128 compiler, const Kernel *kernel, const Edit *edit) {
    Hash128 key = hash128_chain(hash128_chain(compiler, kernel->name, strlen(kernel->name) + 1),
                                kernel->source, strlen(kernel->source));
    key.high = (key.high & ~UINT64_C(1)) | (edit != NULL);
    return key;
}

/* One of a module's kernels as it is to be compiled. */
static Kernel as_edited(jf_device *device, const Kernel *kernels, int index, const Edit **edit) {
    *edit = edits_match(&device->kernels.edits, kernels, index);
    return *edit ? (Kernel){.name = (*edit)->name, .source = (*edit)->source} : kernels[index];
}

/* Retains the kernel with this source. One that is new is not loaded yet. */
static jf_status find_or_add(jf_device *device, Hash128 compiler, const Kernel *kernel,
                             const Edit *edit, Code **code, bool *is_new) {
    KernelCache *cache = &device->kernels;
    size_t name_size = strlen(kernel->name) + 1;
    Hash128 key = key_of(compiler, kernel, edit);
    CachedKernel **link = link_to(cache, key);
    *is_new = !*link;
    if (*is_new) {
        *link = calloc(1, sizeof **link + name_size);
        if (!*link)
            return FAIL_MEMORY();
        (*link)->code.key = key;
        (*link)->code.name = memcpy((*link)->name, kernel->name, name_size);
        (*link)->edit = edit;
        if (!edit)
            dump_source(device, kernel, key);
    }
    for (int i = 0; i < cache->idle_count; i++)
        if (cache->idle[i] == *link)
            take_idle(cache, i);
    (*link)->users++;
    *code = &(*link)->code;
    return JF_OK;
}

static jf_status load(jf_device *device, Code *code, Bytes binary) {
    jf_status status = device->backend->load(device, code, binary);
    if (status != JF_OK) {
        if (code->library)
            device_clean_up(device, unload, code);
        code->library = code->entry = NULL;
    }
    return status;
}

static bool load_from_disk(jf_device *device, Code *code) {
    Bytes binary;
    bool loaded = disk_cache_read(&device->kernels.disk, code->key, &binary) &&
                  load(device, code, binary) == JF_OK;
    free(binary.data);
    return loaded;
}

static jf_status load_when_compiled(jf_device *device, Code *code) {
    Bytes binary;
    jf_status status = compile_finish(device, code->key, &binary);
    if (status == JF_OK)
        status = load(device, code, binary);
    const Edit *edit = ((CachedKernel *)code)->edit;
    if (status == JF_OK)
        write_to_disk(device, code->key, binary);
    free(binary.data);
    return status != JF_OK && edit ? FAIL(status, "%s: %s", edit->path, jf_last_error()) : status;
}

static jf_status acquire_all(jf_device *device, const Kernel *kernels, int count, Code **codes) {
    Hash128 compiler;
    TRY(device->backend->identify_compiler(device, &compiler));
    for (int i = 0; i < count; i++) {
        bool is_new;
        const Edit *edit;
        Kernel kernel = as_edited(device, kernels, i, &edit);
        TRY(find_or_add(device, compiler, &kernel, edit, &codes[i], &is_new));
        if (is_new && !load_from_disk(device, codes[i]))
            TRY(compile_start(device, codes[i]->key, kernel.name, kernel.source, true));
        else
            device->counters[JF_CACHE_HITS]++;
    }
    for (int i = 0; i < count; i++)
        if (!codes[i]->entry)
            TRY(load_when_compiled(device, codes[i]));
    return JF_OK;
}

jf_status kernel_cache_acquire(jf_device *device, const Kernel *kernels, int count, Code **codes) {
    for (int i = 0; i < count; i++)
        codes[i] = NULL;
    jf_status status = count > 0 ? acquire_all(device, kernels, count, codes) : JF_OK;
    if (status == JF_OK)
        return JF_OK;
    kernel_cache_settle(device);
    for (int i = 0; i < count; i++) {
        kernel_cache_release(device, codes[i]);
        codes[i] = NULL;
    }
    return status;
}

void kernel_cache_foresee(jf_device *device, const Kernel *kernels, int count) {
    Hash128 compiler;
    if (device->backend->identify_compiler(device, &compiler) != JF_OK)
        return;
    for (int i = 0; i < count; i++) {
        const Edit *edit;
        Kernel kernel = as_edited(device, kernels, i, &edit);
        Hash128 key = key_of(compiler, &kernel, edit);
        Bytes binary = {0};
        if (device->compiles.job_count < MAX_FORESEEN_KERNELS && !*link_to(&device->kernels, key) &&
            !disk_cache_read(&device->kernels.disk, key, &binary))
            compile_start(device, key, kernel.name, kernel.source, false);
        free(binary.data);
    }
}
