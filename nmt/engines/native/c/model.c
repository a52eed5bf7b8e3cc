// Lay out a model's weights. nmt/store/tensor_names.py has each family's names for these tensors.
#include "model.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STORED_POSITIONS = 256, ALIGNMENT = 64 };

typedef struct {
    Model *model;
    bool (*visit)(void *context, Model *, const Section *);
    void *context;
    char prefix[NAME_SIZE / 3]; // of the names, such as "encoder.0."
    bool has_failed;
} Walk;

static Axis whole(int size) { return (Axis){size, size}; }

static void visit(Walk *walk, Section section, const char *name, const char *bias_name) {
    if (name)
        snprintf(section.name, NAME_SIZE, "%s%s", walk->prefix, name);
    if (bias_name)
        snprintf(section.bias_name, NAME_SIZE, "%s%s", walk->prefix, bias_name);
    walk->has_failed = walk->has_failed || !walk->visit(walk->context, walk->model, &section);
}

static void visit_table(Walk *walk, const char *name, int rows, Half **table) {
    Section section = {HALVES, .rows = whole(rows), .columns = whole(walk->model->shape.width)};
    section.owner = table;
    visit(walk, section, name, NULL);
}

// `queries` is how many of the outputs are attention's queries, with their padding.
static void visit_linear(Walk *walk, const char *module, Axis rows, Axis columns, int queries,
                         Linear *layer) {
    const Shape *shape = &walk->model->shape;
    char weight[NAME_SIZE / 2], bias[NAME_SIZE / 2];
    snprintf(weight, sizeof weight, "%s.weight", module);
    snprintf(bias, sizeof bias, "%s.bias", module);
    // The queries take in softmax's 1 / sqrt(d_k), and its change of base.
    float factor = shape->scaled_attention ? LOG2_E / sqrtf((float)rows.group) : LOG2_E;
    Section section = {LINEAR, "", "", rows, columns, factor, queries, layer};
    visit(walk, section, weight, shape->biases ? bias : NULL);
}

static void visit_norm(Walk *walk, const char *module, float factor, Norm *norm) {
    const Shape *shape = &walk->model->shape;
    char gain[NAME_SIZE / 2], bias[NAME_SIZE / 2];
    snprintf(gain, sizeof gain, "%s.weight", module);
    snprintf(bias, sizeof bias, "%s.bias", module);
    *norm =
        (Norm){.width = shape->width, .centres = !shape->rms_norm, .epsilon = shape->norm_epsilon};
    Section section = {FLOATS, "", "", whole(1), whole(shape->width), factor, 1, &norm->gain};
    visit(walk, section, gain, NULL);
    section.owner = &norm->bias;
    visit(walk, section, shape->rms_norm ? NULL : bias, NULL);
}

static void visit_layer(Walk *walk, const Stack *stack, Layer *layer) {
    const Shape *shape = &walk->model->shape;
    int head = stack->shape.head_size, all = stack->shape.heads * head,
        queries = stack->attention_width;
    Axis stream = whole(shape->width), hidden = whole(stack->shape.feed_forward),
         heads = {all, head};

    Sublayer *own = &layer->self_attention;
    visit_linear(walk, "self_attention.query_key_value", (Axis){3 * all, head}, stream, queries,
                 &own->inner);
    visit_linear(walk, "self_attention.output", stream, heads, 0, &own->output);
    visit_norm(walk, "after_self_attention.norm", 1, &own->norm);

    if (stack == &walk->model->decoder) {
        Sublayer *cross = &layer->cross_attention;
        visit_linear(walk, "cross_attention.key_value", (Axis){2 * all, head}, stream, 0,
                     &layer->source_keys_values);
        visit_linear(walk, "cross_attention.query", heads, stream, queries, &cross->inner);
        visit_linear(walk, "cross_attention.output", stream, heads, 0, &cross->output);
        visit_norm(walk, "after_cross_attention.norm", 1, &cross->norm);
    }

    Sublayer *network = &layer->feed_forward;
    Axis inner = {(1 + shape->gated) * hidden.size, hidden.size};
    visit_linear(walk, "feed_forward.inner", inner, stream, 0, &network->inner);
    visit_linear(walk, "feed_forward.output", stream, hidden, 0, &network->output);
    visit_norm(walk, "after_feed_forward.norm", 1, &network->norm);
}

static void visit_stack(Walk *walk, const char *name, Stack *stack, float output_factor) {
    const Shape *shape = &walk->model->shape;
    snprintf(walk->prefix, sizeof walk->prefix, "%s.", name);
    if (shape->positions == LEARNED)
        visit_table(walk, "positions.weight", shape->first_position + shape->max_positions,
                    &stack->learned_positions);
    if (shape->positions == RELATIVE) {
        int buckets = shape->distance_buckets;
        Section section = {FLOATS,
                           "",
                           "",
                           whole(buckets),
                           whole(stack->shape.heads),
                           LOG2_E,
                           buckets,
                           &stack->distance_bias};
        visit(walk, section, "distance_bias.weight", NULL);
    }
    if (shape->embedding_norm)
        visit_norm(walk, "embedding_norm", 1, &stack->embedding_norm);
    if (shape->pre_norm)
        visit_norm(walk, "final_norm", output_factor, &stack->final_norm);
    for (int index = 0; index < stack->shape.layers; index++) {
        snprintf(walk->prefix, sizeof walk->prefix, "%s.%d.", name, index);
        visit_layer(walk, stack, stack->layers + index);
    }
}

bool visit_sections(Model *model, bool (*visitor)(void *context, Model *, const Section *),
                    void *context) {
    const Shape *shape = &model->shape;
    Walk walk = {model, visitor, context, "", false};
    const char *output = shape->tied_output ? "embeddings.weight" : "output.weight";
    visit_table(&walk, "embeddings.weight", shape->vocabulary, &model->decoder.embeddings);
    model->encoder.embeddings = model->precise_output = model->decoder.embeddings;
    if (shape->source_vocabulary)
        visit_table(&walk, "source_embeddings.weight", shape->source_vocabulary,
                    &model->encoder.embeddings);
    if (!shape->tied_output)
        visit_table(&walk, output, shape->vocabulary, &model->precise_output);
    visit_table(&walk, shape->start_vector ? "embeddings.start" : NULL, 1, &model->start);
    Section logits = {OUTPUT_LAYER,
                      "",
                      "",
                      whole(shape->vocabulary),
                      whole(shape->width),
                      LOG2_E,
                      shape->vocabulary,
                      &model->output};
    visit(&walk, logits, output, shape->output_bias ? "output_bias" : NULL);
    visit_stack(&walk, "encoder", &model->encoder, 1);
    visit_stack(&walk, "decoder", &model->decoder,
                shape->scaled_output ? 1 / sqrtf((float)shape->width) : 1);
    return !walk.has_failed;
}

static size_t aligned(size_t size) { return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT; }

size_t section_size(const Section *section) {
    size_t columns = (size_t)padded_size(section->columns);
    if (section->kind == FLOATS || section->kind == HALVES)
        return aligned(section->rows.size * columns *
                       (section->kind == FLOATS ? sizeof(float) : sizeof(Half)));
    size_t outputs = (size_t)round_up(padded_size(section->rows), PANEL);
    size_t mean = section->kind == OUTPUT_LAYER ? aligned(columns * sizeof(Half)) : 0;
    return mean + (columns + 3 * outputs) * sizeof(float) + outputs * columns;
}

void point_into_section(Model *model, const Section *section, char *memory) {
    if (section->kind == FLOATS) {
        *(float **)section->owner = (float *)memory;
    } else if (section->kind == HALVES) {
        *(Half **)section->owner = (Half *)memory;
    } else {
        Linear *layer = section->owner;
        layer->inputs = padded_size(section->columns);
        layer->outputs = round_up(padded_size(section->rows), PANEL);
        if (section->kind == OUTPUT_LAYER) {
            model->mean_output = (Half *)memory;
            memory += aligned(layer->inputs * sizeof(Half));
        }
        layer->input_scales = (float *)memory;
        layer->scales = layer->input_scales + layer->inputs;
        layer->sums = layer->scales + layer->outputs;
        layer->bias = layer->sums + layer->outputs;
        layer->weights = (int8_t *)(layer->bias + layer->outputs);
    }
}

typedef struct {
    char *next;
    size_t left;
} Cursor;

static bool attach_section(void *context, Model *model, const Section *section) {
    Cursor *cursor = context;
    size_t size = section_size(section);
    if (size > cursor->left)
        return false;
    point_into_section(model, section, cursor->next);
    *cursor = (Cursor){cursor->next + size, cursor->left - size};
    return true;
}

bool attach_weights(Model *model, const char *block, size_t size) {
    Cursor cursor = {(char *)block, size}; // only convert.c writes through these pointers
    return (uintptr_t)block % ALIGNMENT == 0 && visit_sections(model, attach_section, &cursor) &&
           !cursor.left;
}

static bool is_within(int size, int least, int most) { return size >= least && size <= most; }

static bool is_valid_stack(StackShape stack) {
    return is_within(stack.layers, 1, MAX_LAYERS) &&
           is_within(stack.feed_forward, 1, MAX_FEED_FORWARD) &&
           is_within(stack.head_size, 1, MAX_WIDTH) &&
           is_within(stack.heads, 1, MAX_WIDTH / round_up(stack.head_size, VECTOR));
}

static bool has_valid_positions(const Shape *shape) {
    if (shape->positions == RELATIVE)
        return is_within(shape->distance_buckets, 4, MAX_WIDTH) &&
               is_within(shape->max_distance, shape->distance_buckets / 2 + 1, MAX_POSITIONS);
    if (!is_within(shape->first_position, 0, MAX_POSITIONS))
        return false;
    if (shape->positions == LEARNED)
        return is_within(shape->max_positions, 1, MAX_POSITIONS);
    return shape->positions == SINUSOIDS ||
           (shape->positions == FAIRSEQ_SINUSOIDS && shape->width >= 4);
}

bool is_valid_shape(const Shape *shape) {
    return is_within(shape->vocabulary, 1, MAX_VOCABULARY) &&
           is_within(shape->source_vocabulary, 0, MAX_VOCABULARY) &&
           is_within(shape->width, 2, MAX_WIDTH) && is_valid_stack(shape->encoder) &&
           is_valid_stack(shape->decoder) && is_within(shape->activation, RELU, GELU) &&
           is_within(shape->gated, 0, 1) && has_valid_positions(shape) &&
           (shape->pre_norm || !shape->scaled_output);
}

// PE(pos, 2i) = sin(pos / 10000^(2i/d)), PE(pos, 2i+1) = cos(the same)
static void write_sinusoids(const Model *model, int position, float *x) {
    const Shape *shape = &model->shape;
    int half = shape->width / 2, steps = shape->positions == FAIRSEQ_SINUSOIDS ? half - 1 : half;
    double angle = shape->first_position + position, ratio = pow(10000, -1.0 / steps);
    memset(x, 0, (size_t)model->padded_width * sizeof(float));
    for (int i = 0; i < half; i++, angle *= ratio) {
        x[shape->sinusoid_halves ? i : 2 * i] = (float)sin(angle);
        x[shape->sinusoid_halves ? half + i : 2 * i + 1] = (float)cos(angle);
    }
}

static Stack new_stack(StackShape shape, Arena *arena) {
    return (Stack){.shape = shape,
                   .attention_width = shape.heads * round_up(shape.head_size, VECTOR),
                   .layers = allocate(arena, (size_t)shape.layers, sizeof(Layer))};
}

Model *new_model(const Shape *shape, const Kernels *kernels) {
    Model *model = is_valid_shape(shape) ? calloc(1, sizeof(Model)) : NULL;
    if (!model)
        return NULL;
    int width = model->padded_width = round_up(shape->width, VECTOR);
    model->shape = *shape;
    model->kernels = kernels;
    model->encoder = new_stack(shape->encoder, &model->arena);
    model->decoder = new_stack(shape->decoder, &model->arena);
    if (shape->positions == SINUSOIDS || shape->positions == FAIRSEQ_SINUSOIDS)
        model->sinusoids = allocate(&model->arena, STORED_POSITIONS, width * sizeof(float));
    for (int position = 0; position < STORED_POSITIONS && model->sinusoids; position++)
        write_sinusoids(model, position, model->sinusoids + position * width);
    if (!model->arena.failed)
        return model;
    free_model(model);
    return NULL;
}

void free_model(Model *model) {
    free_arena(&model->arena);
    free(model);
}

void embed(const Model *model, const Stack *stack, const Half *embedding, int position, float *x) {
    const Shape *shape = &model->shape;
    int width = model->padded_width;
    if (!model->sinusoids)
        memset(x, 0, (size_t)width * sizeof(float));
    else if (position < STORED_POSITIONS)
        memcpy(x, model->sinusoids + position * width, (size_t)width * sizeof(float));
    else
        write_sinusoids(model, position, x);
    if (shape->positions == LEARNED) {
        size_t row = (size_t)(shape->first_position + smaller(position, shape->max_positions - 1));
        model->kernels->add_halves(x, stack->learned_positions + row * width, 1, width);
    }
    float scale = shape->scaled_embeddings ? sqrtf((float)shape->width) : 1;
    model->kernels->add_halves(x, embedding, scale, width);
    if (shape->embedding_norm)
        model->kernels->normalise(&stack->embedding_norm, x, x);
}

// Half of the buckets are for one distance each, and the others grow in width by a constant factor.
// The encoder looks both ways, and so has half as many for each.
float distance_bias(const Model *model, const Stack *stack, int head, int distance) {
    int buckets = model->shape.distance_buckets / (stack == &model->encoder ? 2 : 1);
    int exact = buckets / 2, bucket = abs(distance);
    if (bucket >= exact) {
        double share = log((double)bucket / exact) / log((double)model->shape.max_distance / exact);
        // Where a bucket begins at a whole distance, rounding must not leave that in the one
        // before.
        bucket = smaller(exact + (int)(share * (buckets - exact) + 1e-9), buckets - 1);
    }
    bucket += distance > 0 ? buckets : 0;
    return stack->distance_bias[(size_t)bucket * round_up(stack->shape.heads, VECTOR) + head];
}
