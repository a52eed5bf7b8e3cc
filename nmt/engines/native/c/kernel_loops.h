// The kernels of kernels.h, written once. Each kernels_*.c defines these, and includes this file:
//
//   KERNELS, NAME             the set's symbol and its name
//   TARGET                    the attribute that allows its instructions
//   Floats, Ints, LANES       its vectors of 32-bit numbers, and their length
//   TILE_ROWS, TILE_VECTORS   the block of a product whose sums fit in its registers
//   Weights, Inputs           LANES groups of DEPTH bytes
//   SHORT_SUMS                if it adds products in 16 bits at first, as kernels_avx2.c does
//
// and the operations on them that kernels_portable.c describes.
#include <math.h>

#include "arena.h"
#include "exponential.h"

// One step short of 7 bits, since zero is moved to a whole step, and the other values with it.
#define STEPS 126.0f
// A row has outliers if its range is this many times the mean size of its nonzero values. For
// normally distributed values it is about 8 times. Those over OUTLIER_SIZE times it are taken out.
#define OUTLIER_RANGE 16.0f
#define OUTLIER_SIZE 6.0f
#define LARGEST_HALF 65504.0f

enum {
    CACHE_LINE = 64,
    OUTLIER_ROUNDS = 3, // the largest outliers hide the next ones
    SPARSE_SHARE = 7,   // with one nonzero input in so many, it is faster to skip the zeros
};

static ALWAYS_INLINE TARGET Floats absolute(Floats x) {
    return greater(x, subtract(repeated(0), x));
}

static ALWAYS_INLINE TARGET int lowest_bit(unsigned bits) {
#ifdef _MSC_VER
    unsigned long index;
    _BitScanForward(&index, bits);
    return (int)index;
#else
    return __builtin_ctz(bits);
#endif
}

typedef struct {
    float low, high;
    float sizes, nonzero; // the sum of the absolute values, and how many are not zero
} Spread;

// scaled = x * scales, if there are any scales.
static ALWAYS_INLINE TARGET Spread measure(const float *x, const float *scales, float *scaled,
                                           int count) {
    Floats lows = repeated(0), highs = lows, sizes = lows, nonzero = lows;
    for (int i = 0; i < count; i += LANES) {
        Floats value = scales ? times(load(x + i), load(scales + i)) : load(x + i);
        Floats size = absolute(value);
        store(scaled + i, value);
        lows = lesser(lows, value);
        highs = greater(highs, value);
        sizes = add(sizes, size);
        nonzero = add(nonzero, lesser(times(size, repeated(1e20f)), repeated(1)));
    }
    return (Spread){-largest_lane(subtract(repeated(0), lows)), largest_lane(highs),
                    sum_of_lanes(sizes), sum_of_lanes(nonzero)};
}

// Move each value that is larger than `bar` from `x` to `exact`, after the `taken` that it has.
static ALWAYS_INLINE TARGET int take_above(float *x, int count, float bar, ExactInput *exact,
                                           int taken) {
    enum { AT_ONCE = VECTOR }; // inputs, so that there are fewer branches to mispredict
    for (int start = 0; start < count; start += AT_ONCE) {
        unsigned bits = 0;
        UNROLLED for (int i = 0; i < AT_ONCE; i += LANES) {
            bits |= lanes_above(absolute(load(x + start + i)), repeated(bar)) << i;
        }
        for (; bits && taken < count / EXACT_SHARE; bits &= bits - 1) {
            int i = start + lowest_bit(bits);
            exact[taken++] =
                (ExactInput){i / DEPTH * TILE_VECTORS * LANES * DEPTH + i % DEPTH, x[i]};
            x[i] = 0;
        }
    }
    return taken;
}

static ALWAYS_INLINE TARGET QuantisedRow round_row(const float *x, int count, Spread spread,
                                                   uint8_t *values, float *output) {
    float scale = (spread.high - spread.low) / STEPS + 1e-30f;
    // Zero stays exact, since most of a feed-forward layer's activations are zero or nearly so.
    Floats zero = rounded(repeated(-spread.low / scale)), inverse = repeated(1 / scale);
    for (int i = 0; i < count; i += LANES) {
        Floats steps = add(rounded(times(load(x + i), inverse)), zero);
        store_bytes(values + i, greater(lesser(steps, repeated(127)), repeated(0)));
    }
    return (QuantisedRow){scale, -scale * first_lane(zero), output};
}

static TARGET void quantise(const Linear *layer, const float *x, float *output, float *scratch,
                            Quantised *into) {
    int count = layer->inputs, taken = 0;
    ExactInput *exact = into->exact_inputs + (size_t)into->exact_count * (count / EXACT_SHARE);
    Spread spread = measure(x, layer->input_scales, scratch, count);
    bool is_sparse = spread.nonzero * SPARSE_SHARE <= (float)count;
    if (is_sparse) {
        taken = take_above(scratch, count, 0, exact, 0);
    } else {
        for (int round = 0; round < OUTLIER_ROUNDS; round++) {
            float typical = spread.sizes / spread.nonzero;
            if (!(spread.high - spread.low > OUTLIER_RANGE * typical))
                break;
            taken = take_above(scratch, count, OUTLIER_SIZE * typical, exact, taken);
            spread = measure(scratch, NULL, scratch, count);
        }
        uint8_t *values = into->values + (size_t)into->count * count;
        into->rows[into->count++] = round_row(scratch, count, spread, values, output);
    }
    if (taken || is_sparse)
        into->exact_rows[into->exact_count++] = (ExactRow){exact, taken, is_sparse, output};
}

// Add to `sums` the products of SHORT_SUM inputs of `height` rows with a panel's weights for them.
static ALWAYS_INLINE TARGET void add_block(Ints sums[][TILE_VECTORS], const uint8_t *values,
                                           size_t inputs, int height, const int8_t *panel) {
#ifdef SHORT_SUMS
    Shorts block[TILE_ROWS][TILE_VECTORS];
#endif
    UNROLLED for (int i = 0; i < SHORT_SUM; i += DEPTH) {
        Weights weights[TILE_VECTORS];
        UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
            weights[v] = load_weights(panel + (i * TILE_VECTORS + v * DEPTH) * LANES);
        }
        UNROLLED for (int row = 0; row < height; row++) {
            Inputs x = repeated_inputs(values + row * inputs + i);
            UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
#ifdef SHORT_SUMS
                Shorts products = short_products(x, weights[v]);
                block[row][v] = i ? add_shorts(block[row][v], products) : products;
                SETTLE(block[row][v]);
#else
                sums[row][v] = add_products(sums[row][v], x, weights[v]);
#endif
            }
        }
    }
#ifdef SHORT_SUMS
    UNROLLED for (int row = 0; row < height; row++) {
        UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
            sums[row][v] = add_widened(sums[row][v], block[row][v]);
        }
    }
#endif
}

// The product of `height` rows with one panel of weights, whose first output is `column`.
// `height` is a constant wherever this is inlined, so the sums stay in registers.
static ALWAYS_INLINE TARGET void multiply_tile(const Linear *layer, const QuantisedRow *rows,
                                               const uint8_t *values, int height, int column,
                                               int place, uintptr_t ahead) {
    size_t inputs = (size_t)layer->inputs;
    const int8_t *panel = layer->weights + column * inputs;
    Ints sums[TILE_ROWS][TILE_VECTORS];
    UNROLLED for (int row = 0; row < height; row++) {
        UNROLLED for (int v = 0; v < TILE_VECTORS; v++) sums[row][v] = zero_ints();
    }
    for (size_t i = 0; i < inputs; i += SHORT_SUM) {
        PREFETCH(ahead + i * (CACHE_LINE / SHORT_SUM));
        add_block(sums, values + i, inputs, height, panel + i * TILE_VECTORS * LANES);
    }
    const float *scales = layer->scales + column, *weight_sums = layer->sums + column;
    UNROLLED for (int row = 0; row < height; row++) {
        float *output = rows[row].output + place;
        Floats scale = repeated(rows[row].scale), offset = repeated(rows[row].offset);
        UNROLLED for (int at = 0; at < TILE_VECTORS * LANES; at += LANES) {
            Floats rest =
                multiply_add(offset, load(weight_sums + at), load(layer->bias + column + at));
            Floats product = times(to_floats(sums[row][at / LANES]), scale);
            store(output + at, multiply_add(product, load(scales + at), rest));
        }
    }
}

// The product of a row's exact inputs with one panel. Two sums hide each other's latency.
static ALWAYS_INLINE TARGET void multiply_exact(const Linear *layer, const ExactRow *row,
                                                int column, int place) {
    const int8_t *panel = layer->weights + (size_t)column * layer->inputs;
    Floats sums[2][TILE_VECTORS];
    UNROLLED for (int v = 0; v < TILE_VECTORS; v++) sums[0][v] = sums[1][v] = repeated(0);
    for (int index = 0; index < row->count; index += 2) {
        UNROLLED for (int side = 0; side < 2; side++) {
            if (side && index + 1 == row->count)
                break;
            const ExactInput *input = row->inputs + index + side;
            UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
                Floats weights = weights_of_input(panel + input->offset + v * LANES * DEPTH);
                sums[side][v] = multiply_add(repeated(input->value), weights, sums[side][v]);
            }
        }
    }
    float *output = row->output + place;
    const float *before = row->is_whole ? layer->bias + column : output;
    UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
        Floats sum = add(sums[0][v], sums[1][v]), scale = load(layer->scales + column + v * LANES);
        store(output + v * LANES, multiply_add(sum, scale, load(before + v * LANES)));
    }
}

static TARGET void multiply(const Linear *layer, const Quantised *x, int first, int count) {
    for (int place = 0; place < count; place += TILE_VECTORS * LANES) {
        // Each tile fetches a little of the weights to come, so that none waits for memory.
        size_t next_panel = (size_t)(first + place + TILE_VECTORS * LANES) * layer->inputs;
        uintptr_t ahead = (uintptr_t)layer->weights + next_panel;
        uintptr_t end = ahead + (size_t)TILE_VECTORS * LANES * layer->inputs;
        for (int row = 0; row < x->count; ahead += layer->inputs * (CACHE_LINE / SHORT_SUM)) {
            const uint8_t *values = x->values + (size_t)row * layer->inputs;
            int left = x->count - row, height = left >= TILE_ROWS ? TILE_ROWS : smaller(left, 3);
            if (height == TILE_ROWS)
                multiply_tile(layer, x->rows + row, values, TILE_ROWS, first + place, place, ahead);
            else if (height == 3)
                multiply_tile(layer, x->rows + row, values, 3, first + place, place, ahead);
            else if (height == 2)
                multiply_tile(layer, x->rows + row, values, 2, first + place, place, ahead);
            else
                multiply_tile(layer, x->rows + row, values, 1, first + place, place, ahead);
            row += height;
        }
        for (const ExactRow *row = x->exact_rows; row < x->exact_rows + x->exact_count; row++) {
            for (int i = 0; row->is_whole && i < row->count / 4 && ahead < end; i++)
                PREFETCH(ahead += CACHE_LINE);
            multiply_exact(layer, row, first + place, place);
        }
    }
}

static TARGET void activate(Activation activation, float *x, const float *factors, int count) {
    for (int i = 0; i < count; i += LANES) {
        Floats value = load(x + i);
        if (activation == RELU) {
            value = greater(value, repeated(0));
        } else if (activation == SWISH) {
            value = gated(value, value);
        } else { // the form of GELU with tanh, which is within 0.0005 of the one with erf
            Floats slope =
                multiply_add(times(value, value), repeated(0.0713548f), repeated(1.5957691f));
            value = gated(value, times(value, slope));
        }
        store(x + i, factors ? times(value, load(factors + i)) : value);
    }
}

static TARGET void add_to(float *x, const float *update, int count) {
    for (int i = 0; i < count; i += LANES)
        store(x + i, add(load(x + i), load(update + i)));
}

static TARGET void normalise(const Norm *norm, const float *x, float *output) {
    int padded = round_up(norm->width, VECTOR);
    Floats sum = repeated(0), squares = sum;
    for (int i = 0; i < padded && norm->centres; i += LANES)
        sum = add(sum, load(x + i));
    float mean = sum_of_lanes(sum) / (float)norm->width;
    for (int i = 0; i < padded; i += LANES)
        store(output + i, subtract(load(x + i), repeated(mean)));
    for (int i = norm->width; i < padded; i++)
        output[i] = 0; // so that the padding adds nothing to the variance
    for (int i = 0; i < padded; i += LANES)
        squares = multiply_add(load(output + i), load(output + i), squares);
    Floats scale = repeated(1 / sqrtf(sum_of_lanes(squares) / (float)norm->width + norm->epsilon));
    for (int i = 0; i < padded; i += LANES) {
        Floats normal = times(load(output + i), scale);
        store(output + i, multiply_add(normal, load(norm->gain + i), load(norm->bias + i)));
    }
}

static TARGET void to_halves(const float *x, Half *halves, int count) {
    for (int i = 0; i < count; i += LANES) {
        Floats within =
            lesser(greater(load(x + i), repeated(-LARGEST_HALF)), repeated(LARGEST_HALF));
        store_halves(halves + i, within);
    }
}

static TARGET void add_halves(float *x, const Half *halves, float factor, int count) {
    for (int i = 0; i < count; i += LANES)
        store(x + i, multiply_add(load_halves(halves + i), repeated(factor), load(x + i)));
}

static TARGET float dot(const Half *one, const float *other, int count) {
    Floats sum = repeated(0);
    for (int i = 0; i < count; i += LANES)
        sum = multiply_add(load_halves(one + i), load(other + i), sum);
    return sum_of_lanes(sum);
}

static ALWAYS_INLINE TARGET float maximum(const float *x, int count) {
    Floats one = load(x), other = load(x + count - LANES);
    for (int i = LANES; i + LANES < count; i += 2 * LANES) {
        one = greater(one, load(x + i));
        other = greater(other, load(x + i + LANES));
    }
    return largest_lane(greater(one, other));
}

static TARGET float sum_of_powers(const float *x, int count, float shift) {
    Floats sum = repeated(0);
    for (int i = 0; i < count; i += LANES)
        sum = add(sum, power_of_two(subtract(load(x + i), repeated(shift))));
    return sum_of_lanes(sum);
}

static TARGET int find_above(const float *x, int start, int count, float bar) {
    for (int i = start / LANES * LANES; i < count; i += LANES) {
        unsigned bits = lanes_above(load(x + i), repeated(bar)) >> larger(start - i, 0);
        if (bits)
            return larger(i, start) + lowest_bit(bits);
    }
    return count;
}

// One head of `height` queries times its transposed keys, for `count` vectors of positions.
static ALWAYS_INLINE TARGET void score_columns(const Queries *queries, int height, int start,
                                               const Half *keys, size_t stride, int depth,
                                               int count, float *scores) {
    Floats sums[MOST_QUERIES][3], columns[3];
    UNROLLED for (int row = 0; row < height; row++) {
        UNROLLED for (int v = 0; v < count; v++) sums[row][v] = repeated(0);
    }
    for (int i = start; i < start + depth; i++, keys += stride) {
        UNROLLED for (int v = 0; v < count; v++) columns[v] = load_halves(keys + v * LANES);
        UNROLLED for (int row = 0; row < height; row++) {
            Floats query = repeated(queries->first[row * queries->stride + i]);
            UNROLLED for (int v = 0; v < count; v++) {
                sums[row][v] = multiply_add(query, columns[v], sums[row][v]);
            }
        }
    }
    UNROLLED for (int row = 0; row < height; row++) {
        UNROLLED for (int v = 0; v < count; v++) {
            store(scores + row * (stride + VECTOR) + v * LANES, sums[row][v]);
        }
    }
}

// One head's query times the keys of four positions, or of as many as are left from `first` on.
// `start` leads from a position's values to the head's keys.
static ALWAYS_INLINE TARGET void score_rows(const Attended *attended, const float *query, int start,
                                            int first, float *scores) {
    const Half *keys[4];
    Floats sums[4];
    UNROLLED for (int j = 0; j < 4; j++) {
        keys[j] = attended->values[smaller(first + j, attended->length - 1)] + start;
        sums[j] = times(load(query), load_halves(keys[j]));
    }
    for (int i = LANES; i < attended->head_size; i += LANES) {
        UNROLLED for (int j = 0; j < 4; j++) sums[j] =
            multiply_add(load(query + i), load_halves(keys[j] + i), sums[j]);
    }
    store_four_sums(scores, sums);
}

static ALWAYS_INLINE TARGET void score_keys(const Attended *attended, const Queries *queries,
                                            int height, int head, float *scores) {
    int length = attended->length, depth = attended->head_size;
    int width = round_up(depth, VECTOR), start = head * width;
    size_t stride = (size_t)round_up(length, VECTOR);
    for (int at = 0; at < length && !attended->key_columns; at += 4)
        score_rows(attended, queries->first + start, start - attended->heads * width, at,
                   scores + at);
    for (int at = 0; at < length && attended->key_columns; at += 3 * LANES) {
        const Half *keys = attended->key_columns + start * stride + at;
        if (length - at > 2 * LANES)
            score_columns(queries, height, start, keys, stride, depth, 3, scores + at);
        else if (length - at > LANES)
            score_columns(queries, height, start, keys, stride, depth, 2, scores + at);
        else
            score_columns(queries, height, start, keys, stride, depth, 1, scores + at);
    }
    for (int row = 0; row < height; row++, scores += stride + VECTOR) {
        for (int at = 0; at < length && attended->bias; at += LANES) {
            const float *bias = attended->bias + head * attended->bias_stride + at - row;
            store(scores + at, add(load(scores + at), load(bias)));
        }
        // One whole vector, which is why `scores` has one to spare.
        store(scores + length, repeated(RULED_OUT));
    }
}

static ALWAYS_INLINE TARGET void softmax(float *scores, int count) {
    Floats peak = repeated(maximum(scores, count)), sum = repeated(0);
    for (int i = 0; i < count; i += LANES) {
        store(scores + i, power_of_two(subtract(load(scores + i), peak)));
        sum = add(sum, load(scores + i));
    }
    Floats inverse = repeated(1 / sum_of_lanes(sum));
    for (int i = 0; i < count; i += LANES)
        store(scores + i, times(load(scores + i), inverse));
}

// The weighted sums of `count` vectors of each position's values, from offset `start`. The first
// two vectors have the weights of one head, and the others may have those of the next.
static ALWAYS_INLINE TARGET void sum_values(const Attended *attended, int height,
                                            const float *scores, int start, int count,
                                            float *output) {
    int width = round_up(attended->head_size, VECTOR);
    size_t stride = (size_t)round_up(attended->length, VECTOR) + VECTOR;
    Floats sums[MOST_QUERIES][4];
    const float *weights[4];
    UNROLLED for (int v = 0; v < count; v++) {
        weights[v] = scores + (start + v / 2 * 2 * LANES) / width * height * stride;
        UNROLLED for (int row = 0; row < height; row++) sums[row][v] = repeated(0);
    }
    for (int position = 0; position < attended->length; position++) {
        UNROLLED for (int v = 0; v < count; v++) {
            Floats values = load_halves(attended->values[position] + start + v * LANES);
            UNROLLED for (int row = 0; row < height; row++) {
                Floats weight = repeated(weights[v][row * stride + position]);
                sums[row][v] = multiply_add(weight, values, sums[row][v]);
            }
        }
    }
    UNROLLED for (int row = 0; row < height; row++) {
        UNROLLED for (int v = 0; v < count; v++) {
            store(output + row * attended->heads * width + start + v * LANES, sums[row][v]);
        }
    }
}

// Each stage runs over all the heads, so that the processor can overlap their waits.
static ALWAYS_INLINE TARGET void attend_with(const Attended *attended, const Queries *queries,
                                             int height, float *scores, float *output) {
    int heads = attended->heads, width = round_up(attended->head_size, VECTOR), all = heads * width;
    size_t stride = (size_t)round_up(attended->length, VECTOR) + VECTOR;
    for (int head = 0; head < heads; head++)
        score_keys(attended, queries, height, head, scores + head * height * stride);
    for (int row = 0; row < heads * height; row++)
        softmax(scores + row * stride, round_up(attended->length, LANES));
    int i = 0;
    for (; width % (2 * LANES) == 0 && i + 4 * LANES <= all; i += 4 * LANES)
        sum_values(attended, height, scores, i, 4, output);
    for (; i < all; i += LANES)
        sum_values(attended, height, scores, i, 1, output);
}

static TARGET void attend(const Attended *attended, const Queries *queries, float *scores,
                          float *output) {
    if (queries->count == MOST_QUERIES)
        attend_with(attended, queries, MOST_QUERIES, scores, output);
    else if (queries->count == 2)
        attend_with(attended, queries, 2, scores, output);
    else
        attend_with(attended, queries, 1, scores, output);
}

const Kernels KERNELS = {
    .name = NAME,
    .panel = TILE_VECTORS * LANES,
    .quantise = quantise,
    .multiply = multiply,
    .activate = activate,
    .add_to = add_to,
    .normalise = normalise,
    .to_halves = to_halves,
    .add_halves = add_halves,
    .attend = attend,
    .dot = dot,
    .maximum = maximum,
    .sum_of_powers = sum_of_powers,
    .find_above = find_above,
};
