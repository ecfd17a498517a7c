# Unpacks a rank file that is known by its hash, without making an object for each of its lines.
# Every other file goes through bpe/formats/rank_file.py, which checks it.

cdef bytes BASE64 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"


def unpack_rank_file(bytes file not None, bounds_array, id_array):
    """Return the tokens, joined. Append their bounds and their ids to the two arrays."""
    cdef size_t most_lines = len(file) // 7 + 1, count = 0, size = 0
    cdef Buffer memory = Buffer(NULL, 0, 0)
    cdef u64* bounds = <u64*>zeroed_table(&memory, (most_lines + 1) * 12 + len(file))
    cdef u32* ids = <u32*>(bounds + most_lines + 1)
    cdef u8* blob = <u8*>(ids + most_lines)
    cdef const u8* at = file
    cdef const u8* end = at + len(file)
    cdef u32 values[256]
    cdef u32 word, n, rank
    memset(values, 0, sizeof(values))
    for n in range(64):
        values[BASE64[n]] = n
    while at < end and count < most_lines:
        while end - at > 4 and at[0] != c" ":
            word = values[at[0]] << 18 | values[at[1]] << 12 | values[at[2]] << 6 | values[at[3]]
            blob[size], blob[size + 1], blob[size + 2] = word >> 16, word >> 8, word
            size += 3 - (at[2] == c"=") - (at[3] == c"=")
            at += 4
        at, rank = at + 1, 0
        while at < end and at[0] != c"\n":
            at, rank = at + 1, rank * 10 + at[0] - c"0"
        ids[count], bounds[count + 1] = rank, size
        at, count = at + 1, count + 1
    try:
        bounds_array.frombytes((<char*>bounds)[: (count + 1) * sizeof(u64)])
        id_array.frombytes((<char*>ids)[: count * sizeof(u32)])
        return blob[:size]
    finally:
        release(&memory)
