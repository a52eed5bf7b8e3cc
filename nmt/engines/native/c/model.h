// A model of any family, as the kernels want it. All its weights lie in one block of memory, which
// convert.c writes, and which may be a mapped file. That block holds only numbers, and no size or
// index, so a damaged one gives wrong words and does no other harm.
#ifndef NMT_MODEL_H
#define NMT_MODEL_H

#include "arena.h"
#include "kernels.h"

// With these, every sum of bytes and every padded size fits in 32 bits.
enum {
    MAX_VOCABULARY = 1 << 22,
    MAX_WIDTH = 1 << 14,
    MAX_FEED_FORWARD = 1 << 16,
    MAX_LAYERS = 256,
    MAX_POSITIONS = 1 << 20,
};

typedef enum { SINUSOIDS, FAIRSEQ_SINUSOIDS, LEARNED, RELATIVE } Positions;

typedef struct {
    int layers, heads, head_size, feed_forward;
} StackShape;

// `Architecture` and `Variant` in nmt/model/architecture.py explain these. Each flag is 0 or 1.
typedef struct {
    int vocabulary, source_vocabulary, width;
    StackShape encoder, decoder;
    int activation, gated, biases;
    int rms_norm, pre_norm, embedding_norm;
    int positions, sinusoid_halves, first_position, max_positions, distance_buckets, max_distance;
    int scaled_embeddings, scaled_attention, scaled_output;
    int start_vector, tied_output, output_bias;
    float norm_epsilon;
} Shape;

// Two linear layers with attention or an activation between them, and a norm before or after.
typedef struct {
    Linear inner, output;
    Norm norm;
} Sublayer;

typedef struct {
    Sublayer self_attention, feed_forward;
    Sublayer cross_attention; // this and the next are only in the decoder
    Linear source_keys_values;
} Layer;

// The encoder or the decoder.
typedef struct {
    StackShape shape;
    int attention_width; // of all the heads, each padded
    Layer *layers;
    Half *embeddings;        // (its vocabulary, padded width)
    Half *learned_positions; // (first position + max positions, padded width)
    float *distance_bias;    // (distance buckets, padded heads)
    Norm embedding_norm, final_norm;
} Stack;

typedef struct {
    Shape shape;
    int padded_width;
    const Kernels *kernels;
    Stack encoder, decoder;
    Half *start;          // (padded width): the embedding of the decoder's first input
    float *sinusoids;     // (STORED_POSITIONS, padded width)
    Linear output;        // gives rough logits in base 2, less the logit of `mean_output`
    Half *precise_output; // (vocabulary, padded width): the same weights, without that
    Half *mean_output;    // (padded width)
    Arena arena;
} Model;

// One side of a matrix. Each of its groups, such as a head, is padded by itself.
typedef struct {
    int size, group;
} Axis;

typedef enum {
    FLOATS,       // a tensor, padded
    HALVES,       // the same in 16 bits
    LINEAR,       // a weight and a bias, as `Linear` has them
    OUTPUT_LAYER, // the same less the mean of the rows; and before it, that mean
} SectionKind;

enum { NAME_SIZE = 96 };

// A part of the block of weights, and the tensors that it is made from.
typedef struct {
    SectionKind kind;
    char name[NAME_SIZE], bias_name[NAME_SIZE]; // with no name, it is zero
    Axis rows, columns;
    float factor; // for the first `scaled_rows`, counted with their padding
    int scaled_rows;
    void *owner; // the pointer, or the Linear, that is to point into it
} Section;

static inline int padded_size(Axis axis) {
    return axis.size / axis.group * round_up(axis.group, VECTOR);
}

bool is_valid_shape(const Shape *shape);

// Return a model whose pointers to weights are not set yet; or NULL if memory runs out.
Model *new_model(const Shape *shape, const Kernels *kernels);
void free_model(Model *model);

// Call `visit` for each section in turn, until it returns false. Return whether it never did.
bool visit_sections(Model *model, bool (*visit)(void *context, Model *, const Section *),
                    void *context);
size_t section_size(const Section *section);
void point_into_section(Model *model, const Section *section, char *memory);

// Point the model into its block, which must be aligned for vectors. Return false, and leave the
// model unusable, if the block has the wrong size.
bool attach_weights(Model *model, const char *block, size_t size);

// Write a stack's input: an embedding, scaled, plus that of its position.
void embed(const Model *model, const Stack *stack, const Half *embedding, int position, float *x);

// Return what a head adds to its score of a position that is so far after the query's own.
float distance_bias(const Model *model, const Stack *stack, int head, int distance);

#endif
