// The kernels for AVX2 with FMA and F16C.
#include "kernels.h"

#ifdef HAS_X86_KERNELS
#define KERNELS avx2_kernels
#define NAME "avx2"
#define TARGET FOR_PROCESSORS_WITH("avx2,fma,f16c")
#include "avx2_operations.h"

#define SHORT_SUMS
enum { TILE_ROWS = 3 };
typedef __m256i Shorts;

// Each lane of 16 bits gets two products. Widening takes a multiplication too, and so is put off.
OPERATION Shorts short_products(Inputs x, Weights weights) {
    return _mm256_maddubs_epi16(x, weights);
}
OPERATION Shorts add_shorts(Shorts a, Shorts b) { return _mm256_add_epi16(a, b); }
OPERATION Ints add_widened(Ints sums, Shorts x) {
    __m256i wide = _mm256_madd_epi16(x, _mm256_set1_epi16(1));
    return AS_INTS(_mm256_add_epi32(AS_REGISTER(sums), wide));
}
// The load begins early, so that the wanted byte is the highest of its lane.
OPERATION Floats weights_of_input(const int8_t *from) {
    return _mm256_cvtepi32_ps(_mm256_srai_epi32(load_weights(from - (DEPTH - 1)), 24));
}
OPERATION Floats load_halves(const Half *from) {
    return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)from));
}
OPERATION void store_halves(Half *to, Floats x) {
    _mm_storeu_si128((__m128i *)to, _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

#include "kernel_loops.h"
#endif
