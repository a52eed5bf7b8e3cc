// Products in fp32, where a word is one float.
#include "float_sums.h"

enum { PER_WORD = 1 };

OPERATION Floats as_words(Floats first, Floats second) {
    (void)second;
    return first;
}
OPERATION Sums add_word_products(Sums sums, Floats a, Floats b) { return multiply_add(a, b, sums); }
