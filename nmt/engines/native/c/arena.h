// Blocks of memory that are aligned for vectors, and freed together.
#ifndef NMT_ARENA_H
#define NMT_ARENA_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    void *latest; // each block begins with the address of the block before it
    bool failed;  // so that a caller may allocate many times, and check once
} Arena;

// Return `count` items of `size` bytes, all zero; or NULL.
void *allocate(Arena *arena, size_t count, size_t size);

// The same, but with whatever the memory held before.
void *allocate_uncleared(Arena *arena, size_t count, size_t size);

void free_arena(Arena *arena);

static inline int round_up(int count, int multiple) {
    return (count + multiple - 1) / multiple * multiple;
}

static inline int smaller(int one, int other) { return one < other ? one : other; }

static inline int larger(int one, int other) { return one > other ? one : other; }

#endif
