// Ask the processor which kernels it can run.
#include "kernels.h"

#if defined(HAS_X86_KERNELS) && defined(_MSC_VER)
#include <intrin.h>

static int list_vector_kernels(const Kernels **usable) {
    int basic[4], extended[4], count = 0;
    __cpuid(basic, 1);
    __cpuidex(extended, 7, 0);
    // The operating system must save the wider registers, too.
    unsigned long long saved = basic[2] >> 27 & 1 ? _xgetbv(0) : 0;
    bool avx2 = (saved & 0x06) == 0x06 && extended[1] >> 5 & 1 && basic[2] >> 12 & 1;
    bool avx512 = avx2 && (saved & 0xe0) == 0xe0 && extended[1] >> 16 & 1 && extended[1] >> 30 & 1;
    if (avx512 && extended[2] >> 11 & 1)
        usable[count++] = &vnni_kernels;
    if (avx512)
        usable[count++] = &avx512_kernels;
    if (avx2)
        usable[count++] = &avx2_kernels;
    return count;
}

#elif defined(HAS_X86_KERNELS)

static int list_vector_kernels(const Kernels **usable) {
    int count = 0;
    bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw");
    if (avx512 && __builtin_cpu_supports("avx512vnni"))
        usable[count++] = &vnni_kernels;
    if (avx512)
        usable[count++] = &avx512_kernels;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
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
