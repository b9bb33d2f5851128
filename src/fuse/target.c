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
        int sm, processors, shared_kib;
    } gpus[] = {{75, 40, 64},    {80, 108, 163}, {86, 20, 99},   {87, 16, 163},
                {88, 12, 99},    {89, 24, 99},   {90, 132, 227}, {100, 148, 227},
                {103, 148, 227}, {110, 20, 227}, {120, 36, 99},  {121, 48, 99}};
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
        *target = (Target){gpus[i].sm, gpus[i].processors, shared, shared + reserved, 0, 0};
        return JF_OK;
    }
    return FAIL(JF_ERROR_ARGUMENT,
                "unknown architecture \"%.32s\": use cpu, or sm_75, 80, 86, 87, 88, 89, 90, 100, "
                "103, 110, 120 or 121",
                name);
}
