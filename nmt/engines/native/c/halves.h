// Floats of 16 bits, for where the processor's own conversions are not at hand.
#ifndef NMT_HALVES_H
#define NMT_HALVES_H

#include <stdint.h>
#include <string.h>

static inline float from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// With no branch, so that the compiler can convert many at once.
static inline float from_half(uint32_t half) {
    uint32_t exponent = half & 0x7c00, bits = ((half & 0x7fff) << 13) + (112u << 23);
    // A number too small for an exponent is read with the least one, less what that adds.
    float size =
        from_bits(bits + ((uint32_t)(exponent == 0) << 23) + (exponent == 0x7c00) * (112u << 23));
    size -= from_bits((exponent == 0) * (113u << 23));
    return size * from_bits(0x3f800000 | (half & 0x8000) << 16);
}

// To the nearest, and in a tie to the even one. `value` must be no larger than the largest half.
static inline uint16_t to_half(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint32_t sign = bits >> 16 & 0x8000, size = bits & 0x7fffffff;
    if (size >= 113u << 23)
        return (uint16_t)(sign | (size - (112u << 23) + 0xfff + (size >> 13 & 1)) >> 13);
    float shifted = from_bits(size) + 0.5f; // too small for an exponent: the addition rounds it
    memcpy(&bits, &shifted, sizeof bits);
    return (uint16_t)(sign | (bits - (126u << 23)));
}

#endif
