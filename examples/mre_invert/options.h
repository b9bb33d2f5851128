/* The command line. */
#ifndef MRE_OPTIONS_H
#define MRE_OPTIONS_H

#include "field.h"

enum { MOST_FREQUENCIES = 16 };

typedef enum {
    AXIS_X,
    AXIS_Y,
    AXIS_Z,
    AXIS_OFFSET,
    AXIS_COMPONENT,
    AXIS_PART,
    AXIS_FREQUENCY,
    AXIS_KINDS
} AxisKind;

typedef enum { PHASE_NONE, PHASE_RADIANS, PHASE_SCANNER, PHASE_RANGE } PhaseUnit;

typedef struct {
    const char *wave; /* NULL for the phantom */
    const char *mask, *magnitude, *regions, *truth;
    const char *output, *storage, *loss, *stiffness, *angle, *speed, *confidence, *direct;
    const char *table, *plot;
    const char *device;
    int threads;
    AxisKind axes[AXIS_KINDS];
    int axis_count; /* 0 if they are not named */
    PhaseUnit phase;
    double phase_turn; /* for PHASE_RANGE: what stands for 2 pi */
    double frequencies[MOST_FREQUENCIES];
    int frequency_count;
    double density;
    double wavelength, noise; /* NaN to estimate them; the first is at the first frequency */
    double spacing[3];
    int spacing_count;
    Model model;
    bool direct_only;
    double smoothing; /* a factor on the weight that the noise asks for */
    int64_t steps;    /* 0 for the device's default */
    uint64_t seed;
} Options;

extern const char *const model_names[], *const axis_names[];

/* Ends the program on --help, and with status 2 on a wrong call. */
Options options_parse(int count, char **arguments);
_Noreturn void fail_usage(const char *format, ...) JF_PRINTF(1);

#endif
