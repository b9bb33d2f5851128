#include "codegen/library.h"

#include "ir/shape.h"

#include <ctype.h>
#include <string.h>

/* The next identifier from `at` on, outside comments and strings; NULL if there is none. */
static const char *next_name(const char *at, const char *end) {
    while (at < end && !isalpha((unsigned char)*at) && *at != '_') {
        if (at[0] == '/' && at[1] == '/')
            at += strcspn(at, "\n");
        else if (at[0] == '/' && at[1] == '*')
            at = strstr(at, "*/") + 2;
        else if (*at == '"')
            at += strcspn(at + 1, "\"") + 2;
        else if (isdigit((unsigned char)*at))
            at += strspn(at, "0123456789.abcdefxpuABCDEFLU");
        else
            at++;
    }
    return at < end ? at : NULL;
}

/* An operator counts as one name with its symbol. */
static size_t token_length(const char *name) {
    size_t length = name_length(name);
    return length + (length == 8 && strncmp(name, "operator", length) == 0);
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* Past comments, conditions and a template's parameters. */
static const char *skip_preamble(const char *at, bool template_too) {
    while (starts_with(at, "//") || starts_with(at, "/*") ||
           (template_too && starts_with(at, "#if")))
        at = (at[1] == '*' ? strstr(at, "*/") : at), at += strcspn(at, "\n"), at += *at == '\n';
    if (template_too && starts_with(at, "template <"))
        at = strchr(at, '>') + 1;
    return at + strspn(at, " \n");
}

/* The first name that a definition declares. */
static const char *declared_name(const char *at, const char *end) {
    if (isupper((unsigned char)*at) && at[name_length(at)] == '(') /* a macro that defines it */
        return at + name_length(at) + 1;
    if (starts_with(at, "typedef struct {") || starts_with(at, "typedef union {"))
        at = strstr(at, "\n} ");
    for (const char *name = at; (name = next_name(name, end)); name += name_length(name)) {
        const char *after = name + token_length(name);
        bool is_attribute = starts_with(name, "__") || starts_with(name, "alignas");
        if (is_attribute && *after == '(')
            name = strchr(name, ')') - name_length(strchr(name, ')'));
        else if (!is_attribute &&
                 (strchr("([;", *after) || starts_with(after, " =") || starts_with(after, " {") ||
                  starts_with(after, " :") || starts_with(after, " __attribute__")))
            return name;
    }
    return NULL;
}

static void give_name(Library *library, const char *name, int index) {
    int last = table_get(&library->by_name, name, token_length(name));
    if (last == TABLE_MISSING)
        table_set(library->arena, &library->by_name, name, token_length(name), index);
    while (last != TABLE_MISSING && library->definitions.items[last].next != TABLE_MISSING)
        last = library->definitions.items[last].next;
    if (last != TABLE_MISSING)
        library->definitions.items[last].next = index;
}

static void add_definition(Library *library, const char *start, const char *end) {
    Definition own = {start, skip_preamble(start, false), end, .next = TABLE_MISSING};
    if (own.code >= end || table_get(&library->by_text, start, end - start) != TABLE_MISSING)
        return;
    const char *at = skip_preamble(own.code, true);
    bool is_function =
        starts_with(at, "INLINE ") || starts_with(at, "OUTLINED ") || starts_with(at, "SCALAR ");
    /* Kernels name a struct with methods only as a template's argument. */
    bool has_methods = starts_with(at, "struct ") && memmem(at, end - at, "static INLINE", 13);
    if (*own.code != '#' && (is_function || has_methods))
        own.head_end = is_function ? strstr(at, " {") : at + 7 + name_length(at + 7);
    int index = PUSH(library->arena, library->definitions, own);
    table_set(library->arena, &library->by_text, start, end - start, index);

    bool is_enum = starts_with(at, "enum ") || starts_with(at, "typedef enum ");
    if (!is_enum && *at != '#') {
        give_name(library, declared_name(at, end), index);
        return;
    }
    for (const char *name = at; (name = next_name(name, end)); name += name_length(name))
        if ((is_enum ? isupper((unsigned char)*name)
                     : name >= at + 8 && starts_with(name - 8, "#define ")) &&
            table_get(&library->by_name, name, name_length(name)) == TABLE_MISSING)
            give_name(library, name, index);
}

void library_add(Library *library, const char *file) {
    while (*file) {
        const char *blank = strstr(file, "\n\n"), *end = blank ? blank + 1 : file + strlen(file);
        add_definition(library, file, end);
        file = end + strspn(end, "\n");
    }
}

const char *library_find(const Library *library, const char *name) {
    int index = table_get(&library->by_name, name, strlen(name));
    return index == TABLE_MISSING ? NULL : library->definitions.items[index].code;
}

/* ---- Linking ---- */

typedef enum { UNSEEN, DECLARED, DEFINED } Progress;

typedef struct {
    const Library *library;
    Text *text;
    Progress *progress;
    bool *walked;    /* after the kernels */
    bool stands_off; /* the last thing written had several lines */
} Linker;

static void write_piece(Linker *linker, const char *start, const char *end, const char *after) {
    bool is_long = memchr(start, '\n', end - start - 1) != NULL;
    text_printf(linker->text, "%s%.*s%s", is_long || linker->stands_off ? "\n" : "",
                (int)(end - start), start, after);
    linker->stands_off = is_long;
}

// NOLINTBEGIN(misc-no-recursion): the depth is that of the library's calls
static void link_code(Linker *linker, const char *at, const char *end, bool ahead);

static void link_name(Linker *linker, const char *name, size_t length, bool ahead) {
    const Definition *definitions = linker->library->definitions.items;
    int index = table_get(&linker->library->by_name, name, length);
    if (index == TABLE_MISSING || (ahead ? linker->progress[index] : linker->walked[index]))
        return;
    linker->walked[index] = !ahead;
    for (; index != TABLE_MISSING; index = definitions[index].next) {
        const Definition *own = &definitions[index];
        bool declares = ahead && own->head_end, wanted = linker->progress[index] != DEFINED;
        linker->progress[index] = declares ? DECLARED : DEFINED;
        link_code(linker, own->code, declares ? own->head_end : own->end, ahead);
        if (wanted)
            write_piece(linker, declares ? own->code : own->start,
                        declares ? own->head_end : own->end, declares ? ";\n" : "");
    }
}

static void link_code(Linker *linker, const char *at, const char *end, bool ahead) {
    for (; (at = next_name(at, end)); at += name_length(at))
        link_name(linker, at, token_length(at), ahead);
}
// NOLINTEND(misc-no-recursion)

/* Operators are used without being named, so all that the library has are linked. */
static void link_kernels(Linker *linker, const char *kernels, bool ahead) {
    link_code(linker, kernels, kernels + strlen(kernels), ahead);
    for (const char *symbol = "+-*/"; *symbol; symbol++)
        link_name(linker, arena_printf(linker->text->arena, "operator%c", *symbol), 9, ahead);
}

static Linker start_linker(const Library *library, Text *text) {
    return (Linker){library, text, ARENA_NEW(text->arena, Progress, library->definitions.count),
                    ARENA_NEW(text->arena, bool, library->definitions.count), true};
}

void library_define(const Library *library, Text *text, const char *code) {
    Linker linker = start_linker(library, text);
    link_kernels(&linker, code, false);
}

void library_link(const Library *library, Text *text, const char *kernels) {
    Linker linker = start_linker(library, text);
    link_kernels(&linker, kernels, true);
    text_printf(text, "%s\n// ---- Helpers ----\n", kernels);
    linker.stands_off = true;
    link_kernels(&linker, kernels, false);
}
