// The matrix product, in blocks that fit the caches. Both operands are packed as they are used,
// which lets either be transposed. A right operand that never changes can be packed beforehand.
#include "packing.h"

// The packed lines that one tile of a product is made from.
typedef struct {
    const float *words, *units;
} Lines;

// tile = before + left @ right. The strides and `vectors` are constants wherever this is inlined.
OPERATION void multiply_tile(Matrix tile, Matrix before, Lines left, int row_stride,
                             int word_stride, Lines right, int words, int vectors) {
    Sums sums[SUM_ROWS][2];
    UNROLLED for (int row = 0; row < SUM_ROWS; row++) sums[row][0] = sums[row][1] = zero_sums();
    const float *rows = left.words, *panel = right.words, *end = panel + words * TILE_COLUMNS;
    for (; panel < end; rows += word_stride, panel += TILE_COLUMNS) {
        Floats columns[2] = {load(panel), load(panel + LANES)};
        UNROLLED for (int row = 0; row < SUM_ROWS; row++) {
            Floats x = repeated(rows[row * row_stride]);
            UNROLLED for (int v = 0; v < vectors; v++) {
                sums[row][v] = add_word_products(sums[row][v], x, columns[v]);
            }
        }
    }
    UNROLLED for (int row = 0; row < SUM_ROWS; row++) {
        if (row >= tile.rows)
            break;
        UNROLLED for (int v = 0; v < vectors; v++) {
            int count = tile.columns - v * LANES;
            Floats sum = as_floats(sums[row][v]);
            if (HAS_UNITS)
                sum = times(times(sum, repeated(left.units[row])), load(right.units + v * LANES));
            if (before.data)
                sum = add(sum, at(row_of(before, row) + v * LANES, count));
            store_some(row_of(tile, row) + v * LANES, count, sum);
        }
    }
}

// Leave out the tiles that lie wholly to the left of a diagonal, which starts at that column.
static TARGET void multiply_packed(Matrix product, Matrix before, const PackedLeft *left,
                                   const PackedRight *right, int words, int diagonal) {
    for (int row = 0; row < product.rows; row += SUM_ROWS) {
        int first = larger(0, diagonal + row) / TILE_COLUMNS * TILE_COLUMNS;
        for (int column = first; column < product.columns; column += TILE_COLUMNS) {
            int rows = smaller(SUM_ROWS, product.rows - row);
            int columns = smaller(TILE_COLUMNS, product.columns - column);
            Matrix tile = block_of(product, row, rows, column, columns);
            Matrix start = before.data ? block_of(before, row, rows, column, columns) : before;
            Lines by_rows = {left->words + row * LEFT_STRIDE, left->units + row};
            Lines by_words = {left->words + row, left->units + row};
            Lines panel = {right->words + column / TILE_COLUMNS * panel_size(words),
                           right->units + column};
            if (left->is_transposed && columns > LANES)
                multiply_tile(tile, start, by_words, 1, BLOCK_ROWS, panel, words, 2);
            else if (left->is_transposed)
                multiply_tile(tile, start, by_words, 1, BLOCK_ROWS, panel, words, 1);
            else if (columns > LANES)
                multiply_tile(tile, start, by_rows, LEFT_STRIDE, 1, panel, words, 2);
            else
                multiply_tile(tile, start, by_rows, LEFT_STRIDE, 1, panel, words, 1);
        }
    }
}

static TARGET void multiply_blocks(Matrix product, Matrix left, Matrix right, const float *bias,
                                   bool adds, const PackedRight *blocks, bool upper_half) {
    PackedLeft packed_left;
    PackedRight packed_right;
    Matrix biases = {(float *)bias, product.rows, product.columns, 0, 1}; // the same in each row
    for (int column = 0; column < product.columns; column += BLOCK_COLUMNS) {
        int columns = smaller(BLOCK_COLUMNS, product.columns - column);
        for (int start = 0; start < right.rows; start += BLOCK_DEPTH) {
            int depth = smaller(BLOCK_DEPTH, right.rows - start);
            Matrix before = adds || start ? product : biases;
            if (!blocks)
                pack_right(&packed_right, block_of(right, start, depth, column, columns));
            const PackedRight *block = blocks ? blocks++ : &packed_right;
            for (int row = 0; row < product.rows; row += BLOCK_ROWS) {
                int rows = smaller(BLOCK_ROWS, product.rows - row);
                pack_left(&packed_left, block_of(left, row, rows, start, depth));
                multiply_packed(block_of(product, row, rows, column, columns),
                                before.data ? block_of(before, row, rows, column, columns) : before,
                                &packed_left, block, words_in(depth),
                                upper_half ? row - column : -BLOCK_ROWS);
            }
        }
    }
}

static TARGET void multiply(Matrix product, Matrix left, Matrix right, const float *bias, bool adds,
                            const void *packed) {
    multiply_blocks(product, left, right, bias, adds, packed, false);
}

static TARGET size_t pack(void *packed, Matrix right) {
    size_t count = 0;
    for (int column = 0; column < right.columns; column += BLOCK_COLUMNS) {
        int columns = smaller(BLOCK_COLUMNS, right.columns - column);
        for (int start = 0; start < right.rows; start += BLOCK_DEPTH, count++) {
            int depth = smaller(BLOCK_DEPTH, right.rows - start);
            if (packed)
                pack_right((PackedRight *)packed + count,
                           block_of(right, start, depth, column, columns));
        }
    }
    return count * sizeof(PackedRight);
}

// For a product that is known to be symmetric: compute its upper half, and mirror that.
static TARGET void multiply_symmetric(Matrix product, Matrix left, Matrix right) {
    multiply_blocks(product, left, right, NULL, false, NULL, true);
    for (int start = 0; start < product.rows; start += SQUARE) {
        int end = smaller(start + SQUARE, product.rows), rest = product.rows - end;
        for (int row = start; row < end; row++)
            for (int column = start; column < row; column++)
                row_of(product, row)[column] = row_of(product, column)[row];
        if (rest)
            transpose(block_of(product, end, rest, start, SQUARE),
                      block_of(product, start, SQUARE, end, rest));
    }
}
