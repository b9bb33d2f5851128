/* A Fortran module with the interface of an exported function. */
#include "export/sources.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum { LONGEST_STEM = 52 /* which leaves room for a number, within Fortran's 63 */ };

static bool take_name(Arena *arena, Table *taken, const char *name) {
    char *lower = arena_printf(arena, "%s", name);
    for (char *c = lower; *c; c++)
        *c = (char)(isupper((unsigned char)*c) ? *c + 'a' - 'A' : *c);
    bool is_new = table_get(taken, lower, strlen(lower)) == TABLE_MISSING;
    table_set(arena, taken, lower, strlen(lower), 0);
    return is_new;
}

/* Fortran reserves no word, but it ignores letter case, and a name starts with a letter. */
static const char *claim_dummy(Arena *arena, Table *taken, const char *wanted) {
    const char *stem =
        arena_printf(arena, "%s%.*s", *wanted == '_' ? "v" : "", LONGEST_STEM, wanted);
    const char *name = stem;
    for (int number = 2; !take_name(arena, taken, name); number++)
        name = arena_printf(arena, "%s_%d", stem, number);
    return name;
}

/* Fortran's first axis is the one that varies fastest, so the shape is reversed. */
static void declare(Text *text, const Interface *interface, Port port, const char *name) {
    if (interface->options.target == JF_EXPORT_CUDA) {
        text_printf(text, "      type(c_ptr), value :: %s\n", name);
        return;
    }
    const char *type = element_type(interface, port.value);
    text_printf(text, "      %s(c_%s), intent(%s) :: %s", *type == 'i' ? "integer" : "real", type,
                port.is_output ? "out" : "in", name);
    RowShape shape = row_shape(interface, port.value);
    text_printf(text, "%s",
                strlen(name) + 12 * (size_t)shape.rank > 80 && shape.rank ? " &\n" : "");
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        bool is_rows = axis == row_axis(interface, port.value);
        text_printf(text, "%s%s", axis == shape.rank - 1 ? "(" : ", ", is_rows ? "rows" : "");
        if (!is_rows || shape.lengths[axis] != 1)
            text_printf(text, "%s%" PRId64, is_rows ? " * " : "", shape.lengths[axis]);
    }
    text_printf(text, "%s\n", shape.rank ? ")" : "");
}

void write_fortran_module(Text *text, const Interface *interface) {
    static const char *const used[] = {"rows",  "stream",    "iso_c_binding", "c_int",
                                       "c_ptr", "c_int64_t", "c_float",       "c_double"};
    Arena *arena = text->arena;
    const char *name = interface->options.name;
    bool is_cuda = interface->options.target == JF_EXPORT_CUDA;
    Table taken = {0};
    for (size_t i = 0; i < sizeof used / sizeof *used; i++)
        take_name(arena, &taken, used[i]);
    if (!take_name(arena, &taken, name))
        graph_fail(interface->g, JF_ERROR_ARGUMENT, "the Fortran module needs the name %s itself",
                   name);

    const char *kind = is_cuda ? "function" : "subroutine";
    Text declarations = {arena};
    text_printf(text,
                "! Exported by jetfuse %s. See %s.h, where each shape is in the other order.\n"
                "module %s_module\n  implicit none\n  interface\n    %s %s( &\n        rows",
                jf_version(), name, name, kind, name);
    FOR_EACH (port, interface->ports) {
        const char *dummy = claim_dummy(arena, &taken, port->name);
        text_printf(text, ", &\n        %s", dummy);
        declare(&declarations, interface, *port, dummy);
    }
    text_printf(text,
                "%s) &\n        bind(c, name=\"%s\")\n"
                "      use, intrinsic :: iso_c_binding, only: c_int, c_int64_t, c_float, c_double, "
                "c_ptr\n      implicit none\n      integer(c_int64_t), value :: rows\n%s",
                is_cuda ? ", stream" : "", name, text_chars(&declarations));
    if (is_cuda)
        text_printf(text, "      type(c_ptr), value :: stream\n      integer(c_int) :: %s\n", name);
    text_printf(text, "    end %s\n  end interface\nend module\n", kind);
}
