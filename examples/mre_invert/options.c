#include "options.h"

#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const model_names[] = {"auto", "helmholtz", "heterogeneous", "elastic"};
const char *const axis_names[] = {"x", "y", "z", "offset", "component", "part", "frequency"};

static const char help[] =
    "usage: mre_invert WAVE --frequency HZ [--spacing METRES] [OPTION...]\n"
    "       mre_invert [OPTION...]      simulates a phantom, inverts it and draws phantom.png\n"
    "\n"
    "Recovers the complex shear modulus, in Pa, from a time-harmonic wave field.\n"
    "\n"
    "WAVE is FILE.npy, FILE.npz:NAME or FILE.mat:NAME with the axes (y, x) or (z, y, x), or a "
    "NIfTI\n"
    "image with the axes (x, y, z). A last axis holds the components, if there are several, in "
    "the\n"
    "order x, y, z. Displacement may be in any unit. Maps have the spatial axes of WAVE.\n"
    "\n"
    "  --axes NAME,...       what each axis of WAVE is, if not as above: x, y, z, offset (over "
    "one\n"
    "                        period), component, part (real, imaginary) or frequency\n"
    "  --phase UNIT          WAVE is wrapped phase: radians, scanner (integers), or LOW:HIGH\n"
    "  --magnitude FILE      the magnitude images; dark voxels are left out\n"
    "  --frequency HZ,...    of the vibration; one for each along a frequency axis\n"
    "  --spacing X[,Y[,Z]]   between voxels, in metres or as 2.4mm; default: from the NIfTI "
    "header\n"
    "  --density KG_PER_M3   default 1000\n"
    "  --mask FILE           invert where it is not 0; maps are NaN elsewhere\n"
    "  --model NAME          helmholtz: locally uniform; heterogeneous: with the modulus's\n"
    "                        gradient; elastic: full elasticity with a pressure; auto (default):\n"
    "                        elastic for a vector field with little divergence, else "
    "heterogeneous\n"
    "  --smoothing FACTOR    more or less regularisation than the noise asks for; default 1\n"
    "  --wavelength LENGTH   the typical one, at the first frequency; default: estimated\n"
    "  --noise SHARE         of the wave's root mean square, as 0.05 or 5%; default: estimated\n"
    "\n"
    "  -o, --output FILE     the complex modulus; .npz and .mat get all the maps. Default:\n"
    "                        NAME_mu.npy, or NAME_mu.nii.gz for NIfTI\n"
    "  --storage FILE        its real part\n"
    "  --loss FILE           its imaginary part\n"
    "  --stiffness FILE      its absolute value, |G*|\n"
    "  --angle FILE          its phase angle, in radians\n"
    "  --speed FILE          the shear wave's speed, in m/s\n"
    "  --confidence FILE     from 0 to 1; below 0.5, the modulus is doubtful\n"
    "  --regions FILE        a label image: prints the quartiles in each region\n"
    "  --table FILE.csv      writes them\n"
    "  --direct FILE         the complex modulus by direct inversion, as a baseline\n"
    "  --direct-only         train nothing: every map is from direct inversion\n"
    "  --plot FILE.png       a picture of the wave and the maps\n"
    "  --truth FILE          a known modulus in Pa, only to print and plot the errors\n"
    "\n"
    "  --device NAME         auto (default), cpu, cuda or cuda:N\n"
    "  --threads N           on the CPU; default: one for each processor\n"
    "  --steps N             training steps for each patch; default: by the device\n"
    "  --seed N\n";

void fail_usage(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("mre_invert: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("\nSee mre_invert --help.\n", stderr);
    va_end(arguments);
    exit(2);
}

static double parse_number(const char *option, const char *text, bool may_be_zero) {
    char *end;
    double number = strtod(text, &end);
    if (end == text || *end || !(number >= 0 && number < 1e15) || (number == 0 && !may_be_zero))
        fail_usage("--%s takes a positive number, not '%s'", option, text);
    return number;
}

static int64_t parse_count(const char *option, const char *text, bool may_be_zero) {
    double number = parse_number(option, text, may_be_zero);
    if (number != floor(number))
        fail_usage("--%s takes a whole number, not '%s'", option, text);
    return (int64_t)number;
}

/* Returns how many positive numbers the text lists, or 0 if it is no list of at most `room`.
 * Lengths may end in mm or m. */
static int parse_list(const char *text, bool lengths, double *numbers, int room) {
    char *end;
    for (int count = 0; count < room; text = end + 1) {
        double number = strtod(text, &end);
        bool millimetres = lengths && strncmp(end, "mm", 2) == 0;
        end += millimetres ? 2 : lengths && *end == 'm';
        if (!(number > 0 && number < 1e15) || (*end && *end != ','))
            break;
        numbers[count++] = millimetres ? number / 1000 : number;
        if (!*end)
            return count;
    }
    return 0;
}

static void parse_axes(Options *options, const char *text) {
    bool named[AXIS_KINDS] = {false};
    options->axis_count = 0;
    for (const char *item = text + strspn(text, ", "); *item; item += strspn(item, ", ")) {
        size_t length = strcspn(item, ", ");
        AxisKind kind = AXIS_X;
        while (kind < AXIS_KINDS && (strlen(axis_names[kind]) != length ||
                                     strncasecmp(item, axis_names[kind], length) != 0))
            kind++;
        if (kind == AXIS_KINDS || named[kind])
            fail_usage("--axes takes x, y, z, offset, component, part and frequency, each at most "
                       "once, not '%s'",
                       text);
        named[kind] = true;
        options->axes[options->axis_count++] = kind;
        item += length;
    }
    if (named[AXIS_X] + named[AXIS_Y] + named[AXIS_Z] < 2)
        fail_usage("--axes needs two or three of x, y and z, not '%s'", text);
}

static void parse_phase(Options *options, const char *text) {
    options->phase = strcasecmp(text, "radians") == 0   ? PHASE_RADIANS
                     : strcasecmp(text, "scanner") == 0 ? PHASE_SCANNER
                                                        : PHASE_RANGE;
    if (options->phase != PHASE_RANGE)
        return;
    char *middle, *end = NULL;
    double low = strtod(text, &middle),
           high = *middle == ':' || *middle == ',' ? strtod(middle + 1, &end) : NAN;
    options->phase_turn = high - low;
    if (!end || *end || !(high > low && isfinite(high - low)))
        fail_usage("--phase is radians, scanner or a range such as -4096:4096, not '%s'", text);
}

static double parse_share(const char *text) {
    char *end;
    double share = strtod(text, &end);
    share /= *end == '%' ? 100 : 1;
    if (end == text || end[*end == '%'] || !(share >= 0 && share <= 1))
        fail_usage("--noise takes a share of the wave, such as 0.05 or 5%%, not '%s'", text);
    return share;
}

static Model parse_model(const char *text) {
    for (Model model = MODEL_AUTO; model <= MODEL_ELASTIC; model++)
        if (strcmp(text, model_names[model]) == 0)
            return model;
    fail_usage("--model is helmholtz, heterogeneous, elastic or auto, not '%s'", text);
}

enum {
    FREQUENCY = 256,
    SPACING,
    DENSITY,
    MASK,
    MODEL,
    SMOOTHING,
    STORAGE,
    LOSS,
    DIRECT,
    DIRECT_ONLY,
    PLOT,
    TRUTH,
    DEVICE,
    STEPS,
    SEED,
    AXES,
    PHASE,
    MAGNITUDE,
    WAVELENGTH,
    NOISE,
    STIFFNESS,
    ANGLE,
    SPEED,
    CONFIDENCE,
    REGIONS,
    TABLE,
    THREADS,
};

static const struct option table[] = {
    {"frequency", required_argument, NULL, FREQUENCY},
    {"spacing", required_argument, NULL, SPACING},
    {"density", required_argument, NULL, DENSITY},
    {"mask", required_argument, NULL, MASK},
    {"model", required_argument, NULL, MODEL},
    {"smoothing", required_argument, NULL, SMOOTHING},
    {"output", required_argument, NULL, 'o'},
    {"storage", required_argument, NULL, STORAGE},
    {"loss", required_argument, NULL, LOSS},
    {"direct", required_argument, NULL, DIRECT},
    {"direct-only", no_argument, NULL, DIRECT_ONLY},
    {"plot", required_argument, NULL, PLOT},
    {"truth", required_argument, NULL, TRUTH},
    {"device", required_argument, NULL, DEVICE},
    {"steps", required_argument, NULL, STEPS},
    {"seed", required_argument, NULL, SEED},
    {"axes", required_argument, NULL, AXES},
    {"phase", required_argument, NULL, PHASE},
    {"magnitude", required_argument, NULL, MAGNITUDE},
    {"wavelength", required_argument, NULL, WAVELENGTH},
    {"noise", required_argument, NULL, NOISE},
    {"stiffness", required_argument, NULL, STIFFNESS},
    {"angle", required_argument, NULL, ANGLE},
    {"speed", required_argument, NULL, SPEED},
    {"confidence", required_argument, NULL, CONFIDENCE},
    {"regions", required_argument, NULL, REGIONS},
    {"table", required_argument, NULL, TABLE},
    {"threads", required_argument, NULL, THREADS},
    {"help", no_argument, NULL, 'h'},
    {0},
};

/* Where the value goes, for an option that takes any text. */
static const char **text_of(Options *options, int key) {
    const struct {
        int key;
        const char **text;
    } texts[] = {{'o', &options->output},
                 {MASK, &options->mask},
                 {MAGNITUDE, &options->magnitude},
                 {REGIONS, &options->regions},
                 {TRUTH, &options->truth},
                 {STORAGE, &options->storage},
                 {LOSS, &options->loss},
                 {STIFFNESS, &options->stiffness},
                 {ANGLE, &options->angle},
                 {SPEED, &options->speed},
                 {CONFIDENCE, &options->confidence},
                 {DIRECT, &options->direct},
                 {TABLE, &options->table},
                 {PLOT, &options->plot},
                 {DEVICE, &options->device}};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        if (texts[i].key == key)
            return texts[i].text;
    return NULL;
}

static void apply(Options *options, int key, const char *value) {
    switch (key) {
    case FREQUENCY:
        options->frequency_count = parse_list(value, false, options->frequencies, MOST_FREQUENCIES);
        if (!options->frequency_count)
            fail_usage("--frequency takes a positive number, or up to %d with commas, not '%s'",
                       MOST_FREQUENCIES, value);
        break;
    case SPACING:
        options->spacing_count = parse_list(value, true, options->spacing, 3);
        if (!options->spacing_count)
            fail_usage(
                "--spacing takes one to three lengths, such as 0.002 or 2mm,2mm,3mm, not '%s'",
                value);
        break;
    case WAVELENGTH:
        if (!parse_list(value, true, &options->wavelength, 1))
            fail_usage("--wavelength takes a length, such as 0.026 or 26mm, not '%s'", value);
        break;
    case NOISE:
        options->noise = parse_share(value);
        break;
    case AXES:
        parse_axes(options, value);
        break;
    case PHASE:
        parse_phase(options, value);
        break;
    case THREADS:
        options->threads = (int)fmin((double)parse_count("threads", value, false), INT_MAX);
        break;
    case DENSITY:
        options->density = parse_number("density", value, false);
        break;
    case MODEL:
        options->model = parse_model(value);
        break;
    case SMOOTHING:
        options->smoothing = parse_number("smoothing", value, true);
        break;
    case DIRECT_ONLY:
        options->direct_only = true;
        break;
    case STEPS:
        options->steps = parse_count("steps", value, false);
        break;
    case SEED:
        options->seed = (uint64_t)parse_count("seed", value, true);
        break;
    default:
        fputs(help, stdout);
        exit(0);
    }
}

Options options_parse(int count, char **arguments) {
    Options options = {.density = 1000, .smoothing = 1, .wavelength = NAN, .noise = NAN};
    opterr = 0;
    for (int key; (key = getopt_long(count, arguments, ":o:h", table, NULL)) != -1;) {
        if (key == '?' || key == ':')
            fail_usage(key == '?' ? "the option %s is unknown" : "%s needs a value",
                       arguments[optind - 1]);
        const char **text = text_of(&options, key);
        if (text)
            *text = optarg;
        else
            apply(&options, key, optarg);
    }
    if (count - optind > 1)
        fail_usage("give one wave field, not both %s and %s", arguments[optind],
                   arguments[optind + 1]);
    options.wave = arguments[optind];
    if (options.wave && !options.frequency_count)
        fail_usage("give the frequency of the vibration, as in --frequency 60");
    if (!options.wave && (options.frequency_count || options.axis_count || options.phase ||
                          options.spacing_count || options.truth))
        fail_usage("give a wave field; the phantom has its own frequency, spacing and truth");
    return options;
}
