#include "support/arena.h"

#include "support/error.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_BYTES = 64 * 1024, ALIGNMENT = 16 };

/* AddressSanitizer is told which bytes of a block are in use, so that it sees an overrun. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
enum { GUARD_BYTES = 2 * ALIGNMENT };
#else
enum { GUARD_BYTES = 0 };
#define ASAN_POISON_MEMORY_REGION(start, bytes) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes) ((void)0)
#endif

struct ArenaBlock {
    _Alignas(ALIGNMENT) ArenaBlock *previous;
};

jf_status arena_try(Arena *arena, jf_status (*pass)(void *context), void *context) {
    jmp_buf escape;
    jmp_buf *outer = arena->escape;
    arena->escape = &escape;
    if (setjmp(escape)) {
        arena->escape = outer;
        return arena->failure;
    }
    jf_status status = pass(context);
    arena->escape = outer;
    return status;
}

void arena_escape(Arena *arena, jf_status status) {
    arena->failure = status;
    longjmp(*arena->escape, 1);
}

static char *new_block(Arena *arena, size_t bytes) {
    ArenaBlock *block = calloc(1, sizeof *block + bytes);
    if (!block)
        arena_escape(arena, FAIL_MEMORY());
    block->previous = arena->blocks;
    arena->blocks = block;
    ASAN_POISON_MEMORY_REGION(block + 1, bytes);
    return (char *)(block + 1);
}

static char *take_room(Arena *arena, size_t bytes) {
    if (bytes > BLOCK_BYTES / 4)
        return new_block(arena, bytes);
    if (!arena->next || bytes > (size_t)(arena->end - arena->next)) {
        arena->next = new_block(arena, BLOCK_BYTES);
        arena->end = arena->next + BLOCK_BYTES;
    }
    arena->next += bytes;
    return arena->next - bytes;
}

void *arena_alloc(Arena *arena, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        arena_escape(arena, FAIL_MEMORY());
    size_t aligned = bytes ? (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT : ALIGNMENT;
    char *piece = take_room(arena, GUARD_BYTES + aligned) + GUARD_BYTES;
    ASAN_UNPOISON_MEMORY_REGION(piece, bytes);
    return piece;
}

char *arena_printf(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = arena_alloc(arena, size, 1);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void arena_free(Arena *arena) {
    while (arena->blocks) {
        ArenaBlock *previous = arena->blocks->previous;
        free(arena->blocks);
        arena->blocks = previous;
    }
    arena->next = arena->end = NULL;
}

void *list_grow(Arena *arena, void *items, int *capacity, size_t item_size) {
    if (*capacity > INT_MAX / 2)
        arena_escape(arena, FAIL_MEMORY());
    int larger = *capacity ? 2 * *capacity : 4;
    void *moved = arena_alloc(arena, (size_t)larger, item_size);
    if (items)
        memcpy(moved, items, (size_t)*capacity * item_size);
    *capacity = larger;
    return moved;
}
