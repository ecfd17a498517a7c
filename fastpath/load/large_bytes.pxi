# A `bytes` of many megabytes costs less to fill on huge pages: each new page is a trip to the kernel.
#
# Needs: memory.

from cpython.buffer cimport PyBUF_WRITE
from cpython.memoryview cimport PyMemoryView_FromMemory


cdef bytes large_bytes(const void* content, size_t size):
    """Return a copy of `content`, or with NULL a `bytes` that the caller must fill."""
    cdef bytes result = PyBytes_FromStringAndSize(NULL, size)
    cdef char* start = result
    cdef size_t to_page = (-<size_t>start) % HUGE_PAGE
    if to_page + HUGE_PAGE <= size:
        advise_huge_pages(start + to_page, (size - to_page) // HUGE_PAGE * HUGE_PAGE)
    if content:
        memcpy(start, content, size)
    return result


def read_bytes(file, size_t size):
    """Do what `file.read(size)` does."""
    cdef bytes result = large_bytes(NULL, size)
    with PyMemoryView_FromMemory(result, size, PyBUF_WRITE) as room:
        return result[: file.readinto(room)]
