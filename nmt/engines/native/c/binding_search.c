// A search as Python sees it: a queue of sentences, on which any number of threads may work.
#include "binding.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "search.h"

#define SEARCH_CAPSULE "nmt.search"
#define SECONDS_BETWEEN_POLLS 0.1

typedef struct {
    PyObject *model_capsule; // keeps the model alive
    PyObject *steerings;     // and this tuple each request's steering
    const Model *model;
    Settings settings;
    Request *requests;
    Py_ssize_t count;
    Arena arena;

    PyThread_type_lock lock; // guards the rest
    Py_ssize_t taken, finished;
    bool is_cancelled;
} SharedSearch;

// One thread's part in it.
typedef struct {
    SharedSearch *shared;
    PyObject *progress;
    PyThreadState *state; // saved while this thread runs without the GIL
    double polled;
    bool has_raised;
} Worker;

static void destroy_search(PyObject *capsule) {
    SharedSearch *shared = PyCapsule_GetPointer(capsule, SEARCH_CAPSULE);
    for (Py_ssize_t index = 0; shared->requests && index < shared->count; index++)
        free_finished(shared->requests + index);
    if (shared->lock)
        PyThread_free_lock(shared->lock);
    Py_XDECREF(shared->model_capsule);
    Py_XDECREF(shared->steerings);
    free_arena(&shared->arena);
    PyMem_Free(shared);
}

static bool read_requests(SharedSearch *shared, PyObject *sources, PyObject *limits) {
    const Shape *shape = &shared->model->shape;
    int vocabulary = shape->source_vocabulary ? shape->source_vocabulary : shape->vocabulary;
    Settings *settings = &shared->settings;
    for (Py_ssize_t index = 0; index < shared->count; index++) {
        Request *request = shared->requests + index;
        PyObject *source = PyList_GetItem(sources, index), *steering;
        if (!(request->tokens = tokens_in(source, vocabulary, MAX_SOURCE_LENGTH, &request->length,
                                          &shared->arena)) ||
            (request->limit = number_in(limits, index, 1, MAX_TARGET_LENGTH, "a length limit")) <
                0 ||
            !(steering = PyTuple_GetItem(shared->steerings, index)))
            return false;
        request->steering = steering == Py_None ? NULL : steering;
        settings->has_steering |= steering != Py_None;
        settings->longest_source = larger(settings->longest_source, request->length);
        settings->longest_limit = larger(settings->longest_limit, request->limit);
    }
    return true;
}

static bool read_forced(Settings *settings, PyObject *forced, int vocabulary) {
    if (!require(PyList_Size(forced) <= MAX_FORCED, "the number of forced tokens"))
        return false;
    for (; settings->forced_count < PyList_Size(forced); settings->forced_count++) {
        int token = number_in(forced, settings->forced_count, 0, vocabulary - 1, "a token");
        if ((settings->forced[settings->forced_count] = token) < 0)
            return false;
    }
    return true;
}

static bool read_search(SharedSearch *shared, PyObject *arguments) {
    Settings *settings = &shared->settings;
    Rules *rules = &settings->rules;
    PyObject *model, *sources, *limits, *steerings, *forced;
    const char *by_token;
    Py_ssize_t tokens;
    if (!PyArg_ParseTuple(arguments, "OO!O!O!O!(iy#if)(iiddi)", &model, &PyList_Type, &sources,
                          &PyList_Type, &limits, &PyTuple_Type, &steerings, &PyList_Type, &forced,
                          &rules->end, &by_token, &tokens, &rules->no_repeat, &rules->margin,
                          &settings->beam, &settings->n_best, &settings->length_ratio,
                          &settings->length_penalty, &settings->sentences) ||
        !(shared->model = model_in(model)))
        return false;
    shared->model_capsule = Py_NewRef(model);
    shared->steerings = Py_NewRef(steerings);
    if (!read_forced(settings, forced, shared->model->shape.vocabulary) ||
        !require(tokens == shared->model->shape.vocabulary, "the number of rules") ||
        !require(rules->end >= 0 && rules->end < tokens, "the end token") ||
        !require(rules->no_repeat >= 0, "no_repeat") || !require(rules->margin > 0, "the margin") ||
        !require(settings->beam >= 1 && settings->beam <= MAX_BEAM, "the beam") ||
        !require(settings->sentences >= 1 && settings->sentences <= MAX_SENTENCES, "the batch"))
        return false;
    shared->count = PyList_Size(sources);
    shared->requests = allocate(&shared->arena, (size_t)shared->count, sizeof(Request));
    uint8_t *copy = allocate_uncleared(&shared->arena, (size_t)tokens, 1);
    if (shared->arena.failed || !(shared->lock = PyThread_allocate_lock()))
        return false;
    rules->by_token = memcpy(copy, by_token, (size_t)tokens);
    return read_requests(shared, sources, limits);
}

PyObject *python_new_search(PyObject *module, PyObject *arguments) {
    (void)module;
    SharedSearch *shared = PyMem_Calloc(1, sizeof(SharedSearch));
    PyObject *capsule = shared ? PyCapsule_New(shared, SEARCH_CAPSULE, destroy_search) : NULL;
    if (!capsule)
        PyMem_Free(shared);
    else if (!read_search(shared, arguments))
        Py_CLEAR(capsule);
    return capsule || PyErr_Occurred() ? capsule : PyErr_NoMemory();
}

static Request *take(void *context) {
    SharedSearch *shared = ((Worker *)context)->shared;
    PyThread_acquire_lock(shared->lock, WAIT_LOCK);
    Request *request = shared->taken < shared->count ? shared->requests + shared->taken++ : NULL;
    PyThread_release_lock(shared->lock);
    return request;
}

static void count_finished(void *context) {
    SharedSearch *shared = ((Worker *)context)->shared;
    PyThread_acquire_lock(shared->lock, WAIT_LOCK);
    shared->finished++;
    PyThread_release_lock(shared->lock);
}

static void cancel(SharedSearch *shared) {
    PyThread_acquire_lock(shared->lock, WAIT_LOCK);
    shared->is_cancelled = true;
    PyThread_release_lock(shared->lock);
}

// Return how many sentences are finished; or -1 if the search has been cancelled.
static Py_ssize_t progress_of(SharedSearch *shared) {
    PyThread_acquire_lock(shared->lock, WAIT_LOCK);
    Py_ssize_t finished = shared->is_cancelled ? -1 : shared->finished;
    PyThread_release_lock(shared->lock);
    return finished;
}

static double seconds_now(void) {
    struct timespec now = {0};
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// Now and then, a thread that reports progress takes the GIL for that, and for Ctrl-C.
static bool is_stop_requested(void *context) {
    Worker *worker = context;
    Py_ssize_t finished = progress_of(worker->shared);
    if (finished < 0 || worker->progress == Py_None ||
        fabs(seconds_now() - worker->polled) < SECONDS_BETWEEN_POLLS)
        return finished < 0;
    PyEval_RestoreThread(worker->state);
    PyObject *result =
        PyErr_CheckSignals() ? NULL : PyObject_CallFunction(worker->progress, "n", finished);
    worker->has_raised = !result;
    Py_XDECREF(result);
    worker->state = PyEval_SaveThread();
    worker->polled = seconds_now();
    return worker->has_raised;
}

// Read a list of (token, vote, bonus).
static bool read_named(PyObject *list, int vocabulary, NextTokens *next) {
    if (!list || !require(PyList_Check(list) && PyList_Size(list) <= MAX_STEERED,
                          "the number of steered tokens"))
        return false;
    for (Py_ssize_t index = 0; index < PyList_Size(list) && index < MAX_STEERED; index++) {
        Named *named = next->named + next->named_count++;
        *named = (Named){0};
        if (!PyArg_Parse(PyList_GetItem(list, index), "(iff)", &named->token, &named->vote,
                         &named->bonus) ||
            !require(named->token >= 0 && named->token < vocabulary, "a steered token"))
            return false;
    }
    return true;
}

static bool steer_one(const SharedSearch *shared, const Steered *steered) {
    const Shape *shape = &shared->model->shape;
    int length = steered->row->position - shared->settings.forced_count;
    PyObject *tokens = PyList_New(length);
    for (const Node *node = steered->row->node; tokens && length-- > 0; node = node->parent) {
        PyObject *token = PyLong_FromLong(node->token);
        if (!token || PyList_SetItem(tokens, length, token))
            Py_CLEAR(tokens);
    }
    Py_ssize_t size = shape->width * (Py_ssize_t)sizeof(float);
    PyObject *list = tokens ? PyObject_CallFunction(steered->request->steering, "Ny#", tokens,
                                                    steered->state, size)
                            : NULL;
    bool is_read = read_named(list, shape->vocabulary, steered->next);
    Py_XDECREF(list);
    return is_read;
}

// The GIL is taken once for a whole step, since another thread may keep it for milliseconds.
static bool steer(void *context, const Steered *hypotheses, int count) {
    Worker *worker = context;
    PyEval_RestoreThread(worker->state);
    for (int index = 0; index < count && !worker->has_raised; index++)
        worker->has_raised = !steer_one(worker->shared, hypotheses + index);
    worker->state = PyEval_SaveThread();
    return !worker->has_raised;
}

PyObject *python_work(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *capsule;
    Worker worker = {.polled = seconds_now()};
    if (!PyArg_ParseTuple(arguments, "OO", &capsule, &worker.progress) ||
        !(worker.shared = PyCapsule_GetPointer(capsule, SEARCH_CAPSULE)))
        return NULL;
    Queue queue = {take, count_finished, steer, {is_stop_requested, &worker}};
    worker.state = PyEval_SaveThread();
    bool is_done = search(worker.shared->model, &worker.shared->settings, &queue);
    PyEval_RestoreThread(worker.state);
    if (is_done || (!worker.has_raised && progress_of(worker.shared) < 0))
        Py_RETURN_NONE;
    cancel(worker.shared); // the sentences that this thread took will never be finished
    return worker.has_raised ? NULL : PyErr_NoMemory();
}

PyObject *python_cancel(PyObject *module, PyObject *capsule) {
    (void)module;
    SharedSearch *shared = PyCapsule_GetPointer(capsule, SEARCH_CAPSULE);
    if (!shared)
        return NULL;
    cancel(shared);
    Py_RETURN_NONE;
}

// Return (tokens, log-probability).
static PyObject *as_pair(const Finished *finished) {
    PyObject *tokens = PyList_New(finished->length);
    for (int position = 0; tokens && position < finished->length; position++) {
        PyObject *token = PyLong_FromLong(finished->tokens[position]);
        if (!token || PyList_SetItem(tokens, position, token))
            Py_CLEAR(tokens);
    }
    return tokens ? Py_BuildValue("Nf", tokens, (double)finished->log_probability) : NULL;
}

static PyObject *as_pairs(const Finished *finished, int most) {
    PyObject *pairs = PyList_New(0);
    for (; pairs && finished && most-- > 0; finished = finished->next) {
        PyObject *pair = as_pair(finished);
        if (!pair || PyList_Append(pairs, pair))
            Py_CLEAR(pairs);
        Py_XDECREF(pair);
    }
    return pairs;
}

PyObject *python_results(PyObject *module, PyObject *capsule) {
    (void)module;
    SharedSearch *shared = PyCapsule_GetPointer(capsule, SEARCH_CAPSULE);
    if (!shared)
        return NULL;
    if (progress_of(shared) != shared->count)
        return PyErr_Format(PyExc_RuntimeError, "the search has not finished");
    // Of a pruned search, Python uses only the best, or a runner-up if the best has lost a number.
    int most = isinf(shared->settings.rules.margin) ? INT_MAX : shared->settings.beam;
    PyObject *results = PyList_New(shared->count);
    for (Py_ssize_t index = 0; results && index < shared->count; index++) {
        PyObject *pairs = as_pairs(shared->requests[index].finished, most);
        if (!pairs || PyList_SetItem(results, index, pairs))
            Py_CLEAR(results);
    }
    return results;
}
