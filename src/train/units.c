#include "train/units.h"

#include "support/error.h"
#include "support/hash.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PROBES = 32 };
static const double STRIDE = 16;     /* between the distances probed */
static const double BEND = 1.0 / 16; /* of the loss: far above its rounding */

/* The factors by which a unit may be off and stay. One that is too small holds its unknown back,
 * which costs more than one that is too large. */
typedef struct {
    double below, above;
} Slack;

static const Slack USUAL = {16, 64}, IN_STALL = {2, 2}, BY_SIZE_ALONE = {4096, 4096};

void units_free(Units *units) {
    groups_free(&units->groups);
    free(units->of_element);
}

static double unit_of(const Units *units, int group) {
    double unit = units->of_group ? units->of_group[group] : 0;
    return unit > 0 && isfinite(unit) ? unit : 1;
}

static void spread_over_elements(Units *units, int64_t size) {
    for (int64_t i = 0; i < size; i++)
        units->of_element[i] = unit_of(units, units->groups.of_element[i]);
}

jf_status units_prepare(Units *units, Session *session) {
    int64_t size = point_size(session);
    TRY(groups_find(&units->groups, session));
    double *memory =
        realloc(units->of_element, (size_t)(2 * size + units->groups.count + 1) * sizeof *memory);
    if (!memory)
        return FAIL_MEMORY();
    units->of_element = memory;
    units->change = memory + size;
    units->reaches = memory + 2 * size;
    if (session->problem->trained.count > session->problem->networks.count)
        TRY(session_memo(session, "units", 1, units->groups.count, &units->of_group));
    spread_over_elements(units, size);
    return JF_OK;
}

/* At 0, 1, 4, 16 and so on: an unknown may gain its effect only once others have moved. */
bool units_are_due(int64_t steps_done) {
    while (steps_done > 1 && steps_done % 4 == 0)
        steps_done /= 4;
    return steps_done <= 1;
}

/* ---- Probing ---- */

typedef struct {
    Units *units;
    const Objective *objective;
    double *point;
    double loss;
} Probe;

/* The second difference of the loss over that distance, as a multiple of BEND of the loss. A group
 * of many moves with random signs, which finds the mean curvature of its elements. */
static jf_status measure_bend(const Probe *probe, int which, double distance, double *bend) {
    const Groups *groups = &probe->units->groups;
    const Group *group = &groups->items[which];
    double *change = probe->units->change, each = distance / sqrt((double)group->count), losses[2];
    memset(change, 0, (size_t)probe->objective->size * sizeof *change);
    for (int64_t i = group->first; i < group->end; i++)
        if (groups->of_element[i] == which)
            change[i] = hash64(&i, sizeof i) & 1 ? each : -each;
    TRY(objective_probe(probe->objective, group, probe->point, change, losses));
    double difference = fabs((losses[0] - probe->loss) + (losses[1] - probe->loss));
    *bend = difference / (BEND * (probe->loss != 0 ? fabs(probe->loss) : 1));
    return JF_OK;
}

/* A group's reach is the distance over which its bend is 1; or 0 if there is none. Unlike a slope,
 * it stays short for a parameter that has little effect here and a great one nearby. */
static jf_status find_reach(const Probe *probe, int group, double *reach) {
    double size = group_magnitude(&probe->units->groups, group, probe->point);
    double distance = size > 0 ? size / 2 : 1, bend;
    TRY(measure_bend(probe, group, distance, &bend));
    bool widens = bend < 1;
    *reach = 0;
    for (int probes = 1; probes < MOST_PROBES; probes++) {
        double next = widens ? distance * STRIDE : distance / STRIDE, next_bend;
        TRY(measure_bend(probe, group, next, &next_bend));
        if (widens != (next_bend < 1)) {
            double far = fmax(distance, next), far_bend = widens ? next_bend : bend;
            if (isfinite(far_bend) || !widens)
                *reach = far / fmin(sqrt(far_bend), STRIDE);
            break;
        }
        distance = next;
        bend = next_bend;
    }
    return JF_OK;
}

/* ---- Choosing ---- */

/* The reach that one unit should have: that of the networks, or else the unknowns' own mean. */
static double usual_reach(const Units *units) {
    double logarithms = 0;
    int found = 0;
    for (int group = 0; group < units->groups.count; group++) {
        double reach = units->reaches[group];
        if (reach > 0 && units->groups.items[group].is_network)
            return reach;
        if (reach > 0 && units->of_group[group] > 0) {
            logarithms += log(reach / unit_of(units, group));
            found++;
        }
    }
    return found ? exp(logarithms / found) : 1;
}

static bool fits(double unit, double wanted, Slack slack) {
    return unit * slack.below >= wanted && unit <= wanted * slack.above;
}

/* An unknown's own size is the second choice, since that is how its owner would have scaled it. */
static double choose_unit(double unit, double size, double measured, Slack slack) {
    if (measured == 0)
        return size == 0 || fits(unit, size, BY_SIZE_ALONE) ? unit : size;
    return fits(unit, measured, slack) ? unit : fits(size, measured, slack) ? size : measured;
}

jf_status units_measure(Units *units, const Objective *objective, double *point, double loss,
                        bool stalled, bool *changed) {
    *changed = false;
    if (!units->of_group || !isfinite(loss))
        return JF_OK;
    const Probe probe = {units, objective, point, loss};
    for (int group = 0; group < units->groups.count; group++)
        TRY(find_reach(&probe, group, &units->reaches[group]));
    double usual = usual_reach(units);
    for (int group = 0; group < units->groups.count; group++) {
        if (units->groups.items[group].is_network)
            continue;
        double unit = unit_of(units, group), size = group_magnitude(&units->groups, group, point);
        units->of_group[group] =
            choose_unit(unit, size, units->reaches[group] / usual, stalled ? IN_STALL : USUAL);
        *changed |= units->of_group[group] != unit;
    }
    spread_over_elements(units, objective->size);
    return JF_OK;
}
