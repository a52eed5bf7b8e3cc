// What the two sets of training kernels for AVX2 share.
#include "avx2_operations.h"

enum { SUM_ROWS = 6 };

OPERATION __m256i first_lanes(int count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}
OPERATION Floats load_some(const float *from, int count, float others) {
    if (count >= LANES)
        return load(from);
    __m256i lanes = first_lanes(count);
    return _mm256_blendv_ps(repeated(others), _mm256_maskload_ps(from, lanes),
                            _mm256_castsi256_ps(lanes));
}
OPERATION void store_some(float *to, int count, Floats x) {
    if (count >= LANES)
        store(to, x);
    else
        _mm256_maskstore_ps(to, first_lanes(count), x);
}
OPERATION Floats where_positive(Floats x, Floats y) {
    return _mm256_and_ps(_mm256_cmp_ps(x, repeated(0), _CMP_GT_OQ), y);
}
