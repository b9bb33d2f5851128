/* Identifiers in generated code. A user's name is kept where it can be, and never becomes code. */
#include "codegen/emitter.h"

#include <string.h>

/* Keywords, common macros, and what generated functions themselves mention. */
static const char RESERVED[] =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t"
    " char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr"
    " constinit continue decltype default delete do double dynamic_cast else enum explicit export"
    " extern false float for friend goto if inline int long mutable namespace new noexcept not"
    " not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires"
    " restrict return short signed sizeof static static_assert static_cast struct switch template"
    " this thread_local throw true try typedef typeid typename typeof union unsigned using virtual"
    " void volatile wchar_t while xor xor_eq"
    " linux unix i386 errno stdin stdout stderr assert offsetof math_errhandling vector pixel"
    " threadIdx blockIdx blockDim gridDim warpSize"
    " integer a at block chip chip_memory first_row flat index item live_rows patch real scratch "
    "share"
    " slice spill splat sine_cosine tile vec load store part first_tile last_tile tile_step team"
    " team_member hold live_among warp_number warp_slots admit_next_kernel follow_previous_kernel"
    " column job lanes staged staging strip walk ";

static bool is_reserved(Arena *arena, const char *name) {
    if (strstr(RESERVED, arena_printf(arena, " %s ", name)))
        return true;
    const char *call = arena_printf(arena, "%s(", name);
    for (int op = 0; op < OP_COUNT; op++)
        if (op_call(op) && strncmp(op_call(op), call, strlen(call)) == 0)
            return true;
    /* Indices and products are numbered; the blocks' own functions have such prefixes. */
    size_t stem = strcspn(name, "0123456789");
    return (name[stem] && (strncmp(name, "i", stem) == 0 || strncmp(name, "product", stem) == 0)) ||
           strncmp(name, "load_", 5) == 0 || strncmp(name, "store_", 6) == 0 ||
           strncmp(name, "fold_", 5) == 0 || strncmp(name, "span_", 5) == 0 ||
           strncmp(name, "shared_", 7) == 0 || strncmp(name, "tile_", 5) == 0 ||
           strncmp(name, "vec_", 4) == 0;
}

/* Macros and the blocks' types start with a capital or an underscore. "W0" and "X" are
 * no macros. */
static bool could_be_macro(const char *name) {
    size_t letters = strcspn(name, "0123456789");
    return name[0] == '_' ||
           (name[0] >= 'A' && name[0] <= 'Z' && (letters > 1 || name[0] == 'I')) ||
           strncmp(name, "cuda", 4) == 0;
}

static bool is_taken(const Scope *scope, const char *name) {
    for (; scope; scope = scope->outer)
        if (table_get(&scope->names, name, strlen(name)) != TABLE_MISSING)
            return true;
    return false;
}

const char *claim_name(Arena *arena, Scope *scope, const char *wanted, const char *fallback) {
    char *stem = arena_printf(arena, "%s", wanted ? wanted + (wanted[0] == '@') : fallback);
    for (char *c = stem; *c; c++)
        if (name_length((char[]){'_', *c, 0}) < 2)
            *c = '_';
    if (wanted && (!name_length(stem) || could_be_macro(stem) || is_reserved(arena, stem)))
        stem = arena_printf(arena, "v_%s", stem);

    /* The table keeps how many names each stem has given, so that claiming stays linear. */
    const char *name = stem;
    int uses = max_int(0, table_get(&scope->names, stem, strlen(stem)));
    while (is_taken(scope, name) || (!wanted && name == stem))
        name = arena_printf(arena, wanted ? "%s_%d" : "%s%d", stem, ++uses);
    table_set(arena, &scope->names, name, strlen(name), 0);
    table_set(arena, &scope->names, stem, strlen(stem), uses);
    return name;
}
