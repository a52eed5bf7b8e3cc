// Attention and its gradients, one head of one sentence at a time.
//
// The products are too small to repay packing, so they are in fp32 in every set. Weights are laid
// out as (keys, queries): a softmax then runs down a column, with a query in each lane. The lanes
// past the last query hold whatever was there, and nothing reads what comes of them.

// tile = left @ right. `vectors` is a constant wherever this is inlined.
OPERATION void multiply_small_tile(Matrix tile, Matrix left, Matrix right, int vectors) {
    Floats sums[SUM_ROWS][2];
    const float *rows[SUM_ROWS];
    UNROLLED for (int row = 0; row < SUM_ROWS; row++) {
        sums[row][0] = sums[row][1] = repeated(0);
        rows[row] = row_of(left, smaller(row, left.rows - 1));
    }
    for (int i = 0; i < right.rows; i++) {
        Floats columns[2];
        UNROLLED for (int v = 0; v < vectors; v++) {
            columns[v] = at(row_of(right, i) + v * LANES, tile.columns - v * LANES);
        }
        UNROLLED for (int row = 0; row < SUM_ROWS; row++) {
            Floats x = repeated(rows[row][i * left.column_stride]);
            UNROLLED for (int v = 0; v < vectors; v++) {
                sums[row][v] = multiply_add(x, columns[v], sums[row][v]);
            }
        }
    }
    UNROLLED for (int row = 0; row < SUM_ROWS; row++) {
        if (row >= tile.rows)
            break;
        UNROLLED for (int v = 0; v < vectors; v++) {
            store_some(row_of(tile, row) + v * LANES, tile.columns - v * LANES, sums[row][v]);
        }
    }
}

// product = left @ right. Only `left` may be transposed.
static TARGET void multiply_small(Matrix product, Matrix left, Matrix right) {
    for (int row = 0; row < product.rows; row += SUM_ROWS) {
        int rows = smaller(SUM_ROWS, product.rows - row), column = 0;
        Matrix band = block_of(left, row, rows, 0, left.columns);
        for (; column + 2 * LANES <= product.columns; column += 2 * LANES)
            multiply_small_tile(block_of(product, row, rows, column, 2 * LANES), band,
                                block_of(right, 0, right.rows, column, 2 * LANES), 2);
        for (; column < product.columns; column += LANES) {
            int columns = smaller(LANES, product.columns - column);
            multiply_small_tile(block_of(product, row, rows, column, columns), band,
                                block_of(right, 0, right.rows, column, columns), 1);
        }
    }
}

// Return keys @ queries^T at the start of `scratch`, with each row padded to whole vectors.
static TARGET Matrix scores_of(Matrix keys, Matrix queries, float *scratch) {
    int padded = round_up(queries.rows, LANES);
    Matrix scores = matrix_at(scratch, keys.rows, padded);
    Matrix columns = matrix_at(row_of(scores, scores.rows), queries.columns, padded);
    transpose(columns, queries);
    multiply_small(scores, keys, columns);
    return block_of(scores, 0, keys.rows, 0, queries.rows);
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

// softmax(QK^T / sqrt(d_k)), transposed
static TARGET Matrix attention_weights(Projections head, bool causal, float *scratch) {
    static const float lane_numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    Matrix weights = scores_of(head.keys, head.queries, scratch);
    Floats scale = repeated(LOG2_E / sqrtf((float)head.keys.columns));
    for (int query = 0; query < weights.columns; query += LANES) {
        Floats peaks = repeated(RULED_OUT), sums = repeated(0);
        for (int key = 0; key < weights.rows; key++) {
            float *score = row_of(weights, key) + query;
            if (causal) {
                Floats ahead = subtract(repeated((float)(key - query)), load(lane_numbers));
                store(score, add(load(score), where_positive(ahead, repeated(RULED_OUT))));
            }
            peaks = greater(peaks, load(score));
        }
        for (int key = 0; key < weights.rows; key++) {
            float *score = row_of(weights, key) + query;
            Floats power = power_of_two(times(subtract(load(score), peaks), scale));
            store(score, power);
            sums = add(sums, power);
        }
        Floats share = divide(repeated(1), sums);
        for (int key = 0; key < weights.rows; key++)
            store(row_of(weights, key) + query, times(load(row_of(weights, key) + query), share));
    }
    return weights;
}

static TARGET void attend(Matrix output, Projections x, AttentionLayout layout, float *scratch) {
    for (int index = 0; index < layout.sentences * layout.heads; index++) {
        Projections head = heads_of(x, layout, index);
        multiply_small(head_of(output, layout.query_starts, layout, index),
                       transposed(attention_weights(head, layout.causal, scratch)), head.values);
    }
}

// `gradient` is that of the weights, and becomes that of the scores.
static TARGET void softmax_backward(Matrix gradient, Matrix weights, float scale) {
    for (int query = 0; query < weights.columns; query += LANES) {
        Floats mean = repeated(0);
        for (int key = 0; key < weights.rows; key++)
            mean = multiply_add(load(row_of(gradient, key) + query),
                                load(row_of(weights, key) + query), mean);
        for (int key = 0; key < weights.rows; key++) {
            float *value = row_of(gradient, key) + query;
            Floats centred = times(subtract(load(value), mean), repeated(scale));
            store(value, times(centred, load(row_of(weights, key) + query)));
        }
    }
}

// The weights are computed again, which costs less than keeping them.
static TARGET void attend_backward(Projections gradients, Matrix output_gradient, Projections x,
                                   AttentionLayout layout, float *scratch) {
    for (int index = 0; index < layout.sentences * layout.heads; index++) {
        Projections head = heads_of(x, layout, index), into = heads_of(gradients, layout, index);
        Matrix incoming = head_of(output_gradient, layout.query_starts, layout, index);
        Matrix weights = attention_weights(head, layout.causal, scratch);
        Matrix scores = scores_of(head.values, incoming, row_of(weights, weights.rows));
        softmax_backward(scores, weights, 1 / sqrtf((float)head.keys.columns));
        multiply_small(into.values, weights, incoming);
        multiply_small(into.queries, transposed(scores), head.keys);
        multiply_small(into.keys, scores, head.queries);
    }
}
