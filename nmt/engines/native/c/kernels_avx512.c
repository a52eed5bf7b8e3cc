// The kernels for AVX-512 without VNNI.
#include "kernels.h"

#ifdef HAS_X86_KERNELS
#define KERNELS avx512_kernels
#define NAME "avx512"
#define TARGET FOR_PROCESSORS_WITH("avx512f,avx512bw")
#include "avx512_operations.h"

enum { TILE_ROWS = 5 };

OPERATION Ints add_products(Ints sums, Inputs x, Weights weights) {
    __m512i pairs = _mm512_maddubs_epi16(x, weights);
    return AS_INTS(
        _mm512_add_epi32(AS_REGISTER(sums), _mm512_madd_epi16(pairs, _mm512_set1_epi16(1))));
}

#include "kernel_loops.h"
#endif
