#include "fuse/cuda/advice.h"

#include "fuse/cuda/machine.h"

#include <math.h>

enum {
    LARGEST_SMALL_WEIGHTS =
        128 * 64, /* these would leave a matmul region's blocks mostly padding */
    LAUNCH_CYCLES = 5000,
    TALLEST_TILE = 64,
    LONGEST_UNSPLIT_ROW = 1 << 16 /* one block takes it in the time of a few launches */
};

static double matmul_cycles(const Source *source, double multiply_adds) {
    return multiply_adds / (FRAGMENT_LONG * FRAGMENT_SHORT * 8) / SCHEDULERS *
           step_work(source, best_instruction(source, false), 1, 0).cycles;
}

/* Each tile pulls the weights through the cache again, and adds to its block's gradients. */
static double tiled_cycles(const Source *source, const TileNeeds *needs, int64_t room) {
    int64_t each = ceil_div(max64(needs->rows, 1), source->target.processors);
    int64_t rows = round_up(min64(min64(room, TALLEST_TILE) - 7, each), FRAGMENT_SHORT);
    double bytes = element_bytes(source), gradients = (double)needs->gradients * bytes;
    double traffic =
        (double)needs->weights * bytes + (gradients <= CACHE_PER_PROCESSOR ? 0.3 : 3) * gradients;
    double tile = 1.6 * matmul_cycles(source, (double)(rows * needs->multiply_adds)) +
                  traffic / BYTES_PER_CYCLE;
    double blocks = fmin(1, (double)needs->rows / (double)(rows * source->target.processors));
    return (double)ceil_div(each, rows) * tile + blocks * gradients / 16;
}

/* As matmuls and maps, each a launch through memory. */
static double untiled_cycles(const Source *source, const TileNeeds *needs) {
    double moved = 6.0 * (double)needs->total_width * element_bytes(source);
    double row = 1.3 * matmul_cycles(source, (double)needs->multiply_adds) + moved / 12;
    return (double)(needs->layers + 1) * LAUNCH_CYCLES +
           row * (double)needs->rows / source->target.processors;
}

/* Hidden layers can be halves, of which a tile has only one layer's in shared memory at a time. */
static bool suits_layers(const Source *source, const TileNeeds *needs, int64_t room) {
    int64_t kept = needs->gradients ? needs->total_width * needs->rows * 2 : 0;
    return instruction_for_halves(source) != FMA && needs->layers > 2 && !needs->has_more_axes &&
           room >= FRAGMENT_SHORT / 2 && kept <= most_kept_elements(source);
}

const char *cuda_judge_tile(const Source *source, const TileNeeds *needs) {
    static const double margin = 2.2; /* the estimate without a tile leaves out the maps */
    int64_t room = shared_elements(source, (Occupancy){8, 1}) / max64(needs->live_width, 1);
    if (suits_layers(source, needs, room))
        return NULL;
    if (room < FRAGMENT_SHORT)
        return "even 8 rows of its matmuls do not fit in shared memory";
    if (needs->largest_weights > LARGEST_SMALL_WEIGHTS &&
        tiled_cycles(source, needs, room) > margin * untiled_cycles(source, needs))
        return "separate matmuls are faster for weights this large";
    return NULL;
}

int64_t cuda_reduce_splits(const Target *target, int64_t results, int64_t terms, bool by_row) {
    if (by_row && (2 * results >= target->processors || terms <= LONGEST_UNSPLIT_ROW))
        return 1;
    int64_t lanes = min64(max64(results, 1), WARP);
    int64_t wanted = ceil_div(8 * (int64_t)target->processors, ceil_div(max64(results, 1), WARP));
    return max64(1, min64(min64(wanted, 512), terms * lanes / (32 * (int64_t)PLAIN_THREADS)));
}

int64_t cuda_matmul_splits(const Target *target, int64_t results, int64_t terms) {
    int64_t blocks = ceil_div(max64(results, 1), (int64_t)64 * 64);
    return max64(1, min64(target->processors / blocks, terms / 256));
}
