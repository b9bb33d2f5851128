#include "fuse/schedule/schedule.h"

#include "support/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAP = REGION_MAP, REDUCE = REGION_REDUCE, MATMUL = REGION_MATMUL, TILE = REGION_TILE };
enum { KERNEL = REGION_KINDS, EVERY = -1, LARGEST_VALUE = 1 << 24 };

static const char *const knob_names[] = {
#define X(knob, name, owners) #name,
    KNOBS(X)};
#undef X

#define OF(kind) (1 << (kind))
#define OF_NESTS (OF(MAP) | OF(REDUCE) | OF(MATMUL))
static const int knob_owners[] = {
#define X(knob, name, owners) owners,
    KNOBS(X)};

/* For the knobs whose values are words; each list ends in NULL. */
static const char *const *const knob_words[KNOB_COUNT] = {
    [KNOB_STRATEGY] = (const char *const[]){"block", "warp", "layer", NULL},
    [KNOB_INSTRUCTION] = (const char *const[]){"fma", "tf32x3", "f16x3", "wgmma_f16x3", "tf32",
                                               "f16x1", "wgmma_f16x1", "f16", "f64", NULL}};

Choices no_choices(void) {
    Choices choices;
    for (int knob = 0; knob < KNOB_COUNT; knob++)
        choices.of[knob] = UNSET;
    return choices;
}

void refuse_schedule(Arena *arena, const char *format, ...) {
    char cause[ERROR_TEXT_SIZE / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    arena_escape(arena, FAIL(JF_ERROR_ARGUMENT, "schedule: %s", cause));
}

const char *knob_value_text(Arena *arena, Knob knob, int value) {
    return knob_words[knob] ? knob_words[knob][value] : arena_printf(arena, "%d", value);
}

static const char *subject_word(int kind) {
    return kind == KERNEL ? "kernel" : region_kind_names[kind];
}

/* ---- Printing ---- */

void print_knobs(Text *text, const Choices *choices) {
    for (int knob = 0; knob < KNOB_COUNT; knob++)
        if (choices->of[knob] != UNSET)
            text_printf(text, " %s=%s", knob_names[knob],
                        knob_value_text(text->arena, knob, choices->of[knob]));
}

static void print_choices(Text *text, int kind, int number, const Choices *choices) {
    text_printf(text, "%s%s %d:", kind == KERNEL ? "" : "  ", subject_word(kind), number);
    print_knobs(text, choices);
    text_printf(text, "\n");
}

void print_schedule(Text *text, const Partition *partition, const Schedule *schedule) {
    for (int kernel = 0; kernel < partition->kernels.count; kernel++) {
        KernelSpan span = partition->kernels.items[kernel];
        print_choices(text, KERNEL, kernel, &schedule->kernels[kernel]);
        for (int i = span.first; i < span.end; i++)
            print_choices(text, (int)partition->regions.items[i].kind, i, &schedule->regions[i]);
    }
}

/* ---- Parsing ---- */

static int find_word(const char *word, const char *const *words, int count) {
    for (int i = 0; i < count && words[i]; i++)
        if (strcasecmp(word, words[i]) == 0)
            return i;
    return UNSET;
}

static int parse_number(const char *word) {
    char *end;
    long number = strtol(word, &end, 10);
    return end == word || *end || number < 0 || number > LARGEST_VALUE ? UNSET : (int)number;
}

static const char *word_list(Arena *arena, const char *const *words, int count) {
    Text text = {.arena = arena};
    for (int i = 0; i < count && words[i]; i++)
        text_printf(&text, "%s%s", i ? ", " : "", words[i]);
    return text_chars(&text);
}

static const char *knobs_of(Arena *arena, int kind) {
    const char *names[KNOB_COUNT];
    int count = 0;
    for (int knob = 0; knob < KNOB_COUNT; knob++)
        if (knob_owners[knob] & OF(kind))
            names[count++] = knob_names[knob];
    return word_list(arena, names, count);
}

static Choices parse_choices(Arena *arena, int kind, char *text, int line) {
    static const char *const between = " \t=,";
    Choices choices = no_choices();
    char *rest = NULL;
    for (char *name = strtok_r(text, between, &rest); name; name = strtok_r(NULL, between, &rest)) {
        int knob = find_word(name, knob_names, KNOB_COUNT);
        if (knob == UNSET || !(knob_owners[knob] & OF(kind)))
            refuse_schedule(arena, "line %d: a %s has no \"%.40s\", only %s", line,
                            subject_word(kind), name, knobs_of(arena, kind));
        const char *value = strtok_r(NULL, between, &rest);
        const char *const *words = knob_words[knob];
        if (value)
            choices.of[knob] = words ? find_word(value, words, INT32_MAX) : parse_number(value);
        if (!value || choices.of[knob] == UNSET)
            refuse_schedule(arena, "line %d: %s takes %s%s", line, name, words ? "one of " : "",
                            words ? word_list(arena, words, INT32_MAX) : "a whole number");
    }
    return choices;
}

static void parse_line(Arena *arena, const Partition *partition, Schedule *schedule, char *text,
                       int line) {
    char *head = strsep(&text, ":"), *rest = NULL;
    const char *word = strtok_r(head, " \t", &rest), *digits = strtok_r(NULL, " \t", &rest);
    if (!word && !text)
        return;
    int kind = !word                             ? UNSET
               : strcasecmp(word, "kernel") == 0 ? KERNEL
                                                 : find_word(word, region_kind_names, REGION_KINDS);
    int number = digits ? parse_number(digits) : EVERY;
    if (!text || kind == UNSET || (digits && number == UNSET) || strtok_r(NULL, " \t", &rest))
        refuse_schedule(arena, "line %d: write it as \"tile 0: rows=16\", starting with kernel, %s",
                        line, word_list(arena, region_kind_names, REGION_KINDS));
    Choices choices = parse_choices(arena, kind, text, line);
    int count = kind == KERNEL ? partition->kernels.count : partition->regions.count;
    if (number >= count)
        refuse_schedule(arena, "line %d: this graph has no %s %d", line, word, number);
    if (digits && kind != KERNEL && (int)partition->regions.items[number].kind != kind)
        refuse_schedule(arena, "line %d: region %d is a %s, not a %s", line, number,
                        region_kind_names[partition->regions.items[number].kind], word);
    for (int i = digits ? number : 0; i < (digits ? number + 1 : count); i++) {
        Choices *own = kind == KERNEL                                  ? &schedule->kernels[i]
                       : (int)partition->regions.items[i].kind == kind ? &schedule->regions[i]
                                                                       : NULL;
        for (int knob = 0; own && knob < KNOB_COUNT; knob++)
            own->of[knob] = choices.of[knob] != UNSET ? choices.of[knob] : own->of[knob];
    }
}

static Choices *open_choices(Arena *arena, int count) {
    Choices *all = ARENA_NEW(arena, Choices, count);
    for (int i = 0; i < count; i++)
        all[i] = no_choices();
    return all;
}

Schedule schedule_parse(Arena *arena, const Partition *partition, const char *text) {
    Schedule schedule = {open_choices(arena, partition->kernels.count),
                         open_choices(arena, partition->regions.count)};
    char *rest = text ? arena_printf(arena, "%s", text) : NULL;
    for (int line = 1; rest; line++) {
        size_t length = strcspn(rest, "\r\n");
        bool crlf = rest[length] == '\r' && rest[length + 1] == '\n';
        char *statements = strsep(&rest, "\r\n");
        rest = crlf ? rest + 1 : rest;
        statements[strcspn(statements, "#")] = '\0';
        while (statements)
            parse_line(arena, partition, &schedule, strsep(&statements, ";"), line);
    }
    return schedule;
}

/* ---- Choosing ---- */

Chooser kernel_chooser(const Scheduling *s, int kernel) {
    return (Chooser){s->arena, arena_printf(s->arena, "kernel %d", kernel),
                     &s->forced.kernels[kernel], &s->chosen.kernels[kernel]};
}

Chooser region_chooser(const Scheduling *s, int region) {
    const char *kind = region_kind_names[s->partition->regions.items[region].kind];
    return (Chooser){s->arena, arena_printf(s->arena, "%s %d", kind, region),
                     &s->forced.regions[region], &s->chosen.regions[region]};
}

int choose_knob(const Chooser *chooser, Knob knob, int preferred, const int *allowed, int count) {
    int forced = chooser->forced->of[knob];
    bool will_do =
        permits(chooser, knob, preferred) || (!allowed && forced >= 1 && forced <= count);
    Text others = {.arena = chooser->arena};
    for (int i = 0; allowed && i < count && !will_do; i++) {
        will_do = allowed[i] == forced;
        if (allowed[i] != preferred)
            text_printf(&others, ", %s", knob_value_text(chooser->arena, knob, allowed[i]));
    }
    if (!will_do)
        refuse_schedule(chooser->arena, "%s cannot have %s=%s, only %s%s", chooser->subject,
                        knob_names[knob], knob_value_text(chooser->arena, knob, forced),
                        !allowed && count ? arena_printf(chooser->arena, "1 to %d", count)
                                          : knob_value_text(chooser->arena, knob, preferred),
                        text_chars(&others));
    return chooser->chosen->of[knob] = forced != UNSET ? forced : preferred;
}

static void check_taken_up(Chooser chooser) {
    for (int knob = 0; knob < KNOB_COUNT; knob++)
        if (!permits(&chooser, knob, chooser.chosen->of[knob]))
            refuse_schedule(chooser.arena, "%s has no choice of %s here", chooser.subject,
                            knob_names[knob]);
}

void check_forced(const Scheduling *s) {
    for (int kernel = 0; kernel < s->partition->kernels.count; kernel++)
        check_taken_up(kernel_chooser(s, kernel));
    for (int region = 0; region < s->partition->regions.count; region++)
        check_taken_up(region_chooser(s, region));
}
