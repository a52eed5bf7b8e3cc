// The training kernels for AVX2, with the operands of products rounded to 16-bit integers.
#include "training.h"

#ifdef HAS_X86_KERNELS
#define KERNELS int16_training
#define NAME "int16"
#define TARGET FOR_PROCESSORS_WITH("avx2,fma")
#include "avx2_masks.h"

enum { PER_WORD = 2, HAS_UNITS = true };
typedef Ints Sums;

OPERATION Floats as_words(Floats first, Floats second) {
    __m256i high = _mm256_slli_epi32(_mm256_cvtps_epi32(second), 16);
    return _mm256_castsi256_ps(_mm256_blend_epi16(_mm256_cvtps_epi32(first), high, 0xaa));
}
OPERATION Sums zero_sums(void) { return zero_ints(); }
OPERATION Sums add_word_products(Sums sums, Floats a, Floats b) {
    __m256i products = _mm256_madd_epi16(_mm256_castps_si256(a), _mm256_castps_si256(b));
    return AS_INTS(_mm256_add_epi32(AS_REGISTER(sums), products));
}
OPERATION Floats as_floats(Sums sums) { return to_floats(sums); }

#include "training_loops.h"
#endif
