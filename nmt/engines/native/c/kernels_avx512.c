// The kernels for AVX-512 without VNNI.
#include "kernels.h"

#ifdef HAS_X86_KERNELS
#define KERNELS avx512_kernels
#define NAME "avx512"
#define TARGET FOR_PROCESSORS_WITH("avx512f,avx512bw")
#include "avx512_operations.h"

#define SHORT_SUMS
enum { TILE_ROWS = 3 };
typedef __m512i Shorts;

OPERATION Shorts short_products(Inputs x, Weights weights) {
    return _mm512_maddubs_epi16(x, weights);
}
OPERATION Shorts add_shorts(Shorts a, Shorts b) { return _mm512_add_epi16(a, b); }
OPERATION Ints add_widened(Ints sums, Shorts x) {
    __m512i wide = _mm512_madd_epi16(x, _mm512_set1_epi16(1));
    return AS_INTS(_mm512_add_epi32(AS_REGISTER(sums), wide));
}

#include "kernel_loops.h"
#endif
