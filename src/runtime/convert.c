/* Conversion between element types on a device. */
#include "runtime/device.h"

#include "support/convert.h"
#include "support/error.h"

extern const char embedded_convert_cu[];

enum { THREADS = 256, BLOCKS_PER_PROCESSOR = 8 };

typedef struct {
    Arena arena;
    jf_device *device;
    jf_dtype to, from;
    Instance **instance; /* NULL if the kernel is only foreseen */
} Conversion;

static jf_status create_instance(void *context) {
    Conversion *conversion = context;
    Arena *arena = &conversion->arena;
    Kernel kernel = {
        .name = "convert",
        .source =
            arena_printf(arena, "#define TO %s\n#define FROM %s\n%s", dtype_name(conversion->to),
                         dtype_name(conversion->from), embedded_convert_cu),
        .blocks = fixed((int64_t)conversion->device->target.processors * BLOCKS_PER_PROCESSOR),
        .threads = THREADS};
    for (int i = 0; i < 3; i++)
        PUSH(arena, kernel.arguments, (Argument){ARGUMENT_VARIABLE, fixed(i)});
    if (!conversion->instance) {
        kernel_cache_foresee(conversion->device, &kernel, 1);
        return JF_OK;
    }
    Module module = {0};
    PUSH(arena, module.kernels, kernel);
    return instance_create(conversion->instance, conversion->device, &module, JF_F32);
}

void device_foresee_conversion(jf_device *device, jf_dtype to, jf_dtype from) {
    Conversion conversion = {{0}, device, to, from};
    if (is_gpu(&device->target) && to != from)
        arena_try(&conversion.arena, create_instance, &conversion);
    arena_free(&conversion.arena);
}

static jf_status convert_on_gpu(jf_buffer *to, const jf_buffer *from) {
    Instance **instance = &to->device->conversions[to->dtype - 1][from->dtype - 1];
    if (!*instance) {
        Conversion conversion = {{0}, to->device, to->dtype, from->dtype, instance};
        jf_status status = arena_try(&conversion.arena, create_instance, &conversion);
        arena_free(&conversion.arena);
        TRY(status);
    }
    void *addresses[] = {to->memory, (char *)to->memory + buffer_bytes(to), from->memory};
    TRY(instance_bind(*instance, addresses));
    return instance_run(*instance, 1);
}

jf_status device_convert(jf_buffer *to, const jf_buffer *from) {
    jf_device *device = to->device;
    TRY(device_enter(device));
    if (is_gpu(&device->target))
        return device_leave(device, convert_on_gpu(to, from));
    convert_elements(to->memory, to->dtype, from->memory, from->dtype, to->count);
    return device_leave(device, JF_OK);
}
