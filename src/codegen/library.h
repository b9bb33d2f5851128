/* A library of device code, of which a translation unit gets only what its kernels use.
 *
 * In its files a blank line ends a definition, which is known by the first name that it declares.
 * Overloads may be several definitions of one name. */
#ifndef JF_CODEGEN_LIBRARY_H
#define JF_CODEGEN_LIBRARY_H

#include "support/table.h"
#include "support/text.h"

typedef struct {
    const char *start; /* with its comment */
    const char *code, *end;
    const char *head_end; /* of what declares it ahead of the kernels; NULL if it must come whole */
    int next;             /* of the same name, or TABLE_MISSING */
} Definition;

/* Start one with its arena. */
typedef struct {
    Arena *arena;
    LIST(Definition) definitions;
    Table by_name, by_text;
} Library;

/* Adds the definitions of a file, which must outlive the library, unless it has them already. */
void library_add(Library *library, const char *file);

/* The code of the first definition of a name, or NULL. */
const char *library_find(const Library *library, const char *name);

/* Writes the types and prototypes that `kernels` need, then those, then the helpers. */
void library_link(const Library *library, Text *text, const char *kernels);

/* Writes only what `code` needs, each definition before its first use. */
void library_define(const Library *library, Text *text, const char *code);

#endif
