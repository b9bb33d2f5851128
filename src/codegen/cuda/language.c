/* The frame of a CUDA kernel: its library, its head, and which emitter takes each region. */
#include "codegen/cuda/language.h"

#include "codegen/cuda/regions.h"
#include "codegen/scalar_map.h"

#include <string.h>

extern const char embedded_scalar_ops_h[], embedded_scatter_h[], embedded_types_cuh[],
    embedded_hardware_cuh[], embedded_functions_cuh[], embedded_rough_functions_cuh[],
    embedded_double_functions_cuh[], embedded_reduce_cuh[], embedded_mma_cuh[],
    embedded_matmul_cuh[], embedded_fragments_cuh[], embedded_block_tile_cuh[],
    embedded_block_sums_cuh[], embedded_warp_tile_cuh[], embedded_halves_cuh[],
    embedded_half_matmul_cuh[], embedded_half_outer_cuh[], embedded_warp_halves_cuh[],
    embedded_gradients_cuh[];

static const char *start(Library *library, const Source *source) {
    bool single = source->mode.dtype == JF_F32;
    const char *const files[] = {
        single ? "typedef float real;\n\ntypedef unsigned Pattern;\n"
               : "typedef double real;\n\ntypedef unsigned long long Pattern;\n",
        embedded_types_cuh,
        embedded_hardware_cuh,
        embedded_scalar_ops_h,
        embedded_scatter_h,
        !single                                      ? embedded_double_functions_cuh
        : source->mode.precision == JF_PRECISION_F16 ? embedded_rough_functions_cuh
                                                     : embedded_functions_cuh,
        embedded_reduce_cuh,
        embedded_mma_cuh,
        embedded_matmul_cuh,
        embedded_fragments_cuh,
        embedded_block_tile_cuh,
        embedded_block_sums_cuh,
        embedded_warp_tile_cuh,
        embedded_halves_cuh,
        embedded_half_matmul_cuh,
        embedded_half_outer_cuh,
        embedded_warp_halves_cuh,
        embedded_gradients_cuh};
    for (int i = 0; i < COUNT_OF(files); i++)
        library_add(library, files[i]);
    return "";
}

/* The function or operator on lane x, y, z or w of its operands. */
static void print_lane(Text *text, const char *function, int arity, char lane) {
    if (strncmp(function, "operator", 8) == 0) {
        text_printf(text, arity == 1 ? "%2$ca.%1$c" : "a.%1$c %2$c b.%1$c", lane, function[8]);
        return;
    }
    for (int i = 0; i < arity; i++)
        text_printf(text, "%s%s%c.%c", i ? "" : function, i ? ", " : "(", 'a' + i, lane);
    text_printf(text, ")");
}

static const char *lift(Library *library, const char *function, int arity, const char *type) {
    const char *own = library_find(library, function);
    if (strcmp(type, "real") == 0 || (own && strncmp(own, "template", 8) == 0))
        return function;
    Text head = {.arena = library->arena}, lanes = {.arena = library->arena};
    for (int i = 0; i < arity; i++)
        text_printf(&head, "%s%s %c", i ? ", " : "", type, 'a' + i);
    for (int lane = 0; lane < type[4] - '0'; lane++) {
        text_printf(&lanes, "%s", lane ? ", " : "");
        print_lane(&lanes, function, arity, "xyzw"[lane]);
    }
    library_add(library, arena_printf(library->arena, "INLINE %s %s(%s) {\n    return {%s};\n}\n",
                                      type, function, text_chars(&head), text_chars(&lanes)));
    return function;
}

static void region_body(Emitter *e, int region) {
    static void (*const emitters[])(Emitter *, int) = {[REGION_MAP] = cuda_map,
                                                       [REGION_REDUCE] = cuda_reduce,
                                                       [REGION_MATMUL] = cuda_matmul,
                                                       [REGION_TILE] = cuda_block_tile};
    KernelSpan span = e->plan->partition->kernels.items[e->launch->kernel];

    /* Finding the region and fetching its code overlap the previous kernel. A tile admits the next
     * one at its end: blocks admitted earlier crowd the few idle multiprocessors. */
    if (e->plan->source->target.sm >= FIRST_SM_TO_START_EARLY) {
        text_line(&e->code, "follow_previous_kernel();");
        if (e->plan->layout->launches.count == 1 ||
            region_at(e->plan, span.first)->kind < REGION_MATMUL)
            text_line(&e->code, "admit_next_kernel();");
    }
    e->cast = "";
    if (is_scalar_map(region_at(e->plan, region)))
        emit_scalar_map(e, region);
    else if (knob_of(e->plan, region, KNOB_STRATEGY) == BY_WARP)
        cuda_warp_tile(e, region);
    else
        emitters[region_at(e->plan, region)->kind](e, region);
}

static void head(Emitter *e, const char *arguments_type, const char *block_name) {
    e->kernel->starts_early = e->plan->source->target.sm >= FIRST_SM_TO_START_EARLY;
    text_line(&e->code, "extern \"C\" __global__ void __launch_bounds__(%d, %d)",
              e->kernel->threads,
              e->launch->kind == LAUNCH_REGIONS
                  ? e->plan->schedule->kernels[e->launch->kernel].of[KNOB_OCCUPANCY]
                  : 1);
    text_line(&e->code,
              e->kernel->indirect ? "%s(const %s *__restrict__ arguments) {"
                                  : "%s(const __grid_constant__ %s a) {",
              e->kernel->name, arguments_type);
    if (e->kernel->indirect)
        text_line(&e->code, "const %s &a = *arguments;", arguments_type);
    text_line(&e->code, "const int %s = blockIdx.x;", block_name);
}

const Language cuda_language = {".",         "real", "jf_",           "%s", start, lift,
                                region_body, head,   cuda_side_launch};
