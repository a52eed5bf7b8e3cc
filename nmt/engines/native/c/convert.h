// Make the block of weights that model.h describes, one section at a time, from a model's tensors.
#ifndef NMT_CONVERT_H
#define NMT_CONVERT_H

#include "model.h"

typedef struct {
    // Fill `values` with `count` rows of a tensor that has `columns` numbers in each row.
    bool (*read)(void *context, const char *name, int first, int count, int columns, float *values);
    bool (*write)(void *context, const char *bytes, size_t size);
    void *context;
    char fault[2 * NAME_SIZE]; // what is wrong with a tensor, if that ends the conversion
} Conversion;

// Return false if a call fails, a tensor is damaged, or memory runs out.
bool convert_weights(const Shape *shape, const Kernels *kernels, Conversion *conversion);

#endif
