// The output layer and its softmax, for a search that wants only each row's best few tokens.
#ifndef NMT_OUTPUT_H
#define NMT_OUTPUT_H

#include "transformer.h"

enum { VOCABULARY_BLOCK = 512 }; // the tokens that are scored at once, so that they stay in cache

typedef enum { ALLOWED, BANNED, ONLY_COPIED } TokenRule;

// Which tokens may come next.
typedef struct {
    int end;
    const uint8_t *by_token; // (vocabulary) of TokenRule
    int no_repeat;           // no run of this many tokens may come twice; 0 allows anything
    float margin;            // a token this many nats behind its row's best is not wanted
} Rules;

typedef struct {
    float score;
    int32_t token;
    int row;
} Choice;

// The best choices so far, best first. Of two that score alike, the earlier stays ahead.
typedef struct {
    Choice *choices;
    int count, capacity;
} Best;

// A token whose score is wanted however poor it is. `Steer` in nmt/search/steering.py explains the
// vote and the bonus.
typedef struct {
    int32_t token;
    float vote, bonus;
    float score; // in the end, its log-probability as the model has it
} Named;

typedef struct {
    Named *named; // the caller sets these. They take no place in `best`
    int named_count;
    Best best;       // without the end token. In the end, the scores are log-probabilities
    float end_score; // likewise
    float peak, sum; // of the softmax: the largest logit so far, and the sum of 2^(logit - peak)
} NextTokens;

void offer(Best *best, Choice choice);

// Return whether this token may follow the row. The end token is for the caller to judge.
bool is_allowed(const Rules *rules, const Row *row, int32_t token);

// Fill `next` for each row that `decode` has left in `work`. `logits` is (rows, VOCABULARY_BLOCK).
// Return false if it was stopped.
bool find_next_tokens(Workspace *work, const Row *rows, int count, const Rules *rules,
                      float *logits, NextTokens *next);

#endif
