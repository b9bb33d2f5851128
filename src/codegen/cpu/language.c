/* The frame of a C kernel: its library, its head, and which emitter takes each region. */
#include "codegen/cpu/language.h"

#include "codegen/cpu/regions.h"
#include "codegen/scalar_map.h"

#include <string.h>

extern const char embedded_scalar_ops_h[], embedded_scatter_h[], embedded_vec_h[],
    embedded_functions_h[], embedded_reduce_h[], embedded_multiply_h[], embedded_matmul_h[],
    embedded_tile_h[];

static const char *start(Library *library, const Source *source) {
    bool single = source->mode.dtype == JF_F32;
    const char *const files[] = {
        arena_printf(library->arena,
                     "typedef %s real;\n\ntypedef %s Bits;\n\n#define VECTOR_BYTES %d\n\n"
                     "#define LANES %d\n\n#define REGISTERS %d\n\n#define K_AT_ONCE %d\n",
                     single ? "float" : "double", single ? "int" : "long long",
                     source->target.vector_bytes, vector_lanes(source),
                     source->target.vector_registers, K_AT_ONCE),
        single ? "typedef unsigned Pattern;\n" : "typedef unsigned long long Pattern;\n",
        embedded_vec_h,
        embedded_scalar_ops_h,
        embedded_scatter_h,
        embedded_functions_h,
        embedded_reduce_h,
        embedded_multiply_h,
        embedded_matmul_h,
        embedded_tile_h};
    for (int i = 0; i < COUNT_OF(files); i++)
        library_add(library, files[i]);
    return "#include <math.h>\n#include <stdbool.h>\n";
}

/* Operators work on vectors as they are. A function without a vector form goes lane by lane. */
static const char *lift(Library *library, const char *function, int arity, const char *type) {
    static const char *const parameters[] = {"", "vec a", "vec a, vec b", "vec a, vec b, vec c"};
    static const char *const lanes[] = {"", "a[lane]", "a[lane], b[lane]",
                                        "a[lane], b[lane], c[lane]"};
    if (strncmp(function, "operator", 8) == 0 || strncmp(function, "vec_", 4) == 0)
        return function;
    const char *name = arena_printf(library->arena, "vec_%s", function);
    if (!library_find(library, name))
        library_add(library,
                    arena_printf(library->arena, "OUTLINED %s %s(%s) { return BY_LANE(%s(%s)); }\n",
                                 type, name, parameters[arity], function, lanes[arity]));
    return name;
}

static void region_body(Emitter *e, int region) {
    static void (*const emitters[])(Emitter *, int) = {[REGION_MAP] = c_map,
                                                       [REGION_REDUCE] = c_reduce,
                                                       [REGION_MATMUL] = c_matmul,
                                                       [REGION_TILE] = c_tile};
    e->cast = "";
    const Region *own = region_at(e->plan, region);
    (is_scalar_map(own) ? emit_scalar_map : emitters[own->kind])(e, region);
}

static void head(Emitter *e, const char *arguments_type, const char *block_name) {
    text_line(&e->code, "void %s(const %s *restrict a, index %s, vec *scratch) {", e->kernel->name,
              arguments_type, block_name);
    text_line(&e->code, "(void)scratch;");
}

const Language c_language = {"->", "vec", "vec_", "splat(%s)", start, lift, region_body, head};
