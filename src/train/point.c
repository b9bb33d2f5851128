#include "train/point.h"

#include "support/error.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_SEPARATE_ELEMENTS = 64 };

jf_buffer *trained_buffer(const Session *session, int position) {
    return session_buffer(session, session->problem->trained.items[position]);
}

int64_t point_size(const Session *session) {
    int64_t size = 0;
    for (int i = 0; i < session->problem->trained.count; i++)
        size += (int64_t)trained_buffer(session, i)->count;
    return size;
}

jf_status point_read(const Session *session, double *point) {
    for (int i = 0; i < session->problem->trained.count; i++) {
        const jf_buffer *buffer = trained_buffer(session, i);
        TRY(jf_buffer_read(buffer, JF_F64, point, buffer->count));
        point += buffer->count;
    }
    return JF_OK;
}

jf_status point_write(const Session *session, double *point, int64_t first, int64_t end) {
    for (int64_t i = first; session->store.dtype == JF_F32 && i < end; i++)
        point[i] = (float)point[i];
    int64_t start = 0;
    for (int i = 0; start < end && i < session->problem->trained.count; i++) {
        jf_buffer *buffer = trained_buffer(session, i);
        if (start + (int64_t)buffer->count > first)
            TRY(jf_buffer_write(buffer, JF_F64, point + start, buffer->count));
        start += (int64_t)buffer->count;
    }
    return JF_OK;
}

/* ---- Groups ---- */

void groups_free(Groups *groups) {
    free(groups->items);
    free(groups->of_element);
    *groups = (Groups){0};
}

jf_status groups_find(Groups *groups, const Session *session) {
    const Problem *problem = session->problem;
    size_t unknowns = (size_t)(problem->trained.count - problem->networks.count);
    groups_free(groups);
    groups->items = calloc(unknowns * MOST_SEPARATE_ELEMENTS + 1, sizeof *groups->items);
    groups->of_element = calloc((size_t)point_size(session) + 1, sizeof *groups->of_element);
    if (!groups->items || !groups->of_element)
        return FAIL_MEMORY();
    int networks = -1, group = 0;
    int64_t at = 0;
    for (int i = 0; i < problem->trained.count; i++) {
        bool is_network = ref_position(problem->networks, problem->trained.items[i]) >= 0;
        size_t count = trained_buffer(session, i)->count;
        for (size_t element = 0; element < count; element++, at++) {
            if (is_network && networks >= 0) {
                group = networks;
            } else if (element == 0 || count <= MOST_SEPARATE_ELEMENTS) {
                group = groups->count++;
                groups->items[group] = (Group){at, .parameter = i, .is_network = is_network};
                networks = is_network ? group : networks;
            }
            groups->of_element[at] = group;
            groups->items[group].end = at + 1;
            groups->items[group].count++;
        }
    }
    return JF_OK;
}

double group_magnitude(const Groups *groups, int group, const double *vector) {
    double largest = 0;
    for (int64_t i = groups->items[group].first; i < groups->items[group].end; i++)
        if (groups->of_element[i] == group)
            largest = fmax(largest, fabs(vector[i]));
    return largest;
}

/* ---- Vectors ---- */

double largest_magnitude(const double *vector, int64_t count) {
    double largest = 0;
    for (int64_t i = 0; i < count; i++)
        if (fabs(vector[i]) > largest || isnan(vector[i]))
            largest = fabs(vector[i]);
    return largest;
}

double dot(const double *a, const double *b, int64_t count) {
    enum { LANES = 8 }; /* separate sums, which the compiler can keep in vectors */
    double sums[LANES] = {0}, total = 0;
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        for (int lane = 0; lane < LANES; lane++)
            sums[lane] += a[i + lane] * b[i + lane];
    for (; i < count; i++)
        total += a[i] * b[i];
    for (int lane = 0; lane < LANES; lane++)
        total += sums[lane];
    return total;
}
