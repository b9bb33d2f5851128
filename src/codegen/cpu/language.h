#ifndef JF_CODEGEN_CPU_LANGUAGE_H
#define JF_CODEGEN_CPU_LANGUAGE_H

#include "codegen/emitter.h"

extern const Language c_language;

#endif
