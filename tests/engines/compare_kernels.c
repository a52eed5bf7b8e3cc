// Hold each set of kernels that this processor runs to the portable one, on a random model.
// It needs no Python, so that it can be built for ARM and run in an emulator.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "search.h"

enum { VOCABULARY = 600, WIDTH = 96, ROWS = 11, SENTENCES = 20, LONGEST = 24, LIMIT = 6 };

static float random_number(uint32_t *state) {
    *state = *state * 1664525 + 1013904223;
    return (float)(*state >> 8) / (1 << 23) - 1;
}

static bool random_tensor(void *state, const char *name, int rows, int columns, float *values) {
    float size = rows > 1 ? 2 / sqrtf((float)columns) : 0.3f,
          mean = strstr(name, "norm.weight") ? 1 : 0;
    for (int i = 0; i < rows * columns; i++)
        values[i] = mean + size * random_number(state);
    return true;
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
    for (int count = 1; count <= ROWS; count++) {
        Arena arena = {0};
        Workspace work = new_workspace(models[1], ROWS, 1, 1, &arena);
        quantise_rows(&work, &models[1]->output, x[0], WIDTH, count, outputs[0][0],
                      VOCABULARY_BLOCK);
        for (int side = 0; side < 2; side++) {
            models[side]->kernels->multiply(&models[side]->output, &work.quantised, 0,
                                            VOCABULARY_BLOCK);
            if (side == 0)
                memcpy(outputs[1], outputs[0], sizeof outputs[0]);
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
    float x[WIDTH] = {0}, ones[WIDTH], scratch[WIDTH];
    uint8_t values[2 * WIDTH];
    QuantisedRow rows[2];
    for (int i = 0; i < WIDTH; i++)
        ones[i] = 1;
    Linear layer = {.inputs = WIDTH, .input_scales = ones};
    for (int trial = 1; trial < 2000; trial++) {
        float step = (float)trial / 977, below = (float)(trial % 125) + 0.5f;
        x[0] = -below * step;
        x[1] = (126 - below) * step;
        model->kernels->quantise(&layer, x, NULL, scratch, &(Quantised){0, rows, values});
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
        all->requests[index] = (Request){all->tokens[index], LONGEST - index, LIMIT, NULL};
        for (int position = 0; position < LONGEST; position++)
            all->tokens[index][position] =
                (int)((random_number(&state) + 1) * (VOCABULARY / 2 - 1));
    }
    Settings settings = {{0, allowed, 2, INFINITY}, 3, 1, 1, 0, 7, LONGEST, LIMIT};
    require(search(model, &settings, &(Queue){take, ignore, {never, all}}), model, "its ending");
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

int main(void) {
    static const int heads[] = {[RELU] = 3, [SWISH] = 1, [GELU] = 8};
    for (int index = 0; usable_kernels(index); index++) {
        for (int activation = RELU; activation <= GELU; activation++) {
            Shape shape = {
                VOCABULARY, 0,   1, 2, WIDTH, 100, heads[activation], (Activation)activation,
                false,      true};
            Model *ours = load_model(&shape, usable_kernels(index), random_tensor, &(uint32_t){1});
            Model *portable = load_model(&shape, &portable_kernels, random_tensor, &(uint32_t){1});
            check_range_of_bytes(ours);
            compare_products((const Model *[]){ours, portable});
            compare_searches((const Model *[]){ours, portable});
            free_model(ours);
            free_model(portable);
        }
        puts(usable_kernels(index)->name);
    }
    return 0;
}
