// Products in fp32, where a word is one float.
enum { PER_WORD = 1 };

OPERATION Floats as_words(Floats first, Floats second) {
    (void)second;
    return first;
}
OPERATION Floats add_word_products(Floats sums, Floats a, Floats b) {
    return multiply_add(a, b, sums);
}
