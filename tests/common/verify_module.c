#include "common/verifier.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_ARGUMENT_BYTES = 4096, FIELD_BYTES = 8 };

static jf_status check_formulas(const Formulas *formulas) {
    for (int i = 0; formulas && i < formulas->rules.count; i++) {
        FormulaRule rule = formulas->rules.items[i];
        ENSURE(rule.kind < FORMULA_SUM || (is_index(rule.left, i) && is_index(rule.right, i)),
               "formula %d has an operand that is not evaluated before it", i);
    }
    return JF_OK;
}

/* The fields of the struct of arguments that a source declares, with its arrays of structs. */
static int64_t declared_fields(const char *source) {
    const char *end = strstr(source, "} Arguments0;"), *at = end;
    while (at && at > source && strncmp(at, "typedef struct", strlen("typedef struct")) != 0)
        at--;
    int64_t outer = 0, inner = 0, depth = 0;
    for (; at < end; at++) {
        depth += (*at == '{') - (*at == '}');
        if (*at == '[') {
            outer += inner * strtol(at + 1, NULL, 10) - 1;
            inner = 0;
        }
        *(depth > 1 ? &inner : &outer) += *at == ';';
    }
    return outer;
}

/* `bound` tells, by variable, whether the function reads or assigns it. */
static jf_status check_arguments(const Compiled *c, const Kernel *kernel, const bool *bound) {
    ENSURE(kernel->arguments.count == declared_fields(kernel->source),
           "its source declares other arguments");
    ENSURE(!is_gpu(&c->plan->source->target) || kernel->indirect ||
               kernel->arguments.count * FIELD_BYTES <= MOST_ARGUMENT_BYTES,
           "it has more arguments than a launch takes");
    FOR_EACH (argument, kernel->arguments) {
        int64_t value = value_of(c, argument->value);
        ENSURE(argument->kind != ARGUMENT_VARIABLE ||
                   (is_index(value, c->plan->source->g->variables.count) && bound[value]),
               "an argument is no variable of the function");
        ENSURE(argument->kind != ARGUMENT_WORKSPACE ||
                   (is_index(value, value_of(c, c->module->workspace_bytes) + 1) &&
                    value % WORKSPACE_ALIGNMENT == 0),
               "an argument is no buffer of the workspace");
    }
    return JF_OK;
}

static jf_status check_results_passed(const Compiled *c, int number) {
    Table passed = {0};
    for (int i = 0; i < c->module->kernels.count; i++)
        if (c->plan->layout->launches.items[i].kernel == number)
            FOR_EACH (argument, c->module->kernels.items[i].arguments)
                table_set(c->arena, &passed, argument, sizeof *argument, 0);
    KernelSpan span = c->plan->partition->kernels.items[number];
    for (int i = span.first; i < span.end; i++) {
        FOR_EACH (written, region_at(c->plan, i)->writes) {
            const Buffer *buffer = buffer_of(c, *written);
            Argument wanted = {ARGUMENT_VARIABLE, fixed(buffer->variable)};
            if (buffer->variable == IN_WORKSPACE)
                wanted =
                    (Argument){ARGUMENT_WORKSPACE, c->plan->layout->buffers[*written].offset_bytes};
            ENSURE(table_get(&passed, &wanted, sizeof wanted) != TABLE_MISSING,
                   "it is not passed %s, which it writes", buffer->name);
        }
    }
    return JF_OK;
}

static jf_status check_kernel(const Compiled *c, int number, const bool *bound) {
    const Kernel *kernel = &c->module->kernels.items[number];
    const LaunchLayout *layout = &c->plan->layout->launches.items[number];
    ENSURE(strstr(kernel->source, arena_printf(c->arena, "%s(", kernel->name)),
           "its source does not define it");
    ENSURE(is_index(value_of(c, kernel->blocks) - 1, INT32_MAX) &&
               extents_equal(kernel->blocks, layout->blocks) &&
               kernel->threads == layout->threads && kernel->shared_bytes == layout->shared_bytes,
           "it is not launched as it is laid out");
    ENSURE(!kernel->starts_early || c->plan->source->target.sm >= 90,
           "the device cannot start it early");
    TRY(check_arguments(c, kernel, bound));
    return layout->kind == LAUNCH_REGIONS ? check_results_passed(c, layout->kernel) : JF_OK;
}

jf_status module_verify(const Compiled *c) {
    const Module *module = c->module;
    const Source *source = c->plan->source;
    bool *bound = ARENA_NEW(c->arena, bool, source->g->variables.count);
    FOR_EACH (read, source->function->reads)
        bound[*read] = true;
    FOR_EACH (assignment, source->function->assignments)
        bound[assignment->variable] = true;

    TRY(check_formulas(module->formulas));
    ENSURE(module->kernels.count == c->plan->layout->launches.count,
           "the module has other kernels than the layout");
    for (int i = 0; i < module->kernels.count; i++)
        TRY_IN("kernel", i, check_kernel(c, i, bound));
    FOR_EACH (constant, module->constants)
        ENSURE(constant->offset >= 0 &&
                   constant->offset + constant->array.count * element_bytes(source) <=
                       value_of(c, module->workspace_bytes),
               "constants lie outside the workspace");
    return JF_OK;
}
