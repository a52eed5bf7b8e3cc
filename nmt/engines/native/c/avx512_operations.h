// The operations on AVX-512's vectors, which kernels_portable.c describes.
#include <immintrin.h>
#include <string.h>

#define OPERATION static ALWAYS_INLINE TARGET

enum { LANES = 16, TILE_VECTORS = 4 };
typedef __m512 Floats;
typedef __m512i Weights, Inputs;
#ifdef __GNUC__
// To GCC, __m512i holds 64-bit numbers. With that type it would keep two copies of every sum.
typedef int32_t Ints __attribute__((vector_size(64)));
#define AS_INTS(x) ((Ints)(x))
#define AS_REGISTER(x) ((__m512i)(x))
#else
typedef __m512i Ints;
#define AS_INTS(x) (x)
#define AS_REGISTER(x) (x)
#endif

OPERATION Floats repeated(float x) { return _mm512_set1_ps(x); }
OPERATION Floats load(const float *from) { return _mm512_loadu_ps(from); }
OPERATION void store(float *to, Floats x) { _mm512_storeu_ps(to, x); }
OPERATION Floats add(Floats a, Floats b) { return _mm512_add_ps(a, b); }
OPERATION Floats subtract(Floats a, Floats b) { return _mm512_sub_ps(a, b); }
OPERATION Floats times(Floats a, Floats b) { return _mm512_mul_ps(a, b); }
OPERATION Floats divide(Floats a, Floats b) { return _mm512_div_ps(a, b); }
OPERATION Floats multiply_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
OPERATION Floats greater(Floats a, Floats b) { return _mm512_max_ps(a, b); }
OPERATION Floats lesser(Floats a, Floats b) { return _mm512_min_ps(a, b); }
OPERATION Floats to_floats(Ints x) { return _mm512_cvtepi32_ps(AS_REGISTER(x)); }
OPERATION Inputs repeated_inputs(const uint8_t *from) {
    int32_t bytes;
    memcpy(&bytes, from, DEPTH);
    return _mm512_set1_epi32(bytes);
}
OPERATION Floats rounded(Floats x) {
    return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}
OPERATION Floats times_power_of_two(Floats x, Floats whole) { return _mm512_scalef_ps(x, whole); }
OPERATION float first_lane(Floats x) { return _mm512_cvtss_f32(x); }
OPERATION float sum_of_lanes(Floats x) { return _mm512_reduce_add_ps(x); }
OPERATION void store_four_sums(float *to, const Floats x[4]) {
    Floats low = add(_mm512_unpacklo_ps(x[0], x[1]), _mm512_unpackhi_ps(x[0], x[1]));
    Floats high = add(_mm512_unpacklo_ps(x[2], x[3]), _mm512_unpackhi_ps(x[2], x[3]));
    Floats sums = add(_mm512_shuffle_ps(low, high, 0x44), _mm512_shuffle_ps(low, high, 0xee));
    sums = add(sums, _mm512_shuffle_f32x4(sums, sums, 0xee));
    _mm_storeu_ps(to, _mm_add_ps(_mm512_castps512_ps128(sums), _mm512_extractf32x4_ps(sums, 1)));
}
OPERATION float largest_lane(Floats x) { return _mm512_reduce_max_ps(x); }
OPERATION unsigned lanes_above(Floats x, Floats bar) {
    return _mm512_cmp_ps_mask(x, bar, _CMP_GT_OQ);
}
OPERATION void store_bytes(uint8_t *to, Floats whole) {
    _mm_storeu_si128((__m128i *)to, _mm512_cvtepi32_epi8(_mm512_cvtps_epi32(whole)));
}
OPERATION Ints zero_ints(void) { return AS_INTS(_mm512_setzero_si512()); }
OPERATION Weights load_weights(const int8_t *from) { return _mm512_loadu_si512(from); }
// The load begins early, so that the wanted byte is the highest of its lane.
OPERATION Floats weights_of_input(const int8_t *from) {
    return _mm512_cvtepi32_ps(_mm512_srai_epi32(load_weights(from - (DEPTH - 1)), 24));
}
OPERATION Floats load_halves(const Half *from) {
    return _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)from));
}
OPERATION void store_halves(Half *to, Floats x) {
    _mm256_storeu_si256((__m256i *)to, _mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}
