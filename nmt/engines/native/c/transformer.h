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
    Half *keys_values;   // (decoder layers, 2, attention width), once it is decoded
} Node;

// A hypothesis whose next token is wanted.
typedef struct {
    const Source *source;
    Node *node;
    int position;
    float *attention; // NULL, or (decoder layers, heads, source): where to keep its cross-attention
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
    float *x;      // (rows, padded width): the residual stream, and in the end the result
    float *normed; // (rows, padded width): a sublayer's input, in a model that norms it
    float *inner;  // (rows, the outputs of a sublayer's first linear layer)
    float *heads;  // (rows, attention width)
    float *update; // (rows, the outputs of a sublayer's second linear layer)
    Quantised quantised;
    float *scratch;      // (the inputs of any linear layer)
    float *scores;       // (heads, padded longest + VECTOR)
    Half *source_values; // (longest source, attention width), of one sentence in the encoder
    Half *key_columns;   // (attention width, padded longest source)
    const Half **values; // (longest)
    // With relative positions, each head's bias for every distance. The encoder's begin with that
    // of the longest source's first token from its last; the decoder's with 0, and look back.
    float *encoder_bias, *decoder_bias; // (heads, bias stride)
    size_t bias_stride;
    int longest_source;
} Workspace;

// `longest` is the most positions of any source or translation. Check `arena->failed` afterwards.
Workspace new_workspace(const Model *model, int capacity, int longest_source, int longest,
                        Arena *arena);

// Round `count` rows of `x` for `layer`, into `work->quantised`. Strides are in floats.
void quantise_rows(Workspace *work, const Linear *layer, const float *x, int stride, int count,
                   float *output, int output_stride);

bool is_stopped(const Workspace *work);

// A row of `decode` may go on from an earlier one of the same call, so a whole target can be read
// at once. Both return false if they were stopped, or ran out of memory.
bool encode(Workspace *work, Source *const *sources, int count);
bool decode(Workspace *work, const Row *rows, int count);

#endif
