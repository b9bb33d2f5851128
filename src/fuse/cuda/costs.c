#include "fuse/cuda/costs.h"

const Costs *cuda_costs(void) {
#define X(name, value) value,
    static const Costs costs = {COSTS(X)};
#undef X
    return &costs;
}
