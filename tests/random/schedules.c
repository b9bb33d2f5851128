/* Random schedules, made as a user would: print one, change a knob, and keep what is accepted. */
#include "random/evaluate.h"

#include <stdio.h>
#include <string.h>

enum { TRIES = 24, MOST_VALUES = 13 /* with a NULL */, STATEMENT_SIZE = 80, MOST_SPOTS = 4096 };

static const struct {
    const char *knob, *values[MOST_VALUES];
} candidates[] = {
    {"warps", {"4", "8", "16"}},
    {"occupancy", {"1", "2", "3"}},
    {"strategy", {"block", "warp", "layer"}},
    {"rows", {"3", "8", "16", "24", "32", "40", "48", "64", "96", "128", "192", "256"}},
    {"columns", {"16", "32", "48", "64", "96", "128", "192", "256"}},
    {"k", {"16", "32"}},
    {"instruction",
     {"fma", "tf32x3", "f16x3", "wgmma_f16x3", "tf32", "f16x1", "wgmma_f16x1", "f16", "f64"}},
    {"team", {"1", "2", "4"}},
    {"rematerialise", {"0", "1"}},
    {"fuse_sums", {"0", "1"}},
    {"uniform", {"0", "1"}},
    {"unroll", {"0", "1", "4", "64"}},
    {"vector", {"1", "2", "4"}},
    {"axis", {"0", "1", "2", "3"}},
    {"slices", {"1", "2", "4", "8", "32", "64", "256"}},
    {"hold", {"0", "1"}},
    {"blocks", {"1", "2", "3", "7", "50"}}};

/* A knob in a printed schedule. */
typedef struct {
    const char *subject, *knob; /* they end at the colon and at the equals sign */
} Spot;

/* Tiles have the most ways to go wrong, so their knobs count several times. */
static int find_spots(const char *printed, Spot *spots) {
    int count = 0;
    for (const char *line = printed; *line; line = strchr(line, '\n') + 1) {
        const char *subject = line + strspn(line, " ");
        int weight = strncmp(subject, "tile", strlen("tile")) == 0 ? 4 : 1;
        for (const char *at = strchr(line, ':'); *at != '\n'; at++)
            for (int i = 0; *at == ' ' && i < weight && count < MOST_SPOTS; i++)
                spots[count++] = (Spot){subject, at + 1};
    }
    return count;
}

static const char *random_value(const char *knob, size_t length, Random *random) {
    for (int i = 0; i < COUNT_OF(candidates); i++) {
        if (strncmp(candidates[i].knob, knob, length) != 0)
            continue;
        int count = 1;
        while (candidates[i].values[count])
            count++;
        return candidates[i].values[random_below(random, count)];
    }
    return "1";
}

static void force_halves(char *text, Variant *variant) {
    static const char *const instructions[] = {"wgmma_f16x3", "f16x3", "wgmma_f16x1", "f16x1"};
    int instruction = one_in(&variant->forcing, 3) + 2 * (variant->precision > JF_PRECISION_EXACT);
    static const char *const strategies[] = {"layer", "layer", "block", "block", "warp"};
    snprintf(text, STATEMENT_SIZE, "tile: instruction=%s strategy=%s; ", instructions[instruction],
             strategies[random_below(&variant->forcing, COUNT_OF(strategies))]);
}

const char *random_schedule(const Sketch *sketch, Variant variant, const char *arch) {
    static char forced[(TRIES + 1) * STATEMENT_SIZE];
    static Spot spots[MOST_SPOTS];
    char *printed, *changed;
    forced[0] = '\0';
    variant.schedule = forced;
    if (variant.halves)
        force_halves(forced, &variant);
    if (!variant.forcing || sketch_dump(sketch, variant, JF_DUMP_SCHEDULE, arch, &printed) != JF_OK)
        return NULL;
    for (int try = 0, count; try < TRIES && (count = find_spots(printed, spots)); try++) {
        Spot spot = spots[random_below(&variant.forcing, count)];
        size_t length = strcspn(spot.knob, "=");
        char *end = forced + strlen(forced);
        snprintf(end, STATEMENT_SIZE, "%.*s: %.*s=%s; ", (int)strcspn(spot.subject, ":"),
                 spot.subject, (int)length, spot.knob,
                 random_value(spot.knob, length, &variant.forcing));
        jf_status status = sketch_dump(sketch, variant, JF_DUMP_SCHEDULE, arch, &changed);
        if (status == JF_OK) {
            jf_free(printed);
            printed = changed;
        } else if (status == JF_ERROR_ARGUMENT) {
            *end = '\0';
        } else {
            break; /* that is no refusal but a fault, which the judge will meet again */
        }
    }
    jf_free(printed);
    return forced;
}
