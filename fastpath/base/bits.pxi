# The number types, and the single operations that the two C headers provide.

cimport cython
from cpython.bytearray cimport PyByteArray_FromStringAndSize
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport PyObject
from libc.stdint cimport uint8_t as u8, uint16_t as u16, uint32_t as u32, uint64_t as u64
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memchr, memcmp, memcpy, memset

cdef extern from "base/intrinsics.h" nogil:
    const bint CHECKED  # is this the build with every check on?
    void invariant(bint holds, const char* claim)  # stops that build if it does not hold
    u64 load64(const void*)
    int lowest_bit(u64)
    int highest_bit(u64)
    u64 fold_product(u64, u64)
    u32 load_acquire(const u32*)
    void store_release(u32*, u32)
    u32 fetch_add(u32*, u32)
    void prefetch(const void*)
    bint rarely(bint)
    void* allocate_pages(size_t)
    void free_pages(void*, size_t)
    void advise_huge_pages(void*, size_t)
    Py_ssize_t small_int(PyObject*)

cdef extern from "base/vectors.h" nogil:
    void prepare_vectors()
    u64 bit_plane(const u8* bytes, int number)  # that bit of each of 64 bytes
    void look_up_ascii(const u8* table, const u8* bytes, u8* out)  # for 64 bytes below 128
    u32* write_set_bits(u64 word, u32 base, u32* out)  # returns the end; may write 8 beyond it
    u32 smallest_of_32(const u32* numbers)
    void mask_16(const void* bytes, const u64* masks, void* out)  # AND 16 bytes, then OR 16 more
    u64 hash_16(const void* bytes, const u64* seeds)  # the two builds hash differently
    bint equal_125_bits(const void* one, const void* other)

cdef extern from "Python.h":
    const u32 NOTHING "UINT32_MAX"

prepare_vectors()


cdef inline u64 bit(size_t number) noexcept nogil:
    return <u64>1 << number


cdef inline bint has_bit(const u64* words, size_t number) noexcept nogil:
    return (words[number // 64] >> (number % 64)) & 1


cdef inline bint has_few_bits(u64 word, int most) noexcept nogil:
    cdef int n
    for n in range(most):
        word &= word - 1
    return not word


cdef inline size_t power_of_two_from(size_t least) noexcept nogil:
    return 1 if least <= 1 else bit(highest_bit(least - 1) + 1)


cdef int check_signals() except -1 with gil:
    return PyErr_CheckSignals()
