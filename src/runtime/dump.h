/* Dumps, for the device at hand or for any other. */
#ifndef JF_RUNTIME_DUMP_H
#define JF_RUNTIME_DUMP_H

#include "codegen/pipeline.h"

/* As jf_program_dump(). The request's target is the device's. */
jf_status dump_request(Request request, jf_dump_stage stage, const char *arch, char **text);

#endif
