# From ids to Python's lists. Making an int for each token would cost as much as finding its id.
#
# Needs: memory, slots.

from cpython.list cimport PyList_New

cdef extern from "Python.h":
    PyObject* PyLong_FromUnsignedLong(unsigned long) except NULL
    PyObject** PySequence_Fast_ITEMS(object)
    void PyObject_GC_Track(void*)
    void PyObject_GC_UnTrack(void*)

cdef enum:
    INTS_AT_ONCE = 256


@cython.final
cdef class SharedInts:
    """Makes the int for each id below a limit once, when it is first needed."""

    cdef PyObject** ints  # slots that are filled once; the one at the limit stays NULL
    cdef size_t limit
    cdef Buffer memory

    def __cinit__(self, size_t limit):
        self.ints = <PyObject**>zeroed_table(&self.memory, (limit + 1) * sizeof(PyObject*))
        self.limit = limit

    def __dealloc__(self):
        cdef size_t n
        for n in range(self.limit):
            Py_XDECREF(self.ints[n])
        release(&self.memory)

    cdef list to_list(self, const u32* ids, size_t count):
        cdef list result = PyList_New(count)
        self.write(ids, count, PySequence_Fast_ITEMS(result))
        return result

    cdef int write(self, const u32* ids, size_t count, PyObject** items) except -1:
        cdef PyObject** ints = self.ints
        cdef PyObject* number
        cdef PyObject* found[INTS_AT_ONCE]
        cdef size_t n, first = 0, last, limit = self.limit
        while first < count:
            last = min(first + INTS_AT_ONCE, count)
            for n in range(first, last):
                found[n - first] = read_slot(&ints[min(ids[n], limit)])
                prefetch(found[n - first])
            for n in range(first, last):
                number = found[n - first]
                if rarely(not number):
                    number = self.new_int(ids[n])
                else:
                    Py_INCREF(number)
                items[n] = number
            first = last
        return 0

    cdef PyObject* new_int(self, u32 token_id) except NULL:
        cdef PyObject* number = PyLong_FromUnsignedLong(token_id)
        if token_id < self.limit:
            offer(&self.ints[token_id], number)
        return number


cdef inline list hide_from_collector(list row):
    """Making lists starts the garbage collector, which would walk all the ids made so far."""
    PyObject_GC_UnTrack(<void*>row)
    return row


cdef object show_to_collector(row):
    """Call this once for a hidden list, before any other code gets it."""
    PyObject_GC_Track(<void*>row)
    return row


cdef object SHOW_TO_COLLECTOR = show_to_collector  # as a Python function
