#include "arena.h"

#include <stdint.h>
#include <stdlib.h>

enum { CACHE_LINE = 64, HEADER = CACHE_LINE + sizeof(void *) };

static bool fits(size_t count, size_t size) { return count <= (SIZE_MAX / 2) / size; }

static void *adopt(Arena *arena, char *block) {
    if (!block) {
        arena->failed = true;
        return NULL;
    }
    *(void **)block = arena->latest;
    arena->latest = block;
    return block + HEADER - ((uintptr_t)block + HEADER) % CACHE_LINE;
}

void *allocate(Arena *arena, size_t count, size_t size) {
    return adopt(arena, fits(count, size) ? calloc(count * size + HEADER, 1) : NULL);
}

void *allocate_uncleared(Arena *arena, size_t count, size_t size) {
    return adopt(arena, fits(count, size) ? malloc(count * size + HEADER) : NULL);
}

void free_arena(Arena *arena) {
    while (arena->latest) {
        void *block = arena->latest;
        arena->latest = *(void **)block;
        free(block);
    }
}
