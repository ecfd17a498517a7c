# Seams: places inside a piece that no merge can cross.
#
# Japanese and Chinese pieces are whole phrases, which seldom come twice. So are all pieces under a
# pattern that keeps words together. But the first merge across a place joins a token that ends
# there to one that starts there. If the vocabulary has no such pair, the two sides never meet, and
# can be merged and cached apart. The filters may overlook a seam, but invent none.
#
# One filter knows which groups of bytes each byte is ever joined to, and tests a whole block at
# once. It finds the words of a vocabulary that has no pattern. The other hashes the bytes around
# one place at a time, and finds the seams within Japanese and Chinese.
#
# Needs: memory.

cdef enum:
    FIRST_LONG_LEAD = 0xE0  # of a character of three or four bytes
    MOST_LONG_PIECES = 6  # in a block; with more, they are short enough to be cached whole
    BEYOND_ASCII = 127  # in the tables by byte, this entry serves all from there on


cdef struct Seams:
    u64* spanned  # a bit for the hash of the two bytes before a place and the three after it
    int shift
    u64* spanned_by_short  # for pairs with fewer bytes: a bit for one byte before and two after
    u8 group_of[128]  # one bit
    u8 joined_to[128]  # the groups that a merge ever puts after this byte


cdef inline bint may_follow_seam(u8 byte) noexcept nogil:
    return (byte >= FIRST_LONG_LEAD) | (byte == 32)


cdef inline bint has_long_pieces(u64 starts, size_t count) noexcept nogil:
    """The end of a text has few starts anyway."""
    return has_few_bits(starts, MOST_LONG_PIECES if count == 64 else 1)


cdef inline u64 seams_by_group(const Seams* seams, const u8* block, u64* spaces) noexcept nogil:
    """Test 64 characters, each narrowed to a byte. Also tell which of them are spaces."""
    cdef u8 before[64]
    cdef u8 after[64]
    cdef int n
    for n in range(64):
        before[n], after[n] = min((block - 1)[n], BEYOND_ASCII), min(block[n], BEYOND_ASCII)
    look_up_ascii(seams.joined_to, before, before)
    look_up_ascii(seams.group_of, after, after)
    spaces[0] = bit_plane(after, 0)
    for n in range(64):
        before[n] = (before[n] & after[n]) == 0
    return bit_plane(before, 0)


cdef inline size_t five_byte_hash(const Seams* seams, u64 five_bytes) noexcept nogil:
    return ((five_bytes << 24) * <u64>0x9E3779B97F4A7C15) >> seams.shift


cdef inline u64* short_word(const Seams* seams, const u8* place) noexcept nogil:
    return &seams.spanned_by_short[(place - 1)[0] * 32 + place[0] % 32]


cdef int allocate_seams(Seams* seams, Buffer* memory, size_t tokens) except -1:
    cdef size_t words = min(power_of_two_from(tokens // 8 + 1), 1 << 14)
    seams.spanned = <u64*>zeroed_table(memory, (words + 256 * 32) * sizeof(u64))
    seams.spanned_by_short = seams.spanned + words
    seams.shift = 64 - highest_bit(words * 64)
    memset(seams.group_of, bit(7), 128)
    for number, members in enumerate([b" ", b"\n", b"0123456789", b".,", b"<>", b"'"]):
        for byte in members:
            seams.group_of[byte] = bit(number)
    memset(&seams.group_of[c"A"], bit(6), 26)
    memset(&seams.group_of[c"a"], bit(6), 26)
    seams.group_of[BEYOND_ASCII] = bit(6)
    return 0


cdef inline void note_span(Seams* seams, const u8* token, size_t length, size_t at) noexcept nogil:
    """Record that a token is made by joining its two parts `at` this offset."""
    cdef u64 five_bytes = 0
    cdef size_t number
    invariant(0 < at < length, "neither part of a token is empty")
    cdef u8 group = seams.group_of[min(token[at], BEYOND_ASCII)]
    seams.joined_to[min(token[at - 1], BEYOND_ASCII)] |= group
    if not may_follow_seam(token[at]):
        return
    if at >= 2 and length - at >= 3:
        memcpy(&five_bytes, token + at - 2, 5)
        number = five_byte_hash(seams, five_bytes)
        seams.spanned[number // 64] |= bit(number % 64)
    else:
        short_word(seams, token + at)[0] |= bit(token[at + 1] % 64) if length - at > 1 else ~<u64>0


cdef inline u64 is_seam(const Seams* seams, const u8* place) noexcept nogil:
    cdef size_t number = five_byte_hash(seams, load64(place - 2))
    cdef u64 spanned = seams.spanned[number // 64] >> (number % 64)
    spanned |= short_word(seams, place)[0] >> (place[1] % 64)
    return ~spanned & may_follow_seam(place[0])
