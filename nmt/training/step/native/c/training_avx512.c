// The training kernels for AVX-512, in fp32.
#include "training.h"

#ifdef HAS_X86_KERNELS
#define KERNELS avx512_training
#define NAME "avx512"
#define TARGET FOR_PROCESSORS_WITH("avx512f,avx512bw")
#include "avx512_masks.h"
#include "fp32_words.h"
#include "training_loops.h"
#endif
