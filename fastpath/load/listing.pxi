# Writes tokens out as text, without making an object for each. The reference is `list_tokens` in
# bpe/formats/token_listing.py.
#
# Needs: memory, model, large_bytes.

cdef enum:
    LONGEST_SPELLING = 8  # of one byte
    MOST_DIGITS = 10


cdef u8* write_number(u8* out, u32 number) noexcept:
    if number >= 10:
        out = write_number(out, number // 10)
    out[0] = c"0" + number % 10
    return out + 1


def list_tokens(vocabulary, chosen_ids, bytes item not None, list spellings not None):
    cdef bytes blob = vocabulary.blob, spelling
    bounds, ids, chosen = map(memoryview, (vocabulary.bounds, vocabulary.id_list, chosen_ids))
    cdef Tokens tokens = Tokens(blob, <u64*>start_of(bounds), <u32*>start_of(ids), len(ids))
    cdef const u32* next_id = <const u32*>start_of(chosen)
    cdef u8 spelled[256][LONGEST_SPELLING]
    cdef u8 lengths[256]
    cdef size_t n, at, token = 0, size = 0
    for n in range(256):
        spelling = spellings[n]
        lengths[n] = min(len(spelling), LONGEST_SPELLING)
        memcpy(spelled[n], <char*>spelling, lengths[n])
    cdef Buffer memory = NO_BUFFER
    cdef u8* out
    cdef u8 sign
    try:
        for n in range(chosen.nbytes // sizeof(u32) // item.count(b"s")):
            for sign in item:
                if sign == c"s":
                    token, next_id = token_number(&tokens, next_id[0]), next_id + 1
                at = size + MOST_DIGITS + LONGEST_SPELLING * token_length(&tokens, token)
                out = <u8*>reserve(&memory, at) + size
                if sign == c"s":
                    for at in range(tokens.bounds[token], tokens.bounds[token + 1]):
                        memcpy(out, spelled[tokens.blob[at]], LONGEST_SPELLING)
                        out += lengths[tokens.blob[at]]
                elif sign == c"n":
                    out = write_number(out, tokens.ids[token])
                else:
                    out[0], out = sign, out + 1
                size = out - memory.data
        return large_bytes(memory.data, size)
    finally:
        release(&memory)
