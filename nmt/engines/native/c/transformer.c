// The forward pass of every family. `Shape` says where they differ.
#include "transformer.h"

#include <string.h>

static float *tabulate_bias(const Workspace *work, const Stack *stack, int first, int step,
                            Arena *arena) {
    if (work->model->shape.positions != RELATIVE)
        return NULL;
    float *table = allocate_uncleared(arena, work->bias_stride, stack->shape.heads * sizeof(float));
    for (int head = 0; head < stack->shape.heads && table; head++)
        for (int i = 0; i < (int)work->bias_stride; i++)
            table[head * work->bias_stride + i] =
                distance_bias(work->model, stack, head, first + step * i);
    return table;
}

static int widest_inner(const Stack *stack) {
    const Layer *layer = stack->layers;
    return larger(layer->self_attention.inner.outputs, layer->feed_forward.inner.outputs);
}

Workspace new_workspace(const Model *model, int capacity, int longest_source, int longest,
                        Arena *arena) {
    const Stack *encoder = &model->encoder, *decoder = &model->decoder;
    size_t rows = (size_t)capacity, width = (size_t)model->padded_width;
    size_t attention = (size_t)larger(encoder->attention_width, decoder->attention_width);
    size_t inner = (size_t)larger(larger(widest_inner(encoder), widest_inner(decoder)), (int)width);
    size_t heads = (size_t)larger(encoder->shape.heads, decoder->shape.heads);
    size_t padded_longest = (size_t)round_up(longest, VECTOR) + VECTOR;
    Workspace work = {.model = model, .longest_source = longest_source};
    work.x = allocate_uncleared(arena, rows, width * sizeof(float));
    work.normed = allocate_uncleared(arena, rows, width * sizeof(float));
    work.inner = allocate_uncleared(arena, rows, inner * sizeof(float));
    work.heads = allocate_uncleared(arena, rows, attention * sizeof(float));
    work.update = allocate_uncleared(arena, rows, round_up((int)width, PANEL) * sizeof(float));
    work.quantised.rows = allocate_uncleared(arena, rows, sizeof(QuantisedRow));
    work.quantised.values = allocate_uncleared(arena, rows, inner);
    work.quantised.exact_rows = allocate_uncleared(arena, rows, sizeof(ExactRow));
    work.quantised.exact_inputs =
        allocate_uncleared(arena, rows, inner / EXACT_SHARE * sizeof(ExactInput));
    work.scratch = allocate_uncleared(arena, inner, sizeof(float));
    work.scores = allocate(arena, padded_longest, heads * MOST_QUERIES * sizeof(float));
    work.source_values =
        allocate_uncleared(arena, (size_t)longest_source, attention * sizeof(Half));
    work.key_columns =
        allocate(arena, (size_t)round_up(longest_source, VECTOR), attention * sizeof(Half));
    work.values = allocate_uncleared(arena, (size_t)longest, sizeof(Half *));
    work.bias_stride = padded_longest + longest_source;
    work.encoder_bias = tabulate_bias(&work, encoder, 1 - longest_source, 1, arena);
    work.decoder_bias = tabulate_bias(&work, decoder, 0, -1, arena);
    return work;
}

bool is_stopped(const Workspace *work) { return work->stop.is_requested(work->stop.context); }

void quantise_rows(Workspace *work, const Linear *layer, const float *x, int stride, int count,
                   float *output, int output_stride) {
    work->quantised.count = work->quantised.exact_count = 0;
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

// output = Norm(x)
static void normalise(Workspace *work, const Norm *norm, int count, float *output) {
    size_t width = (size_t)work->model->padded_width;
    for (size_t row = 0; row < (size_t)count; row++)
        work->model->kernels->normalise(norm, work->x + row * width, output + row * width);
}

// inner = xW^T + b, by the sublayer's first linear layer.
static void begin_sublayer(Workspace *work, const Sublayer *sublayer, int count) {
    bool pre_norm = work->model->shape.pre_norm;
    if (pre_norm)
        normalise(work, &sublayer->norm, count, work->normed);
    linear(work, &sublayer->inner, pre_norm ? work->normed : work->x, work->model->padded_width,
           count, work->inner);
}

// x += result W^T + b, by its second.
static void finish_sublayer(Workspace *work, const Sublayer *sublayer, const float *result,
                            int stride, int count) {
    const Model *model = work->model;
    linear(work, &sublayer->output, result, stride, count, work->update);
    for (size_t row = 0; row < (size_t)count; row++)
        model->kernels->add_to(work->x + row * model->padded_width,
                               work->update + row * sublayer->output.outputs, model->padded_width);
    if (!model->shape.pre_norm)
        normalise(work, &sublayer->norm, count, work->x);
}

static void feed_forward(Workspace *work, const Sublayer *network, int count) {
    const Model *model = work->model;
    int hidden = network->output.inputs;
    begin_sublayer(work, network, count);
    for (size_t row = 0; row < (size_t)count; row++) {
        float *inner = work->inner + row * network->inner.outputs;
        model->kernels->activate((Activation)model->shape.activation, inner,
                                 model->shape.gated ? inner + hidden : NULL, hidden);
    }
    finish_sublayer(work, network, work->inner, network->inner.outputs, count);
}

// Let `count` rows attend, from `row` on. Each one's query opens its row of `inner`.
static void attend(Workspace *work, const Sublayer *sublayer, const Attended *attended, size_t row,
                   int count) {
    size_t stride = (size_t)sublayer->inner.outputs;
    Queries queries = {work->inner + row * stride, stride, count};
    float *output = work->heads + row * sublayer->output.inputs;
    work->model->kernels->attend(attended, &queries, work->scores, output);
}

// Round a sentence's keys and values, which lie `stride` floats apart, for many queries. The last
// three arguments are where to keep the values, their addresses, and the keys.
static Attended whole_sentence(Workspace *work, const Stack *stack, const float *keys_values,
                               size_t stride, int length, Half *values, const Half **addresses,
                               Half *key_columns) {
    int width = stack->attention_width;
    size_t padded = (size_t)round_up(length, VECTOR);
    Half *keys = (Half *)work->scratch;
    for (int position = 0; position < length; position++, keys_values += stride, values += width) {
        work->model->kernels->to_halves(keys_values + width, values, width);
        addresses[position] = values;
        work->model->kernels->to_halves(keys_values, keys, width);
        for (int i = 0; i < width; i++)
            key_columns[i * padded + position] = keys[i];
    }
    return (Attended){
        stack->shape.heads, stack->shape.head_size, length, addresses, key_columns, NULL,
        work->bias_stride};
}

static bool encoder_layer(Workspace *work, const Layer *layer, Source *const *sources, int count,
                          int tokens) {
    const Stack *encoder = &work->model->encoder;
    const Sublayer *own = &layer->self_attention;
    size_t stride = (size_t)own->inner.outputs, row = 0;
    begin_sublayer(work, own, tokens);
    for (int index = 0; index < count; index++) {
        const float *keys_values = work->inner + row * stride + encoder->attention_width;
        Attended attended =
            whole_sentence(work, encoder, keys_values, stride, sources[index]->length,
                           work->source_values, work->values, work->key_columns);
        for (int position = 0; position < attended.length; position += MOST_QUERIES) {
            if (position % 256 == 255 && is_stopped(work))
                return false;
            if (work->encoder_bias)
                attended.bias = work->encoder_bias + (work->longest_source - 1 - position);
            attend(work, own, &attended, row + position,
                   smaller(MOST_QUERIES, attended.length - position));
        }
        row += attended.length;
    }
    finish_sublayer(work, own, work->heads, encoder->attention_width, tokens);
    if (is_stopped(work))
        return false;
    feed_forward(work, &layer->feed_forward, tokens);
    return true;
}

// Keep a source's keys and values for one decoder layer. They lie `stride` floats apart.
static bool keep_keys_values(Workspace *work, Source *source, int layer, const float *keys_values,
                             size_t stride) {
    const Stack *decoder = &work->model->decoder;
    size_t length = (size_t)source->length, row = decoder->attention_width * sizeof(Half);
    Half *key_columns = allocate(&source->arena, (size_t)round_up(source->length, VECTOR), row);
    Half *values = allocate_uncleared(&source->arena, length, row);
    const Half **addresses = allocate_uncleared(&source->arena, length, sizeof(Half *));
    if (layer == 0)
        source->attended =
            allocate(&source->arena, (size_t)decoder->shape.layers, sizeof(Attended));
    if (source->arena.failed)
        return false;
    source->attended[layer] = whole_sentence(work, decoder, keys_values, stride, source->length,
                                             values, addresses, key_columns);
    return true;
}

bool encode(Workspace *work, Source *const *sources, int count) {
    const Model *model = work->model;
    const Stack *encoder = &model->encoder;
    size_t width = (size_t)model->padded_width;
    int tokens = 0;
    for (int index = 0; index < count; index++) {
        for (int position = 0; position < sources[index]->length; position++, tokens++) {
            const Half *embedding = encoder->embeddings + sources[index]->tokens[position] * width;
            embed(model, encoder, embedding, position, work->x + tokens * width);
        }
    }
    for (int layer = 0; layer < encoder->shape.layers; layer++)
        if (!encoder_layer(work, encoder->layers + layer, sources, count, tokens))
            return false;
    if (model->shape.pre_norm)
        normalise(work, &encoder->final_norm, tokens, work->x);

    for (int layer = 0; layer < model->decoder.shape.layers; layer++) {
        if (is_stopped(work))
            return false;
        const Linear *projection = &model->decoder.layers[layer].source_keys_values;
        linear(work, projection, work->x, model->padded_width, tokens, work->inner);
        const float *keys_values = work->inner;
        for (int index = 0; index < count; index++) {
            if (!keep_keys_values(work, sources[index], layer, keys_values,
                                  (size_t)projection->outputs))
                return false;
            keys_values += (size_t)sources[index]->length * projection->outputs;
        }
    }
    return true;
}

// Copy what `attend` has just found: (heads, length).
static void keep_attention(const Workspace *work, const Attended *attended, float *kept) {
    size_t length = (size_t)attended->length,
           stride = (size_t)round_up((int)length, VECTOR) + VECTOR;
    for (size_t head = 0; head < (size_t)attended->heads; head++)
        memcpy(kept + head * length, work->scores + head * stride, length * sizeof(float));
}

static void decoder_layer(Workspace *work, int index, const Row *rows, int count) {
    const Stack *decoder = &work->model->decoder;
    const Layer *layer = decoder->layers + index;
    const Sublayer *own = &layer->self_attention, *cross = &layer->cross_attention;
    int width = decoder->attention_width, heads = decoder->shape.heads;
    size_t keys = 2 * (size_t)width * index; // where this layer's are in a node

    begin_sublayer(work, own, count);
    for (size_t row = 0; row < (size_t)count; row++) {
        const float *keys_values = work->inner + row * own->inner.outputs + width;
        work->model->kernels->to_halves(keys_values, rows[row].node->keys_values + keys, 2 * width);
        Attended past = {heads,
                         decoder->shape.head_size,
                         0,
                         work->values,
                         NULL,
                         work->decoder_bias,
                         work->bias_stride};
        for (const Node *node = rows[row].node; node; node = node->parent)
            work->values[past.length++] = node->keys_values + keys + width;
        attend(work, own, &past, row, 1);
    }
    finish_sublayer(work, own, work->heads, width, count);

    begin_sublayer(work, cross, count);
    for (int row = 0, together; row < count; row += together) {
        const Attended *source = rows[row].source->attended + index;
        int most = rows[row].attention ? 1 : smaller(MOST_QUERIES, count - row);
        for (together = 1; together < most && rows[row + together].source == rows[row].source;)
            together++;
        attend(work, cross, source, (size_t)row, together);
        if (rows[row].attention)
            keep_attention(work, source,
                           rows[row].attention + (size_t)index * heads * source->length);
    }
    finish_sublayer(work, cross, work->heads, width, count);

    feed_forward(work, &layer->feed_forward, count);
}

bool decode(Workspace *work, const Row *rows, int count) {
    const Model *model = work->model;
    const Stack *decoder = &model->decoder;
    size_t width = (size_t)model->padded_width;
    for (int row = 0; row < count; row++) {
        const Node *node = rows[row].node;
        const Half *embedding =
            node->parent ? decoder->embeddings + node->token * width : model->start;
        embed(model, decoder, embedding, rows[row].position, work->x + row * width);
    }
    for (int layer = 0; layer < decoder->shape.layers; layer++) {
        if (is_stopped(work))
            return false;
        decoder_layer(work, layer, rows, count);
    }
    if (model->shape.pre_norm)
        normalise(work, &decoder->final_norm, count, work->x);
    return true;
}
