#include "model/geometry/solid.h"

void solid_fail_empty(const Solid *solid) {
    graph_fail(solid->g, JF_ERROR_GRAPH, "%s: the shape is empty", solid->what);
}

double tolerance_on_axis(const Solid *solid, int axis) {
    return RELATIVE_TOLERANCE * span_scale(solid->bounds[axis]);
}

double tolerance_along(const Solid *solid, const double *direction) {
    double sum = 0;
    for (int i = 0; i < solid->dimension; i++)
        sum += fabs(direction[i]) * tolerance_on_axis(solid, i);
    return sum;
}

double tolerance_of(const Solid *solid) {
    double largest = 0;
    for (int i = 0; i < solid->dimension; i++)
        largest = fmax(largest, tolerance_on_axis(solid, i));
    return largest;
}

double log_ball_volume(int dimension) {
    double sum = dimension % 2 ? M_LN2 : 0;
    for (int d = dimension; d > 1; d -= 2)
        sum += log(2 * M_PI / d);
    return sum;
}

/* ---- Points ---- */

double coordinate_in(const Part *part, int axis, const double *point) {
    return vector_dot(3, part->frame[axis], point) - vector_dot(3, part->frame[axis], part->centre);
}

double distance_from_centre(const Solid *solid, const Part *part, const double *point) {
    return part->kind == PART_TUBE
               ? hypot(coordinate_in(part, 0, point), coordinate_in(part, 1, point))
               : vector_distance(solid->dimension, part->centre, point);
}

bool part_contains(const Solid *solid, const Part *part, const double *point) {
    if (part->kind == PART_MESH)
        return mesh_contains(&part->mesh, point);
    if (part->kind == PART_HALF_SPACE)
        return coordinate_in(part, 2, point) < 0;
    if (is_round(part))
        return distance_from_centre(solid, part, point) < part->radius;
    for (int i = 0; i < solid->dimension; i++)
        if (point[i] < part->box[i].low || point[i] >= part->box[i].high)
            return false;
    return true;
}

bool solid_contains(Solid *solid, Condition condition, const double *point) {
    while (condition > ALWAYS) {
        Decision decision = decision_of(&solid->conditions, condition);
        bool inside = part_contains(solid, &solid->parts.items[decision.part], point);
        condition = inside ? decision.inside : decision.outside;
    }
    return condition == ALWAYS;
}
