// Transposing in squares of 8 by 8, which every set's processor can do in AVX's registers.

enum { SQUARE = 8 };

// Strides are in floats. Any 32 bits are moved unchanged.
OPERATION void transpose_square(float *to, ptrdiff_t to_stride, const float *from,
                                ptrdiff_t from_stride) {
    UNROLLED for (int column = 0; column < SQUARE; column += 4) {
        __m256 x[4]; // four columns of a row, beside those of the fourth row below it
        UNROLLED for (int row = 0; row < 4; row++) {
            const float *upper = from + row * from_stride + column;
            x[row] = _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(upper)),
                                          _mm_loadu_ps(upper + 4 * from_stride), 1);
        }
        __m256 low[2] = {_mm256_unpacklo_ps(x[0], x[1]), _mm256_unpacklo_ps(x[2], x[3])};
        __m256 high[2] = {_mm256_unpackhi_ps(x[0], x[1]), _mm256_unpackhi_ps(x[2], x[3])};
        float *rows = to + column * to_stride;
        _mm256_storeu_ps(rows, _mm256_shuffle_ps(low[0], low[1], 0x44));
        _mm256_storeu_ps(rows + to_stride, _mm256_shuffle_ps(low[0], low[1], 0xee));
        _mm256_storeu_ps(rows + 2 * to_stride, _mm256_shuffle_ps(high[0], high[1], 0x44));
        _mm256_storeu_ps(rows + 3 * to_stride, _mm256_shuffle_ps(high[0], high[1], 0xee));
    }
}

// The matrices must not overlap.
static TARGET void transpose(Matrix to, Matrix from) {
    if (from.rows < SQUARE || from.columns < SQUARE) {
        for (int row = 0; row < from.rows; row++)
            for (int column = 0; column < from.columns; column++)
                row_of(to, column)[row] = row_of(from, row)[column];
        return;
    }
    for (int i = 0; i < from.rows; i += SQUARE) {
        for (int j = 0; j < from.columns; j += SQUARE) {
            // The last square of each side is moved back to fit, and so repeats some of the work.
            int row = smaller(i, from.rows - SQUARE), column = smaller(j, from.columns - SQUARE);
            transpose_square(row_of(to, column) + row, to.row_stride, row_of(from, row) + column,
                             from.row_stride);
        }
    }
}
