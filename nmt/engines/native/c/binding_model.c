// The Python module, and how it loads a model.
#include "binding.h"

#include <string.h>

#include "model.h"

// A few rows of embeddings may be zero, such as the padding token's. More mean a failed copy.
enum { FEW_ZERO_ROWS = 8, ZERO_ROWS_SHARE = 20 };

static float from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// With no branch, so that the compiler can convert many at once.
static float from_float16(uint32_t half) {
    uint32_t exponent = half & 0x7c00, bits = ((half & 0x7fff) << 13) + (112u << 23);
    // A number too small for an exponent is read with the least one, less what that adds.
    float size =
        from_bits(bits + ((uint32_t)(exponent == 0) << 23) + (exponent == 0x7c00) * (112u << 23));
    size -= from_bits((exponent == 0) * (113u << 23));
    return size * from_bits(0x3f800000 | (half & 0x8000) << 16);
}

// `bytes` are little-endian numbers of the type that safetensors calls `type`.
static bool convert(const char *type, const uint8_t *bytes, size_t size, size_t count,
                    float *values) {
    if (!strcmp(type, "F32") && size == 4 * count) {
        for (size_t i = 0; i < count; i++, bytes += 4)
            values[i] =
                from_bits(bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24);
    } else if (!strcmp(type, "F16") && size == 2 * count) {
        for (size_t i = 0; i < count; i++)
            values[i] = from_float16(bytes[2 * i] | (uint32_t)bytes[2 * i + 1] << 8);
    } else if (!strcmp(type, "BF16") && size == 2 * count) {
        for (size_t i = 0; i < count; i++)
            values[i] = from_bits((uint32_t)bytes[2 * i] << 16 | (uint32_t)bytes[2 * i + 1] << 24);
    } else {
        return false;
    }
    return true;
}

static const char *fault_in(const float *values, int rows, int columns) {
    int zero_rows = 0;
    for (int row = 0; row < rows; row++, values += columns) {
        int finite = 0, zero = 0;
        for (int i = 0; i < columns; i++) {
            finite += values[i] - values[i] == 0;
            zero += values[i] == 0;
        }
        if (finite < columns)
            return "holds weights that are not numbers";
        zero_rows += zero == columns;
    }
    return zero_rows > larger(FEW_ZERO_ROWS, rows / ZERO_ROWS_SHARE) ? "is partly only zeros"
                                                                     : NULL;
}

static bool read_tensor(void *tensors, const char *name, int rows, int columns, float *values) {
    PyObject *tensor = PyMapping_GetItemString(tensors, name), *shape;
    const char *type, *fault = "has the wrong size, or is not in fp32, fp16 or bf16";
    Py_buffer data;
    bool is_read =
        tensor && !PyErr_CheckSignals() && PyArg_Parse(tensor, "(sOy*)", &type, &shape, &data);
    if (is_read) {
        if (convert(type, data.buf, (size_t)data.len, (size_t)rows * columns, values))
            fault = fault_in(values, rows, columns);
        if (fault)
            PyErr_Format(PyExc_ValueError, "%s %s", name, fault);
        PyBuffer_Release(&data);
    }
    Py_XDECREF(tensor);
    return is_read && !fault;
}

static void destroy_model(PyObject *capsule) {
    free_model(PyCapsule_GetPointer(capsule, MODEL_CAPSULE));
}

PyObject *python_load_model(PyObject *module, PyObject *arguments) {
    (void)module;
    Shape shape;
    int activation, sinusoid_halves, start_vector, index = 0;
    const char *kernels;
    PyObject *tensors;
    if (!PyArg_ParseTuple(arguments, "(iiiiiiiipp)Os", &shape.vocabulary, &shape.source_vocabulary,
                          &shape.encoder_layers, &shape.decoder_layers, &shape.width,
                          &shape.feed_forward, &shape.heads, &activation, &sinusoid_halves,
                          &start_vector, &tensors, &kernels))
        return NULL;
    shape.activation = activation == SWISH ? SWISH : activation == GELU ? GELU : RELU;
    shape.sinusoid_halves = sinusoid_halves;
    shape.start_vector = start_vector;
    if ((int)shape.activation != activation || !is_valid_shape(&shape))
        return PyErr_Format(PyExc_ValueError, "its shape is beyond the native engine's limits");
    while (usable_kernels(index) && strcmp(usable_kernels(index)->name, kernels))
        index++;
    if (!usable_kernels(index))
        return PyErr_Format(PyExc_ValueError, "this processor cannot run the kernels %s", kernels);

    Model *model = load_model(&shape, usable_kernels(index), read_tensor, tensors);
    if (!model)
        return PyErr_Occurred() ? NULL : PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(model, MODEL_CAPSULE, destroy_model);
    if (!capsule)
        free_model(model);
    return capsule;
}

PyObject *python_kernels(PyObject *module, PyObject *arguments) {
    (void)module;
    (void)arguments;
    PyObject *names = PyList_New(0);
    for (int index = 0; names && usable_kernels(index); index++) {
        PyObject *name = PyUnicode_FromString(usable_kernels(index)->name);
        if (!name || PyList_Append(names, name))
            Py_CLEAR(names);
        Py_XDECREF(name);
    }
    return names;
}

static PyMethodDef functions[] = {
    {"kernels", python_kernels, METH_NOARGS, NULL},
    {"load_model", python_load_model, METH_VARARGS, NULL},
    {"new_search", python_new_search, METH_VARARGS, NULL},
    {"work", python_work, METH_VARARGS, NULL},
    {"cancel", python_cancel, METH_O, NULL},
    {"results", python_results, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_core", .m_methods = functions};

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void) { return PyModuleDef_Init(&definition); }
