/* The frame of a C kernel: its building blocks and its heads. */
#include "codegen/c.h"

#include <string.h>

extern const char embedded_scalar_functions_h[], embedded_scalar_ops_h[], embedded_c_vec_h[],
    embedded_c_functions_h[], embedded_c_fold_h[], embedded_c_multiply_h[], embedded_c_product_h[],
    embedded_c_tile_h[];

static void define_types(Text *text, const Request *request) {
    bool single = request->mode.dtype == JF_F32;
    text_printf(text, "#include <math.h>\n#include <stdbool.h>\n\n");
    text_printf(text, "typedef %s real;\n", single ? "float" : "double");
    text_printf(text, "typedef %s Bits;\n", single ? "int" : "long long");
    text_printf(text, "#define VECTOR_BYTES %d\n", request->target.vector_bytes);
    text_printf(text, "#define LANES %d\n", vector_lanes(request));
    text_printf(text, "#define REGISTERS %d\n", request->target.vector_registers);
    text_printf(text, "#define DEPTH_AT_ONCE %d\n", DEPTH_AT_ONCE);
    text_printf(text, "#define REAL_INFINITY ((real)INFINITY)\n"
                      "#define REAL_NAN ((real)NAN)\n"
                      "#define SCALAR static inline __attribute__((unused))\n\n");
}

static void prelude(Text *text, const Plan *plan, const Launch *launches, int count) {
    Needs needs = find_needs(launches, count);
    define_types(text, plan->request);
    text_printf(text, "%s\n%s\n%s\n%s\n", embedded_scalar_functions_h, embedded_scalar_ops_h,
                embedded_c_vec_h, embedded_c_functions_h);
    if (needs.folds || needs.kinds[REGION_TILE])
        text_printf(text, "%s\n", embedded_c_fold_h);
    if (needs.kinds[REGION_PRODUCT] || needs.kinds[REGION_TILE])
        text_printf(text, "%s\n", embedded_c_multiply_h);
    if (needs.kinds[REGION_PRODUCT])
        text_printf(text, "%s\n", embedded_c_product_h);
    if (needs.kinds[REGION_TILE])
        text_printf(text, "%s\n", embedded_c_tile_h);
    for (int op = 0; op < OP_COUNT; op++) {
        const char *name = op_call(op), *call = needs.ops[op] ? strchr(name, '(') : NULL;
        if (call)
            text_printf(text, "#define %.*s vec_%.*s\n", (int)(call - name), name,
                        (int)(call - name), name);
    }
    text_printf(text, "\n");
}

static void region_body(Emitter *e, const Launch *launch, const Region *region) {
    static void (*const emitters[])(Emitter *, const Region *) = {c_map, c_reduce, c_product,
                                                                  c_tile};
    (void)launch;
    emitters[region->kind](e, region);
}

static void region_head(Emitter *e, const char *name, const char *arguments_type) {
    text_line(&e->code, "SHARED void %s(const %s *restrict a, index block, vec *scratch) {", name,
              arguments_type);
}

static void kernel_head(Emitter *e, const Launch *launch, const char *arguments_type) {
    (void)launch;
    text_line(&e->code, "void %s(const %s *a, long long block, void *scratch) {", e->kernel->name,
              arguments_type);
}

const Language c_language = {prelude, region_body, region_head, kernel_head, ", scratch"};
