/* Families of random graphs, each of one kind that should fuse whatever its sizes. */
#ifndef JF_TESTS_FAMILIES_H
#define JF_TESTS_FAMILIES_H

#include "random/judge.h"

typedef struct {
    const char *name;
    void (*generate)(Sketch *sketch, Random *random); /* sets the sketch's budget too */
} Family;

/* NULL past the last. */
const Family *family_at(int index);

/* Plans a step of training or, with no loss, a run, for many rows on several targets, and holds
 * that to the sketch's budget. The variant gives the type. */
Verdict judge_by_budget(const Sketch *sketch, Variant variant);

#endif
