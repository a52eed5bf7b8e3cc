// The functions of the Python module, which _core.pyi describes. Each checks every size and index
// that it is given.
#ifndef NMT_BINDING_H
#define NMT_BINDING_H

#define Py_LIMITED_API 0x030b0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define MODEL_CAPSULE "nmt.model"

PyObject *python_kernels(PyObject *module, PyObject *arguments);
PyObject *python_load_model(PyObject *module, PyObject *arguments);

PyObject *python_new_search(PyObject *module, PyObject *arguments);
PyObject *python_work(PyObject *module, PyObject *arguments);
PyObject *python_cancel(PyObject *module, PyObject *capsule);
PyObject *python_results(PyObject *module, PyObject *capsule);

#endif
