#include "tracing.h"

#include <string.h>

// Return a row for each target token of each pair, or NULL.
static Row *rows_of(const Stack *decoder, const Traced *pairs, int count, int total, Arena *arena) {
    size_t halves = 2 * (size_t)decoder->attention_width * decoder->shape.layers;
    Row *rows = allocate(arena, (size_t)total, sizeof(Row));
    Node *nodes = allocate(arena, (size_t)total, sizeof(Node));
    Half *keys_values = allocate_uncleared(arena, (size_t)total, halves * sizeof(Half));
    for (int index = 0, row = 0; index < count && !arena->failed; index++) {
        const Traced *pair = pairs + index;
        size_t stride = (size_t)decoder->shape.layers * decoder->shape.heads * pair->source.length;
        for (int position = 0; position < pair->length; position++, row++) {
            if (position)
                nodes[row] = (Node){.parent = nodes + row - 1, .token = pair->target[position - 1]};
            nodes[row].keys_values = keys_values + row * halves;
            float *attention = pair->attention ? pair->attention + position * stride : NULL;
            rows[row] = (Row){&pair->source, nodes + row, position, attention};
        }
    }
    return arena->failed ? NULL : rows;
}

static bool score_targets(Workspace *work, const Row *rows, const Traced *pairs, int count,
                          int total, Arena *arena) {
    // The best few logits are computed precisely, since they make up most of the softmax's sum.
    enum { PRECISE = 4 };
    float *logits = allocate_uncleared(arena, (size_t)total, VOCABULARY_BLOCK * sizeof(float));
    NextTokens *next = allocate(arena, (size_t)total, sizeof(NextTokens));
    Named *named = allocate(arena, (size_t)total, sizeof(Named));
    Choice *choices = allocate(arena, (size_t)total, PRECISE * sizeof(Choice));
    uint8_t *all_allowed = allocate(arena, (size_t)work->model->shape.vocabulary, 1);
    if (arena->failed)
        return false;
    for (int index = 0, row = 0; index < count; index++) {
        for (int position = 0; position < pairs[index].length; position++, row++) {
            named[row].token = pairs[index].target[position];
            next[row] =
                (NextTokens){.named = named + row, 1, {choices + row * PRECISE, 0, PRECISE}};
        }
    }
    Rules rules = {.end = 0, .by_token = all_allowed, .margin = 5};
    if (!find_next_tokens(work, rows, total, &rules, logits, next))
        return false;
    for (int index = 0, row = 0; index < count; index++)
        for (int position = 0; position < pairs[index].length; position++, row++)
            pairs[index].scores[position] = named[row].score;
    return true;
}

static void keep_states(const Workspace *work, const Traced *pairs, int count) {
    size_t width = (size_t)work->model->shape.width;
    const float *state = work->x;
    for (const Traced *pair = pairs; pair < pairs + count; pair++)
        for (int position = 0; position < pair->length;
             position++, state += work->model->padded_width)
            if (pair->states)
                memcpy(pair->states + position * width, state, width * sizeof(float));
}

bool trace(const Model *model, Traced *pairs, int count, Stop stop) {
    Arena arena = {0};
    Source **sources = allocate(&arena, (size_t)count, sizeof(Source *));
    int tokens = 0, total = 0, longest_source = 1, longest = 1;
    for (int index = 0; index < count && sources; index++) {
        sources[index] = &pairs[index].source;
        tokens += pairs[index].source.length;
        total += pairs[index].length;
        longest_source = larger(longest_source, pairs[index].source.length);
        longest = larger(larger(longest, longest_source), pairs[index].length);
    }
    Workspace work = new_workspace(model, larger(tokens, total), longest_source, longest, &arena);
    work.stop = stop;
    Row *rows = rows_of(&model->decoder, pairs, count, total, &arena);
    bool is_done = rows && encode(&work, sources, count) && decode(&work, rows, total);
    if (is_done)
        keep_states(&work, pairs, count);
    if (is_done && count && pairs->scores)
        is_done = score_targets(&work, rows, pairs, count, total, &arena);
    for (int index = 0; index < count; index++)
        free_arena(&pairs[index].source.arena);
    free_arena(&arena);
    return is_done;
}
