// The functions of the Python module, which _core.pyi describes. Each checks every size and index
// that it is given.
#ifndef NMT_BINDING_H
#define NMT_BINDING_H

#define Py_LIMITED_API 0x030b0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "model.h"

// Return the model that a capsule holds; or NULL, with an exception.
const Model *model_in(PyObject *capsule);

// Raise a ValueError about `name` unless the condition holds. Return the condition.
bool require(bool condition, const char *name);

// Return the list's item if it is a whole number from `least` to `most`; or else -1.
int number_in(PyObject *list, Py_ssize_t index, int least, int most, const char *name);

// Return a copy of a list of tokens, and set its length; or NULL, with an exception.
int32_t *tokens_in(PyObject *list, int vocabulary, int longest, int *length, Arena *arena);

PyObject *python_kernels(PyObject *module, PyObject *arguments);
PyObject *python_convert(PyObject *module, PyObject *arguments);
PyObject *python_open_model(PyObject *module, PyObject *arguments);
PyObject *python_trace(PyObject *module, PyObject *arguments);

PyObject *python_new_search(PyObject *module, PyObject *arguments);
PyObject *python_work(PyObject *module, PyObject *arguments);
PyObject *python_cancel(PyObject *module, PyObject *capsule);
PyObject *python_results(PyObject *module, PyObject *capsule);

#endif
