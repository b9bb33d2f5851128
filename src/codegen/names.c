#include "codegen/names.h"

#include "ir/shape.h"
#include "support/integer.h"

#include <string.h>

/* Of C, C++ and CUDA, with the common macros. */
static const char KEYWORDS[] =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t"
    " char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr"
    " constinit continue decltype default delete do double dynamic_cast else enum explicit export"
    " extern false float for friend goto if inline int long mutable namespace new noexcept not"
    " not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires"
    " restrict return short signed sizeof static static_assert static_cast struct switch template"
    " this thread_local throw true try typedef typeid typename typeof union unsigned using virtual"
    " void volatile wchar_t while xor xor_eq"
    " linux unix i386 errno stdin stdout stderr assert offsetof math_errhandling vector pixel"
    " threadIdx blockIdx blockDim gridDim warpSize min ";

/* What generated code itself declares. */
static const char RESERVED[] =
    " a arguments at block column copy direction exchange first first_row first_tile flat fragment"
    " group held incoming job kept kept_tile load_early matrix outgoing row_sums scales"
    " warp warpgroup weight_halves"
    " kernel_block lane lanes last_tile layer live_rows member part partial point region row"
    " scratch share slice spill staged staging strip team term thread tile tile_step turn walk"
    " wanted warp_shared writes ";

static bool is_listed(const char *list, const char *name) {
    for (const char *at = list; *name && (at = strstr(at + 1, name));)
        if (at[-1] == ' ' && at[strlen(name)] == ' ')
            return true;
    return false;
}

bool is_keyword(const char *name) { return is_listed(KEYWORDS, name); }

static bool is_reserved(const Library *library, const char *name) {
    if (library_find(library, name) || is_keyword(name) || is_listed(RESERVED, name))
        return true;
    size_t length = strlen(name);
    for (int op = 0; op < OP_COUNT; op++) /* the functions of the C library that kernels call */
        if (op_info[op].expression && strncmp(op_info[op].expression, name, length) == 0 &&
            op_info[op].expression[length] == '(')
            return true;
    bool is_index = name[0] == 'i' && name[1] && !name[1 + strspn(name + 1, "0123456789")];
    return is_index || strncmp(name, "jf_", 3) == 0 || strncmp(name, "vec_", 4) == 0 ||
           strncmp(name, "span_", 5) == 0;
}

/* Macros and types start with a capital or an underscore. "W0", "X" and "W_grad" are neither. */
static bool could_be_macro(const char *name) {
    bool one_letter = !name[1] || (name[1] >= '0' && name[1] <= '9') ||
                      (name[1] == '_' && name[2] >= 'a' && name[2] <= 'z');
    return name[0] == '_' || strncmp(name, "cuda", 4) == 0 ||
           (name[0] >= 'A' && name[0] <= 'Z' && (!one_letter || strcmp(name, "I") == 0));
}

static bool is_taken(const Scope *scope, const char *name) {
    for (; scope; scope = scope->outer)
        if (table_get(&scope->names, name, strlen(name)) != TABLE_MISSING)
            return true;
    return false;
}

const char *claim_name(const Library *library, Scope *scope, const char *wanted) {
    Arena *arena = library->arena;
    char *stem = arena_printf(arena, "%s", wanted + (wanted[0] == '@'));
    for (char *c = stem; *c; c++)
        if (name_length((char[]){'_', *c, 0}) < 2)
            *c = '_';
    if (!name_length(stem) || could_be_macro(stem) || is_reserved(library, stem))
        stem = arena_printf(arena, "v_%s", stem);

    /* The table keeps how many names each stem has given, so that claiming stays linear. */
    const char *name = stem;
    int uses = max_int(1, table_get(&scope->names, stem, strlen(stem)));
    while (is_taken(scope, name))
        name = arena_printf(arena, "%s_%d", stem, ++uses);
    table_set(arena, &scope->names, name, strlen(name), 0);
    table_set(arena, &scope->names, stem, strlen(stem), uses);
    return name;
}
