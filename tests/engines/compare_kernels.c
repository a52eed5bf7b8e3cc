// Hold each set of kernels that this processor runs to the portable one, on a random model.
// It needs no Python, so that it can be built for ARM and run in an emulator.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "convert.h"
#include "search.h"
#include "tracing.h"

enum { VOCABULARY = 600, WIDTH = 96, ROWS = 11, SENTENCES = 20, LONGEST = 24, LIMIT = 6 };

static float random_number(uint32_t *state) {
    *state = *state * 1664525 + 1013904223;
    return (float)(*state >> 8) / (1 << 23) - 1;
}

enum { BLOCK_SIZE = 1 << 22 };
typedef struct {
    _Alignas(64) char bytes[BLOCK_SIZE];
    size_t size;
} Block;

// A tensor is the same each time it is read. Negative biases make T5's sparse activations.
static bool random_rows(void *block, const char *name, int first, int count, int columns,
                        float *values) {
    uint32_t state = (uint32_t)first;
    for (const char *letter = name; *letter && block; letter++)
        state = state * 31 + (uint32_t)*letter;
    float size = count > 1 ? 2 / sqrtf((float)columns) : 0.3f;
    float mean = strstr(name, "norm.weight") ? 1 : 0;
    if (strstr(name, "0.feed_forward.inner.bias"))
        mean = -1.5f;
    for (int i = 0; i < count * columns; i++)
        values[i] = mean + size * random_number(&state);
    return true;
}

static bool append(void *context, const char *bytes, size_t size) {
    Block *block = context;
    if (size > BLOCK_SIZE - block->size)
        return false;
    memcpy(block->bytes + block->size, bytes, size);
    block->size += size;
    return true;
}

static Model *random_model(const Shape *shape, const Kernels *kernels, Block *block) {
    block->size = 0;
    Model *model = new_model(shape, kernels);
    if (!model || !convert_weights(shape, kernels, &(Conversion){random_rows, append, block, ""}) ||
        !attach_weights(model, block->bytes, block->size))
        exit(2);
    return model;
}

static void require(bool condition, const Model *model, const char *what) {
    if (!condition) {
        fprintf(stderr, "%s differs in %s\n", model->kernels->name, what);
        exit(1);
    }
}

// The integers are the same everywhere, so only the last rounding may differ.
static void compare_products(const Model *const models[2]) {
    float x[ROWS][WIDTH], outputs[2][ROWS][VOCABULARY_BLOCK];
    uint32_t state = 7;
    for (int i = 0; i < ROWS * WIDTH; i++)
        x[i / WIDTH][i % WIDTH] = random_number(&state) * (i % 500 ? 1 : 100);
    memset(x[2] + 9, 0, (WIDTH - 9) * sizeof(float)); // a sparse row
    for (int count = 1; count <= ROWS; count++) {
        Arena arena = {0};
        for (int side = 0; side < 2; side++) {
            const Linear *layer = &models[side]->output;
            Workspace work = new_workspace(models[side], ROWS, 1, 1, &arena);
            quantise_rows(&work, layer, x[0], WIDTH, count, outputs[side][0], VOCABULARY_BLOCK);
            models[side]->kernels->multiply(layer, &work.quantised, 0, VOCABULARY_BLOCK);
        }
        for (int row = 0; row < count; row++)
            for (int i = 0; i < VOCABULARY_BLOCK; i++)
                require(fabsf(outputs[0][row][i] - outputs[1][row][i]) < 1e-3f, models[0],
                        "a product");
        free_arena(&arena);
    }
}

// Where zero falls halfway between two steps, the lowest value may be rounded to below the first.
static void check_range_of_bytes(const Model *model) {
    float x[WIDTH], ones[WIDTH], scratch[WIDTH];
    uint8_t values[2 * WIDTH];
    QuantisedRow rows[2];
    for (int i = 0; i < WIDTH; i++)
        ones[i] = 1;
    Linear layer = {.inputs = WIDTH, .input_scales = ones};
    ExactInput exact[WIDTH];
    for (int trial = 1; trial < 2000; trial++) {
        float step = (float)trial / 977, below = (float)(trial % 125) + 0.5f;
        for (int i = 2; i < WIDTH; i++)
            x[i] = (i % 2 ? -below : 126 - below) * step; // so that none is an outlier
        x[0] = -below * step;
        x[1] = (126 - below) * step;
        model->kernels->quantise(
            &layer, x, NULL, scratch,
            &(Quantised){.rows = rows, .values = values, .exact_inputs = exact});
        require(values[0] <= 1 && values[1] <= 127, model, "the range of its bytes");
    }
}

typedef struct {
    Request requests[SENTENCES];
    int32_t tokens[SENTENCES][LONGEST];
    int taken;
} Sentences;

static Request *take(void *context) {
    Sentences *all = context;
    return all->taken < SENTENCES ? all->requests + all->taken++ : NULL;
}

static void ignore(void *context) { (void)context; }

static bool never(void *context) { return !context; }

static void translate(const Model *model, Sentences *all) {
    static const uint8_t allowed[VOCABULARY];
    uint32_t state = 3;
    all->taken = 0;
    for (int index = 0; index < SENTENCES; index++) {
        all->requests[index] = (Request){all->tokens[index], LONGEST - index, LIMIT, NULL, NULL};
        for (int position = 0; position < LONGEST; position++)
            all->tokens[index][position] =
                (int)((random_number(&state) + 1) * (VOCABULARY / 2 - 1));
    }
    Settings settings = {{0, allowed, 2, INFINITY}, 3, 1, 1, 0, 7, LONGEST, LIMIT, 1, {5}, false};
    require(search(model, &settings, &(Queue){take, ignore, NULL, {never, all}}), model,
            "its ending");
}

// Sums of floats are made in another order, and so an input may be rounded the other way.
static void compare_searches(const Model *const models[2]) {
    Sentences ours, theirs;
    translate(models[0], &ours);
    translate(models[1], &theirs);
    int alike = 0;
    for (int index = 0; index < SENTENCES; index++) {
        const Finished *one = ours.requests[index].finished,
                       *other = theirs.requests[index].finished;
        alike += one->length == other->length && fabs(one->rank - other->rank) < 0.02 &&
                 !memcmp(one->tokens, other->tokens, (size_t)one->length * sizeof(int32_t));
        free_finished(ours.requests + index);
        free_finished(theirs.requests + index);
    }
    require(alike >= SENTENCES * 3 / 4, models[0], "its translations");
}

static void compare_traces(const Model *const models[2]) {
    enum { HEADS_OF_ALL_LAYERS = 16 };
    int32_t tokens[LONGEST];
    static float scores[2][LONGEST], states[LONGEST * WIDTH],
        attention[LONGEST * HEADS_OF_ALL_LAYERS * LONGEST];
    for (int position = 0; position < LONGEST; position++)
        tokens[position] = 17 * position;
    for (int side = 0; side < 2; side++) {
        Traced pair = {.source = {.tokens = tokens, .length = LONGEST}, .target = tokens};
        pair.length = LONGEST;
        pair.scores = scores[side];
        pair.states = states;
        pair.attention = attention;
        require(trace(models[side], &pair, 1, (Stop){never, tokens}), models[side], "its ending");
    }
    float error = 0;
    for (int position = 0; position < LONGEST; position++)
        error += fabsf(scores[0][position] - scores[1][position]) / LONGEST;
    require(error < 0.03f, models[0], "its scores");
}

// Between them, they have every flag both ways.
static Shape shape_for(Activation activation) {
    Shape shape = {.vocabulary = VOCABULARY, .width = WIDTH, .activation = activation};
    shape.norm_epsilon = 1e-5f;
    shape.encoder = shape.decoder = (StackShape){2, 3, 32, 100};
    if (activation == GELU) { // as MADLAD
        shape.encoder = shape.decoder = (StackShape){2, 8, 10, 100};
        shape.gated = shape.rms_norm = shape.pre_norm = shape.scaled_output = true;
        shape.positions = RELATIVE;
        shape.distance_buckets = 8;
        shape.max_distance = 16;
        return shape;
    }
    shape.biases = shape.scaled_embeddings = shape.scaled_attention = true;
    shape.tied_output = shape.output_bias = true;
    if (activation == SWISH) { // as mBART
        shape.decoder = (StackShape){1, 1, 96, 70};
        shape.pre_norm = shape.embedding_norm = shape.start_vector = true;
        shape.positions = LEARNED;
        shape.first_position = 2;
        shape.max_positions = LONGEST;
    }
    return shape;
}

int main(void) {
    static Block blocks[2];
    for (int index = 0; usable_kernels(index); index++) {
        for (Activation activation = RELU; activation <= GELU; activation++) {
            Shape shape = shape_for(activation);
            Model *ours = random_model(&shape, usable_kernels(index), blocks);
            Model *portable = random_model(&shape, &portable_kernels, blocks + 1);
            check_range_of_bytes(ours);
            if (ours->kernels != portable->kernels) {
                compare_products((const Model *[]){ours, portable});
                compare_searches((const Model *[]){ours, portable});
                compare_traces((const Model *[]){ours, portable});
            }
            free_model(ours);
            free_model(portable);
        }
        puts(usable_kernels(index)->name);
    }
    return 0;
}
