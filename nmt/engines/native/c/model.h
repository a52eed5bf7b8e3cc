// A Transformer's weights, as the kernels want them. nmt/model/ has the same model in torch.
#ifndef NMT_MODEL_H
#define NMT_MODEL_H

#include "arena.h"
#include "kernels.h"

// With these, every sum of bytes and every padded size fits in 32 bits.
enum {
    MAX_VOCABULARY = 1 << 22,
    MAX_WIDTH = 1 << 13,
    MAX_FEED_FORWARD = 1 << 15,
    MAX_LAYERS = 256
};

typedef struct {
    int vocabulary;
    int source_vocabulary; // 0 if the source shares the target's
    int encoder_layers, decoder_layers, width, feed_forward, heads;
    Activation activation;
    bool sinusoid_halves; // all the sines and then all the cosines, as in Marian
    bool start_vector;    // the decoder's first input is stored, and need not be zero
} Shape;

// Two linear layers with attention or an activation between them, and the Add & Norm after them.
typedef struct {
    Linear inner, output;
    Norm norm;
} Sublayer;

typedef struct {
    Sublayer self_attention, feed_forward;
    Sublayer cross_attention; // this and the next are only in the decoder
    Linear source_keys_values;
} Layer;

typedef struct {
    Shape shape;
    int head_size, padded_width;
    int attention_width; // of all the heads, each padded
    const Kernels *kernels;
    Layer *encoder, *decoder;
    float *embeddings;        // (vocabulary, padded width)
    float *source_embeddings; // (source vocabulary, padded width), or the same as `embeddings`
    float *start;             // (padded width)
    float *positions;         // (STORED_POSITIONS, padded width)
    Linear output;            // gives logits in base 2, less the logit of `mean_embedding`
    float *mean_embedding;    // (padded width)
    Arena arena;
} Model;

// Fill `values` with the tensor of this name. Return false if it cannot, or if it is unsound.
typedef bool ReadTensor(void *context, const char *name, int rows, int columns, float *values);

bool is_valid_shape(const Shape *shape);

// Return NULL if `read` fails or memory runs out.
Model *load_model(const Shape *shape, const Kernels *kernels, ReadTensor *read, void *context);

void free_model(Model *model);

// Write the first layer's input: an embedding, scaled, plus the sinusoids of its position.
void embed(const Model *model, const float *embedding, int position, float *x);

#endif
