// The Python module, and how it reads its arguments.
#include "binding.h"

bool require(bool condition, const char *name) {
    if (!condition && !PyErr_Occurred())
        PyErr_Format(PyExc_ValueError, "%s is out of range", name);
    return condition;
}

int number_in(PyObject *list, Py_ssize_t index, int least, int most, const char *name) {
    PyObject *item = PyList_GetItem(list, index);
    long number = item && PyLong_Check(item) ? PyLong_AsLong(item) : -1;
    return require(number >= least && number <= most, name) ? (int)number : -1;
}

int32_t *tokens_in(PyObject *list, int vocabulary, int longest, int *length, Arena *arena) {
    Py_ssize_t count = list && PyList_Check(list) ? PyList_Size(list) : 0;
    if (!require(count >= 1 && count <= longest, "the length of a sentence"))
        return NULL;
    int32_t *tokens = allocate_uncleared(arena, (size_t)count, sizeof(int32_t));
    if (!tokens)
        PyErr_NoMemory();
    for (Py_ssize_t position = 0; tokens && position < count; position++)
        if ((tokens[position] = number_in(list, position, 0, vocabulary - 1, "a token")) < 0)
            return NULL;
    *length = (int)count;
    return tokens;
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
    {"convert", python_convert, METH_VARARGS, NULL},
    {"open_model", python_open_model, METH_VARARGS, NULL},
    {"trace", python_trace, METH_VARARGS, NULL},
    {"new_search", python_new_search, METH_VARARGS, NULL},
    {"work", python_work, METH_VARARGS, NULL},
    {"cancel", python_cancel, METH_O, NULL},
    {"results", python_results, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_core", .m_methods = functions};

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void) { return PyModuleDef_Init(&definition); }
