// The kernels of training.h, written once. Each training_*.c defines these, and includes this file:
//
//   KERNELS, NAME, TARGET      the set's symbol and name, and the attribute for its instructions
//   load_some, store_some      `load` and `store` of the first `count` lanes, for any count above 0
//   where_positive(x, y)       y where x is above zero, and else zero
//   SUM_ROWS                   the rows of a product whose sums fit in its registers
//   PER_WORD, HAS_UNITS, as_words                      how products are packed: see packing.h
//   Sums, zero_sums, add_word_products, as_floats      and how they are summed
//
// and the operations on vectors that the native engine has.
#include <math.h>

#include "arena.h"
#include "exponential.h"
#include "transpose.h"

// Run over a row of `x` a vector at a time. `count` is the number of columns from `i` on.
#define EACH_VECTOR(x, i, count)                                                                   \
    for (int i = 0, count = (x).columns; count > 0; i += LANES, count -= LANES)

OPERATION Floats at(const float *from, int count) { return load_some(from, count, 0); }

OPERATION void add_to(float *total, int count, Floats x) {
    store_some(total, count, add(at(total, count), x));
}

#include "attention.h"
#include "product.h"

#include "muon.h"

static TARGET void sum_rows(float *sums, Matrix x) {
    memset(sums, 0, sizeof(float) * (size_t)x.columns);
    for (int row = 0; row < x.rows; row++)
        EACH_VECTOR (x, i, count)
            add_to(sums + i, count, at(row_of(x, row) + i, count));
}

static TARGET void activate(Activation activation, Matrix y, Matrix x) {
    for (int row = 0; row < x.rows; row++) {
        EACH_VECTOR (x, i, count) {
            Floats value = at(row_of(x, row) + i, count);
            value = activation == RELU ? greater(repeated(0), value) : gated(value, value);
            store_some(row_of(y, row) + i, count, value);
        }
    }
}

static TARGET void activate_backward(Activation activation, Matrix gradient, Matrix x) {
    for (int row = 0; row < x.rows; row++) {
        EACH_VECTOR (x, i, count) {
            Floats value = at(row_of(x, row) + i, count);
            Floats result = at(row_of(gradient, row) + i, count);
            if (activation == RELU) {
                result = where_positive(value, result);
            } else { // the slope of x * sigmoid(x) is sigmoid(x) * (1 + x * (1 - sigmoid(x)))
                Floats one = repeated(1), sigmoid = gated(one, value);
                result =
                    times(times(result, sigmoid), multiply_add(value, subtract(one, sigmoid), one));
            }
            store_some(row_of(gradient, row) + i, count, result);
        }
    }
}

OPERATION Floats masked(Floats x, Matrix mask, int row, int i, int count) {
    return mask.data ? times(x, at(row_of(mask, row) + i, count)) : x;
}

static TARGET void add_and_norm(Matrix y, Matrix x, const float *bias, Residual residual) {
    for (int row = 0; row < x.rows; row++) {
        float *sum = row_of(residual.update, row);
        Floats total = repeated(0), squares = total;
        EACH_VECTOR (x, i, count) {
            Floats update = masked(at(sum + i, count), residual.mask, row, i, count);
            Floats value = add(at(row_of(x, row) + i, count), update);
            store_some(sum + i, count, value);
            total = add(total, value);
        }
        float mean = sum_of_lanes(total) / (float)x.columns;
        EACH_VECTOR (x, i, count) {
            Floats centred = subtract(load_some(sum + i, count, mean), repeated(mean));
            squares = multiply_add(centred, centred, squares);
        }
        float scale = 1 / sqrtf(sum_of_lanes(squares) / (float)x.columns + 1e-5f);
        residual.scales[row] = scale;
        EACH_VECTOR (x, i, count) {
            Floats normal = times(subtract(at(sum + i, count), repeated(mean)), repeated(scale));
            store_some(sum + i, count, normal);
            store_some(row_of(y, row) + i, count,
                       multiply_add(normal, at(residual.gain + i, count), at(bias + i, count)));
        }
    }
}

static TARGET void add_and_norm_backward(Matrix gradient, float *gain_gradient,
                                         float *bias_gradient, Residual residual) {
    memset(gain_gradient, 0, sizeof(float) * (size_t)gradient.columns);
    memset(bias_gradient, 0, sizeof(float) * (size_t)gradient.columns);
    for (int row = 0; row < gradient.rows; row++) {
        float *incoming = row_of(gradient, row), *normal = row_of(residual.update, row);
        Floats total = repeated(0), along = total;
        EACH_VECTOR (gradient, i, count) {
            Floats value = at(incoming + i, count), product = times(value, at(normal + i, count));
            add_to(bias_gradient + i, count, value);
            add_to(gain_gradient + i, count, product);
            total = multiply_add(value, at(residual.gain + i, count), total);
            along = multiply_add(product, at(residual.gain + i, count), along);
        }
        // Normalising removes the parts of the gradient that lie along ones and along the row.
        Floats mean = repeated(sum_of_lanes(total) / (float)gradient.columns);
        Floats overlap = repeated(sum_of_lanes(along) / (float)gradient.columns);
        EACH_VECTOR (gradient, i, count) {
            Floats value = times(at(incoming + i, count), at(residual.gain + i, count));
            value = subtract(value, multiply_add(at(normal + i, count), overlap, mean));
            value = times(value, repeated(residual.scales[row]));
            store_some(incoming + i, count, value);
            store_some(normal + i, count, masked(value, residual.mask, row, i, count));
        }
    }
}

static TARGET double cross_entropy(Matrix logits, const int64_t *targets, float smoothing,
                                   float weight) {
    double loss = 0;
    float share = smoothing / (float)logits.columns;
    for (int row = 0; row < logits.rows; row++) {
        float *logit = row_of(logits, row);
        Floats sums = repeated(0), peaks = repeated(RULED_OUT), powers = repeated(0);
        EACH_VECTOR (logits, i, count) {
            sums = add(sums, at(logit + i, count));
            peaks = greater(peaks, load_some(logit + i, count, RULED_OUT));
        }
        float peak = largest_lane(peaks);
        loss += peak - (1 - smoothing) * logit[targets[row]] - share * sum_of_lanes(sums);
        EACH_VECTOR (logits, i, count) {
            Floats below = subtract(load_some(logit + i, count, RULED_OUT), repeated(peak));
            Floats power = power_of_two(times(below, repeated(LOG2_E)));
            store_some(logit + i, count, power);
            powers = add(powers, power);
        }
        float divisor = sum_of_lanes(powers);
        loss += logf(divisor);
        Floats scale = repeated(weight / divisor), smoothed = repeated(-weight * share);
        EACH_VECTOR (logits, i, count)
            store_some(logit + i, count, multiply_add(at(logit + i, count), scale, smoothed));
        logit[targets[row]] -= weight * (1 - smoothing);
    }
    return loss * weight;
}

const TrainingKernels KERNELS = {
    .name = NAME,
    .multiply = multiply,
    .pack = pack,
    .sum_rows = sum_rows,
    .activate = activate,
    .activate_backward = activate_backward,
    .add_and_norm = add_and_norm,
    .add_and_norm_backward = add_and_norm_backward,
    .attend = attend,
    .attend_backward = attend_backward,
    .cross_entropy = cross_entropy,
    .muon = muon,
};
