// The encoder, and one step of the decoder. A row is one token of one sentence: none is padding.
#ifndef NMT_TRANSFORMER_H
#define NMT_TRANSFORMER_H

#include "model.h"

// A source sentence, and what the decoder's cross-attention reads of it.
typedef struct {
    const int32_t *tokens;
    int length;
    Attended *attended; // (decoder layers), once it is encoded
    Arena arena;
} Source;

// One position of a translation. Hypotheses that begin alike share their nodes, so nothing is
// copied when the beam is reordered.
typedef struct Node {
    struct Node *parent; // NULL at the first position
    struct Node *next;   // in whichever list owns this node
    int32_t token;       // the decoder's input here; unused at the first position
    float *keys_values;  // (decoder layers, 2, attention width), once it is decoded
} Node;

// A hypothesis whose next token is wanted.
typedef struct {
    const Source *source;
    Node *node;
    int position;
} Row;

// Lets the caller end a long search. It is asked between layers.
typedef struct {
    bool (*is_requested)(void *context);
    void *context;
} Stop;

// One thread's memory for up to `capacity` rows.
typedef struct {
    const Model *model;
    Stop stop;
    float *x;            // (rows, padded width): the residual stream, and in the end the result
    float *inner;        // (rows, the outputs of a sublayer's first linear layer)
    float *heads;        // (rows, attention width)
    float *update;       // (rows, the outputs of a sublayer's second linear layer)
    Quantised quantised; // for twice the rows, since each may have outliers
    float *scratch;      // (the inputs of any linear layer)
    float *scores;       // (heads, padded longest + VECTOR)
    float *key_columns;  // (attention width, padded longest source)
    const float **pairs; // (longest)
} Workspace;

// `longest` is the most positions of any source or translation. Check `arena->failed` afterwards.
Workspace new_workspace(const Model *model, int capacity, int longest_source, int longest,
                        Arena *arena);

// Round `count` rows of `x` for `layer`, into `work->quantised`. Strides are in floats.
void quantise_rows(Workspace *work, const Linear *layer, const float *x, int stride, int count,
                   float *output, int output_stride);

bool is_stopped(const Workspace *work);

// Both return false if they were stopped, or ran out of memory.
bool encode(Workspace *work, Source *const *sources, int count);
bool decode(Workspace *work, const Row *rows, int count);

#endif
