// The kernels of kernels.h, written once. Each kernels_*.c defines these, and includes this file:
//
//   KERNELS, NAME             the set's symbol and its name
//   TARGET                    the attribute that allows its instructions
//   Floats, Ints, LANES       its vectors of 32-bit numbers, and their length
//   TILE_ROWS, TILE_VECTORS   the block of a product whose sums fit in its registers
//   Weights, Inputs           LANES groups of DEPTH bytes
//
// and the operations on them that kernels_portable.c describes.
#include <math.h>

#include "arena.h"
#include "exponential.h"

// One step short of 7 bits, since zero is moved to a whole step, and the other values with it.
#define STEPS 126.0f
// A row has outliers if its range is this many times the mean size of its nonzero values. For
// normally distributed values it is about 8 times.
#define OUTLIER_RANGE 24.0f

static ALWAYS_INLINE TARGET Floats absolute(Floats x) {
    return greater(x, subtract(repeated(0), x));
}

// Round `x`, whose values lie from `low` to `high`. If asked, leave in it what the rounding lost.
static ALWAYS_INLINE TARGET QuantisedRow round_row(float *x, int count, float low, float high,
                                                   bool keep_loss, uint8_t *values) {
    float scale = (high - low) / STEPS + 1e-30f;
    // Zero stays exact, since most of a feed-forward layer's activations are zero or nearly so.
    Floats zero = rounded(repeated(-low / scale)), inverse = repeated(1 / scale);
    for (int i = 0; i < count; i += LANES) {
        Floats steps = rounded(times(load(x + i), inverse));
        store_bytes(values + i, greater(lesser(add(steps, zero), repeated(127)), repeated(0)));
        if (keep_loss)
            store(x + i, multiply_add(steps, repeated(-scale), load(x + i)));
    }
    return (QuantisedRow){.scale = scale, .offset = -scale * first_lane(zero)};
}

static TARGET void quantise(const Linear *layer, const float *x, float *output, float *scratch,
                            Quantised *into) {
    int count = layer->inputs;
    Floats lows = repeated(0), highs = lows, sizes = lows, nonzero = lows;
    for (int i = 0; i < count; i += LANES) {
        Floats value = times(load(x + i), load(layer->input_scales + i)), size = absolute(value);
        store(scratch + i, value);
        lows = lesser(lows, value);
        highs = greater(highs, value);
        sizes = add(sizes, size);
        nonzero = add(nonzero, lesser(times(size, repeated(1e20f)), repeated(1)));
    }
    float low = -largest_lane(subtract(repeated(0), lows)), high = largest_lane(highs);
    uint8_t *values = into->values + (size_t)into->count * count;
    QuantisedRow *row = into->rows + into->count++;
    bool has_outliers = (high - low) * sum_of_lanes(nonzero) > OUTLIER_RANGE * sum_of_lanes(sizes);
    *row = round_row(scratch, count, low, high, has_outliers, values);
    row->output = output;
    if (has_outliers) {
        float half_step = 0.501f * row->scale;
        row[1] = round_row(scratch, count, -half_step, half_step, false, values + count);
        row[1].output = output;
        row[1].refines = true;
        into->count++;
    }
}

// The product of `height` rows with one panel of weights, whose first output is `column`.
// `height` is a constant wherever this is inlined, so the sums stay in registers.
static ALWAYS_INLINE TARGET void multiply_tile(const Linear *layer, const QuantisedRow *rows,
                                               const uint8_t *values, int height, int column,
                                               int place) {
    size_t inputs = (size_t)layer->inputs;
    const int8_t *panel = layer->weights + column * inputs;
    Ints sums[TILE_ROWS][TILE_VECTORS];
    UNROLLED for (int row = 0; row < height; row++) {
        UNROLLED for (int v = 0; v < TILE_VECTORS; v++) sums[row][v] = zero_ints();
    }
    for (size_t i = 0; i < inputs; i += DEPTH, panel += TILE_VECTORS * LANES * DEPTH) {
        Weights weights[TILE_VECTORS];
        UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
            weights[v] = load_weights(panel + v * LANES * DEPTH);
        }
        UNROLLED for (int row = 0; row < height; row++) {
            Inputs x = repeated_inputs(values + row * inputs + i);
            UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
                sums[row][v] = add_products(sums[row][v], x, weights[v]);
            }
        }
    }
    const float *scales = layer->scales + column, *weight_sums = layer->sums + column;
    UNROLLED for (int row = 0; row < height; row++) {
        float *output = rows[row].output + place;
        const float *before = rows[row].refines ? output : layer->bias + column;
        Floats scale = repeated(rows[row].scale), offset = repeated(rows[row].offset);
        UNROLLED for (int at = 0; at < TILE_VECTORS * LANES; at += LANES) {
            Floats rest = multiply_add(offset, load(weight_sums + at), load(before + at));
            Floats product = times(to_floats(sums[row][at / LANES]), scale);
            store(output + at, multiply_add(product, load(scales + at), rest));
        }
    }
}

static TARGET void multiply(const Linear *layer, const Quantised *x, int first, int count) {
    for (int place = 0; place < count; place += TILE_VECTORS * LANES) {
        for (int row = 0; row < x->count;) {
            const uint8_t *values = x->values + (size_t)row * layer->inputs;
            int left = x->count - row, height = left >= TILE_ROWS ? TILE_ROWS : smaller(left, 3);
            if (height == TILE_ROWS)
                multiply_tile(layer, x->rows + row, values, TILE_ROWS, first + place, place);
            else if (height == 3)
                multiply_tile(layer, x->rows + row, values, 3, first + place, place);
            else if (height == 2)
                multiply_tile(layer, x->rows + row, values, 2, first + place, place);
            else
                multiply_tile(layer, x->rows + row, values, 1, first + place, place);
            row += height;
        }
    }
}

static TARGET void activate(Activation activation, float *x, size_t count) {
    for (size_t i = 0; i < count; i += LANES) {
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
        store(x + i, value);
    }
}

static TARGET void add_and_norm(const Norm *norm, float *x, const float *update) {
    int padded = round_up(norm->width, VECTOR);
    Floats sum = repeated(0), squares = sum;
    for (int i = 0; i < padded; i += LANES) {
        store(x + i, add(load(x + i), load(update + i)));
        sum = add(sum, load(x + i));
    }
    float mean = sum_of_lanes(sum) / (float)norm->width;
    for (int i = norm->width; i < padded; i++)
        x[i] = mean; // so that the padding adds nothing to the variance
    for (int i = 0; i < padded; i += LANES) {
        Floats centred = subtract(load(x + i), repeated(mean));
        squares = multiply_add(centred, centred, squares);
    }
    Floats scale = repeated(1 / sqrtf(sum_of_lanes(squares) / (float)norm->width + 1e-5f));
    for (int i = 0; i < padded; i += LANES) {
        Floats normal = times(subtract(load(x + i), repeated(mean)), scale);
        store(x + i, multiply_add(normal, load(norm->gain + i), load(norm->bias + i)));
    }
}

static ALWAYS_INLINE TARGET float dot(const float *one, const float *other, int count) {
    Floats sum = times(load(one), load(other));
    for (int i = LANES; i < count; i += LANES)
        sum = multiply_add(load(one + i), load(other + i), sum);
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
        if (any_above(load(x + i), repeated(bar))) {
            for (int at = larger(i, start); at < i + LANES; at++)
                if (x[at] > bar)
                    return at;
        }
    }
    return count;
}

// One head's query times its transposed keys, for `count` vectors of positions.
static ALWAYS_INLINE TARGET void score_columns(const float *query, const float *keys, size_t stride,
                                               int depth, int count, float *scores) {
    Floats even[3], odd[3];
    UNROLLED for (int v = 0; v < count; v++) even[v] = odd[v] = repeated(0);
    for (int i = 0; i < depth; i += 2, keys += 2 * stride) {
        UNROLLED for (int v = 0; v < count; v++) {
            even[v] = multiply_add(repeated(query[i]), load(keys + v * LANES), even[v]);
            odd[v] = multiply_add(repeated(query[i + 1]), load(keys + stride + v * LANES), odd[v]);
        }
    }
    UNROLLED for (int v = 0; v < count; v++) store(scores + v * LANES, add(even[v], odd[v]));
}

// One head's query times the keys of four positions, or of as many as are left from `first` on.
static ALWAYS_INLINE TARGET void score_rows(const Attended *attended, const float *query, int start,
                                            int first, float *scores) {
    const float *keys[4];
    Floats sums[4];
    UNROLLED for (int j = 0; j < 4; j++) {
        keys[j] = attended->pairs[smaller(first + j, attended->length - 1)] + start;
        sums[j] = times(load(query), load(keys[j]));
    }
    for (int i = LANES; i < attended->head_size; i += LANES) {
        UNROLLED for (int j = 0; j < 4; j++) sums[j] =
            multiply_add(load(query + i), load(keys[j] + i), sums[j]);
    }
    store_four_sums(scores, sums);
}

// `start` is the head's offset in a query, and in a position's keys.
static ALWAYS_INLINE TARGET void score_keys(const Attended *attended, const float *query, int start,
                                            float *scores) {
    int length = attended->length, depth = attended->head_size;
    size_t stride = (size_t)round_up(length, VECTOR);
    for (int at = 0; at < length && !attended->key_columns; at += 4)
        score_rows(attended, query + start, start, at, scores + at);
    for (int at = 0; at < length && attended->key_columns; at += 3 * LANES) {
        const float *keys = attended->key_columns + start * stride + at;
        if (length - at > 2 * LANES)
            score_columns(query + start, keys, stride, depth, 3, scores + at);
        else if (length - at > LANES)
            score_columns(query + start, keys, stride, depth, 2, scores + at);
        else
            score_columns(query + start, keys, stride, depth, 1, scores + at);
    }
    // One whole vector, which is why `scores` has one to spare.
    store(scores + length, repeated(RULED_OUT));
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

// The weighted sum of `count` vectors of each position's values, from offset `start` in its pair.
// The first two vectors have the weights `first`, and the others `second`.
static ALWAYS_INLINE TARGET void sum_values(const Attended *attended, const float *first,
                                            const float *second, int start, int count,
                                            float *output) {
    Floats sums[4] = {repeated(0), repeated(0), repeated(0), repeated(0)};
    for (int position = 0; position < attended->length; position++) {
        const float *values = attended->pairs[position] + start;
        UNROLLED for (int v = 0; v < count; v++) {
            Floats weight = repeated((v < 2 ? first : second)[position]);
            sums[v] = multiply_add(weight, load(values + v * LANES), sums[v]);
        }
    }
    UNROLLED for (int v = 0; v < count; v++) store(output + v * LANES, sums[v]);
}

// Each stage runs over all the heads, so that the processor can overlap their waits.
static TARGET void attend(const Attended *attended, const float *query, float *scores,
                          float *output) {
    int heads = attended->heads, width = round_up(attended->head_size, VECTOR), all = heads * width;
    size_t stride = (size_t)round_up(attended->length, VECTOR) + VECTOR;
    for (int head = 0; head < heads; head++)
        score_keys(attended, query, head * width, scores + head * stride);
    for (int head = 0; head < heads; head++)
        softmax(scores + head * stride, round_up(attended->length, LANES));
    int i = 0;
    for (; width % (2 * LANES) == 0 && i + 4 * LANES <= all; i += 4 * LANES) {
        const float *second = scores + (i + 2 * LANES) / width * stride;
        sum_values(attended, scores + i / width * stride, second, all + i, 4, output + i);
    }
    for (; i < all; i += LANES)
        sum_values(attended, scores + i / width * stride, NULL, all + i, 1, output + i);
}

const Kernels KERNELS = {
    .name = NAME,
    .panel = TILE_VECTORS * LANES,
    .quantise = quantise,
    .multiply = multiply,
    .activate = activate,
    .add_and_norm = add_and_norm,
    .attend = attend,
    .dot = dot,
    .maximum = maximum,
    .sum_of_powers = sum_of_powers,
    .find_above = find_above,
};
