#include "convert.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { CHUNK_FLOATS = 1 << 22 }; // of a tensor, that are in memory at once
// A few rows of embeddings may be zero, such as the padding token's. More mean a failed copy.
enum { FEW_ZERO_ROWS = 8, ZERO_ROWS_SHARE = 20 };

// A tensor, whose rows are read with their columns padded.
typedef struct {
    Conversion *conversion;
    const char *name;
    int rows;
    Axis columns;
    float *chunk;
    int capacity, first, count; // rows of the chunk
    int checked, zero_rows;
} Tensor;

static int padded_index(Axis axis, int index) {
    return index / axis.group * round_up(axis.group, VECTOR) + index % axis.group;
}

static Tensor open_tensor(Conversion *conversion, const char *name, int rows, Axis columns,
                          Arena *arena) {
    int capacity = smaller(rows, larger(1, CHUNK_FLOATS / padded_size(columns)));
    float *chunk =
        allocate_uncleared(arena, (size_t)capacity, padded_size(columns) * sizeof(float));
    return (Tensor){conversion, name, rows, columns, chunk, capacity, 0, 0, 0, 0};
}

static bool is_intact(Tensor *tensor) {
    const char *fault = NULL;
    int columns = tensor->columns.size;
    for (; tensor->checked < tensor->first + tensor->count && !fault; tensor->checked++) {
        const float *values = tensor->chunk + (size_t)(tensor->checked - tensor->first) * columns;
        int finite = 0, zero = 0;
        for (int i = 0; i < columns; i++) {
            finite += values[i] - values[i] == 0;
            zero += values[i] == 0;
        }
        tensor->zero_rows += zero == columns;
        if (finite < columns)
            fault = "holds weights that are not numbers";
        else if (tensor->zero_rows > larger(FEW_ZERO_ROWS, tensor->rows / ZERO_ROWS_SHARE))
            fault = "is partly only zeros";
    }
    if (fault)
        snprintf(tensor->conversion->fault, 2 * NAME_SIZE, "%s %s", tensor->name, fault);
    return !fault;
}

// Return a row, or NULL. The rows must be asked for in order, any number of times over.
static const float *row_of(Tensor *tensor, int row) {
    size_t stride = (size_t)padded_size(tensor->columns);
    if (row < tensor->first || row >= tensor->first + tensor->count) {
        Conversion *conversion = tensor->conversion;
        float *values = tensor->chunk;
        tensor->first = row;
        tensor->count = smaller(tensor->capacity, tensor->rows - row);
        if (!values ||
            !conversion->read(conversion->context, tensor->name, row, tensor->count,
                              tensor->columns.size, values) ||
            !is_intact(tensor))
            return NULL;
        // Spread the groups out, the last first, so that none is overwritten before it has moved.
        size_t group = (size_t)tensor->columns.group, padded = (size_t)round_up((int)group, VECTOR);
        for (size_t index = tensor->count * stride / padded; padded > group && index-- > 0;) {
            memmove(values + index * padded, values + index * group, group * sizeof(float));
            memset(values + index * padded + group, 0, (padded - group) * sizeof(float));
        }
    }
    return tensor->chunk + (row - tensor->first) * stride;
}

static bool fill_table(const Kernels *kernels, const Section *section, Tensor *tensor,
                       char *memory) {
    size_t stride = (size_t)padded_size(section->columns);
    for (int row = 0; row < tensor->rows && *section->name; row++) {
        const float *values = row_of(tensor, row);
        if (!values)
            return false;
        if (section->kind == HALVES)
            kernels->to_halves(values, (Half *)memory + row * stride, (int)stride);
        for (size_t i = 0; i < stride && section->kind == FLOATS; i++)
            ((float *)memory)[row * stride + i] = values[i] * section->factor;
    }
    return true;
}

// What the rows of the output layer all share changes no probability, and would waste the integers'
// range. It is rounded to halves here, so that the same mean is taken out of the precise logits.
static bool find_mean(const Model *model, Tensor *tensor, float *mean) {
    int width = model->padded_width;
    for (int row = 0; row < tensor->rows; row++) {
        const float *weights = row_of(tensor, row);
        if (!weights)
            return false;
        for (int i = 0; i < width; i++)
            mean[i] += weights[i] / (float)tensor->rows;
    }
    model->kernels->to_halves(mean, model->mean_output, width);
    memset(mean, 0, (size_t)width * sizeof(float));
    model->kernels->add_halves(mean, model->mean_output, 1, width);
    return true;
}

static bool read_centred(Tensor *tensor, int row, const float *mean, float *centred) {
    const float *weights = row_of(tensor, row);
    for (int i = 0, count = weights ? padded_size(tensor->columns) : 0; i < count; i++)
        centred[i] = weights[i] - mean[i];
    return weights;
}

// In one order on every processor, so that all of them round the weights alike.
static float sum_of_squares(const float *x, int count) {
    float sums[VECTOR] = {0}, total = 0;
    for (int start = 0; start < count; start += VECTOR)
        for (int i = 0; i < VECTOR; i++)
            sums[i] += x[start + i] * x[start + i];
    for (int i = 0; i < VECTOR; i++)
        total += sums[i];
    return total;
}

// Return the largest sum of the weights of one sign that share a lane of 16 bits.
static float largest_short_sum(const float *weights, int count) {
    float largest = 0;
    for (; count > 0; count -= SHORT_SUM, weights += SHORT_SUM) {
        float sizes[DEPTH] = {0}, sums[DEPTH] = {0};
        for (int start = 0; start < SHORT_SUM; start += DEPTH) {
            for (int i = 0; i < DEPTH; i++) {
                sizes[i] += fabsf(weights[start + i]);
                sums[i] += weights[start + i];
            }
        }
        for (int i = 0; i < DEPTH; i += 2) {
            float larger_side = (sizes[i] + sizes[i + 1] + fabsf(sums[i] + sums[i + 1])) / 2;
            largest = larger_side > largest ? larger_side : largest;
        }
    }
    return largest;
}

// Round one output's weights into their panel. They are overwritten, and `scratch` is (inputs).
static void pack_row(const Kernels *kernels, float *weights, int output, float *scratch,
                     Linear *layer) {
    int inputs = layer->inputs, panel = kernels->panel, sum = 0;
    for (int i = 0; i < inputs; i++) {
        weights[i] /= layer->input_scales[i];
        scratch[i] = fabsf(weights[i]);
    }
    // Rounding may add half a step for each of a lane's weights.
    float for_sums = largest_short_sum(weights, inputs) / (MOST_IN_SHORT_SUM - SHORT_SUM / 4);
    float for_bytes = kernels->maximum(scratch, inputs) / 127;
    float scale = (for_sums > for_bytes ? for_sums : for_bytes) + 1e-30f, inverse = 1 / scale;
    int8_t *packed = layer->weights + (size_t)(output - output % panel) * inputs;
    packed += output % panel * DEPTH;
    int8_t *rounded = (int8_t *)scratch;
    for (int i = 0; i < inputs; i++) {
        float shifted = weights[i] * inverse + 128.5f; // positive, so that truncating rounds it
        shifted = shifted > 1 ? shifted : 1;           // this also turns a NaN into a number
        rounded[i] = (int8_t)((int)(shifted < 255 ? shifted : 255) - 128);
        sum += rounded[i];
    }
    for (int i = 0; i < inputs; i += DEPTH)
        memcpy(packed + i * panel, rounded + i, DEPTH);
    layer->scales[output] = scale;
    layer->sums[output] = scale * (float)sum;
}

static bool fill_weights(const Model *model, const Section *section, Tensor *tensor, Arena *arena) {
    Linear *layer = section->owner;
    int inputs = layer->inputs, rows = tensor->rows;
    float *mean = allocate(arena, 3 * (size_t)inputs, sizeof(float));
    if (!mean || (section->kind == OUTPUT_LAYER && !find_mean(model, tensor, mean)))
        return false;
    float *weights = mean + inputs, *scratch = weights + inputs;
    // Give each input the typical size of its column, with every row counting alike.
    for (int row = 0; row < rows; row++) {
        if (!read_centred(tensor, row, mean, weights))
            return false;
        float share = 1 / (sum_of_squares(weights, inputs) + 1e-30f);
        for (int i = 0; i < inputs; i++)
            layer->input_scales[i] += weights[i] * weights[i] * share;
    }
    // The floor is for a column so small that its squares have come out as zero.
    for (int i = 0; i < inputs; i++)
        layer->input_scales[i] =
            sqrtf(layer->input_scales[i] * (float)inputs / (float)rows) + 1e-10f;
    for (int row = 0; row < rows; row++) {
        if (!read_centred(tensor, row, mean, weights))
            return false;
        pack_row(model->kernels, weights, padded_index(section->rows, row), scratch, layer);
    }
    return true;
}

static bool fill_linear(const Model *model, const Section *section, Tensor *tensor, Arena *arena) {
    Linear *layer = section->owner;
    if (!fill_weights(model, section, tensor, arena))
        return false;
    if (*section->bias_name) {
        Tensor bias = open_tensor(tensor->conversion, section->bias_name, 1, section->rows, arena);
        if (!row_of(&bias, 0))
            return false;
        memcpy(layer->bias, bias.chunk, (size_t)padded_size(section->rows) * sizeof(float));
    }
    for (int output = 0; output < section->scaled_rows; output++) {
        layer->scales[output] *= section->factor;
        layer->sums[output] *= section->factor;
        layer->bias[output] *= section->factor;
    }
    for (int padding = tensor->rows; section->kind == OUTPUT_LAYER && padding < layer->outputs;
         padding++)
        layer->bias[padding] = RULED_OUT;
    return true;
}

static bool convert_section(void *context, Model *model, const Section *section) {
    Conversion *conversion = context;
    Arena arena = {0};
    size_t size = section_size(section);
    char *memory = allocate(&arena, size, 1);
    Tensor tensor =
        open_tensor(conversion, section->name, section->rows.size, section->columns, &arena);
    bool is_done = !arena.failed;
    if (is_done) {
        point_into_section(model, section, memory);
        bool is_table = section->kind == FLOATS || section->kind == HALVES;
        is_done = is_table ? fill_table(model->kernels, section, &tensor, memory)
                           : fill_linear(model, section, &tensor, &arena);
    }
    is_done = is_done && conversion->write(conversion->context, memory, size);
    free_arena(&arena);
    return is_done;
}

bool convert_weights(const Shape *shape, const Kernels *kernels, Conversion *conversion) {
    Model *model = new_model(shape, kernels);
    bool is_done = model && visit_sections(model, convert_section, conversion);
    if (model)
        free_model(model);
    return is_done;
}
