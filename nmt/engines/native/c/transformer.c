#include "transformer.h"

#include <string.h>

Workspace new_workspace(const Model *model, int capacity, int longest_source, int longest,
                        Arena *arena) {
    size_t rows = (size_t)capacity, attention = (size_t)model->attention_width;
    const Layer *layer = model->decoder;
    size_t inner =
        (size_t)larger(layer->self_attention.inner.outputs, layer->feed_forward.inner.outputs);
    size_t update = (size_t)layer->feed_forward.output.outputs;
    Workspace work = {.model = model};
    work.x = allocate_uncleared(arena, rows, model->padded_width * sizeof(float));
    work.inner = allocate_uncleared(arena, rows, inner * sizeof(float));
    work.heads = allocate_uncleared(arena, rows, attention * sizeof(float));
    work.update = allocate_uncleared(arena, rows, update * sizeof(float));
    work.quantised.rows = allocate_uncleared(arena, 2 * rows, sizeof(QuantisedRow));
    work.quantised.values = allocate_uncleared(arena, 2 * rows, inner);
    work.scratch = allocate_uncleared(arena, inner, sizeof(float));
    work.scores = allocate_uncleared(arena, (size_t)round_up(longest, VECTOR) + VECTOR,
                                     model->shape.heads * sizeof(float));
    work.key_columns =
        allocate(arena, (size_t)round_up(longest_source, VECTOR), attention * sizeof(float));
    work.pairs = allocate_uncleared(arena, (size_t)longest, sizeof(float *));
    return work;
}

void quantise_rows(Workspace *work, const Linear *layer, const float *x, int stride, int count,
                   float *output, int output_stride) {
    work->quantised.count = 0;
    for (size_t row = 0; row < (size_t)count; row++)
        work->model->kernels->quantise(layer, x + row * stride, output + row * output_stride,
                                       work->scratch, &work->quantised);
}

// output = xW^T + b, as (count, layer->outputs).
static void linear(Workspace *work, const Linear *layer, const float *x, int stride, int count,
                   float *output) {
    quantise_rows(work, layer, x, stride, count, output, layer->outputs);
    work->model->kernels->multiply(layer, &work->quantised, 0, layer->outputs);
}

// inner = xW^T + b, by the sublayer's first linear layer.
static void begin_sublayer(Workspace *work, const Sublayer *sublayer, int count) {
    linear(work, &sublayer->inner, work->x, work->model->padded_width, count, work->inner);
}

// x = LayerNorm(x + result W^T + b), by its second.
static void finish_sublayer(Workspace *work, const Sublayer *sublayer, const float *result,
                            int stride, int count) {
    const Model *model = work->model;
    linear(work, &sublayer->output, result, stride, count, work->update);
    for (size_t row = 0; row < (size_t)count; row++)
        model->kernels->add_and_norm(&sublayer->norm, work->x + row * model->padded_width,
                                     work->update + row * sublayer->output.outputs);
}

static void feed_forward(Workspace *work, const Sublayer *network, int count) {
    const Model *model = work->model;
    begin_sublayer(work, network, count);
    model->kernels->activate(model->shape.activation, work->inner,
                             (size_t)count * network->inner.outputs);
    finish_sublayer(work, network, work->inner, network->inner.outputs, count);
}

// Let one row attend. Its query opens its row of `inner`.
static void attend(Workspace *work, const Sublayer *sublayer, const Attended *attended,
                   size_t row) {
    const float *query = work->inner + row * sublayer->inner.outputs;
    float *output = work->heads + row * work->model->attention_width;
    work->model->kernels->attend(attended, query, work->scores, output);
}

// Describe a sentence's keys and values, which lie `stride` floats apart, for many queries.
static Attended whole_sentence(const Model *model, const float *keys_values, size_t stride,
                               int length, const float **pairs, float *key_columns) {
    size_t padded = (size_t)round_up(length, VECTOR);
    for (int position = 0; position < length; position++) {
        pairs[position] = keys_values + position * stride;
        for (int i = 0; i < model->attention_width; i++)
            key_columns[i * padded + position] = pairs[position][i];
    }
    return (Attended){model->shape.heads, model->head_size, length, pairs, key_columns};
}

bool is_stopped(const Workspace *work) { return work->stop.is_requested(work->stop.context); }

static bool encoder_layer(Workspace *work, const Layer *layer, Source *const *sources, int count,
                          int tokens) {
    const Model *model = work->model;
    const Sublayer *own = &layer->self_attention;
    size_t stride = (size_t)own->inner.outputs, row = 0;
    begin_sublayer(work, own, tokens);
    for (int index = 0; index < count; index++) {
        const float *keys_values = work->inner + row * stride + model->attention_width;
        Attended attended = whole_sentence(model, keys_values, stride, sources[index]->length,
                                           work->pairs, work->key_columns);
        for (int position = 0; position < attended.length; position++, row++) {
            if (row % 256 == 0 && is_stopped(work))
                return false;
            attend(work, own, &attended, row);
        }
    }
    finish_sublayer(work, own, work->heads, model->attention_width, tokens);
    if (is_stopped(work))
        return false;
    feed_forward(work, &layer->feed_forward, tokens);
    return true;
}

// Keep a source's keys and values for one decoder layer. They lie `stride` floats apart.
static bool keep_keys_values(const Model *model, Source *source, int layer,
                             const float *keys_values, size_t stride) {
    size_t length = (size_t)source->length, padded = (size_t)round_up(source->length, VECTOR);
    float *kept = allocate_uncleared(&source->arena, length, stride * sizeof(float));
    float *key_columns = allocate(&source->arena, padded, model->attention_width * sizeof(float));
    const float **pairs = allocate_uncleared(&source->arena, length, sizeof(float *));
    if (layer == 0)
        source->attended =
            allocate(&source->arena, (size_t)model->shape.decoder_layers, sizeof(Attended));
    if (source->arena.failed)
        return false;
    memcpy(kept, keys_values, length * stride * sizeof(float));
    source->attended[layer] =
        whole_sentence(model, kept, stride, source->length, pairs, key_columns);
    return true;
}

bool encode(Workspace *work, Source *const *sources, int count) {
    const Model *model = work->model;
    size_t width = (size_t)model->padded_width;
    int tokens = 0;
    for (int index = 0; index < count; index++) {
        for (int position = 0; position < sources[index]->length; position++, tokens++) {
            const float *embedding =
                model->source_embeddings + sources[index]->tokens[position] * width;
            embed(model, embedding, position, work->x + tokens * width);
        }
    }
    for (int layer = 0; layer < model->shape.encoder_layers; layer++)
        if (!encoder_layer(work, model->encoder + layer, sources, count, tokens))
            return false;
    for (int layer = 0; layer < model->shape.decoder_layers; layer++) {
        if (is_stopped(work))
            return false;
        const Linear *projection = &model->decoder[layer].source_keys_values;
        linear(work, projection, work->x, model->padded_width, tokens, work->inner);
        const float *keys_values = work->inner;
        for (int index = 0; index < count; index++) {
            if (!keep_keys_values(model, sources[index], layer, keys_values,
                                  (size_t)projection->outputs))
                return false;
            keys_values += (size_t)sources[index]->length * projection->outputs;
        }
    }
    return true;
}

static void decoder_layer(Workspace *work, int index, const Row *rows, int count) {
    const Model *model = work->model;
    const Layer *layer = model->decoder + index;
    const Sublayer *own = &layer->self_attention, *cross = &layer->cross_attention;
    size_t pair = 2 * (size_t)model->attention_width;

    begin_sublayer(work, own, count);
    for (size_t row = 0; row < (size_t)count; row++) {
        const float *keys_values = work->inner + row * own->inner.outputs + model->attention_width;
        memcpy(rows[row].node->keys_values + index * pair, keys_values, pair * sizeof(float));
        Attended past = {model->shape.heads, model->head_size, 0, work->pairs, NULL};
        for (const Node *node = rows[row].node; node; node = node->parent)
            work->pairs[past.length++] = node->keys_values + index * pair;
        attend(work, own, &past, row);
    }
    finish_sublayer(work, own, work->heads, model->attention_width, count);

    begin_sublayer(work, cross, count);
    for (size_t row = 0; row < (size_t)count; row++)
        attend(work, cross, rows[row].source->attended + index, row);
    finish_sublayer(work, cross, work->heads, model->attention_width, count);

    feed_forward(work, &layer->feed_forward, count);
}

bool decode(Workspace *work, const Row *rows, int count) {
    const Model *model = work->model;
    size_t width = (size_t)model->padded_width;
    for (int row = 0; row < count; row++) {
        const Node *node = rows[row].node;
        const float *embedding =
            node->parent ? model->embeddings + node->token * width : model->start;
        embed(model, embedding, rows[row].position, work->x + row * width);
    }
    for (int layer = 0; layer < model->shape.decoder_layers; layer++) {
        if (is_stopped(work))
            return false;
        decoder_layer(work, layer, rows, count);
    }
    return true;
}
