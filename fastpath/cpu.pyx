"""Whether this processor can run the AVX2 build. All with BMI2 also have POPCNT and LZCNT."""

cdef extern from *:
    """
    #if defined(_MSC_VER) && defined(_M_X64)
    #include <intrin.h>
    static int cpu_has_avx2(void) {
        int basic[4], extended[4];
        __cpuid(basic, 1);
        __cpuidex(extended, 7, 0);
        /* AES and XSAVE; the system saves the wide registers; BMI1, AVX2 and BMI2. */
        return (basic[2] >> 25 & 5) == 5 && (_xgetbv(0) & 6) == 6 && (extended[1] & 0x128) == 0x128;
    }
    #elif defined(__x86_64__)
    #define cpu_has_avx2() (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("aes") \
                            && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2"))
    #else
    #define cpu_has_avx2() 0
    #endif
    """
    bint cpu_has_avx2()


def has_avx2():
    return cpu_has_avx2()
