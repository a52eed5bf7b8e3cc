// Beam search. With an infinite margin it follows nmt/search/beam.py, except that it does not merge
// hypotheses that spell the same text.
#ifndef NMT_SEARCH_H
#define NMT_SEARCH_H

#include "output.h"

enum {
    MAX_BEAM = 256,
    MAX_SOURCE_LENGTH = 1 << 14,
    MAX_TARGET_LENGTH = 1 << 16,
    MAX_SENTENCES = 1024,
    MAX_FORCED = 8,
    MAX_STEERED = 256, // tokens, in one step of one hypothesis
};

// `SearchSettings` in nmt/search/hypotheses.py explains those that it has too.
typedef struct {
    Rules rules; // its margin drops any hypothesis that is so far behind its sentence's best
    int beam, n_best;
    double length_ratio, length_penalty;
    int sentences; // that one thread works on at once
    int longest_source, longest_limit;
    int forced_count;
    int32_t forced[MAX_FORCED]; // the tokens that open every target, and are no part of a result
    bool has_steering;          // in any request
} Settings;

typedef struct Finished {
    struct Finished *next; // the next best
    double rank;
    float log_probability;
    int length;
    int32_t tokens[]; // without the end token
} Finished;

// A sentence to translate.
typedef struct {
    int32_t *tokens;
    int length;
    int limit;          // the most tokens that its translation may have
    void *steering;     // NULL, or whatever `Queue.steer` needs
    Finished *finished; // the result, best first; NULL only if the model's numbers overflowed
} Request;

// A hypothesis whose request may change its next token's probabilities.
typedef struct {
    const Request *request;
    const Row *row;
    const float *state; // (width): the decoder's last
    NextTokens *next;   // whose `named` has room for MAX_STEERED
} Steered;

// Where a thread gets its work. Several threads may share one queue.
typedef struct {
    Request *(*take)(void *context); // NULL once none is left
    void (*count_finished)(void *context);
    // Name the tokens that each hypothesis's request has a vote or a bonus for, none of them twice.
    bool (*steer)(void *context, const Steered *hypotheses, int count);
    Stop stop; // its context serves all of these
} Queue;

// Translate requests until the queue is empty. Return false if stopped, or out of memory.
bool search(const Model *model, const Settings *settings, const Queue *queue);

void free_finished(Request *request);

#endif
