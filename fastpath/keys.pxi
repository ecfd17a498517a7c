# A piece as a key of two words. Up to 15 bytes, the key is the piece itself and its length, so
# equal keys mean equal text. A longer piece gets a hash, and its text must be compared as well.

cdef enum:
    LONGEST_INLINE_KEY = 15


cdef struct Key:
    u64 low, high  # the top four bits of `high` are free, and the rest is never zero


cdef u64 KEY_MASKS[LONGEST_INLINE_KEY + 2][4]  # by length: two masks, and the length in place
cdef u64 SEEDS[2]  # unknown to whoever writes the text, so collisions cannot be planned


cdef void prepare_keys():
    cdef size_t length
    for length in range(1, LONGEST_INLINE_KEY + 1):
        memset(KEY_MASKS[length], 0xFF, length)
        KEY_MASKS[length][2] = length << 56
    KEY_MASKS[LONGEST_INLINE_KEY + 1][2] = 1  # a key that no table holds
    SEEDS[0] = <u64><Py_ssize_t>hash("low") | bit(63)
    SEEDS[1] = <u64><Py_ssize_t>hash("high") | bit(63)


prepare_keys()


cdef inline Key inline_key(const u8* piece, size_t length) noexcept nogil:
    """Read 16 bytes, whatever the length. A piece that is too long gets a key that matches none."""
    cdef const u64* masks = KEY_MASKS[min(length, LONGEST_INLINE_KEY + 1)]
    return Key(load64(piece) & masks[0], load64(piece + 8) & masks[1] | masks[2])


cdef inline u64 mix(u64 low, u64 high) noexcept nogil:
    return fold_product(low ^ SEEDS[0], high ^ SEEDS[1])


cdef inline Key hashed_key(const u8* piece, size_t length) noexcept nogil:
    cdef u64 digest = 0
    cdef size_t offset
    for offset in range(0, length - 16, 16):
        digest = mix(load64(piece + offset), load64(piece + offset + 8) ^ digest)
    return Key(mix(load64(piece + length - 16), load64(piece + length - 8) ^ digest), length)


cdef inline Key key_of(const u8* piece, size_t length) noexcept nogil:
    return inline_key(piece, length) if length <= LONGEST_INLINE_KEY else hashed_key(piece, length)


cdef inline Key key_of_unpadded(const u8* piece, size_t length) noexcept nogil:
    """For a piece that may end where its memory does."""
    cdef u8 padded[16]
    if length > LONGEST_INLINE_KEY:
        return hashed_key(piece, length)
    memset(padded, 0, 16)
    memcpy(padded, piece, length)
    return inline_key(padded, length)


cdef inline size_t key_length(Key key) noexcept nogil:
    return (key.high >> 56 & 15) or key.high & (bit(56) - 1)
