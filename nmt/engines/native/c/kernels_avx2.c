// The kernels for AVX2 with FMA.
#include "kernels.h"

#ifdef HAS_X86_KERNELS
#define KERNELS avx2_kernels
#define NAME "avx2"
#define TARGET FOR_PROCESSORS_WITH("avx2,fma")
#include "avx2_operations.h"

enum { TILE_ROWS = 5 };

OPERATION Ints add_products(Ints sums, Inputs x, Weights weights) {
    __m256i pairs = _mm256_maddubs_epi16(x, weights);
    return AS_INTS(
        _mm256_add_epi32(AS_REGISTER(sums), _mm256_madd_epi16(pairs, _mm256_set1_epi16(1))));
}

#include "kernel_loops.h"
#endif
