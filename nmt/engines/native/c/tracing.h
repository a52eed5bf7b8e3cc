// Read given targets as the decoder would have written them, and keep what it finds on the way.
#ifndef NMT_TRACING_H
#define NMT_TRACING_H

#include "output.h"

// A row belongs to each token of the target, and is the position from which that is predicted.
typedef struct {
    Source source;
    const int32_t *target;
    int length;
    // The results. Those that are NULL are not computed; `scores` is so for all pairs or for none.
    float *scores;    // (target): log-probabilities
    float *states;    // (target, width): the decoder's last
    float *attention; // (target, decoder layers, heads, source)
} Traced;

// All pairs are read at once. Return false if it was stopped, or ran out of memory.
bool trace(const Model *model, Traced *pairs, int count, Stop stop);

#endif
