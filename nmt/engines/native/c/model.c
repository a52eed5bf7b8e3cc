// Read a model's tensors, pad them, and round its matrices to 8 bits.
#include "model.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STORED_POSITIONS = 256, NAME_SIZE = 128 };

// Once `arena.failed` is set, every step of loading does nothing.
typedef struct {
    Model *model;
    ReadTensor *read;
    void *context;
} Loader;

// One side of a matrix. Each of its groups, such as a head, is padded by itself.
typedef struct {
    int size, group;
} Axis;

static int padded_size(Axis axis) { return axis.size / axis.group * round_up(axis.group, VECTOR); }

static int padded_index(Axis axis, int index) {
    return index / axis.group * round_up(axis.group, VECTOR) + index % axis.group;
}

static Axis whole(int size) { return (Axis){size, size}; }

static float *new_floats(Loader *loader, int count) {
    return allocate(&loader->model->arena, (size_t)count, sizeof(float));
}

// Return the tensor `prefix``name`, with its columns padded; or NULL.
static float *read_rows(Loader *loader, Arena *arena, const char *prefix, const char *name,
                        int rows, Axis columns) {
    char full_name[2 * NAME_SIZE];
    snprintf(full_name, sizeof full_name, "%s%s", prefix, name);
    size_t stride = (size_t)padded_size(columns);
    bool *failed = &loader->model->arena.failed;
    float *values = *failed ? NULL : allocate(arena, (size_t)rows, stride * sizeof(float));
    if (!values || !loader->read(loader->context, full_name, rows, columns.size, values)) {
        *failed = true;
        return NULL;
    }
    // Spread the groups out, the last first, so that none is overwritten before it has moved.
    size_t group = (size_t)columns.group, padded = (size_t)round_up(columns.group, VECTOR);
    for (size_t index = rows * stride / padded; padded > group && index-- > 0;) {
        memmove(values + index * padded, values + index * group, group * sizeof(float));
        memset(values + index * padded + group, 0, (padded - group) * sizeof(float));
    }
    return values;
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

// Give each input the typical size of its column, with every row counting alike.
static void choose_input_scales(const float *matrix, int rows, Linear *layer) {
    for (int row = 0; row < rows; row++) {
        const float *weights = matrix + (size_t)row * layer->inputs;
        float share = 1 / (sum_of_squares(weights, layer->inputs) + 1e-30f);
        for (int i = 0; i < layer->inputs; i++)
            layer->input_scales[i] += weights[i] * weights[i] * share;
    }
    for (int i = 0; i < layer->inputs; i++)
        layer->input_scales[i] = sqrtf(layer->input_scales[i] * (float)layer->inputs / (float)rows);
}

// Round one output's weights into their panel. `scratch` is (inputs).
static void pack_row(const Kernels *kernels, float *weights, int output, float *scratch,
                     Linear *layer) {
    int inputs = layer->inputs, panel = kernels->panel, sum = 0;
    for (int i = 0; i < inputs; i++) {
        weights[i] /= layer->input_scales[i] + 1e-30f;
        scratch[i] = fabsf(weights[i]);
    }
    float scale = kernels->maximum(scratch, inputs) / 127 + 1e-30f, inverse = 1 / scale;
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

// `matrix` is (rows, inputs), and is overwritten. `bias` is padded as the rows will be.
static Linear pack(Loader *loader, float *matrix, const float *bias, Axis rows, int inputs) {
    Model *model = loader->model;
    Linear layer = {.inputs = inputs, .outputs = round_up(padded_size(rows), PANEL)};
    if (model->arena.failed)
        return layer;
    layer.weights = allocate(&model->arena, (size_t)layer.outputs, (size_t)inputs);
    layer.input_scales = new_floats(loader, inputs);
    layer.scales = new_floats(loader, layer.outputs);
    layer.sums = new_floats(loader, layer.outputs);
    layer.bias = new_floats(loader, layer.outputs);
    float *scratch = new_floats(loader, inputs);
    if (model->arena.failed)
        return layer;
    memcpy(layer.bias, bias, (size_t)padded_size(rows) * sizeof(float));
    choose_input_scales(matrix, rows.size, &layer);
    for (int row = 0; row < rows.size; row++) {
        float *weights = matrix + (size_t)row * inputs;
        pack_row(model->kernels, weights, padded_index(rows, row), scratch, &layer);
    }
    return layer;
}

static void scale_outputs(Loader *loader, Linear *layer, int count, float factor) {
    for (int output = 0; output < count && !loader->model->arena.failed; output++) {
        layer->scales[output] *= factor;
        layer->sums[output] *= factor;
        layer->bias[output] *= factor;
    }
}

static Linear load_linear(Loader *loader, const char *prefix, const char *name, Axis rows,
                          Axis columns) {
    char module[NAME_SIZE];
    snprintf(module, sizeof module, "%s%s", prefix, name);
    Arena temporary = {0};
    float *matrix = read_rows(loader, &temporary, module, ".weight", rows.size, columns);
    float *bias = read_rows(loader, &temporary, module, ".bias", 1, rows);
    Linear layer = pack(loader, matrix, bias, rows, padded_size(columns));
    free_arena(&temporary);
    return layer;
}

static Norm load_norm(Loader *loader, const char *prefix, const char *name) {
    char module[NAME_SIZE];
    snprintf(module, sizeof module, "%safter_%s.norm", prefix, name);
    Arena *arena = &loader->model->arena;
    Norm norm = {.width = loader->model->shape.width};
    norm.gain = read_rows(loader, arena, module, ".weight", 1, whole(norm.width));
    norm.bias = read_rows(loader, arena, module, ".bias", 1, whole(norm.width));
    return norm;
}

static void load_layer(Loader *loader, const char *stack, int index, bool has_cross, Layer *layer) {
    const Shape *shape = &loader->model->shape;
    int width = shape->width, head = width / shape->heads;
    Axis stream = whole(width), hidden = whole(shape->feed_forward), heads = {width, head};
    // The queries take in softmax's 1 / sqrt(d_k), and its change of base.
    float query_scale = LOG2_E / sqrtf((float)head);
    char name[NAME_SIZE / 2];
    snprintf(name, sizeof name, "%s.%d.", stack, index);

    Sublayer *own = &layer->self_attention, *network = &layer->feed_forward;
    own->inner = load_linear(loader, name, "self_attention.query_key_value",
                             (Axis){3 * width, head}, stream);
    scale_outputs(loader, &own->inner, padded_size(heads), query_scale);
    own->output = load_linear(loader, name, "self_attention.output", stream, heads);
    own->norm = load_norm(loader, name, "self_attention");

    network->inner = load_linear(loader, name, "feed_forward.inner", hidden, stream);
    network->output = load_linear(loader, name, "feed_forward.output", stream, hidden);
    network->norm = load_norm(loader, name, "feed_forward");
    if (!has_cross)
        return;

    Sublayer *cross = &layer->cross_attention;
    cross->inner = load_linear(loader, name, "cross_attention.query", heads, stream);
    scale_outputs(loader, &cross->inner, padded_size(heads), query_scale);
    cross->output = load_linear(loader, name, "cross_attention.output", stream, heads);
    cross->norm = load_norm(loader, name, "cross_attention");
    layer->source_keys_values =
        load_linear(loader, name, "cross_attention.key_value", (Axis){2 * width, head}, stream);
}

// The output layer is the embeddings. What they all share changes no probability, and would waste
// the integers' range, so it is taken out.
static void load_output(Loader *loader) {
    Model *model = loader->model;
    int rows = model->shape.vocabulary, width = model->padded_width;
    Arena temporary = {0};
    float *bias = read_rows(loader, &temporary, "", "output_bias", 1, whole(rows));
    float *centred = bias ? allocate(&temporary, (size_t)rows, width * sizeof(float)) : NULL;
    float *mean = model->mean_embedding = new_floats(loader, width);
    model->arena.failed |= !centred;
    if (!model->arena.failed) {
        for (size_t start = 0; start < (size_t)rows * width; start += width)
            for (int i = 0; i < width; i++)
                mean[i] += model->embeddings[start + i] / (float)rows;
        for (size_t start = 0; start < (size_t)rows * width; start += width)
            for (int i = 0; i < width; i++)
                centred[start + i] = model->embeddings[start + i] - mean[i];
    }
    model->output = pack(loader, centred, bias, whole(rows), width);
    scale_outputs(loader, &model->output, rows, LOG2_E);
    for (int padding = rows; padding < model->output.outputs && !model->arena.failed; padding++)
        model->output.bias[padding] = RULED_OUT;
    free_arena(&temporary);
}

// PE(pos, 2i) = sin(pos / 10000^(2i/d)), PE(pos, 2i+1) = cos(the same)
static void write_sinusoids(const Model *model, int position, float *x) {
    int half = model->shape.width / 2;
    double angle = position, ratio = pow(10000, -1.0 / half);
    memset(x, 0, (size_t)model->padded_width * sizeof(float));
    for (int i = 0; i < half; i++, angle *= ratio) {
        x[model->shape.sinusoid_halves ? i : 2 * i] = (float)sin(angle);
        x[model->shape.sinusoid_halves ? half + i : 2 * i + 1] = (float)cos(angle);
    }
}

static void load_embeddings(Loader *loader) {
    Model *model = loader->model;
    const Shape *shape = &model->shape;
    Arena *arena = &model->arena;
    Axis width = whole(shape->width);
    model->embeddings = read_rows(loader, arena, "", "embeddings.weight", shape->vocabulary, width);
    model->source_embeddings = model->embeddings;
    if (shape->source_vocabulary)
        model->source_embeddings = read_rows(loader, arena, "", "source_embeddings.weight",
                                             shape->source_vocabulary, width);
    model->start = shape->start_vector ? read_rows(loader, arena, "", "embeddings.start", 1, width)
                                       : new_floats(loader, model->padded_width);
    model->positions = new_floats(loader, STORED_POSITIONS * model->padded_width);
    for (int position = 0; position < STORED_POSITIONS && !arena->failed; position++)
        write_sinusoids(model, position, model->positions + position * model->padded_width);
}

static bool is_within(int size, int most) { return size >= 1 && size <= most; }

bool is_valid_shape(const Shape *shape) {
    return is_within(shape->vocabulary, MAX_VOCABULARY) &&
           (!shape->source_vocabulary || is_within(shape->source_vocabulary, MAX_VOCABULARY)) &&
           is_within(shape->encoder_layers, MAX_LAYERS) &&
           is_within(shape->decoder_layers, MAX_LAYERS) &&
           is_within(shape->feed_forward, MAX_FEED_FORWARD) && is_within(shape->width, MAX_WIDTH) &&
           is_within(shape->heads, MAX_WIDTH / VECTOR) && shape->width % shape->heads == 0 &&
           shape->width % 2 == 0 && is_within((int)shape->activation + 1, GELU + 1);
}

Model *load_model(const Shape *shape, const Kernels *kernels, ReadTensor *read, void *context) {
    Model *model = is_valid_shape(shape) ? calloc(1, sizeof(Model)) : NULL;
    if (!model)
        return NULL;
    Loader loader = {model, read, context};
    model->shape = *shape;
    model->kernels = kernels;
    model->padded_width = round_up(shape->width, VECTOR);
    model->head_size = shape->width / shape->heads;
    model->attention_width = shape->heads * round_up(model->head_size, VECTOR);
    model->encoder = allocate(&model->arena, (size_t)shape->encoder_layers, sizeof(Layer));
    model->decoder = allocate(&model->arena, (size_t)shape->decoder_layers, sizeof(Layer));
    load_embeddings(&loader);
    load_output(&loader);
    for (int index = 0; index < shape->encoder_layers && !model->arena.failed; index++)
        load_layer(&loader, "encoder", index, false, model->encoder + index);
    for (int index = 0; index < shape->decoder_layers && !model->arena.failed; index++)
        load_layer(&loader, "decoder", index, true, model->decoder + index);
    if (model->arena.failed) {
        free_model(model);
        return NULL;
    }
    return model;
}

void free_model(Model *model) {
    free_arena(&model->arena);
    free(model);
}

void embed(const Model *model, const float *embedding, int position, float *x) {
    int width = model->padded_width;
    if (position < STORED_POSITIONS)
        memcpy(x, model->positions + position * width, (size_t)width * sizeof(float));
    else
        write_sinusoids(model, position, x);
    float scale = sqrtf((float)model->shape.width);
    for (int i = 0; i < width; i++)
        x[i] += scale * embedding[i];
}
