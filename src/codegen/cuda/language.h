#ifndef JF_CODEGEN_CUDA_LANGUAGE_H
#define JF_CODEGEN_CUDA_LANGUAGE_H

#include "codegen/emitter.h"

extern const Language cuda_language;

#endif
