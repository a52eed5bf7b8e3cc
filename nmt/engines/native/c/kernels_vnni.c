// The kernels for AVX-512 with VNNI, which multiplies and sums bytes in one instruction.
#include "kernels.h"

#ifdef HAS_X86_KERNELS
#define KERNELS vnni_kernels
#define NAME "vnni"
#define TARGET FOR_PROCESSORS_WITH("avx512f,avx512bw,avx512vnni")
#include "avx512_operations.h"

enum { TILE_ROWS = 6 };

OPERATION Ints add_products(Ints sums, Inputs x, Weights weights) {
    return AS_INTS(_mm512_dpbusd_epi32(AS_REGISTER(sums), x, weights));
}

#include "kernel_loops.h"
#endif
