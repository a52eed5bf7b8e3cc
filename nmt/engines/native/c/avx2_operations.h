// The operations on AVX2's vectors, which kernels_portable.c describes.
#include <immintrin.h>
#include <string.h>

#define OPERATION static ALWAYS_INLINE TARGET

enum { LANES = 8, TILE_VECTORS = 2 };
typedef __m256 Floats;
typedef __m256i Weights, Inputs;
#ifdef __GNUC__
// To GCC, __m256i holds 64-bit numbers. With that type it would keep two copies of every sum.
typedef int32_t Ints __attribute__((vector_size(32)));
#define AS_INTS(x) ((Ints)(x))
#define AS_REGISTER(x) ((__m256i)(x))
#else
typedef __m256i Ints;
#define AS_INTS(x) (x)
#define AS_REGISTER(x) (x)
#endif

OPERATION Floats repeated(float x) { return _mm256_set1_ps(x); }
OPERATION Floats load(const float *from) { return _mm256_loadu_ps(from); }
OPERATION void store(float *to, Floats x) { _mm256_storeu_ps(to, x); }
OPERATION Floats add(Floats a, Floats b) { return _mm256_add_ps(a, b); }
OPERATION Floats subtract(Floats a, Floats b) { return _mm256_sub_ps(a, b); }
OPERATION Floats times(Floats a, Floats b) { return _mm256_mul_ps(a, b); }
OPERATION Floats divide(Floats a, Floats b) { return _mm256_div_ps(a, b); }
OPERATION Floats multiply_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
OPERATION Floats greater(Floats a, Floats b) { return _mm256_max_ps(a, b); }
OPERATION Floats lesser(Floats a, Floats b) { return _mm256_min_ps(a, b); }
OPERATION Floats to_floats(Ints x) { return _mm256_cvtepi32_ps(AS_REGISTER(x)); }
OPERATION Inputs repeated_inputs(const uint8_t *from) {
    int32_t bytes;
    memcpy(&bytes, from, DEPTH);
    return _mm256_set1_epi32(bytes);
}
OPERATION Floats rounded(Floats x) {
    return _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}
OPERATION Floats times_power_of_two(Floats x, Floats whole) {
    __m256i exponent = _mm256_slli_epi32(_mm256_cvtps_epi32(whole), 23);
    return _mm256_castsi256_ps(_mm256_add_epi32(_mm256_castps_si256(x), exponent));
}
OPERATION float first_lane(Floats x) { return _mm256_cvtss_f32(x); }
OPERATION float sum_of_lanes(Floats x) {
    __m128 half = _mm_add_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
    half = _mm_add_ps(half, _mm_movehl_ps(half, half));
    return _mm_cvtss_f32(_mm_add_ss(half, _mm_movehdup_ps(half)));
}
OPERATION void store_four_sums(float *to, const Floats x[4]) {
    Floats low = add(_mm256_unpacklo_ps(x[0], x[1]), _mm256_unpackhi_ps(x[0], x[1]));
    Floats high = add(_mm256_unpacklo_ps(x[2], x[3]), _mm256_unpackhi_ps(x[2], x[3]));
    Floats sums = add(_mm256_shuffle_ps(low, high, 0x44), _mm256_shuffle_ps(low, high, 0xee));
    _mm_storeu_ps(to, _mm_add_ps(_mm256_castps256_ps128(sums), _mm256_extractf128_ps(sums, 1)));
}
OPERATION float largest_lane(Floats x) {
    __m128 half = _mm_max_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
    half = _mm_max_ps(half, _mm_movehl_ps(half, half));
    return _mm_cvtss_f32(_mm_max_ss(half, _mm_movehdup_ps(half)));
}
OPERATION unsigned lanes_above(Floats x, Floats bar) {
    return (unsigned)_mm256_movemask_ps(_mm256_cmp_ps(x, bar, _CMP_GT_OQ));
}
OPERATION void store_bytes(uint8_t *to, Floats whole) {
    __m256i ints = _mm256_cvtps_epi32(whole);
    __m128i shorts =
        _mm_packs_epi32(_mm256_castsi256_si128(ints), _mm256_extracti128_si256(ints, 1));
    _mm_storel_epi64((__m128i *)to, _mm_packus_epi16(shorts, shorts));
}
OPERATION Ints zero_ints(void) { return AS_INTS(_mm256_setzero_si256()); }
OPERATION Weights load_weights(const int8_t *from) {
    return _mm256_loadu_si256((const __m256i *)from);
}
