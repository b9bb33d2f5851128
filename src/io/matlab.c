#include "io/matlab.h"

#include "io/fail.h"

#include <string.h>

jf_status matlab_refuse(MatlabKind kind) {
    static const char *const causes[] = {
        [MATLAB_TEXT] = "it is text, not numbers",
        [MATLAB_SPARSE] = "it is sparse; save it with full()",
        [MATLAB_CELLS] = "it is a cell array; save it with cell2mat()",
        [MATLAB_STRUCT] = "it is a struct; choose a field of one struct, as in s.x",
        [MATLAB_OBJECT] = "it is an object or a function handle, not an array of numbers",
    };
    return FAIL(JF_ERROR_SYNTAX, "%s", causes[kind]);
}

jf_status matlab_fail_damaged(void) {
    return FAIL(JF_ERROR_SYNTAX, "it is damaged, or too large for the memory");
}

bool matlab_wants_fields(const Reading *reading, const char *name) {
    return !reading->graph && (!reading->part || !strncmp(reading->part, name, strlen(name)));
}
