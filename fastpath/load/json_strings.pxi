# Takes the strings and numbers out of a long, regular JSON array or object, without making a Python
# object for each. It gives up on anything else, and then Python's own parser names the fault.
#
# Needs: memory, large_bytes.

cdef enum:
    END_OF_STRING = 0xFF  # no UTF-8 holds this byte

cdef u64 ONES = 0x0101010101010101
cdef bytes ESCAPES = b'"\\/bfnrt', ESCAPED = b'"\\/\b\f\n\r\t'


cdef struct Scanner:
    const u8* at
    const u8* end
    u8* out
    u32* numbers


cdef inline int read_hex(Scanner* scan) noexcept:
    """Read the "uXXXX" of an escape, or return -1."""
    cdef int value = 0, digit, n
    if scan.end - scan.at < 5 or scan.at[0] != c"u":
        return -1
    for n in range(1, 5):
        digit = scan.at[n] | 32
        if not (c"0" <= scan.at[n] <= c"9" or c"a" <= digit <= c"f"):
            return -1
        value = 16 * value + (digit & 15) + 9 * (digit >= c"a")
    scan.at += 5
    return value


cdef bint copy_escape(Scanner* scan) noexcept:
    """Start after the backslash. What is written is shorter than what is read."""
    cdef const u8* simple = <const u8*>memchr(<const char*>ESCAPES, scan.at[0], len(ESCAPES))
    if simple:
        scan.out[0] = ESCAPED[simple - <const u8*>ESCAPES]
        scan.at, scan.out = scan.at + 1, scan.out + 1
        return True
    cdef int point = read_hex(scan), low, n
    if 0xD800 <= point < 0xDC00 and scan.at < scan.end and scan.at[0] == c"\\":
        scan.at += 1
        low = read_hex(scan)
        point = 0x10000 + (point - 0xD800) * 1024 + low - 0xDC00 if 0xDC00 <= low < 0xE000 else -1
    if point < 0 or 0xD800 <= point < 0xE000:
        return False
    cdef int following = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000)
    scan.out[0] = <u8>(0xFF80 >> following) | (point >> (6 * following)) if following else point
    for n in range(following):
        scan.out[following - n] = 0x80 | ((point >> (6 * n)) & 63)
    scan.out += following + 1
    return True


cdef inline u64 bytes_below(u64 eight, u8 limit) noexcept:
    """Set the top bit of the first byte that is below a limit, and perhaps of later ones."""
    return (eight - ONES * limit) & ~eight & (ONES * 0x80)


cdef inline size_t plain_bytes(u64 eight) noexcept:
    """How many bytes come before a quote, a backslash, or one that no JSON string holds?"""
    cdef u64 stops = bytes_below(eight, 32) | bytes_below(~eight, 1)
    stops |= bytes_below(eight ^ (ONES * c'"'), 1) | bytes_below(eight ^ (ONES * c"\\"), 1)
    return lowest_bit(stops) // 8 if stops else 8


cdef inline bint copy_string(Scanner* scan) noexcept:
    """Start after the opening quote. A string that runs into the last eight bytes is given up."""
    cdef size_t plain
    while scan.end - scan.at > 8:
        plain = plain_bytes(load64(scan.at))
        memcpy(scan.out, scan.at, 8)
        scan.at, scan.out = scan.at + plain, scan.out + plain
        if plain < 8:
            scan.at += 1
            if (scan.at - 1)[0] == c'"':
                scan.out[0], scan.out = END_OF_STRING, scan.out + 1
                return True
            if (scan.at - 1)[0] != c"\\" or not copy_escape(scan):
                return False
    return False


cdef inline bint read_number(Scanner* scan, u8 first) noexcept:
    cdef u64 number = first - c"0"
    while 0 < number < NOTHING and c"0" <= scan.at[0] <= c"9":
        number, scan.at = 10 * number + scan.at[0] - c"0", scan.at + 1
    scan.numbers[0], scan.numbers = number, scan.numbers + 1
    return c"0" <= first <= c"9" and number < NOTHING


cdef inline u8 next_mark(Scanner* scan) noexcept:
    """Take the next byte that is no whitespace. The NUL after a `bytes` stops every scan."""
    while scan.at[0] == c" " or scan.at[0] == c"\n" or scan.at[0] == c"\r" or scan.at[0] == c"\t":
        scan.at += 1
    scan.at += 1
    return (scan.at - 1)[0]


cdef bint read_items(Scanner* state, const u8* item, u8 closing) noexcept:
    cdef Scanner scan = state[0]
    cdef const u8* expected
    cdef u8 mark = c","
    while mark == c",":
        expected = item
        while expected[0]:
            mark = next_mark(&scan)
            if expected[0] == c"s":
                if mark != c'"' or not copy_string(&scan):
                    return False
            elif not (read_number(&scan, mark) if expected[0] == c"n" else mark == expected[0]):
                return False
            expected += 1
        mark = next_mark(&scan)
    state[0] = scan
    return mark == closing


def unpack_json(bytes data not None, size_t start, bytes item not None, bytes closing not None):
    """Read from just inside a bracket. In the `item` that repeats, s is a string and n a number.

    Return the strings joined, the numbers as 32-bit integers, and where the value ends; or None.
    """
    cdef const u8* text = data
    cdef size_t size = len(data) - min(start, len(data))
    cdef Buffer memory = NO_BUFFER
    cdef u32* numbers = <u32*>zeroed_table(&memory, 3 * size + 8)  # most of it is never touched
    cdef u8* strings = <u8*>(numbers + size // 2 + 2)
    cdef Scanner scan = Scanner(text + len(data) - size, text + len(data), strings, numbers)
    try:
        if not read_items(&scan, item, closing[0]):
            return None
        size = (scan.numbers - numbers) * sizeof(u32)
        return large_bytes(strings, scan.out - strings), (<u8*>numbers)[:size], scan.at - text
    finally:
        release(&memory)
