// The training kernels for AVX2 with FMA, in fp32.
#include "training.h"

#ifdef HAS_X86_KERNELS
#define KERNELS avx2_training
#define NAME "avx2"
#define TARGET FOR_PROCESSORS_WITH("avx2,fma")
#include "avx2_masks.h"
#include "fp32_words.h"
#include "training_loops.h"
#endif
