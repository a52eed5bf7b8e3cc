// Ask the processor which kernels it can run.
#include "kernels.h"

#if defined(HAS_X86_KERNELS)
#include "x86_features.h"

static int list_vector_kernels(const Kernels **usable) {
    int count = 0;
    if (has_vnni())
        usable[count++] = &vnni_kernels;
    if (has_avx512())
        usable[count++] = &avx512_kernels;
    if (has_avx2())
        usable[count++] = &avx2_kernels;
    return count;
}

#elif defined(HAS_NEON_KERNELS) && defined(__linux__)
#include <sys/auxv.h>

static int list_vector_kernels(const Kernels **usable) {
    usable[0] = &neon_kernels;
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP ? 1 : 0;
}

#elif defined(HAS_NEON_KERNELS) && defined(__APPLE__)

static int list_vector_kernels(const Kernels **usable) {
    usable[0] = &neon_kernels; // every Mac with an ARM processor has the dot products
    return 1;
}

#else

static int list_vector_kernels(const Kernels **usable) {
    (void)usable;
    return 0;
}

#endif

const Kernels *usable_kernels(int index) {
    const Kernels *usable[4];
    int count = list_vector_kernels(usable);
    usable[count++] = &portable_kernels;
    return index >= 0 && index < count ? usable[index] : NULL;
}
