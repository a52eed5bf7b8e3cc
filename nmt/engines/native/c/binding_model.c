// Convert a model's tensors, and open the result.
#include "binding.h"

#include <float.h>
#include <math.h>
#include <stddef.h>
#include <string.h>

#include "convert.h"
#include "halves.h"

#define MODEL_CAPSULE "nmt.model"
#define FIELD(name) {#name, offsetof(Shape, name)}

static const struct {
    const char *name;
    size_t offset;
} WHOLE_NUMBERS[] = {
    FIELD(vocabulary),
    FIELD(source_vocabulary),
    FIELD(width),
    FIELD(encoder.layers),
    FIELD(encoder.heads),
    FIELD(encoder.head_size),
    FIELD(encoder.feed_forward),
    FIELD(decoder.layers),
    FIELD(decoder.heads),
    FIELD(decoder.head_size),
    FIELD(decoder.feed_forward),
    FIELD(activation),
    FIELD(gated),
    FIELD(biases),
    FIELD(rms_norm),
    FIELD(pre_norm),
    FIELD(embedding_norm),
    FIELD(positions),
    FIELD(sinusoid_halves),
    FIELD(first_position),
    FIELD(max_positions),
    FIELD(distance_buckets),
    FIELD(max_distance),
    FIELD(scaled_embeddings),
    FIELD(scaled_attention),
    FIELD(scaled_output),
    FIELD(start_vector),
    FIELD(tied_output),
    FIELD(output_bias),
};

static bool read_field(PyObject *fields, const char *name, const char *format, void *into) {
    PyObject *value = PyMapping_GetItemString(fields, name);
    bool is_read = value && PyArg_Parse(value, format, into);
    Py_XDECREF(value);
    return is_read;
}

// These two are converters for PyArg_ParseTuple.
static int read_shape(PyObject *fields, void *into) {
    Shape *shape = into;
    for (size_t index = 0; index < sizeof WHOLE_NUMBERS / sizeof *WHOLE_NUMBERS; index++)
        if (!read_field(fields, WHOLE_NUMBERS[index].name, "i",
                        (char *)shape + WHOLE_NUMBERS[index].offset))
            return false;
    return read_field(fields, "norm_epsilon", "f", &shape->norm_epsilon) &&
           require(is_valid_shape(shape), "for the native engine, its shape");
}

static int read_kernels(PyObject *name, void *into) {
    const char *wanted = PyUnicode_AsUTF8AndSize(name, NULL);
    const Kernels **kernels = into;
    for (int index = 0; wanted && (*kernels = usable_kernels(index)); index++)
        if (!strcmp((*kernels)->name, wanted))
            return true;
    return require(false, "the name of the kernels");
}

// `bytes` are little-endian numbers of the type that safetensors calls `type`.
static bool read_numbers(const char *type, const uint8_t *bytes, size_t size, size_t count,
                         float *values) {
    if (!strcmp(type, "F32") && size == 4 * count) {
        for (size_t i = 0; i < count; i++, bytes += 4)
            values[i] =
                from_bits(bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24);
    } else if (!strcmp(type, "F64") && size == 8 * count) {
        for (size_t i = 0; i < count; i++) {
            double wide;
            memcpy(&wide, bytes + 8 * i, sizeof wide);
            values[i] = fabs(wide) < FLT_MAX ? (float)wide : NAN;
        }
    } else if (!strcmp(type, "F16") && size == 2 * count) {
        for (size_t i = 0; i < count; i++)
            values[i] = from_half(bytes[2 * i] | (uint32_t)bytes[2 * i + 1] << 8);
    } else if (!strcmp(type, "BF16") && size == 2 * count) {
        for (size_t i = 0; i < count; i++)
            values[i] = from_bits((uint32_t)bytes[2 * i] << 16 | (uint32_t)bytes[2 * i + 1] << 24);
    } else {
        return false;
    }
    return true;
}

typedef struct {
    PyObject *read, *write;
} Callbacks;

static bool read_rows(void *context, const char *name, int first, int count, int columns,
                      float *values) {
    Py_ssize_t start = (Py_ssize_t)first * columns, size = (Py_ssize_t)count * columns;
    PyObject *part = PyErr_CheckSignals() ? NULL
                                          : PyObject_CallFunction(((Callbacks *)context)->read,
                                                                  "snn", name, start, start + size);
    const char *type;
    Py_buffer data;
    bool is_read = part && PyArg_Parse(part, "(sy*)", &type, &data);
    if (is_read) {
        is_read = read_numbers(type, data.buf, (size_t)data.len, (size_t)size, values);
        if (!is_read)
            PyErr_Format(PyExc_ValueError, "%s has the wrong size, or is not in fp32, fp16 or bf16",
                         name);
        PyBuffer_Release(&data);
    }
    Py_XDECREF(part);
    return is_read;
}

static bool write_bytes(void *context, const char *bytes, size_t size) {
    enum { AT_ONCE = 1 << 24 }; // they are copied, since Python might keep them
    for (size_t start = 0; start < size; start += AT_ONCE) {
        Py_ssize_t count = (Py_ssize_t)(size - start < AT_ONCE ? size - start : AT_ONCE);
        PyObject *result =
            PyObject_CallFunction(((Callbacks *)context)->write, "y#", bytes + start, count);
        if (!result)
            return false;
        Py_DECREF(result);
    }
    return true;
}

PyObject *python_convert(PyObject *module, PyObject *arguments) {
    (void)module;
    Shape shape;
    const Kernels *kernels;
    Callbacks callbacks;
    if (!PyArg_ParseTuple(arguments, "O&O&OO", read_shape, &shape, read_kernels, &kernels,
                          &callbacks.read, &callbacks.write))
        return NULL;
    Conversion conversion = {read_rows, write_bytes, &callbacks, ""};
    if (convert_weights(&shape, kernels, &conversion))
        Py_RETURN_NONE;
    if (*conversion.fault)
        PyErr_SetString(PyExc_ValueError, conversion.fault);
    return PyErr_Occurred() ? NULL : PyErr_NoMemory();
}

typedef struct {
    Model *model;
    Py_buffer weights; // keeps them mapped
} OpenModel;

static void close_model(OpenModel *open) {
    if (open->model)
        free_model(open->model);
    PyBuffer_Release(&open->weights);
    PyMem_Free(open);
}

static void destroy_model(PyObject *capsule) {
    close_model(PyCapsule_GetPointer(capsule, MODEL_CAPSULE));
}

const Model *model_in(PyObject *capsule) {
    OpenModel *open = PyCapsule_GetPointer(capsule, MODEL_CAPSULE);
    return open ? open->model : NULL;
}

PyObject *python_open_model(PyObject *module, PyObject *arguments) {
    (void)module;
    Shape shape;
    const Kernels *kernels;
    OpenModel *open = PyMem_Calloc(1, sizeof(OpenModel));
    PyObject *capsule = NULL;
    if (!open)
        return PyErr_NoMemory();
    if (PyArg_ParseTuple(arguments, "O&O&y*", read_shape, &shape, read_kernels, &kernels,
                         &open->weights) &&
        (open->model = new_model(&shape, kernels)) &&
        require(attach_weights(open->model, open->weights.buf, (size_t)open->weights.len),
                "the size of the weights"))
        capsule = PyCapsule_New(open, MODEL_CAPSULE, destroy_model);
    if (!capsule)
        close_model(open);
    return capsule || PyErr_Occurred() ? capsule : PyErr_NoMemory();
}
