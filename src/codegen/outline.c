/* Code that a kernel would repeat, as the layers of a network do, becomes one function.
 *
 * A GPU runs a tile's code once per tile, straight through, so a kernel that outgrows the
 * instruction cache waits for memory on every line. It also compiles in proportion to
 * its length. */
#include "codegen/emitter.h"

#include <string.h>

struct Outline {
    Text parameters, arguments;
    Table by_argument;
    LIST(const char *) names;
    Scope scope;
};

const char *emit_parameter(Emitter *e, const char *type, const char *stem, const char *argument) {
    Outline *outline = e->outline;
    if (!outline)
        return argument;
    int index = table_get(&outline->by_argument, argument, strlen(argument));
    if (index == TABLE_MISSING) {
        const char *name =
            strcmp(stem, argument) ? claim_name(e->arena, &outline->scope, NULL, stem) : stem;
        const char *comma = outline->names.count ? ", " : "";
        text_printf(&outline->parameters, "%s%s%s", comma, type, name);
        text_printf(&outline->arguments, "%s%s", comma, argument);
        index = PUSH(e->arena, outline->names, name);
        table_set(e->arena, &outline->by_argument, argument, strlen(argument), index);
    }
    return outline->names.items[index];
}

void emit_shareable(Emitter *e, const char *stem, int repeats, void (*emit)(void *context),
                    void *context) {
    Outline outline = {{.arena = e->arena}, {.arena = e->arena}};
    Text caller = e->code;
    e->code = (Text){.arena = e->arena, .depth = 1};
    e->outline = &outline;
    emit(context);
    const char *definition = arena_printf(e->arena, "(%s) {\n%s}\n\n",
                                          text_chars(&outline.parameters), text_chars(&e->code));
    e->outline = NULL;
    e->code = caller;

    size_t length = strlen(definition);
    int uses = max_int(0, table_get(e->uses, definition, length));
    if (e->counting) {
        table_set(e->arena, e->uses, definition, length, uses + 1);
    } else if (uses < repeats) {
        emit(context);
    } else {
        int number = table_get(&e->function_index, definition, length);
        bool first = number == TABLE_MISSING;
        number = first ? (int)e->function_index.count : number;
        const char *name =
            arena_printf(e->arena, "shared_%s_%d_%d", stem, e->kernel_number, number);
        if (first) {
            table_set(e->arena, &e->function_index, definition, length, number);
            text_printf(&e->functions, "OUTLINED void %s%s", name, definition);
        }
        text_line(&e->code, "%s(%s);", name, text_chars(&outline.arguments));
    }
}
