#include "fuse/target.h"

#include "support/error.h"
#include "support/integer.h"

#include <stdlib.h>
#include <string.h>

static Target host_processor(void) {
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq"))
        return (Target){.vector_bytes = 64, .vector_registers = 32};
    return (Target){.vector_bytes = __builtin_cpu_supports("avx2") ? 32 : 16,
                    .vector_registers = 16};
#else
    return (Target){.vector_bytes = 16, .vector_registers = 32};
#endif
}

jf_status target_named(Target *target, const char *name) {
    static const struct {
        int sm, processors, shared_kib, memory_gib;
    } gpus[] = {{75, 40, 64, 16},     {80, 108, 163, 40}, {86, 20, 99, 8},    {87, 16, 163, 32},
                {88, 12, 99, 8},      {89, 24, 99, 8},    {90, 132, 227, 80}, {100, 148, 227, 180},
                {103, 148, 227, 270}, {110, 20, 227, 64}, {120, 36, 99, 16},  {121, 48, 99, 128}};
    if (strcmp(name, "cpu") == 0) {
        *target = host_processor();
        return JF_OK;
    }
    char *end = NULL;
    long sm = strncmp(name, "sm_", 3) == 0 ? strtol(name + 3, &end, 10) : 0;
    for (int i = 0; end && !*end && i < COUNT_OF(gpus); i++) {
        if (gpus[i].sm != sm)
            continue;
        int shared = gpus[i].shared_kib * 1024, reserved = sm >= 80 ? 1024 : 0;
        *target =
            (Target){gpus[i].sm, gpus[i].processors, shared, shared + reserved, gpus[i].memory_gib};
        return JF_OK;
    }
    return FAIL(JF_ERROR_ARGUMENT,
                "unknown architecture \"%.32s\": use cpu, or sm_75, 80, 86, 87, 88, 89, 90, 100, "
                "103, 110, 120 or 121",
                name);
}
