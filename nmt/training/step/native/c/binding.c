// The Python module that _kernels.pyi describes. Each function checks every shape and index that
// it is given, and then works without the GIL.
#define Py_LIMITED_API 0x030b0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <string.h>

#include "arena.h"
#include "training.h"

#ifdef HAS_X86_KERNELS
#include <xmmintrin.h>

#include "x86_features.h"
// A sharp softmax yields subnormal numbers, which some processors multiply very slowly.
#define FLUSH_SUBNORMALS                                                                           \
    unsigned mode = _mm_getcsr();                                                                  \
    _mm_setcsr(mode | 0x8040)
#define RESTORE_SUBNORMALS _mm_setcsr(mode)
#else
#define FLUSH_SUBNORMALS
#define RESTORE_SUBNORMALS
#endif

// Run a statement if the call's arguments were all right.
#define RUN(call, statement)                                                                       \
    if (!PyErr_Occurred()) {                                                                       \
        PyThreadState *thread = PyEval_SaveThread();                                               \
        FLUSH_SUBNORMALS;                                                                          \
        statement;                                                                                 \
        RESTORE_SUBNORMALS;                                                                        \
        PyEval_RestoreThread(thread);                                                              \
    }                                                                                              \
    release(&call)

enum { MOST_ARRAYS = 10, MOST_ITEMS = 1 << 28, ANY = -1 };
typedef enum { READ = 0, WRITTEN = 1, OPTIONAL = 2, MAY_BE_TRANSPOSED = 4 } Use;

// The arrays that one call has borrowed. After an error, borrowing does nothing.
typedef struct {
    const TrainingKernels *kernels;
    Py_buffer views[MOST_ARRAYS];
    int count;
    Arena scratch;
} Call;

// The sets that this processor can run, the fastest first, and then NULL.
static const TrainingKernels *usable_sets[5];

static void find_usable_sets(void) {
#ifdef HAS_X86_KERNELS
    int count = 0;
    if (has_avx512()) {
#ifdef HAS_BF16_KERNELS
        if (__builtin_cpu_supports("avx512bf16"))
            usable_sets[count++] = &bf16_training;
#endif
        usable_sets[count++] = &avx512_training;
    }
    if (has_avx2()) {
        usable_sets[count++] = &int16_training;
        usable_sets[count++] = &avx2_training;
    }
#endif
}

static void require(bool condition, const char *fault) {
    if (!condition && !PyErr_Occurred())
        PyErr_SetString(PyExc_ValueError, fault);
}

static Call begin(const char *name) {
    Call call = {0};
    for (int index = 0; usable_sets[index]; index++)
        if (!strcmp(usable_sets[index]->name, name))
            call.kernels = usable_sets[index];
    require(call.kernels, "this processor cannot run those kernels");
    return call;
}

static void release(Call *call) {
    while (call->count)
        PyBuffer_Release(&call->views[--call->count]);
    free_arena(&call->scratch);
}

static PyObject *none_or_error(void) { return PyErr_Occurred() ? NULL : Py_NewRef(Py_None); }

static Py_buffer *borrow(Call *call, PyObject *array, int flags) {
    Py_buffer *view = &call->views[call->count];
    if (PyErr_Occurred() || PyObject_GetBuffer(array, view, flags | PyBUF_FORMAT))
        return NULL;
    call->count++;
    require((uintptr_t)view->buf % (size_t)view->itemsize == 0, "an array is not aligned");
    return view;
}

// An array of one dimension is a matrix of one row. `rows` and `columns` may be ANY.
static Matrix matrix(Call *call, PyObject *array, Use use, int rows, int columns) {
    Matrix x = {0};
    if (use & OPTIONAL && array == Py_None)
        return x;
    Py_buffer *view = borrow(call, array, PyBUF_STRIDES | (use & WRITTEN ? PyBUF_WRITABLE : 0));
    require(view && !strcmp(view->format, "f") && (view->ndim == 1 || view->ndim == 2) &&
                view->len > 0 && view->len / 4 <= MOST_ITEMS,
            "an array must have one or two dimensions, and from 1 to 2^28 floats");
    if (PyErr_Occurred())
        return x;
    int last = view->ndim - 1;
    x = (Matrix){view->buf, last ? (int)view->shape[0] : 1, (int)view->shape[last],
                 view->strides[0] / 4, view->shape[last] == 1 ? 1 : view->strides[last] / 4};
    require((rows == ANY || rows == x.rows) && (columns == ANY || columns == x.columns),
            "the shapes do not match");
    require(view->strides[0] % 4 == 0 && view->strides[last] % 4 == 0 &&
                (x.column_stride == 1 ||
                 (use & MAY_BE_TRANSPOSED && (x.row_stride == 1 || x.rows == 1))),
            "an array's rows must be contiguous");
    return x;
}

static Matrix shaped_like(Call *call, PyObject *array, Use use, Matrix other) {
    return matrix(call, array, use, other.rows, other.columns);
}

static float *vector(Call *call, PyObject *array, Use use, int length) {
    return matrix(call, array, use, 1, length).data;
}

static const int64_t *indices(Call *call, PyObject *array, int *count) {
    Py_buffer *view = borrow(call, array, PyBUF_C_CONTIGUOUS);
    require(view && view->itemsize == 8 && strchr("lq", view->format[0]) && view->len > 0 &&
                view->len / 8 <= MOST_ITEMS,
            "indices must be 64-bit integers");
    *count = PyErr_Occurred() ? 0 : (int)(view->len / 8);
    return PyErr_Occurred() ? NULL : view->buf;
}

static float *scratch(Call *call, size_t floats) {
    float *block = PyErr_Occurred() ? NULL : allocate_uncleared(&call->scratch, floats, 4);
    if (!block && !PyErr_Occurred())
        PyErr_NoMemory();
    return block;
}

// Return the array that holds, or is to hold, the packed form of `right`.
static void *packed_form(Call *call, PyObject *array, Use use, Matrix right) {
    if (PyErr_Occurred() || (use & OPTIONAL && array == Py_None))
        return NULL;
    Py_buffer *view = borrow(call, array, use & WRITTEN ? PyBUF_WRITABLE : PyBUF_SIMPLE);
    require(view && (size_t)view->len == call->kernels->pack(NULL, right) &&
                (uintptr_t)view->buf % 64 == 0,
            "a packed matrix must have its packed size, and be aligned to 64 bytes");
    return PyErr_Occurred() ? NULL : view->buf;
}

static PyObject *pack(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *name;
    PyObject *arrays[2];
    if (!PyArg_ParseTuple(arguments, "sOO", &name, arrays, arrays + 1))
        return NULL;
    Call call = begin(name);
    Matrix right = matrix(&call, arrays[1], MAY_BE_TRANSPOSED, ANY, ANY);
    void *packed = packed_form(&call, arrays[0], WRITTEN | OPTIONAL, right);
    size_t bytes = 0;
    RUN(call, bytes = call.kernels->pack(packed, right));
    return PyErr_Occurred() ? NULL : PyLong_FromSize_t(bytes);
}

static PyObject *multiply(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *name;
    PyObject *arrays[4], *packed = Py_None;
    int adds;
    if (!PyArg_ParseTuple(arguments, "sOOOOp|O", &name, arrays, arrays + 1, arrays + 2, arrays + 3,
                          &adds, &packed))
        return NULL;
    Call call = begin(name);
    Matrix product = matrix(&call, arrays[0], WRITTEN, ANY, ANY);
    Matrix left = matrix(&call, arrays[1], MAY_BE_TRANSPOSED, product.rows, ANY);
    Matrix right = matrix(&call, arrays[2], MAY_BE_TRANSPOSED, left.columns, product.columns);
    const float *bias = vector(&call, arrays[3], OPTIONAL, product.columns);
    const void *blocks = packed_form(&call, packed, OPTIONAL, right);
    RUN(call, call.kernels->multiply(product, left, right, bias, adds, blocks));
    return none_or_error();
}

static PyObject *sum_rows(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *name;
    PyObject *arrays[2];
    if (!PyArg_ParseTuple(arguments, "sOO", &name, arrays, arrays + 1))
        return NULL;
    Call call = begin(name);
    Matrix x = matrix(&call, arrays[1], READ, ANY, ANY);
    float *sums = vector(&call, arrays[0], WRITTEN, x.columns);
    RUN(call, call.kernels->sum_rows(sums, x));
    return none_or_error();
}

static PyObject *activate_either_way(PyObject *arguments, bool is_backward) {
    const char *name, *function;
    PyObject *arrays[2];
    if (!PyArg_ParseTuple(arguments, "ssOO", &name, &function, arrays, arrays + 1))
        return NULL;
    Call call = begin(name);
    Activation activation = strcmp(function, "relu") ? SWISH : RELU;
    require(activation == RELU || !strcmp(function, "swish"), "there is no such activation");
    Matrix y = matrix(&call, arrays[0], WRITTEN, ANY, ANY);
    Matrix x = shaped_like(&call, arrays[1], READ, y);
    RUN(call,
        (is_backward ? call.kernels->activate_backward : call.kernels->activate)(activation, y, x));
    return none_or_error();
}

static PyObject *activate(PyObject *module, PyObject *arguments) {
    (void)module;
    return activate_either_way(arguments, false);
}

static PyObject *activate_backward(PyObject *module, PyObject *arguments) {
    (void)module;
    return activate_either_way(arguments, true);
}

static Residual residual_of(Call *call, PyObject *const arrays[4], Matrix x) {
    Residual residual;
    residual.update = shaped_like(call, arrays[0], WRITTEN, x);
    residual.mask = shaped_like(call, arrays[1], OPTIONAL, x);
    residual.gain = vector(call, arrays[2], READ, x.columns);
    residual.scales = vector(call, arrays[3], WRITTEN, x.rows);
    return residual;
}

static PyObject *add_and_norm(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *name;
    PyObject *arrays[3], *parts[4];
    if (!PyArg_ParseTuple(arguments, "sOOO(OOOO)", &name, arrays, arrays + 1, arrays + 2, parts,
                          parts + 1, parts + 2, parts + 3))
        return NULL;
    Call call = begin(name);
    Matrix y = matrix(&call, arrays[0], WRITTEN, ANY, ANY);
    Matrix x = shaped_like(&call, arrays[1], READ, y);
    const float *bias = vector(&call, arrays[2], READ, y.columns);
    Residual residual = residual_of(&call, parts, y);
    RUN(call, call.kernels->add_and_norm(y, x, bias, residual));
    return none_or_error();
}

static PyObject *add_and_norm_backward(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *name;
    PyObject *arrays[3], *parts[4];
    if (!PyArg_ParseTuple(arguments, "sOOO(OOOO)", &name, arrays, arrays + 1, arrays + 2, parts,
                          parts + 1, parts + 2, parts + 3))
        return NULL;
    Call call = begin(name);
    Matrix gradient = matrix(&call, arrays[0], WRITTEN, ANY, ANY);
    float *gain_gradient = vector(&call, arrays[1], WRITTEN, gradient.columns);
    float *bias_gradient = vector(&call, arrays[2], WRITTEN, gradient.columns);
    Residual residual = residual_of(&call, parts, gradient);
    RUN(call,
        call.kernels->add_and_norm_backward(gradient, gain_gradient, bias_gradient, residual));
    return none_or_error();
}

// Return the longest sentence's length, after checking that the sentences fill `rows` in order.
static int longest_of(const int64_t *starts, int count, int rows) {
    int longest = 0;
    require(count > 1 && starts[0] == 0 && starts[count - 1] == rows, "sentences must fill rows");
    for (int i = 1; i < count && !PyErr_Occurred(); i++) {
        require(starts[i] > starts[i - 1] && starts[i] <= rows, "each sentence needs a token");
        longest = PyErr_Occurred() ? 0 : larger(longest, (int)(starts[i] - starts[i - 1]));
    }
    return longest;
}

// Fill in the layout's sentences from `starts`, and return the scratch that attention needs.
static float *lay_out(Call *call, AttentionLayout *layout, PyObject *const starts[2],
                      Projections x) {
    int queries, keys;
    layout->query_starts = indices(call, starts[0], &queries);
    layout->key_starts = indices(call, starts[1], &keys);
    layout->sentences = queries - 1;
    require(queries == keys, "queries and keys must have as many sentences");
    require(layout->heads > 0 && x.keys.columns % layout->heads == 0, "heads must divide a row");
    int columns = round_up(longest_of(layout->query_starts, queries, x.queries.rows), VECTOR);
    int rows = 2 * longest_of(layout->key_starts, keys, x.keys.rows);
    if (PyErr_Occurred())
        return NULL;
    return scratch(call, (size_t)(rows + x.keys.columns / layout->heads) * (size_t)columns);
}

static Projections projections(Call *call, PyObject *const arrays[3], Use use, Matrix output,
                               int key_rows) {
    Projections x;
    x.queries = shaped_like(call, arrays[0], use, output);
    x.keys = matrix(call, arrays[1], use, key_rows, output.columns);
    x.values = shaped_like(call, arrays[2], use, x.keys);
    return x;
}

static PyObject *attend(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *name;
    PyObject *array, *inputs[3], *starts[2];
    AttentionLayout layout;
    int causal;
    if (!PyArg_ParseTuple(arguments, "sO(OOO)(OOip)", &name, &array, inputs, inputs + 1, inputs + 2,
                          starts, starts + 1, &layout.heads, &causal))
        return NULL;
    Call call = begin(name);
    layout.causal = causal;
    Matrix output = matrix(&call, array, WRITTEN, ANY, ANY);
    Projections x = projections(&call, inputs, READ, output, ANY);
    float *weights = lay_out(&call, &layout, starts, x);
    RUN(call, call.kernels->attend(output, x, layout, weights));
    return none_or_error();
}

static PyObject *attend_backward(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *name;
    PyObject *outputs[3], *array, *inputs[3], *starts[2];
    AttentionLayout layout;
    int causal;
    if (!PyArg_ParseTuple(arguments, "s(OOO)O(OOO)(OOip)", &name, outputs, outputs + 1, outputs + 2,
                          &array, inputs, inputs + 1, inputs + 2, starts, starts + 1, &layout.heads,
                          &causal))
        return NULL;
    Call call = begin(name);
    layout.causal = causal;
    Matrix incoming = matrix(&call, array, READ, ANY, ANY);
    Projections x = projections(&call, inputs, READ, incoming, ANY);
    Projections gradients = projections(&call, outputs, WRITTEN, incoming, x.keys.rows);
    float *weights = lay_out(&call, &layout, starts, x);
    RUN(call, call.kernels->attend_backward(gradients, incoming, x, layout, weights));
    return none_or_error();
}

static PyObject *cross_entropy(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *name;
    PyObject *arrays[2];
    float smoothing, weight;
    if (!PyArg_ParseTuple(arguments, "sOOff", &name, arrays, arrays + 1, &smoothing, &weight))
        return NULL;
    Call call = begin(name);
    int count;
    const int64_t *targets = indices(&call, arrays[1], &count);
    Matrix logits = matrix(&call, arrays[0], WRITTEN, count, ANY);
    for (int i = 0; i < count; i++)
        require(targets[i] >= 0 && targets[i] < logits.columns, "a target is out of range");
    double loss = 0;
    RUN(call, loss = call.kernels->cross_entropy(logits, targets, smoothing, weight));
    return PyErr_Occurred() ? NULL : PyFloat_FromDouble(loss);
}

static PyObject *muon(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *name;
    PyObject *arrays[4];
    Muon step;
    if (!PyArg_ParseTuple(arguments, "sOOOOffff", &name, arrays, arrays + 1, arrays + 2, arrays + 3,
                          &step.gradient_scale, &step.momentum_decay, &step.weight_kept,
                          &step.step_size))
        return NULL;
    Call call = begin(name);
    step.weight = matrix(&call, arrays[0], WRITTEN, ANY, ANY);
    step.gradient = shaped_like(&call, arrays[1], READ, step.weight);
    step.momentum = shaped_like(&call, arrays[2], WRITTEN, step.weight);
    step.polynomials = matrix(&call, arrays[3], READ, ANY, 3);
    float *matrices = scratch(&call, 6 * (size_t)step.weight.rows * step.weight.columns);
    RUN(call, call.kernels->muon(step, matrices));
    return none_or_error();
}

static PyObject *usable(PyObject *module, PyObject *arguments) {
    (void)module;
    (void)arguments;
    PyObject *names = PyList_New(0);
    for (int index = 0; names && usable_sets[index]; index++) {
        PyObject *name = PyUnicode_FromString(usable_sets[index]->name);
        if (!name || PyList_Append(names, name))
            Py_CLEAR(names);
        Py_XDECREF(name);
    }
    return names;
}

static PyMethodDef functions[] = {
    {"usable", usable, METH_NOARGS, NULL},
    {"multiply", multiply, METH_VARARGS, NULL},
    {"pack", pack, METH_VARARGS, NULL},
    {"sum_rows", sum_rows, METH_VARARGS, NULL},
    {"activate", activate, METH_VARARGS, NULL},
    {"activate_backward", activate_backward, METH_VARARGS, NULL},
    {"add_and_norm", add_and_norm, METH_VARARGS, NULL},
    {"add_and_norm_backward", add_and_norm_backward, METH_VARARGS, NULL},
    {"attend", attend, METH_VARARGS, NULL},
    {"attend_backward", attend_backward, METH_VARARGS, NULL},
    {"cross_entropy", cross_entropy, METH_VARARGS, NULL},
    {"muon", muon, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_kernels",
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__kernels(void);

PyMODINIT_FUNC PyInit__kernels(void) {
    find_usable_sets();
    return PyModuleDef_Init(&definition);
}
