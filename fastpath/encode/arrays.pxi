# From ids to a NumPy array. Going through `numpy.frombuffer` would take as long as encoding a line.

cdef extern from *:
    """
    #define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
    #include <numpy/arrayobject.h>
    """
    ctypedef struct PyArrayObject
    void** PyArray_API
    int NPY_UINT
    int PyArray_ImportNumPyAPI() except -1
    object PyArray_SimpleNew(int dimensions, Py_ssize_t* shape, int kind)
    void* PyArray_DATA(PyArrayObject*)


cdef to_array(const u32* ids, Py_ssize_t count):
    if rarely(not PyArray_API):  # only now, since NumPy takes longer to import than all of bpe
        __import__("numpy")  # first, since the call below would swallow a Ctrl-C
        PyArray_ImportNumPyAPI()
    array = PyArray_SimpleNew(1, &count, NPY_UINT)
    memcpy(PyArray_DATA(<PyArrayObject*>array), ids, count * sizeof(u32))
    return array
