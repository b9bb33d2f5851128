/* The state of one reading, its memory and its way out.
 *
 * Text becomes tokens (lexer.c), then the tree of an expression (syntax.c), then items
 * (evaluate.c), which statements.c declares in the graph, one statement at a time. A failure leaves
 * by longjmp, so nothing in this folder may hold memory but that of reader_alloc(). */
#ifndef JF_LANG_READER_H
#define JF_LANG_READER_H

#include <jetfuse/lang.h>

#include <locale.h>
#include <setjmp.h>

#define LENGTH_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* Lines and columns count from 1; a column counts characters, not bytes. */
typedef struct {
    int offset, line, column;
} Position;

typedef enum {
    TOKEN_END,
    TOKEN_NEWLINE,
    TOKEN_NAME,
    TOKEN_NUMBER,
    TOKEN_TEXT,
    TOKEN_MARK
} TokenKind;

typedef struct {
    TokenKind kind;
    Position at;
    const char *text;
    int length;
} Token;

/* The arguments of "%.*s" for a token. */
#define SPELLING(token) (token).length, (token).text

/* A place in the tokens. Saving and restoring one looks ahead. */
typedef struct {
    Token token;
    Position next;
    int previous_line; /* of the token before */
    int open;          /* brackets */
} Cursor;

typedef struct Allocation Allocation;
typedef struct Symbol Symbol;
typedef struct Binding Binding;
typedef struct Call Call;
typedef struct Callable Callable;

typedef struct {
    jf_graph *g;
    const char *file_name;
    const char *text; /* UTF-8, with a final zero; NULL in a call from C */
    int length;
    locale_t c_locale;

    jmp_buf escape;
    jf_status failure;
    Allocation *scratch, *kept;
    size_t bytes_held;

    Cursor cursor;
    Position brackets[JF_MAX_NESTING];
    void *symbol_tree;
    Symbol *symbols;             /* newest first */
    Callable *inside;            /* the function whose body is being parsed */
    const char *defining;        /* the name that a network made now would get */
    int defining_depth;          /* of the node of the call that may make it */
    Binding *bindings;           /* innermost first */
    int plain_from, plain_until; /* offsets, between which no bracket holds a comprehension */
    bool in_shape;               /* of a declaration, where an unknown name is a new size */
    int passes[JF_MAX_LOOP_NESTING], loop_depth; /* of the loops in progress, outermost first */
    Position statement_at;
    const Call *call; /* the innermost in progress */
    int depth, expansion;
    int repeating; /* comprehensions in progress */
    int statement_count;
    int loss_used_on; /* a line, or 0 */
} Reader;

/* ---- memory.c ---- */

/* Zeroed memory that lasts until the statement ends, or until the reading does. */
void *reader_alloc(Reader *r, size_t count, size_t size);
void *reader_alloc_kept(Reader *r, size_t size);
char *reader_printf(Reader *r, const char *format, ...) JF_PRINTF(2);

/* Makes the statement's memory so far last until the reading ends. */
void reader_keep(Reader *r);
void reader_release(Reader *r);

/* ---- diagnostic.c ---- */

/* The message is the cause and, after a line break, perhaps a hint. */
_Noreturn void reader_fail(Reader *r, jf_status status, Position at, const char *format, ...)
    JF_PRINTF(4);
_Noreturn void reader_fail_memory(Reader *r);

/* Says where the values built next come from. Within a function, that stays its outermost call. */
void reader_locate(Reader *r, Position at);

/* Fails at that position if a builder has. */
void reader_check(Reader *r, Position at);

/* The search for the word that a misspelt one was meant to be. */
typedef struct {
    Token word;
    const char *best;
    int badness;
} Guess;

void guess_consider(Guess *guess, const char *candidate);

/* ---- source.c ---- */

typedef void (*ReaderJob)(Reader *r, const void *context);

/* Runs a job, catches its failure, and frees all that the reader holds but its graph. */
jf_status reader_run(Reader *r, ReaderJob job, const void *context);

/* ---- statements.c ---- */

void read_statements(Reader *r);

#endif
