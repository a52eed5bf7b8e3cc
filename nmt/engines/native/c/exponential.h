// Exponentials of a vector. Include this after the operations of an instruction set.

// 2^x, to one part in 10,000.
static ALWAYS_INLINE TARGET Floats power_of_two(Floats x) {
    x = greater(x, repeated(-100.0f));
    Floats whole = rounded(x), rest = subtract(x, whole);
    Floats power = multiply_add(repeated(0.05517167f), rest, repeated(0.24261112f));
    power = multiply_add(power, rest, repeated(0.69326099f));
    return times_power_of_two(multiply_add(power, rest, repeated(0.99992807f)), whole);
}

// x / (1 + e^-y)
static ALWAYS_INLINE TARGET Floats gated(Floats x, Floats y) {
    Floats exponent = lesser(times(y, repeated(-LOG2_E)), repeated(100));
    return divide(x, add(repeated(1), power_of_two(exponent)));
}
