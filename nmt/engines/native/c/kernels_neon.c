// The kernels for ARM's NEON with dot products.
#include "kernels.h"

#ifdef HAS_NEON_KERNELS
#include <arm_neon.h>
#include <string.h>

#define KERNELS neon_kernels
#define NAME "neon"
#if defined(__ARM_FEATURE_DOTPROD)
#define TARGET
#elif defined(__clang__)
#define TARGET FOR_PROCESSORS_WITH("dotprod")
#else
#define TARGET FOR_PROCESSORS_WITH("arch=armv8.2-a+dotprod")
#endif
#define OPERATION static ALWAYS_INLINE TARGET

enum { LANES = 4, TILE_ROWS = 5, TILE_VECTORS = 4 };
typedef float32x4_t Floats;
typedef int32x4_t Ints;
typedef int8x16_t Weights, Inputs; // an input of 7 bits is the same with a sign or without

OPERATION Floats repeated(float x) { return vdupq_n_f32(x); }
OPERATION Floats load(const float *from) { return vld1q_f32(from); }
OPERATION void store(float *to, Floats x) { vst1q_f32(to, x); }
OPERATION Floats add(Floats a, Floats b) { return vaddq_f32(a, b); }
OPERATION Floats subtract(Floats a, Floats b) { return vsubq_f32(a, b); }
OPERATION Floats times(Floats a, Floats b) { return vmulq_f32(a, b); }
OPERATION Floats divide(Floats a, Floats b) { return vdivq_f32(a, b); }
OPERATION Floats multiply_add(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
OPERATION Floats greater(Floats a, Floats b) { return vmaxq_f32(a, b); }
OPERATION Floats lesser(Floats a, Floats b) { return vminq_f32(a, b); }
OPERATION Floats rounded(Floats x) { return vrndnq_f32(x); }
OPERATION Floats times_power_of_two(Floats x, Floats whole) {
    uint32x4_t exponent = vshlq_n_u32(vreinterpretq_u32_s32(vcvtq_s32_f32(whole)), 23);
    return vreinterpretq_f32_u32(vaddq_u32(vreinterpretq_u32_f32(x), exponent));
}
OPERATION float first_lane(Floats x) { return vgetq_lane_f32(x, 0); }
OPERATION float sum_of_lanes(Floats x) { return vaddvq_f32(x); }
OPERATION void store_four_sums(float *to, const Floats x[4]) {
    vst1q_f32(to, vpaddq_f32(vpaddq_f32(x[0], x[1]), vpaddq_f32(x[2], x[3])));
}
OPERATION float largest_lane(Floats x) { return vmaxvq_f32(x); }
OPERATION unsigned lanes_above(Floats x, Floats bar) {
    static const uint32_t bits[] = {1, 2, 4, 8};
    return vaddvq_u32(vandq_u32(vcgtq_f32(x, bar), vld1q_u32(bits)));
}
OPERATION Floats load_halves(const Half *from) {
    return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from)));
}
OPERATION void store_halves(Half *to, Floats x) {
    vst1_u16(to, vreinterpret_u16_f16(vcvt_f16_f32(x)));
}
// The load begins early, so that the wanted byte is the highest of its lane.
OPERATION Floats weights_of_input(const int8_t *from) {
    return vcvtq_f32_s32(vshrq_n_s32(vreinterpretq_s32_s8(vld1q_s8(from - (DEPTH - 1))), 24));
}
OPERATION void store_bytes(uint8_t *to, Floats whole) {
    uint16x4_t shorts = vmovn_u32(vcvtq_u32_f32(whole));
    uint32_t bytes = vget_lane_u32(vreinterpret_u32_u8(vmovn_u16(vcombine_u16(shorts, shorts))), 0);
    memcpy(to, &bytes, LANES);
}
OPERATION Ints zero_ints(void) { return vdupq_n_s32(0); }
OPERATION Floats to_floats(Ints x) { return vcvtq_f32_s32(x); }
OPERATION Weights load_weights(const int8_t *from) { return vld1q_s8(from); }
OPERATION Inputs repeated_inputs(const uint8_t *from) {
    int32_t bytes;
    memcpy(&bytes, from, DEPTH);
    return vreinterpretq_s8_s32(vdupq_n_s32(bytes));
}
OPERATION Ints add_products(Ints sums, Inputs x, Weights weights) {
    return vdotq_s32(sums, weights, x);
}

#include "kernel_loops.h"
#endif
