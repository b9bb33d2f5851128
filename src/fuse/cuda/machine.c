#include "fuse/cuda/machine.h"

#include <math.h>

enum {
    RESIDENT_REGISTERS = 2048, /* for each lane, shared by the warps of a multiprocessor */
    MOST_REGISTERS = 255,
    LARGEST_MEMORY_GIB = 64, /* so that GPUs with more share their plans */
    RESERVED_SHARED_BYTES = 1024
};

const InstructionTraits instruction_traits[INSTRUCTION_COUNT] = {
    [FMA] = {"Fma", 8, 1, 32, 2, 32},
    [TF32X3] = {"Tf32x3", 8, 2, 5, 2.5, 20},
    [F16X3] = {"MmaSync<2>", 16, 2, 6, 2, 20, true},
    [WGMMA_F16X3] = {"Wgmma<2>", 16, 2, 2.5, 2, 9, true, true},
    [F16X1] = {"MmaSync<1>", 16, 1, 4, 1, 7, true},
    [WGMMA_F16X1] = {"Wgmma<1>", 16, 1, 2.2, 1, 3, true, true},
    [TF32] = {"Tf32", 8, 1, 1, 1.5, 7},
    [F16] = {"F16", 16, 1, 1, 1, 7},
    [F64] = {"F64", 8, 1, 4, 1, 32}};

Instruction best_instruction(const Source *source, bool fits_f16) {
    int sm = source->target.sm;
    if (source->mode.dtype == JF_F64) /* elsewhere the tensor cores are no faster at it */
        return sm == 80 || sm == 90 || sm == 100 ? F64 : FMA;
    if (sm < 80)
        return FMA;
    if (source->mode.precision == JF_PRECISION_EXACT)
        return TF32X3;
    return source->mode.precision == JF_PRECISION_F16 && fits_f16 ? F16 : TF32;
}

Instruction instruction_for_halves(const Source *source) {
    Instruction best = best_instruction(source, false);
    bool has_wgmma = source->target.sm == 90;
    return best == TF32X3 ? has_wgmma ? WGMMA_F16X3 : F16X3
           : best == TF32 ? has_wgmma ? WGMMA_F16X1 : F16X1
                          : FMA;
}

Instruction plain_instruction(Instruction instruction) {
    const InstructionTraits *traits = &instruction_traits[instruction];
    return !traits->has_scales ? instruction : traits->halves == 2 ? TF32X3 : TF32;
}

_Static_assert(FMA < TF32X3 && TF32X3 < TF32 && TF32 < F16, "f32's are ordered by precision");

bool may_use(const Source *source, Instruction instruction, bool fits_f16) {
    Instruction best = best_instruction(source, fits_f16);
    Instruction plain = plain_instruction(instruction);
    if (instruction_traits[instruction].is_wgmma && source->target.sm != 90)
        return false;
    return plain == best || plain == FMA || (best != F64 && plain < best);
}

int64_t shared_elements(const Source *source, Occupancy occupancy) {
    return min_int(source->target.shared_per_block,
                   source->target.shared_per_processor / occupancy.blocks - RESERVED_SHARED_BYTES) /
           element_bytes(source);
}

int64_t most_kept_elements(const Source *source) {
    int64_t quarter = (int64_t)min_int(source->target.memory_gib, LARGEST_MEMORY_GIB) << 28;
    return quarter / element_bytes(source);
}

int thread_registers(Occupancy occupancy) {
    return min_int(RESIDENT_REGISTERS / (occupancy.warps * occupancy.blocks), MOST_REGISTERS);
}

WarpWork step_work(const Source *source, Instruction instruction, int fragments, int prepared) {
    const InstructionTraits *traits = &instruction_traits[instruction];
    double issue = fragments * traits->issue + prepared * traits->prepare;
    double arithmetic = fragments * traits->cycles;
    if (instruction == FMA)
        return (WarpWork){issue, fmax(issue, arithmetic * (source->mode.dtype == JF_F64 ? 32 : 1))};
    bool data_centre = source->target.shared_per_block > 128 * 1024;
    return (WarpWork){issue, arithmetic * (data_centre ? 1 : 3) + 0.8 * issue};
}

double scheduler_cycles(double busy, double alone) {
    return fmax(busy, alone) + cuda_costs()->unhidden * fmin(busy, alone);
}
