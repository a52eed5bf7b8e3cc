// Copies of a product's operands, in the order and the number type in which they are multiplied.
//
// A word is 32 bits: one float, or two numbers of 16 bits that lie half a block's depth apart.
// A line is a row of the left operand, or a column of the right one, within one block.
//
// Where words hold integers, each line has a unit, chosen so that its Euclidean length is
// LINE_LENGTH units. Each of its numbers then fits 16 bits, and by the Cauchy-Schwarz inequality
// the product of two lines fits 32. A line with a NaN or an infinity has such a unit too, which
// carries it into the product.
#include <float.h>

enum {
    TILE_COLUMNS = 2 * LANES, // with SUM_ROWS, the sums that stay in registers
    BLOCK_ROWS = 96,          // a multiple of SUM_ROWS and of LANES
    BLOCK_COLUMNS = 512,
    BLOCK_WORDS = 128,
    BLOCK_DEPTH = PER_WORD * BLOCK_WORDS,
    LEFT_STRIDE = BLOCK_WORDS + 16, // not a power of two, whose rows would share cache sets
    LINE_LENGTH = 32000,
    ROWS_AHEAD = 6,
};

// Sums of squares start from this. It stands for the squares that are too small for a float, and
// gives a line of zeros a unit.
#define LEAST_SQUARES (BLOCK_DEPTH * FLT_MIN)

typedef struct {
    // (rows, LEFT_STRIDE), or for a transposed matrix (words, BLOCK_ROWS), with whole tiles
    _Alignas(64) float words[BLOCK_ROWS * LEFT_STRIDE];
    float units[BLOCK_ROWS];
    bool is_transposed;
} PackedLeft;

typedef struct {
    _Alignas(64) float words[(BLOCK_WORDS + 1) * BLOCK_COLUMNS]; // (panels, words, TILE_COLUMNS)
    float units[BLOCK_COLUMNS];
} PackedRight;

// The number of words in a block of this depth.
OPERATION int words_in(int depth) { return (depth + PER_WORD - 1) / PER_WORD; }

// A spare word keeps the panels from sharing cache sets.
OPERATION int panel_size(int words) { return (words + 1) * TILE_COLUMNS; }

OPERATION Floats in_units(Floats x, Floats per_unit) { return HAS_UNITS ? times(x, per_unit) : x; }

// The numbers from `column` on of one row of `x`, with zeros wherever that lies outside it. Most
// blocks are whole vectors, and there `is_whole` is a constant that removes the tests.
OPERATION Floats within(Matrix x, int row, int column, bool is_whole) {
    if (is_whole)
        return load(row_of(x, row) + column);
    bool is_inside = row < x.rows && column < x.columns;
    return is_inside ? at(row_of(x, row) + column, x.columns - column) : repeated(0);
}

// A block's rows are short and far apart, which the processor's own prefetching does not follow.
OPERATION void prefetch(Matrix x, int row, int column) {
    PREFETCH((uintptr_t)x.data + sizeof(float) * (uintptr_t)(row * x.row_stride + column));
}

// Pack the line that is a row of `x`, up to a whole vector of words. Return its unit.
OPERATION float pack_row(float *packed, Matrix x, int row, bool is_whole) {
    float unit = 1;
    if (HAS_UNITS) {
        Floats squares[2] = {repeated(LEAST_SQUARES), repeated(0)};
        for (int i = 0; i < x.columns; i += 2 * LANES) {
            prefetch(x, row + ROWS_AHEAD, i);
            UNROLLED for (int v = 0; v < 2; v++) {
                Floats value = within(x, row, i + v * LANES, is_whole);
                squares[v] = multiply_add(value, value, squares[v]);
            }
        }
        unit = sqrtf(sum_of_lanes(add(squares[0], squares[1]))) * (1.0f / LINE_LENGTH);
    }
    Floats per_unit = repeated(1 / unit);
    for (int word = 0, words = words_in(x.columns); word < words; word += LANES) {
        Floats first = in_units(within(x, row, word, is_whole), per_unit), second = first;
        if (PER_WORD == 2)
            second = in_units(within(x, row, words + word, is_whole), per_unit);
        store(packed + word, as_words(first, second));
    }
    return unit;
}

// Pack `lines` rows of `x`, LEFT_STRIDE apart. Past its last row, that one is repeated.
static TARGET void pack_rows(float *packed, float *units, Matrix x, int lines) {
    for (int line = 0; line < lines; line++, packed += LEFT_STRIDE) {
        int row = smaller(line, x.rows - 1);
        units[line] = x.columns % (2 * LANES) ? pack_row(packed, x, row, false)
                                              : pack_row(packed, x, row, true);
    }
}

OPERATION void pack_columns_of(float *packed, int word_stride, int panel_stride, float *units,
                               Matrix x, int lines, bool is_whole) {
    float per_unit[BLOCK_COLUMNS];
    int words = words_in(x.rows);
    if (HAS_UNITS) {
        for (int line = 0; line < lines; line += LANES)
            store(units + line, repeated(LEAST_SQUARES));
        for (int row = 0; row < x.rows; row += 4) {
            for (int line = 0; line < lines; line += LANES) {
                Floats squares = load(units + line);
                UNROLLED for (int i = 0; i < 4; i++) {
                    prefetch(x, row + i + ROWS_AHEAD, line);
                    Floats value = within(x, row + i, line, is_whole);
                    squares = multiply_add(value, value, squares);
                }
                store(units + line, squares);
            }
        }
        for (int line = 0; line < round_up(lines, LANES); line++) {
            units[line] = sqrtf(units[line]) * (1.0f / LINE_LENGTH);
            per_unit[line] = 1 / units[line];
        }
    }
    for (int word = 0; word < words; word++, packed += word_stride) {
        for (unsigned line = 0; line < (unsigned)lines; line += LANES) {
            Floats factor = HAS_UNITS ? load(per_unit + line) : repeated(1);
            Floats first = in_units(within(x, word, (int)line, is_whole), factor), second = first;
            if (PER_WORD == 2)
                second = in_units(within(x, words + word, (int)line, is_whole), factor);
            store(packed + line / TILE_COLUMNS * panel_stride + line % TILE_COLUMNS,
                  as_words(first, second));
        }
    }
}

// Pack the lines that are the columns of `x`, and lines of zeros up to `lines`. Words lie
// `word_stride` apart, and each TILE_COLUMNS lines start `panel_stride` after those before.
static TARGET void pack_columns(float *packed, int word_stride, int panel_stride, float *units,
                                Matrix x, int lines) {
    if (x.rows % 4 == 0 && x.columns == round_up(lines, LANES))
        pack_columns_of(packed, word_stride, panel_stride, units, x, lines, true);
    else
        pack_columns_of(packed, word_stride, panel_stride, units, x, lines, false);
}

static TARGET void pack_right(PackedRight *packed, Matrix right) {
    int words = words_in(right.rows), lines = round_up(right.columns, TILE_COLUMNS);
    if (right.column_stride == 1) {
        pack_columns(packed->words, TILE_COLUMNS, panel_size(words), packed->units, right, lines);
        return;
    }
    for (int column = 0; column < lines; column += TILE_COLUMNS) {
        _Alignas(64) float rows[TILE_COLUMNS * LEFT_STRIDE];
        Matrix rest = block_of(right, 0, right.rows, column, right.columns - column);
        pack_rows(rows, packed->units + column, transposed(rest), TILE_COLUMNS);
        float *panel = packed->words + column / TILE_COLUMNS * panel_size(words);
        transpose(matrix_at(panel, words, TILE_COLUMNS),
                  (Matrix){rows, TILE_COLUMNS, words, LEFT_STRIDE, 1});
    }
}

static TARGET void pack_left(PackedLeft *packed, Matrix left) {
    int lines = round_up(left.rows, SUM_ROWS);
    packed->is_transposed = left.column_stride != 1;
    if (packed->is_transposed)
        pack_columns(packed->words, BLOCK_ROWS, TILE_COLUMNS, packed->units, transposed(left),
                     lines);
    else
        pack_rows(packed->words, packed->units, left, lines);
}
