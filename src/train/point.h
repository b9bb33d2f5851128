/* The trained parameters of a session as one vector on the host, and the groups in it that may
 * have units of their own. */
#ifndef JF_TRAIN_POINT_H
#define JF_TRAIN_POINT_H

#include "train/session.h"

/* Of the parameter at that position in the problem's `trained`. */
jf_buffer *trained_buffer(const Session *session, int position);

int64_t point_size(const Session *session);
jf_status point_read(const Session *session, double *point);

/* Writes the parameters that have an element from `first` to `end` - 1. Also rounds those of
 * `point` to what they can hold. */
jf_status point_write(const Session *session, double *point, int64_t first, int64_t end);

/* All networks together are one group. So is each element of an unknown, or a large one whole. */
typedef struct {
    int64_t first, end; /* its elements lie between these, for networks among others */
    int64_t count;
    int parameter; /* a position in `trained`: for networks, the first */
    bool is_network;
} Group;

typedef struct {
    Group *items;
    int count;
    int *of_element;
} Groups;

/* They start as all zeros, are replaced by each call, and are to be freed even after a failure. */
jf_status groups_find(Groups *groups, const Session *session);
void groups_free(Groups *groups);

/* The largest magnitude among a group's elements of a vector. */
double group_magnitude(const Groups *groups, int group, const double *vector);

double dot(const double *a, const double *b, int64_t count);

/* NaN if any element is. */
double largest_magnitude(const double *vector, int64_t count);

#endif
