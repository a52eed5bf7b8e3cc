// Ask an x86 processor which vector instructions it has.
#ifndef NMT_X86_FEATURES_H
#define NMT_X86_FEATURES_H

#include <stdbool.h>

#ifdef _MSC_VER
#include <intrin.h>

// A bit of what CPUID answers in a register: 1 is EBX, and 2 is ECX.
static inline bool has_bit(int leaf, int index, int bit) {
    int registers[4];
    __cpuidex(registers, leaf, 0);
    return registers[index] >> bit & 1;
}

// The operating system must save the wider registers, too.
static inline bool saves(unsigned state) {
    return has_bit(1, 2, 27) && (_xgetbv(0) & state) == state;
}

static inline bool has_avx2(void) {
    return saves(0x06) && has_bit(7, 1, 5) && has_bit(1, 2, 12) && has_bit(1, 2, 29);
}

static inline bool has_avx512(void) {
    return saves(0xe6) && has_bit(7, 1, 16) && has_bit(7, 1, 30);
}

static inline bool has_vnni(void) { return has_avx512() && has_bit(7, 2, 11); }

#else
#include <cpuid.h>

static inline bool has_avx2(void) {
    unsigned unused, features = 0; // older compilers have no name for F16C
    __get_cpuid(1, &unused, &unused, &features, &unused);
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && (features & bit_F16C);
}

static inline bool has_avx512(void) {
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw");
}

static inline bool has_vnni(void) { return has_avx512() && __builtin_cpu_supports("avx512vnni"); }

#endif
#endif
