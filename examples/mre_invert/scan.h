/* From a file as it was saved to a masked wave field for each frequency. */
#ifndef MRE_SCAN_H
#define MRE_SCAN_H

#include "layout.h"

typedef struct {
    Arrangement arrangement;
    int count;
    Field fields[MOST_FREQUENCIES];
} Scan;

Scan read_scan(const Options *options);

/* A simulated field as a scan. It takes the field over. */
Scan scan_of(Field field, const Options *options);

#endif
