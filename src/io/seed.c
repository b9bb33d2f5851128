#include "io/seed.h"

#include "io/array.h"
#include "io/fail.h"

#include <string.h>

static const char *const HALVES[] = {"train.seed_low", "train.seed_high"};

bool is_seed_array(const char *name) {
    return !strcmp(name, JF_SEED_ARRAY) || !strcmp(name, HALVES[0]) || !strcmp(name, HALVES[1]);
}

/* -1 if there is no such number. */
static double number_in(const jf_arrays *arrays, const char *name, size_t index) {
    const Entry *entry = arrays_find(arrays, name);
    return entry && index < jf_array_count(&entry->array) ? entry->array.data[index] : -1;
}

jf_status seed_check(jf_program *program, const jf_arrays *arrays) {
    uint64_t seed = 0;
    for (size_t half = 0; half < COUNT_OF(HALVES); half++) {
        double bits = jf_arrays_has(arrays, JF_SEED_ARRAY) ? number_in(arrays, JF_SEED_ARRAY, half)
                                                           : number_in(arrays, HALVES[half], 0);
        if (!(bits >= 0 && bits <= UINT32_MAX))
            return JF_OK;
        seed |= (uint64_t)bits << 32 * half;
    }
    return jf_program_check_seed(program, seed);
}

jf_status jf_arrays_add_seed(jf_arrays *arrays, jf_trainer *trainer) {
    const jf_state_array *state;
    int count;
    TRY(jf_trainer_get_recent_state(trainer, 0, &state, &count));
    double halves[2] = {0};
    for (int i = 0; i < count; i++)
        for (size_t half = 0; half < COUNT_OF(HALVES); half++)
            if (strcmp(state[i].name, HALVES[half]) == 0)
                halves[half] = *state[i].numbers;
    return jf_arrays_add(arrays, JF_SEED_ARRAY, &(jf_array){1, {2}, halves});
}
