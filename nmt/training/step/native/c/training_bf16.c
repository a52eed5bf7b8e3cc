// The training kernels for AVX-512, with the operands of products rounded to bf16.
#include "training.h"

#ifdef HAS_BF16_KERNELS
#define KERNELS bf16_training
#define NAME "bf16"
#define TARGET FOR_PROCESSORS_WITH("avx512f,avx512bw,avx512bf16")
#include "avx512_masks.h"
#include "float_sums.h"

enum { PER_WORD = 2 };

// bf16 is the upper half of a float. Adding half of its last place first rounds to the nearest.
OPERATION Floats as_words(Floats first, Floats second) {
    __m512i half = _mm512_set1_epi32(0x8000);
    __m512i low = _mm512_srli_epi32(_mm512_add_epi32(_mm512_castps_si512(first), half), 16);
    __m512i high = _mm512_add_epi32(_mm512_castps_si512(second), half);
    return _mm512_castsi512_ps(_mm512_mask_mov_epi16(low, 0xaaaaaaaa, high));
}
OPERATION Sums add_word_products(Sums sums, Floats a, Floats b) {
    return _mm512_dpbf16_ps(sums, (__m512bh)a, (__m512bh)b);
}

#include "training_loops.h"
#endif
