// Read given pairs, and hand Python the results as bytes.
#include "binding.h"

#include "search.h"
#include "tracing.h"

enum { RESULTS = 3 };

static bool never(void *context) {
    (void)context;
    return false;
}

// Set `*floats` to new memory in the tuple; or if it is not wanted, put None there.
static bool add_result(PyObject *tuple, int index, bool is_wanted, size_t count, float **floats) {
    PyObject *result =
        is_wanted ? PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)(count * sizeof(float)))
                  : Py_NewRef(Py_None);
    *floats = result && is_wanted ? (float *)PyByteArray_AsString(result) : NULL;
    return result && !PyTuple_SetItem(tuple, index, result);
}

// Return the tuple that will hold the pair's results.
static PyObject *read_pair(const Model *model, PyObject *source, PyObject *target,
                           const int wanted[RESULTS], Traced *pair, Arena *arena) {
    const Shape *shape = &model->shape;
    int source_vocabulary = shape->source_vocabulary ? shape->source_vocabulary : shape->vocabulary;
    if (!(pair->source.tokens = tokens_in(source, source_vocabulary, MAX_SOURCE_LENGTH,
                                          &pair->source.length, arena)) ||
        !(pair->target =
              tokens_in(target, shape->vocabulary, MAX_TARGET_LENGTH, &pair->length, arena)))
        return NULL;
    size_t rows = (size_t)pair->length,
           heads = (size_t)shape->decoder.layers * shape->decoder.heads;
    PyObject *results = PyTuple_New(RESULTS);
    if (results &&
        !(add_result(results, 0, wanted[0], rows, &pair->scores) &&
          add_result(results, 1, wanted[1], rows * shape->width, &pair->states) &&
          add_result(results, 2, wanted[2], rows * heads * pair->source.length, &pair->attention)))
        Py_CLEAR(results);
    return results;
}

PyObject *python_trace(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *capsule, *sources, *targets;
    const Model *model;
    int wanted[RESULTS];
    if (!PyArg_ParseTuple(arguments, "OO!O!ppp", &capsule, &PyList_Type, &sources, &PyList_Type,
                          &targets, wanted, wanted + 1, wanted + 2) ||
        !(model = model_in(capsule)) ||
        !require(PyList_Size(sources) <= MAX_SENTENCES, "the batch"))
        return NULL;
    int count = (int)PyList_Size(sources);
    Arena arena = {0};
    Traced *pairs = allocate(&arena, (size_t)count, sizeof(Traced));
    PyObject *results = pairs ? PyList_New(count) : NULL;
    for (int index = 0; results && index < count; index++) {
        PyObject *own = read_pair(model, PyList_GetItem(sources, index),
                                  PyList_GetItem(targets, index), wanted, pairs + index, &arena);
        if (!own || PyList_SetItem(results, index, own))
            Py_CLEAR(results);
    }
    if (results) {
        PyThreadState *state = PyEval_SaveThread();
        bool is_done = trace(model, pairs, count, (Stop){never, NULL});
        PyEval_RestoreThread(state);
        if (!is_done)
            Py_CLEAR(results);
    }
    free_arena(&arena);
    return results || PyErr_Occurred() ? results : PyErr_NoMemory();
}
