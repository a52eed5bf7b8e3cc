// The matrix product, in blocks that fit the caches. Both operands are copied as they are used,
// which costs a few percent and lets either be transposed.
//
// A word is 32 bits: one float, or two in bf16 that lie half a block's depth apart.
#include "arena.h"

enum {
    TILE_COLUMNS = 2 * LANES, // with SUM_ROWS, the sums that stay in registers
    BLOCK_ROWS = 96,          // a multiple of SUM_ROWS and of LANES
    BLOCK_COLUMNS = 512,
    BLOCK_WORDS = 128,
    LEFT_STRIDE = BLOCK_WORDS + 16, // not a power of two, whose rows would share cache sets
};

// The number of words in a block of this depth.
OPERATION int words_in(int depth) { return (depth + PER_WORD - 1) / PER_WORD; }

// Words from `word` on, of a row that runs along the depth.
OPERATION Floats words_along(const float *row, int word, int depth) {
    int words = words_in(depth), second = words + word;
    Floats first = load_some(row + word, words - word, 0);
    if (PER_WORD == 1 || second >= depth)
        return as_words(first, repeated(0));
    return as_words(first, load_some(row + second, depth - second, 0));
}

// One word of each column from `column` on, of `x`, whose rows are the depth.
OPERATION Floats words_across(Matrix x, int word, int column) {
    int second = words_in(x.rows) + word, count = x.columns - column;
    if (count <= 0)
        return repeated(0);
    Floats first = load_some(row_of(x, word) + column, count, 0);
    if (PER_WORD == 1 || second >= x.rows)
        return as_words(first, repeated(0));
    return as_words(first, load_some(row_of(x, second) + column, count, 0));
}

// Write (panels, words, TILE_COLUMNS).
static TARGET void pack_right(float *packed, Matrix right) {
    int words = words_in(right.rows);
    for (int column = 0; column < right.columns; column += TILE_COLUMNS) {
        float *panel = packed + column * words;
        if (right.column_stride == 1) {
            for (int word = 0; word < words; word++) {
                store(panel + word * TILE_COLUMNS, words_across(right, word, column));
                store(panel + word * TILE_COLUMNS + LANES,
                      words_across(right, word, column + LANES));
            }
            continue;
        }
        int count = smaller(TILE_COLUMNS, right.columns - column);
        if (count < TILE_COLUMNS)
            memset(panel, 0, sizeof(float) * (size_t)words * TILE_COLUMNS);
        for (int i = 0; i < count; i++) {
            float row[BLOCK_WORDS];
            for (int word = 0; word < words; word += LANES)
                store(row + word,
                      words_along(row_of(transposed(right), column + i), word, right.rows));
            for (int word = 0; word < words; word++)
                memcpy(panel + word * TILE_COLUMNS + i, row + word, sizeof(float));
        }
    }
}

// Write (rows, LEFT_STRIDE), or for a transposed matrix (words, BLOCK_ROWS), with whole tiles.
static TARGET void pack_left(float *packed, Matrix left) {
    int words = words_in(left.columns), rows = round_up(left.rows, SUM_ROWS);
    if (left.column_stride == 1) {
        for (int row = 0; row < rows; row++)
            for (int word = 0; word < words; word += LANES)
                store(packed + row * LEFT_STRIDE + word,
                      row < left.rows ? words_along(row_of(left, row), word, left.columns)
                                      : repeated(0));
    } else {
        for (int word = 0; word < words; word++)
            for (int row = 0; row < rows; row += LANES)
                store(packed + word * BLOCK_ROWS + row, words_across(transposed(left), word, row));
    }
}

// tile = before + left @ panel. The strides and `vectors` are constants wherever this is inlined.
OPERATION void multiply_tile(Matrix tile, Matrix before, const float *left, int row_stride,
                             int word_stride, const float *panel, int words, int vectors) {
    Floats sums[SUM_ROWS][2];
    UNROLLED for (int row = 0; row < SUM_ROWS; row++) sums[row][0] = sums[row][1] = repeated(0);
    for (int word = 0; word < words; word++, left += word_stride, panel += TILE_COLUMNS) {
        Floats right[2] = {load(panel), load(panel + LANES)};
        UNROLLED for (int row = 0; row < SUM_ROWS; row++) {
            Floats x = repeated(left[row * row_stride]);
            UNROLLED for (int v = 0; v < vectors; v++) {
                sums[row][v] = add_word_products(sums[row][v], x, right[v]);
            }
        }
    }
    UNROLLED for (int row = 0; row < SUM_ROWS; row++) {
        if (row >= tile.rows)
            break;
        UNROLLED for (int v = 0; v < vectors; v++) {
            int count = tile.columns - v * LANES;
            Floats sum = sums[row][v];
            if (before.data)
                sum = add(sum, load_some(row_of(before, row) + v * LANES, count, 0));
            store_some(row_of(tile, row) + v * LANES, count, sum);
        }
    }
}

static TARGET void multiply_packed(Matrix product, Matrix before, const float *left,
                                   bool is_transposed, const float *right, int words) {
    for (int column = 0; column < product.columns; column += TILE_COLUMNS) {
        const float *panel = right + column * words;
        int columns = smaller(TILE_COLUMNS, product.columns - column);
        for (int row = 0; row < product.rows; row += SUM_ROWS) {
            int rows = smaller(SUM_ROWS, product.rows - row);
            Matrix tile = block_of(product, row, rows, column, columns);
            Matrix start = before.data ? block_of(before, row, rows, column, columns) : before;
            const float *by_rows = left + row * LEFT_STRIDE, *by_words = left + row;
            if (is_transposed && columns > LANES)
                multiply_tile(tile, start, by_words, 1, BLOCK_ROWS, panel, words, 2);
            else if (is_transposed)
                multiply_tile(tile, start, by_words, 1, BLOCK_ROWS, panel, words, 1);
            else if (columns > LANES)
                multiply_tile(tile, start, by_rows, LEFT_STRIDE, 1, panel, words, 2);
            else
                multiply_tile(tile, start, by_rows, LEFT_STRIDE, 1, panel, words, 1);
        }
    }
}

static TARGET void multiply(Matrix product, Matrix left, Matrix right, const float *bias,
                            bool adds) {
    _Alignas(64) float packed_left[BLOCK_ROWS * LEFT_STRIDE];
    _Alignas(64) float packed_right[BLOCK_WORDS * BLOCK_COLUMNS];
    Matrix biases = {(float *)bias, product.rows, product.columns, 0, 1}; // the same in each row
    for (int column = 0; column < product.columns; column += BLOCK_COLUMNS) {
        int columns = smaller(BLOCK_COLUMNS, product.columns - column);
        for (int start = 0; start < right.rows; start += PER_WORD * BLOCK_WORDS) {
            int depth = smaller(PER_WORD * BLOCK_WORDS, right.rows - start);
            Matrix before = adds || start ? product : biases;
            pack_right(packed_right, block_of(right, start, depth, column, columns));
            for (int row = 0; row < product.rows; row += BLOCK_ROWS) {
                int rows = smaller(BLOCK_ROWS, product.rows - row);
                pack_left(packed_left, block_of(left, row, rows, start, depth));
                multiply_packed(block_of(product, row, rows, column, columns),
                                before.data ? block_of(before, row, rows, column, columns) : before,
                                packed_left, left.column_stride != 1, packed_right,
                                words_in(depth));
            }
        }
    }
}
