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
    // AVX2 sums the products of this many inputs in two lanes of 16 bits, before it widens them.
    // The inputs take turns in pairs, and a lane's weights of one sign add up to no more than:
    SHORT_SUM = 16,
    MOST_IN_SHORT_SUM = INT16_MAX / 127,
};

#define LOG2_E 1.44269504f
#define RULED_OUT (-1e30f) // a score that nothing falls below; unlike infinity, it makes no NaN

typedef enum { RELU, SWISH, GELU } Activation;

typedef uint16_t Half; // a float in 16 bits, as IEEE 754 has it

// xW^T + b, with W in 8 bits: W[output][input] = scales[output] * weight * input_scales[input].
// Scaling the inputs too lets a small column keep its precision, however large its input is.
typedef struct {
    int inputs, outputs; // both padded
    float *input_scales; // (inputs)
    float *scales;       // (outputs)
    float *sums;         // (outputs): the sum of a row's weights, times its scale
    float *bias;         // (outputs)
    int8_t *weights;     // (outputs / panel, inputs / DEPTH, panel, DEPTH), right after `bias`
} Linear;

typedef struct {
    int width;    // without the padding
    bool centres; // an RMS norm does not
    float epsilon;
    float *gain; // (padded width)
    float *bias; // (padded width)
} Norm;

// A row of inputs in 7 bits: input = scale * value + offset. With 8, the pairs of products that
// AVX2 adds in 16 bits would saturate.
typedef struct {
    float scale, offset;
    float *output;
} QuantisedRow;

typedef struct {
    int32_t offset; // of its first weight, within a panel
    float value;
} ExactInput;

// The inputs of a row that are multiplied one by one, in full precision: its outliers, which would
// coarsen the steps of all the others; or if nearly all are zero, as after T5's ReLU, all the rest.
typedef struct {
    const ExactInput *inputs;
    int count;
    bool is_whole; // it has no QuantisedRow to add to
    float *output;
} ExactRow;

enum { EXACT_SHARE = 4 }; // at most one input in so many is exact

typedef struct {
    int count, exact_count;
    QuantisedRow *rows;       // (count)
    uint8_t *values;          // (count, inputs)
    ExactRow *exact_rows;     // (exact count)
    ExactInput *exact_inputs; // (exact count, inputs / EXACT_SHARE)
} Quantised;

// What a query attends to.
typedef struct {
    int heads, head_size;      // in a row, each head is padded to a multiple of VECTOR
    int length;                // the number of positions
    const Half *const *values; // (length), each (attention width)
    // (attention width, padded length). If it is NULL, each position's keys lie before its values.
    const Half *key_columns;
    const float *bias; // (heads, bias stride), or NULL: for each position, added to its score
    size_t bias_stride;
} Attended;

// Rows that attend to the same keys, which are then widened only once. Several need key columns,
// and each one's bias begins one position before the last one's.
enum { MOST_QUERIES = 3 };
typedef struct {
    const float *first;
    size_t stride;
    int count;
} Queries;

typedef struct {
    const char *name;
    int panel; // how many outputs lie side by side in `Linear.weights`

    // Append the row `x` to `into`. `scratch` is (inputs).
    void (*quantise)(const Linear *layer, const float *x, float *output, float *scratch,
                     Quantised *into);
    // Write `count` outputs of each row, starting with output `first`. Both are multiples of PANEL.
    void (*multiply)(const Linear *layer, const Quantised *x, int first, int count);
    // x = activation(x), times `factors` if there are any.
    void (*activate)(Activation activation, float *x, const float *factors, int count);
    void (*add_to)(float *x, const float *update, int count);
    // `output` may be `x`.
    void (*normalise)(const Norm *norm, const float *x, float *output);
    // softmax(QK^T + bias)V, where the query and the bias are scaled for base 2. `scores` is
    // (heads, queries, padded length + VECTOR), and is left with the softmax.
    void (*attend)(const Attended *attended, const Queries *queries, float *scores, float *output);

    // What is too large for a half becomes the largest one.
    void (*to_halves)(const float *x, Half *halves, int count);
    // x += factor * halves
    void (*add_halves)(float *x, const Half *halves, float factor, int count);
    float (*dot)(const Half *one, const float *other, int count);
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
#define PREFETCH(address) __builtin_prefetch((const void *)(address), 0, 2)
// Make an x86 vector be computed here. GCC would put off the sums, and spill all their terms.
#define SETTLE(vector) __asm__ volatile("" : "+v"(vector))
#else
#define FOR_PROCESSORS_WITH(features)
#define ALWAYS_INLINE __forceinline
#define UNROLLED
#define PREFETCH(address) (void)(address)
#define SETTLE(vector)
#endif

// Return the sets that this processor can run, the fastest at index 0, and NULL after the last.
const Kernels *usable_kernels(int index);

#endif
