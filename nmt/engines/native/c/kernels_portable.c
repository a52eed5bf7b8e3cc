// The kernels in plain C, for any processor. A vector here is a single number.
#include <math.h>
#include <string.h>

#include "halves.h"
#include "kernels.h"

#define KERNELS portable_kernels
#define NAME "portable"
#define TARGET
#define OPERATION static ALWAYS_INLINE TARGET

enum { LANES = 1, TILE_ROWS = 4, TILE_VECTORS = 4 };
typedef float Floats;
typedef int32_t Ints;
typedef const int8_t *Weights;
typedef const uint8_t *Inputs;

OPERATION Floats repeated(float x) { return x; }
OPERATION Floats load(const float *from) { return *from; }
OPERATION void store(float *to, Floats x) { *to = x; }
OPERATION Floats add(Floats a, Floats b) { return a + b; }
OPERATION Floats subtract(Floats a, Floats b) { return a - b; }
OPERATION Floats times(Floats a, Floats b) { return a * b; }
OPERATION Floats divide(Floats a, Floats b) { return a / b; }
OPERATION Floats multiply_add(Floats a, Floats b, Floats c) { return a * b + c; }
OPERATION Floats greater(Floats a, Floats b) { return a > b ? a : b; }
OPERATION Floats lesser(Floats a, Floats b) { return a < b ? a : b; }
OPERATION Floats rounded(Floats x) { return rintf(x); }
OPERATION float first_lane(Floats x) { return x; }
OPERATION float sum_of_lanes(Floats x) { return x; }
OPERATION float largest_lane(Floats x) { return x; }
OPERATION Floats load_halves(const Half *from) { return from_half(*from); }
OPERATION void store_halves(Half *to, Floats x) { *to = to_half(x); }
OPERATION Ints zero_ints(void) { return 0; }
OPERATION Floats to_floats(Ints x) { return (float)x; }
OPERATION Weights load_weights(const int8_t *from) { return from; }

// A bit for each lane that is above `bar`, the first lane's lowest.
OPERATION unsigned lanes_above(Floats x, Floats bar) { return x > bar; }

// Each lane's weight for one input, given the first lane's. The others are DEPTH bytes apart.
OPERATION Floats weights_of_input(const int8_t *from) { return *from; }

// The sum of the lanes of each of four vectors.
OPERATION void store_four_sums(float *to, const Floats x[4]) { memcpy(to, x, 4 * sizeof(float)); }

// x * 2^whole, for a whole number from -100 to 100.
OPERATION Floats times_power_of_two(Floats x, Floats whole) {
    uint32_t bits = (uint32_t)(lesser(greater(whole, -100), 100) + 127) << 23;
    float power;
    memcpy(&power, &bits, sizeof power);
    return x * power;
}

// Store whole numbers from 0 to 127 as bytes. A damaged model's NaN may become any byte.
OPERATION void store_bytes(uint8_t *to, Floats whole) {
    *to = (uint8_t)lesser(greater(whole, 0), 127);
}

// The same DEPTH inputs for every lane.
OPERATION Inputs repeated_inputs(const uint8_t *from) { return from; }

// Add to each lane the DEPTH products of the inputs with that lane's weights.
OPERATION Ints add_products(Ints sums, Inputs x, Weights weights) {
    return sums + x[0] * weights[0] + x[1] * weights[1] + x[2] * weights[2] + x[3] * weights[3];
}

#include "kernel_loops.h"
