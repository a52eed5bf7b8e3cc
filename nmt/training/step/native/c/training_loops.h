// The kernels of training.h, written once. Each training_*.c defines these, and includes this file:
//
//   KERNELS, NAME, TARGET      the set's symbol and name, and the attribute for its instructions
//   load_some, store_some      `load` and `store` of the first `count` lanes, for any count above 0
//   where_positive(x, y)       y where x is above zero, and else zero
//   SUM_ROWS                   the rows of a product whose sums fit in its registers
//   PER_WORD, as_words, add_word_products      the number type of products: see product.h
//
// and the operations on vectors that the native engine has.
#include <math.h>

#include "exponential.h"
#include "product.h"

// Run over a row of `x` a vector at a time. `count` is the number of columns from `i` on.
#define EACH_VECTOR(x, i, count)                                                                   \
    for (int i = 0, count = (x).columns; count > 0; i += LANES, count -= LANES)

OPERATION Floats at(const float *from, int count) { return load_some(from, count, 0); }

OPERATION void add_to(float *total, int count, Floats x) {
    store_some(total, count, add(at(total, count), x));
}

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

// Replace a row by softmax(scale * row) * total. Return the logarithm of the softmax's divisor.
OPERATION float softmax(Matrix row, float scale, float total) {
    Floats peaks = repeated(RULED_OUT), sums = repeated(0);
    EACH_VECTOR (row, i, count)
        peaks = greater(peaks, load_some(row.data + i, count, RULED_OUT));
    float peak = largest_lane(peaks);
    EACH_VECTOR (row, i, count) {
        Floats below = subtract(load_some(row.data + i, count, RULED_OUT), repeated(peak));
        Floats power = power_of_two(times(below, repeated(scale * LOG2_E)));
        store_some(row.data + i, count, power);
        sums = add(sums, power);
    }
    float sum = sum_of_lanes(sums);
    EACH_VECTOR (row, i, count)
        store_some(row.data + i, count, times(at(row.data + i, count), repeated(total / sum)));
    return scale * peak + logf(sum);
}

static TARGET double cross_entropy(Matrix logits, const int64_t *targets, float smoothing,
                                   float weight) {
    double loss = 0;
    float share = smoothing / (float)logits.columns;
    for (int row = 0; row < logits.rows; row++) {
        float *logit = row_of(logits, row);
        Floats sums = repeated(0);
        EACH_VECTOR (logits, i, count)
            sums = add(sums, at(logit + i, count));
        loss -= (1 - smoothing) * logit[targets[row]] + share * sum_of_lanes(sums);
        loss += softmax(block_of(logits, row, 1, 0, logits.columns), 1, weight);
        EACH_VECTOR (logits, i, count)
            add_to(logit + i, count, repeated(-weight * share));
        logit[targets[row]] -= weight * (1 - smoothing);
    }
    return loss * weight;
}

// One head's columns of one sentence's rows.
OPERATION Matrix head_of(Matrix x, const int64_t *starts, AttentionLayout layout, int index) {
    int sentence = index / layout.heads, size = x.columns / layout.heads;
    return block_of(x, (int)starts[sentence], (int)(starts[sentence + 1] - starts[sentence]),
                    index % layout.heads * size, size);
}

OPERATION Projections heads_of(Projections x, AttentionLayout layout, int index) {
    return (Projections){head_of(x.queries, layout.query_starts, layout, index),
                         head_of(x.keys, layout.key_starts, layout, index),
                         head_of(x.values, layout.key_starts, layout, index)};
}

// softmax(QK^T / sqrt(d_k))
static TARGET Matrix attention_weights(Projections head, bool causal, float *scratch) {
    Matrix weights = matrix_at(scratch, head.queries.rows, head.keys.rows);
    multiply(weights, head.queries, transposed(head.keys), NULL, false);
    float scale = 1 / sqrtf((float)head.keys.columns);
    for (int row = 0; row < weights.rows; row++) {
        int seen = causal ? smaller(row + 1, weights.columns) : weights.columns;
        softmax(block_of(weights, row, 1, 0, seen), scale, 1);
        for (int i = seen; i < weights.columns; i += LANES)
            store_some(row_of(weights, row) + i, weights.columns - i, repeated(0));
    }
    return weights;
}

static TARGET void attend(Matrix output, Projections x, AttentionLayout layout, float *scratch) {
    for (int index = 0; index < layout.sentences * layout.heads; index++) {
        Projections head = heads_of(x, layout, index);
        multiply(head_of(output, layout.query_starts, layout, index),
                 attention_weights(head, layout.causal, scratch), head.values, NULL, false);
    }
}

// The weights are computed again, which costs less than keeping them.
static TARGET void attend_backward(Projections gradients, Matrix output_gradient, Projections x,
                                   AttentionLayout layout, float *scratch) {
    for (int index = 0; index < layout.sentences * layout.heads; index++) {
        Projections head = heads_of(x, layout, index), into = heads_of(gradients, layout, index);
        Matrix incoming = head_of(output_gradient, layout.query_starts, layout, index);
        Matrix weights = attention_weights(head, layout.causal, scratch);
        Matrix scores = matrix_at(row_of(weights, weights.rows), weights.rows, weights.columns);
        multiply(into.values, transposed(weights), incoming, NULL, false);
        multiply(scores, incoming, transposed(head.values), NULL, false);
        Floats scale = repeated(1 / sqrtf((float)head.keys.columns));
        for (int row = 0; row < scores.rows; row++) {
            float *score = row_of(scores, row), *weight = row_of(weights, row);
            Floats sums = repeated(0);
            EACH_VECTOR (scores, i, count)
                sums = multiply_add(at(score + i, count), at(weight + i, count), sums);
            Floats mean = repeated(sum_of_lanes(sums));
            EACH_VECTOR (scores, i, count) {
                Floats centred = subtract(at(score + i, count), mean);
                store_some(score + i, count, times(times(centred, scale), at(weight + i, count)));
            }
        }
        multiply(into.queries, scores, head.keys, NULL, false);
        multiply(into.keys, transposed(scores), head.queries, NULL, false);
    }
}

// x = kept * x + share * other
static TARGET void blend(Matrix x, float kept, Matrix other, float share) {
    for (int row = 0; row < x.rows; row++) {
        EACH_VECTOR (x, i, count) {
            Floats addend = times(at(row_of(other, row) + i, count), repeated(share));
            store_some(row_of(x, row) + i, count,
                       multiply_add(at(row_of(x, row) + i, count), repeated(kept), addend));
        }
    }
}

static TARGET float frobenius_norm(Matrix x) {
    Floats squares = repeated(0);
    for (int row = 0; row < x.rows; row++) {
        EACH_VECTOR (x, i, count) {
            Floats value = at(row_of(x, row) + i, count);
            squares = multiply_add(value, value, squares);
        }
    }
    return sqrtf(sum_of_lanes(squares));
}

// `orthogonalise` in optimiser.py is the plain form of this, and explains it.
static TARGET void orthogonalise(Matrix result, Matrix x, Matrix polynomials, float *scratch) {
    bool is_tall = x.rows > x.columns;
    int side = smaller(x.rows, x.columns);
    Matrix gram = matrix_at(scratch, side, side);
    Matrix polynomial = matrix_at(row_of(gram, side), side, side);
    Matrix product = matrix_at(row_of(polynomial, side), side, side);
    Matrix spare = matrix_at(row_of(product, side), side, side);
    multiply(gram, is_tall ? transposed(x) : x, is_tall ? x : transposed(x), NULL, false);
    float bound = fmaxf(frobenius_norm(gram), 1e-20f);
    blend(gram, 1 / bound, gram, 0);
    for (int step = 0; step < polynomials.rows; step++) {
        const float *coefficients = row_of(polynomials, step);
        multiply(polynomial, gram, gram, NULL, false);
        blend(polynomial, coefficients[2], gram, coefficients[1]);
        for (int i = 0; i < side; i++)
            row_of(polynomial, i)[i] += coefficients[0];
        if (step == 0) {
            memcpy(product.data, polynomial.data, sizeof(float) * (size_t)side * side);
        } else {
            Matrix before = product;
            product = spare;
            spare = before;
            multiply(product, polynomial, before, NULL, false);
        }
        if (step + 1 < polynomials.rows) {
            multiply(spare, polynomial, gram, NULL, false);
            multiply(gram, spare, polynomial, NULL, false);
        }
    }
    blend(product, 1 / sqrtf(bound), product, 0);
    multiply(result, is_tall ? x : product, is_tall ? product : x, NULL, false);
}

static TARGET void muon(Muon step, float *scratch) {
    int rows = step.weight.rows, columns = step.weight.columns;
    Matrix ahead = matrix_at(scratch, rows, columns);
    Matrix update = matrix_at(row_of(ahead, rows), rows, columns);
    float share = (1 - step.momentum_decay) * step.gradient_scale;
    blend(step.momentum, step.momentum_decay, step.gradient, share);
    for (int row = 0; row < rows; row++)
        memcpy(row_of(ahead, row), row_of(step.momentum, row), sizeof(float) * (size_t)columns);
    blend(ahead, step.momentum_decay, step.gradient, share); // Nesterov's look-ahead
    orthogonalise(update, ahead, step.polynomials, row_of(update, rows));
    blend(step.weight, step.weight_kept, update, step.step_size);
}

const TrainingKernels KERNELS = {
    .name = NAME,
    .multiply = multiply,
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
