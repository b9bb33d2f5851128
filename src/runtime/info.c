/* jf_info(): what this machine offers. */
#include "runtime/cpu/compiler.h"
#include "runtime/cuda/gpu.h"
#include "runtime/processors.h"
#include "support/error.h"
#include "support/options.h"

#include <inttypes.h>

#define MIB (1024.0 * 1024.0)

typedef struct {
    Arena arena;
    jf_device_options options;
    DiskCache cache;
    char **result;
} Report;

static void describe_cpu(Text *text, int threads) {
    Target target = {0};
    target_named(&target, "cpu");
    text_line(text, "cpu         %d thread%s, %d-bit vectors", threads, threads == 1 ? "" : "s",
              8 * target.vector_bytes);
    Compiler compiler;
    if (compiler_find(&compiler) == JF_OK)
        text_line(text, "C compiler  %s (%s)", compiler.path.chars, compiler.version);
    else
        text_line(text, "C compiler  none, so the CPU interprets: %s", jf_last_error());
}

static void describe_gpu(Text *text, const Driver *driver, int ordinal) {
    GpuFacts facts;
    text_printf(text, "cuda:%-6d ", ordinal);
    if (gpu_facts(driver, ordinal, &facts) != JF_OK)
        text_line(text, "unusable: %s", jf_last_error());
    else
        text_line(text, "%s, sm_%d, %d multiprocessors, %d KiB of shared memory a block, %.0f MiB",
                  facts.name, facts.target.sm, facts.target.processors,
                  facts.target.shared_per_block / 1024, (double)facts.memory_bytes / MIB);
}

static void describe_cuda(Text *text) {
    Driver driver;
    bool driven = driver_load(&driver) == JF_OK && driver_start(&driver) == JF_OK;
    if (driven)
        text_line(text, "driver      for CUDA %d.%d", driver.version / 1000,
                  driver.version % 1000 / 10);
    else
        text_line(text, "cuda        unusable: %s", jf_last_error());
    for (int i = 0; driven && i < driver.gpu_count; i++)
        describe_gpu(text, &driver, i);
    Nvrtc nvrtc;
    if (nvrtc_find(&nvrtc, driven ? driver.version : 0) == JF_OK && nvrtc_load(&nvrtc) == JF_OK)
        text_line(text, "NVRTC       %s (%d.%d)", nvrtc.path.chars, nvrtc.major, nvrtc.minor);
    else
        text_line(text, "NVRTC       none, so no GPU is usable: %s", jf_last_error());
}

static void describe_cache(Text *text, const DiskCache *cache) {
    DiskUsage usage;
    if (!cache->folder.chars[0])
        text_line(text, "cache       none: kernels are kept in memory only");
    else if (disk_cache_trim(cache, INT64_MAX, &usage) != JF_OK)
        text_line(text, "cache       %s", jf_last_error());
    else
        text_line(text, "cache       %s: %" PRId64 " kernel%s, %" PRId64 " KiB of at most %.0f MiB",
                  cache->folder.chars, usage.entries, usage.entries == 1 ? "" : "s",
                  usage.bytes / 1024, (double)cache->limit / MIB);
}

static jf_status write_report(void *context) {
    Report *report = context;
    Text text = {.arena = &report->arena};
    text_line(&text, "jetfuse     %s", jf_version());
    describe_cpu(&text, report->options.threads);
    describe_cuda(&text);
    describe_cache(&text, &report->cache);
    return text_export(&text, report->result);
}

#undef jf_info
jf_status jf_info(const jf_device_options *options, char **text) {
    REQUIRE(text);
    *text = NULL;
    Report report = {.result = text};
    TRY(READ_OPTIONS(jf_device_options, &report.options, options));
    TRY(thread_count(report.options.threads, 1, &report.options.threads));
    TRY(disk_cache_locate(&report.cache, &report.options));
    jf_status status = arena_try(&report.arena, write_report, &report);
    arena_free(&report.arena);
    return status;
}
