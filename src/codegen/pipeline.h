/* The compiler as the runtime sees it. */
#ifndef JF_CODEGEN_PIPELINE_H
#define JF_CODEGEN_PIPELINE_H

#include "codegen/module.h"

#include <jetfuse/program.h>

/* The passes that need no sizes: fills in a request's function and the roles of its sizes. They
 * live in the graph's memory, so call it inside graph_try(). */
void request_start(Request *request, Graph *g, const Function *function);

/* The others. They allocate from an arena, so call them inside arena_try(). */
const Module *module_generate(Arena *arena, const Request *request);

/* Schedules worth timing against the usual one. */
Alternatives module_alternatives(Arena *arena, const Request *request);

/* Any stage but PTX. For CUDA and C, all kernels as one translation unit. */
void module_dump(Text *text, const Request *request, jf_dump_stage stage);

#endif
