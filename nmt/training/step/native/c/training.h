// The kernels of a training step. There is one set of them for each instruction set.
//
// None starts a thread or keeps any state, and each adds in a fixed order, so results repeat.
#ifndef NMT_TRAINING_H
#define NMT_TRAINING_H

#include "kernels.h"

// A view of floats. Only the operands of `multiply` may have a column stride other than 1.
typedef struct {
    float *data; // NULL for an optional matrix that is not given
    int rows, columns;
    ptrdiff_t row_stride, column_stride;
} Matrix;

// The tokens of many sentences, laid end to end with no padding.
typedef struct {
    Matrix queries, keys, values; // each (tokens, width)
} Projections;

typedef struct {
    int sentences, heads;
    const int64_t *query_starts, *key_starts; // (sentences + 1): the first row of each sentence
    bool causal;
} AttentionLayout;

// LayerNorm(x + update * mask), with what the backward pass needs.
typedef struct {
    Matrix update;     // becomes the normalised sum, and in the backward pass the update's gradient
    Matrix mask;       // of dropout; optional
    const float *gain; // (width)
    float *scales;     // (tokens): one over each row's standard deviation
} Residual;

typedef struct {
    Matrix weight, gradient, momentum;
    Matrix polynomials; // (steps, 3): the coefficients of each Newton-Schulz step
    float gradient_scale, momentum_decay, weight_kept, step_size;
} Muon;

typedef struct {
    const char *name;

    // product = left @ right + bias, or with `adds`, product += left @ right. `bias` may be NULL.
    // `packed` is NULL, or what `pack` made of `right`, which gives the same result sooner.
    void (*multiply)(Matrix product, Matrix left, Matrix right, const float *bias, bool adds,
                     const void *packed);
    // Return the bytes that are written, or with NULL, that would be. They are aligned to 64.
    size_t (*pack)(void *packed, Matrix right);
    void (*sum_rows)(float *sums, Matrix x);

    // For RELU and SWISH. RELU's `y` may be `x`.
    void (*activate)(Activation activation, Matrix y, Matrix x);
    void (*activate_backward)(Activation activation, Matrix gradient, Matrix x);

    void (*add_and_norm)(Matrix y, Matrix x, const float *bias, Residual residual);
    // `gradient` is y's, and becomes x's.
    void (*add_and_norm_backward)(Matrix gradient, float *gain_gradient, float *bias_gradient,
                                  Residual residual);

    // `scratch` has a row for each column of a head, and two for each of the longest sentence's
    // keys. A row is as long as the longest sentence's queries, rounded up to a multiple of VECTOR.
    void (*attend)(Matrix output, Projections x, AttentionLayout layout, float *scratch);
    void (*attend_backward)(Projections gradients, Matrix output_gradient, Projections x,
                            AttentionLayout layout, float *scratch);

    // Return the summed, label-smoothed loss times `weight`. Each logit becomes its gradient.
    double (*cross_entropy)(Matrix logits, const int64_t *targets, float smoothing, float weight);

    // `scratch` has room for six matrices as large as the weight.
    void (*muon)(Muon step, float *scratch);
} TrainingKernels;

#ifdef HAS_X86_KERNELS
extern const TrainingKernels avx512_training, int16_training, avx2_training;
#if defined(__GNUC__) && (__GNUC__ >= 10 || __clang_major__ >= 10)
#define HAS_BF16_KERNELS
extern const TrainingKernels bf16_training;
#endif
#endif

static inline float *row_of(Matrix x, int row) { return x.data + row * x.row_stride; }

static inline Matrix block_of(Matrix x, int row, int rows, int column, int columns) {
    return (Matrix){row_of(x, row) + column * x.column_stride, rows, columns, x.row_stride,
                    x.column_stride};
}

static inline Matrix transposed(Matrix x) {
    return (Matrix){x.data, x.columns, x.rows, x.column_stride, x.row_stride};
}

static inline Matrix matrix_at(float *data, int rows, int columns) {
    return (Matrix){data, rows, columns, columns, 1};
}

#endif
