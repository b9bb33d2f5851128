#include "codegen/module.h"

#include <inttypes.h>
#include <string.h>

static void print_extent(Text *text, const Graph *g, Extent extent, const int64_t *values) {
    const char *number = arena_printf(text->arena, "%" PRId64, extent_value(extent, values));
    const char *formula = extent_text(text->arena, g, extent);
    text_printf(text, strcmp(number, formula) ? "%s = %s\n" : "%s\n", number, formula);
}

void print_module(Text *text, const Graph *g, const Module *module, const int64_t *values) {
    text_printf(text, "workspace bytes: ");
    print_extent(text, g, module->workspace_bytes, values);
    FOR_EACH (constant, module->constants)
        text_printf(text, "  %" PRId64 " constants at byte %" PRId64 "\n", constant->array.count,
                    constant->offset);
    FOR_EACH (kernel, module->kernels) {
        text_printf(text,
                    "launch %s: %d threads, %d bytes of shared memory\n  blocks: ", kernel->name,
                    kernel->threads, kernel->shared_bytes);
        print_extent(text, g, kernel->blocks, values);
        FOR_EACH (argument, kernel->arguments) {
            text_printf(text, "  argument %d: %s", (int)(argument - kernel->arguments.items),
                        argument->kind == ARGUMENT_WORKSPACE ? "the workspace at byte " : "");
            if (argument->kind == ARGUMENT_VARIABLE) {
                const Variable *variable = &g->variables.items[argument->value.bound];
                text_printf(text, "%s\n", variable->name + (variable->kind == VARIABLE_OUTPUT));
            } else {
                print_extent(text, g, argument->value, values);
            }
        }
    }
}
