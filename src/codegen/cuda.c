/* The frame of a CUDA kernel: its building blocks and its heads. */
#include "codegen/cuda.h"

#include <string.h>

extern const char embedded_scalar_functions_h[], embedded_scalar_ops_h[],
    embedded_cuda_hardware_cuh[], embedded_cuda_functions_cuh[], embedded_cuda_vec_cuh[],
    embedded_cuda_fold_cuh[], embedded_cuda_contract_cuh[], embedded_cuda_tile_cuh[],
    embedded_cuda_warp_tile_cuh[], embedded_cuda_product_cuh[];

const char *cuda_math_name(Math math) {
    static const char *const names[] = {"FMA", "SPLIT", "TF32", "F16", "F64"};
    return names[math];
}

static void prelude(Text *text, const Plan *plan, const Launch *launches, int count) {
    Mode mode = plan->request->mode;
    bool single = mode.dtype == JF_F32;
    Needs needs = find_needs(launches, count);
    const char *type = single ? "float" : "double";
    text_printf(text, "typedef %s real;\ntypedef %s2 real2;\n", type, type);
    text_printf(text, "constexpr bool APPROXIMATE = %s;\n",
                single && mode.precision == JF_PRECISION_F16 ? "true" : "false");
    bool compact = false;
    FOR_EACH (launch, plan->launches)
        compact |= cuda_tile_products(launch) > MOST_UNROLLED_PRODUCTS;
    text_printf(text, "constexpr bool COMPACT = %s;\n",
                compact && needs.kinds[REGION_TILE] ? "true" : "false");
    text_printf(text, "#define REAL_INFINITY ((real)__int_as_float(0x7f800000))\n"
                      "#define REAL_NAN ((real)__int_as_float(0x7fc00000))\n"
                      "#define INLINE __device__ __forceinline__\n"
                      "#define OUTLINED static __device__ __noinline__\n"
                      "#define SCALAR INLINE\n\n");
    text_printf(text, "%s\n%s\n%s\n%s\n%s\n", embedded_cuda_hardware_cuh,
                embedded_scalar_functions_h, embedded_scalar_ops_h, embedded_cuda_functions_cuh,
                embedded_cuda_vec_cuh);
    for (int op = 0; op < OP_COUNT; op++) {
        const char *call = needs.ops[op] ? strchr(op_call(op), '(') : NULL;
        bool lifted = op == OP_SIN || op == OP_COS || (op == OP_TO_INTEGER && needs.ops[OP_FLOOR]);
        if (call && !lifted)
            text_printf(text, "LIFT%d(%.*s)\n", op_info[op].arity, (int)(call - op_call(op)),
                        op_call(op));
    }
    if (needs.folds)
        text_printf(text, "\n%s", embedded_cuda_fold_cuh);
    if (needs.kinds[REGION_PRODUCT] || needs.kinds[REGION_TILE])
        text_printf(text, "\n%s", embedded_cuda_contract_cuh);
    if (needs.kinds[REGION_PRODUCT])
        text_printf(text, "\n%s", embedded_cuda_product_cuh);
    if (needs.kinds[REGION_TILE])
        text_printf(text, "\n%s", embedded_cuda_tile_cuh);
    if (needs.warp_tiles)
        text_printf(text, "\n%s", embedded_cuda_warp_tile_cuh);
    text_printf(text, "\n");
}

void cuda_follow_previous(Emitter *e) {
    text_line(&e->code, "follow_previous_kernel();");
    /* A tile does this at its end: blocks admitted earlier crowd the few idle multiprocessors. */
    if (e->plan->launches.count == 1 || e->launch->regions.items[0]->kind < REGION_PRODUCT)
        text_line(&e->code, "admit_next_kernel();");
}

static void region_body(Emitter *e, const Launch *launch, const Region *region) {
    static void (*const emitters[])(Emitter *, const Launch *, const Region *) = {
        cuda_map, cuda_reduce, cuda_product, cuda_tile};
    if (region->kind != REGION_MAP) /* a map waits within its shared function, arguments loaded */
        cuda_follow_previous(e);
    (region->tile.by_warps ? cuda_warp_tile : emitters[region->kind])(e, launch, region);
}

static void region_head(Emitter *e, const char *name, const char *arguments_type) {
    text_line(&e->code, "INLINE void %s(const %s *a, const int block) {", name, arguments_type);
}

static void kernel_head(Emitter *e, const Launch *launch, const char *arguments_type) {
    bool indirect = e->kernel->indirect;
    e->kernel->starts_early = e->plan->request->target.sm >= 90;
    text_line(&e->code, "extern \"C\" __global__ void __launch_bounds__(%d, %d)", launch->threads,
              launch->blocks_per_processor);
    text_line(&e->code, "%s(const %s %s) {", e->kernel->name, arguments_type,
              indirect ? "*a" : "arguments");
    if (!indirect)
        text_line(&e->code, "const %s *a = &arguments;", arguments_type);
    text_line(&e->code, "const int block = blockIdx.x;");
}

const Language cuda_language = {prelude, region_body, region_head, kernel_head, ""};
