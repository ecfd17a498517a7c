/* Single operations that Cython cannot spell, each with a portable twin. No rule of BPE is here. */
#include <Python.h>
#include <stdint.h>
#include <string.h>
#ifdef __AVX2__
#include <immintrin.h>
#endif
#ifdef _MSC_VER
#include <intrin.h>
#endif
#ifdef __linux__
#include <sys/mman.h>
#endif

#if !PY_LITTLE_ENDIAN
#error "The compiled engine needs a little-endian machine; the Python engine runs on any."
#endif

static inline uint64_t load64(const void *from) {
    uint64_t word;
    memcpy(&word, from, 8);
    return word;
}

#ifdef _MSC_VER
/* The bit scans need a word that is not zero. */
static inline int lowest_bit(uint64_t word) { unsigned long n; _BitScanForward64(&n, word); return n; }
static inline int highest_bit(uint64_t word) { unsigned long n; _BitScanReverse64(&n, word); return n; }
static inline uint64_t fold_product(uint64_t a, uint64_t b) { return a * b ^ __umulh(a, b); }
static inline uint64_t load_acquire(const uint64_t *from) {
    uint64_t word = __iso_volatile_load64((const volatile __int64 *)from);
#ifdef _M_ARM64
    __dmb(_ARM64_BARRIER_ISH);
#endif
    _ReadWriteBarrier();
    return word;
}
#define store_release(to, word) _InterlockedExchange64((volatile __int64 *)(to), word)
#define swap_if_zero(to, word) !_InterlockedCompareExchange64((volatile __int64 *)(to), word, 0)
#define fetch_add(to, amount) ((uint64_t)_InterlockedExchangeAdd64((volatile __int64 *)(to), amount))
#ifdef _M_ARM64
#define prefetch(address) __prefetch(address)
#else
#define prefetch(address) _mm_prefetch((const char *)(address), _MM_HINT_T0)
#endif
#define rarely(condition) (condition)
#else
#define lowest_bit(word) __builtin_ctzll(word)
#define highest_bit(word) (63 - __builtin_clzll(word))
static inline uint64_t fold_product(uint64_t a, uint64_t b) {
    __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}
#define load_acquire(from) __atomic_load_n(from, __ATOMIC_ACQUIRE)
#define store_release(to, word) __atomic_store_n(to, word, __ATOMIC_RELEASE)
#define swap_if_zero(to, word) __sync_bool_compare_and_swap(to, 0, word)
#define fetch_add(to, amount) __atomic_fetch_add(to, amount, __ATOMIC_RELAXED)
#define prefetch(address) __builtin_prefetch(address)
#define rarely(condition) __builtin_expect(!!(condition), 0)
#endif

static inline void advise_huge_pages(void *start, size_t size) {
#ifdef MADV_HUGEPAGE
    madvise(start, size, MADV_HUGEPAGE);
#endif
}

/* The value of an exact int from 0 to about a billion, and -1 for any other object. */
static inline Py_ssize_t small_int(PyObject *object) {
    PyLongObject *number = (PyLongObject *)object;
    if (!PyLong_CheckExact(object)) return -1;
#if PY_VERSION_HEX >= 0x030C0000
    return PyUnstable_Long_IsCompact(number) ? PyUnstable_Long_CompactValue(number) : -1;
#else
    return Py_SIZE(object) == 1 ? (Py_ssize_t)number->ob_digit[0] : Py_SIZE(object) ? -1 : 0;
#endif
}

/* On 64 bytes:
 *   bit_plane     gathers one bit of each byte;
 *   look_up_ascii replaces each byte below 128 by its entry in a table, and any other by anything.
 * And: smallest_of_32 numbers; write_set_bits, which writes base plus the number of each set bit,
 * may write 8 numbers too many, and returns the end.
 */
#ifdef __AVX2__
#define LOAD(from, n) _mm256_loadu_si256((const __m256i *)(from) + (n))

static inline uint64_t bit_plane(const uint8_t *bytes, int bit) {
    uint32_t low = _mm256_movemask_epi8(_mm256_slli_epi16(LOAD(bytes, 0), 7 - bit));
    uint32_t high = _mm256_movemask_epi8(_mm256_slli_epi16(LOAD(bytes, 1), 7 - bit));
    return (uint64_t)high << 32 | low;
}

static inline void look_up_ascii(const uint8_t *table, const uint8_t *bytes, uint8_t *out) {
    for (int half = 0; half < 2; half++) {
        __m256i index = LOAD(bytes, half), rows[8];
        for (int n = 0; n < 8; n++) {
            __m128i row = _mm_loadu_si128((const __m128i *)table + n);
            rows[n] = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(row), index);
        }
        for (int left = 4, shift = 3; left; left /= 2, shift--)
            for (int n = 0; n < left; n++)
                rows[n] = _mm256_blendv_epi8(rows[2 * n], rows[2 * n + 1], _mm256_slli_epi16(index, shift));
        _mm256_storeu_si256((__m256i *)out + half, rows[0]);
    }
}

static inline uint32_t smallest_of_32(const uint32_t *numbers) {
    __m256i eight = _mm256_min_epu32(_mm256_min_epu32(LOAD(numbers, 0), LOAD(numbers, 1)),
                                     _mm256_min_epu32(LOAD(numbers, 2), LOAD(numbers, 3)));
    __m128i four = _mm_min_epu32(_mm256_castsi256_si128(eight), _mm256_extracti128_si256(eight, 1));
    __m128i two = _mm_min_epu32(four, _mm_shuffle_epi32(four, 0x4E));
    return _mm_cvtsi128_si32(_mm_min_epu32(two, _mm_shuffle_epi32(two, 0xB1)));
}

static uint8_t set_bits_of_byte[256][8];

static void prepare_intrinsics(void) {
    for (int byte = 0; byte < 256; byte++)
        for (int rest = byte, n = 0; rest; rest &= rest - 1) set_bits_of_byte[byte][n++] = lowest_bit(rest);
}

static inline uint32_t *write_set_bits(uint64_t word, uint32_t base, uint32_t *out) {
    __m256i offset = _mm256_set1_epi32(base);
    for (int n = 0; n < 8; n++, word >>= 8) {
        __m128i bits = _mm_loadl_epi64((const __m128i *)set_bits_of_byte[word & 255]);
        _mm256_storeu_si256((__m256i *)out, _mm256_add_epi32(_mm256_cvtepu8_epi32(bits), offset));
        out += _mm_popcnt_u32(word & 255);
        offset = _mm256_add_epi32(offset, _mm256_set1_epi32(8));
    }
    return out;
}
#else
static inline uint64_t bit_plane(const uint8_t *bytes, int bit) {
    uint64_t plane = 0;
    for (int n = 0; n < 64; n += 8)  /* the product moves eight bits into its top byte */
        plane |= (load64(bytes + n) >> bit & 0x0101010101010101) * 0x0102040810204080 >> 56 << n;
    return plane;
}

static inline void look_up_ascii(const uint8_t *table, const uint8_t *bytes, uint8_t *out) {
    for (int n = 0; n < 64; n++) out[n] = table[bytes[n]];
}

static inline uint32_t smallest_of_32(const uint32_t *numbers) {
    uint32_t smallest = numbers[0];
    for (int n = 0; n < 32; n++) smallest = numbers[n] < smallest ? numbers[n] : smallest;
    return smallest;
}

static void prepare_intrinsics(void) {}

static inline uint32_t *write_set_bits(uint64_t word, uint32_t base, uint32_t *out) {
    for (; word; word &= word - 1) *out++ = base + lowest_bit(word);
    return out;
}
#endif
