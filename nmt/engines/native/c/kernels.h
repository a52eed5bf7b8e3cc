// The loops in which the time is spent. There is one set of them for each instruction set.
//
// Every kernel computes each row by itself, in a fixed order. That is why a sentence's result does
// not depend on the other sentences, or on the number of threads.
#ifndef NMT_KERNELS_H
#define NMT_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    VECTOR = 16, // every row of floats is padded with zeros to a multiple of this
    PANEL = 64,  // and the outputs of a linear layer to a multiple of this
    DEPTH = 4,   // the inputs that one instruction multiplies and sums, for each output
};

#define LOG2_E 1.44269504f
#define RULED_OUT (-1e30f) // a score that nothing falls below; unlike infinity, it makes no NaN

typedef enum { RELU, SWISH, GELU } Activation;

// xW^T + b, with W in 8 bits: W[output][input] = scales[output] * weight * input_scales[input].
// Scaling the inputs too lets a small column keep its precision, however large its input is.
typedef struct {
    int inputs, outputs; // both padded
    int8_t *weights;     // (outputs / panel, inputs / DEPTH, panel, DEPTH)
    float *input_scales; // (inputs)
    float *scales;       // (outputs)
    float *sums;         // (outputs): the sum of a row's weights, times its scale
    float *bias;         // (outputs)
} Linear;

typedef struct {
    int width;   // without the padding
    float *gain; // (padded width)
    float *bias; // (padded width)
} Norm;

// A row of inputs in 7 bits: input = scale * value + offset. With 8, the pairs of products that
// AVX2 adds in 16 bits would saturate.
typedef struct {
    float scale, offset;
    float *output;
    bool refines; // it holds what rounding lost of the row before, and adds to that row's output
} QuantisedRow;

typedef struct {
    int count;
    QuantisedRow *rows; // (count)
    uint8_t *values;    // (count, inputs)
} Quantised;

// What a query attends to.
typedef struct {
    int heads, head_size;      // in a row, each head is padded to a multiple of VECTOR
    int length;                // the number of positions
    const float *const *pairs; // (length): each points to a position's keys, then its values
    const float *key_columns;  // (attention width, padded length), or NULL: the keys, transposed
} Attended;

typedef struct {
    const char *name;
    int panel; // how many outputs lie side by side in `Linear.weights`

    // Append the row `x` to `into`; as two rows if it has outliers. `scratch` is (inputs).
    void (*quantise)(const Linear *layer, const float *x, float *output, float *scratch,
                     Quantised *into);
    // Write `count` outputs of each row, starting with output `first`. Both are multiples of PANEL.
    void (*multiply)(const Linear *layer, const Quantised *x, int first, int count);
    void (*activate)(Activation activation, float *x, size_t count);
    // x = LayerNorm(x + update)
    void (*add_and_norm)(const Norm *norm, float *x, const float *update);
    // softmax(QK^T)V, where the query is scaled for base 2. `scores` is (heads, padded length +
    // VECTOR).
    void (*attend)(const Attended *attended, const float *query, float *scores, float *output);

    float (*dot)(const float *one, const float *other, int count);
    float (*maximum)(const float *x, int count);
    // The sum of 2^(x - shift).
    float (*sum_of_powers)(const float *x, int count, float shift);
    // The first index from `start` on where x is above `bar`, or else `count`.
    int (*find_above)(const float *x, int start, int count, float bar);
} Kernels;

#if defined(__x86_64__) || defined(_M_X64)
#define HAS_X86_KERNELS
extern const Kernels vnni_kernels, avx512_kernels, avx2_kernels;
// Before version 16, clang has the dot products only if the whole program is built for them.
#elif defined(__aarch64__) &&                                                                      \
    (defined(__ARM_FEATURE_DOTPROD) || !defined(__clang__) || __clang_major__ >= 16)
#define HAS_NEON_KERNELS
extern const Kernels neon_kernels;
#endif
extern const Kernels portable_kernels;

// Let a function use instructions that the rest of the program may not. MSVC always allows that.
#if defined(__GNUC__) || defined(__clang__)
#define FOR_PROCESSORS_WITH(features) __attribute__((target(features)))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")
#else
#define FOR_PROCESSORS_WITH(features)
#define ALWAYS_INLINE __forceinline
#define UNROLLED
#endif

// Return the sets that this processor can run, the fastest at index 0, and NULL after the last.
const Kernels *usable_kernels(int index);

#endif
