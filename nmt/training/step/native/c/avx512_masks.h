// What the two sets of training kernels for AVX-512 share.
#include "avx512_operations.h"

enum { SUM_ROWS = 8 };

OPERATION __mmask16 first_lanes(int count) { return (__mmask16)((1u << count) - 1); }
OPERATION Floats load_some(const float *from, int count, float others) {
    return count >= LANES ? load(from)
                          : _mm512_mask_loadu_ps(repeated(others), first_lanes(count), from);
}
OPERATION void store_some(float *to, int count, Floats x) {
    if (count >= LANES)
        store(to, x);
    else
        _mm512_mask_storeu_ps(to, first_lanes(count), x);
}
OPERATION Floats where_positive(Floats x, Floats y) {
    return _mm512_maskz_mov_ps(_mm512_cmp_ps_mask(x, repeated(0), _CMP_GT_OQ), y);
}
