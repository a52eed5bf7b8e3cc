// Muon's update of one matrix.

#define FAINT 1e-12f // as in optimiser.py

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

static TARGET float largest_magnitude(Matrix x) {
    Floats peaks = repeated(0);
    for (int row = 0; row < x.rows; row++) {
        EACH_VECTOR (x, i, count) {
            Floats value = at(row_of(x, row) + i, count);
            peaks = greater(peaks, greater(value, subtract(repeated(0), value)));
        }
    }
    return largest_lane(peaks);
}

// `orthogonalise` in optimiser.py is the plain form of this, and explains it. The square matrices
// are all polynomials of one symmetric matrix, so their products are symmetric too. `x` is scaled.
static TARGET void orthogonalise(Matrix result, Matrix x, Matrix polynomials, float *scratch) {
    bool is_tall = x.rows > x.columns;
    int side = smaller(x.rows, x.columns);
    Matrix gram = matrix_at(scratch, side, side);
    Matrix polynomial = matrix_at(row_of(gram, side), side, side);
    Matrix product = matrix_at(row_of(polynomial, side), side, side);
    Matrix spare = matrix_at(row_of(product, side), side, side);
    blend(x, 1 / fmaxf(largest_magnitude(x), FAINT), x, 0);
    multiply_symmetric(gram, is_tall ? transposed(x) : x, is_tall ? x : transposed(x));
    float bound = fmaxf(frobenius_norm(gram), 1);
    blend(gram, 1 / bound, gram, 0);
    for (int step = 0; step < polynomials.rows; step++) {
        const float *coefficients = row_of(polynomials, step);
        multiply_symmetric(polynomial, gram, gram);
        blend(polynomial, coefficients[2], gram, coefficients[1]);
        for (int i = 0; i < side; i++)
            row_of(polynomial, i)[i] += coefficients[0];
        if (step == 0) {
            memcpy(product.data, polynomial.data, sizeof(float) * (size_t)side * side);
        } else {
            Matrix before = product;
            product = spare;
            spare = before;
            multiply_symmetric(product, polynomial, before);
        }
        if (step + 1 < polynomials.rows) {
            multiply_symmetric(spare, polynomial, gram);
            multiply_symmetric(gram, spare, polynomial);
        }
    }
    blend(product, 1 / sqrtf(bound), product, 0);
    multiply(result, is_tall ? x : product, is_tall ? product : x, NULL, false, NULL);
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
