/* CUDA for each kind of region. The text is loops, expressions and calls of the code in device/. */
#ifndef JF_CODEGEN_CUDA_REGIONS_H
#define JF_CODEGEN_CUDA_REGIONS_H

#include "codegen/expression.h"
#include "fuse/cuda/machine.h"

/* nests.c and reduce.c */
void cuda_map(Emitter *e, int region);
void cuda_reduce(Emitter *e, int region);
void cuda_matmul(Emitter *e, int region);

/* block_tile.c and warp_tile.c */
void cuda_block_tile(Emitter *e, int region);
void cuda_warp_tile(Emitter *e, int region);

/* launches.c */
void cuda_side_launch(Emitter *e);

static inline const char *plain_instruction_name(const Emitter *e, int region) {
    return instruction_traits[plain_instruction(knob_of(e->plan, region, KNOB_INSTRUCTION))].name;
}

static inline const char *instruction_name(const Emitter *e, int region) {
    return instruction_traits[knob_of(e->plan, region, KNOB_INSTRUCTION)].name;
}

#endif
