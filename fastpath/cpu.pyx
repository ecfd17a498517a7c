"""Whether this processor can run the AVX2 build."""

cdef extern from *:
    """
    #if defined(_MSC_VER) && defined(_M_X64)
    #include <intrin.h>
    static int cpu_has_avx2(void) {
        int basic[4], extended[4];
        __cpuid(basic, 1);
        __cpuidex(extended, 7, 0);
        /* The system saves the wide registers, and there are BMI1, AVX2 and BMI2. */
        return basic[2] >> 27 & 1 && (_xgetbv(0) & 6) == 6 && (extended[1] & 0x128) == 0x128;
    }
    #elif defined(__x86_64__)
    #define cpu_has_avx2() (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("popcnt") \
                            && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2"))
    #else
    #define cpu_has_avx2() 0
    #endif
    """
    bint cpu_has_avx2()


def has_avx2():
    return cpu_has_avx2()
