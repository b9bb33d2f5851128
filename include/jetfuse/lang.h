/* Graphs from .jf text. docs/graph-language.md describes the language; jf_graph_print() writes it.
 *
 * After a mistake in the text, jf_last_error() starts "FILE:LINE:COLUMN: cause". Further lines
 * quote the text, put a caret under the mistake and give a hint where there is one. */
#ifndef JETFUSE_LANG_H
#define JETFUSE_LANG_H

#include <jetfuse/graph.h>

/* The newest format that this release reads. It reads all older ones. */
#define JF_LANG_VERSION 1

/* Limits. Going beyond one gives JF_ERROR_LIMIT. */
#define JF_MAX_TEXT_BYTES (1 << 26)
#define JF_MAX_NESTING 200          /* brackets, signs and powers within one another */
#define JF_MAX_EXPANDED_NESTING 600 /* operations within one another, with functions expanded */
#define JF_MAX_EXPANSION 2000000    /* operands and operations from functions and loops */
#define JF_MAX_PARAMETERS 255       /* of one function, and names in one unpacking */
#define JF_MAX_LOOP_NESTING 16

/* Makes a graph from a file. It can be extended like any other; on failure `*g` is NULL. */
JF_API jf_status jf_graph_read(jf_graph **g, const char *path);

/* The same from `length` bytes, which need no final zero. `file_name` is for messages, and may be
 * NULL. */
JF_API jf_status jf_graph_parse(jf_graph **g, const char *text, size_t length,
                                const char *file_name);

#endif
