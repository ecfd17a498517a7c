# Laying a split window out as UTF-8, with the offset at which each of its parts starts.
#
# Looking parts up is quickest when there are many. So each short text is laid out after the one
# before it, and so is each added token, until there are enough.
#
# Needs: memory, text, roles, seams, window.

cdef enum:
    ENOUGH_BYTES = 4096
    TOKEN_MARK = 0xFF  # no UTF-8 holds this byte. With an id after it, it is an added token's part
    TOKEN_PART_BYTES = 5
    MOST_ACCENTS = 8  # in a block; with more, it is quicker to write every character anew


cdef struct SeamBlock:  # a block that may have seams
    u32 start, end  # its bytes
    u64 seams  # the characters that follow one


cdef inline void clear_parts(Window* window) noexcept nogil:
    window.parts = window.size = window.seam_blocks = window.passed_seam_blocks = 0


cdef inline u8* make_room_for_parts(Window* window, size_t parts, size_t size) except NULL nogil:
    """Return `window.data`, to write to."""
    cdef u8* data = <u8*>reserve(&window.data_memory, LEAD_IN + window.size + size)
    window.bounds = <u32*>reserve(&window.bound_memory, (window.parts + parts + 1) * sizeof(u32))
    window.data = data + LEAD_IN
    memset(data, 0, LEAD_IN)
    return data + LEAD_IN


cdef inline int lay_out_token(Window* window, u32 token_id) except -1 nogil:
    cdef u8* part = make_room_for_parts(window, 1, TOKEN_PART_BYTES) + window.size
    part[0] = TOKEN_MARK
    memcpy(part + 1, &token_id, sizeof(u32))
    window.bounds[window.parts] = window.size
    window.parts, window.size = window.parts + 1, window.size + TOKEN_PART_BYTES
    window.bounds[window.parts] = window.size
    return 0


cdef inline int note_seams(Window* window, SeamBlock block) except -1 nogil:
    reserve(&window.seam_memory, (window.seam_blocks + 1) * sizeof(SeamBlock))
    (<SeamBlock*>window.seam_memory.data)[window.seam_blocks] = block
    window.seam_blocks += 1
    return 0


cdef inline u32 write_utf8(
    const Character* characters, size_t count, u8* data, u32 offset, u32* offsets
) noexcept nogil:
    """Write a block at `offset`, and where each character went. Return the offset after it."""
    cdef u32 words[64]
    cdef u32 sizes[64]
    cdef u32 point, word
    cdef size_t n
    for n in range(64):  # free of branches, so that it is vectorized
        point = characters[n]
        word = 0x80 | (point & 63)
        words[n] = point if point < 0x80 else 0xC0 | (point >> 6) | (word << 8)
        sizes[n] = 1 + (point >= 0x80)
        if Character is not u8:
            word = 0x80 | ((point >> 6) & 63) | (word << 8)
            words[n] = words[n] if point < 0x800 else 0xE0 | (point >> 12) | (word << 8)
            sizes[n] += point >= 0x800
        if Character is u32:
            word = 0x80 | ((point >> 12) & 63) | (word << 8)
            words[n] = words[n] if point < 0x10000 else 0xF0 | (point >> 18) | (word << 8)
            sizes[n] += point >= 0x10000
    for n in range(64):
        offsets[n] = offset
        offset += sizes[n]
    for n in range(64):
        memcpy(data + offsets[n], &words[n], 4)
    return offset if count == 64 else offsets[count]


cdef inline bint has_long_characters(const Character* characters) noexcept nogil:
    cdef Character bits = 0
    cdef int n
    for n in range(64):
        bits |= characters[n]
    return (bits >> 11) != 0


cdef inline u32* widen_accents(
    const Character* characters, u64 wide, u64 starts, u8* data, u32* offset, u32* bound
) noexcept nogil:
    """Give a few characters their second byte, in a block that lies at `offset` with one for each.

    Write the block's bounds, and return their end. Move `offset` on by the new bytes.
    """
    cdef u8 narrowed[128]
    cdef u32 first = offset[0]
    cdef u8* block = data + first
    cdef u64 from_left = wide, later, beyond = 0  # the starts that move past the 64th byte
    cdef int n
    memcpy(narrowed, block, 64)
    while wide:
        n, from_left = lowest_bit(from_left), from_left & (from_left - 1)
        block[n], block[n + 1] = 0xC0 | (characters[n] >> 6), 0x80 | (characters[n] & 63)
        memcpy(block + n + 2, narrowed + n + 1, 64)
        block += 1
        # The starts move from the right, so that those still to move stay beside their characters.
        n = highest_bit(wide)
        later, wide = starts & (~<u64>1 << n), wide ^ bit(n)
        starts, beyond = (starts ^ later) | (later << 1), (beyond << 1) | (later >> 63)
    offset[0] = block - data
    invariant(beyond < 256, "no start moves by more than MOST_ACCENTS")
    return write_set_bits(<u8>beyond, first + 64, write_set_bits(starts, first, bound))


cdef inline int lay_out_characters(
    Window* window, const Character* text, const Seams* seams
) except -1 nogil:
    cdef size_t length = window.text.length, base, count
    cdef u8* data = make_room_for_parts(window, length, length * min(sizeof(Character) + 1, 4))
    cdef u32* bounds = window.bounds
    cdef u32* bound = bounds + window.parts
    cdef u32* first
    cdef Character spare[64]
    cdef u32 offsets[64]
    cdef const Character* characters
    cdef u32 offset = window.size, end
    cdef u64 starts, wide, places, spaces
    cdef bint is_ascii
    cdef int n
    for base in range(0, length, 64):
        count, starts = min(length - base, 64), window.starts[base // 64]
        characters = full_block(text + base, count, &spare[0])
        wide = narrow(characters, data + offset)
        places = 0
        if seams and has_long_pieces(starts, count):
            starts |= seams_by_group(seams, data + offset, &spaces) & (~<u64>0 >> (64 - count))
            # Where a run of spaces begins. The last two places lack the bytes that follow them.
            places = spaces & ~(spaces << 1) & ~starts & (bit(62) - 1)
        if wide and not places and starts == window.starts[base // 64]:
            if has_few_bits(wide, MOST_ACCENTS) and not has_long_characters(characters):
                bound = widen_accents(characters, wide, starts, data, &offset, bound)
                offset += count
                continue
        end = offset + count
        if wide | places:
            end = write_utf8(characters, count, data, offset, offsets)
            if seams and Character is not u8 and has_long_characters(characters):
                places |= wide & ~starts
        is_ascii = not (wide | places)
        while places:
            n = lowest_bit(places)
            starts |= is_seam(seams, data + offsets[n]) << n
            places &= places - 1
        if rarely(starts != window.starts[base // 64]):
            note_seams(window, SeamBlock(offset, end, starts ^ window.starts[base // 64]))
        if is_ascii:
            bound, offset = write_set_bits(starts, offset, bound), end
            continue
        first, bound = bound, write_set_bits(starts, 0, bound)
        for n in range(bound - first):
            first[n] = offsets[first[n]]
        offset = end
    bound[0] = offset
    window.parts, window.size = bound - bounds, offset
    if CHECKED:
        check_fits(&window.data_memory, data + offset)
        check_fits(&window.bound_memory, bound + 1)
        invariant(bounds[0] == 0, "a window starts with a piece")
        for base in range(window.parts):
            invariant(bounds[base] < bounds[base + 1], "no part is empty")
    return 0


cdef int lay_out(Window* window, const Seams* seams) except -1 nogil:
    """Add the window's UTF-8 and the bounds of its parts. Without `seams`, parts are pieces."""
    if window.text.width == 1:
        return lay_out_characters(window, <const u8*>window.text.data, seams)
    if window.text.width == 2:
        return lay_out_characters(window, <const u16*>window.text.data, seams)
    return lay_out_characters(window, <const u32*>window.text.data, seams)


cdef inline bint has_seams_from(const Window* window, size_t offset) noexcept nogil:
    cdef const SeamBlock* blocks = <const SeamBlock*>window.seam_memory.data
    return window.seam_blocks > 0 and blocks[window.seam_blocks - 1].end > offset


cdef bint starts_piece(Window* window, size_t offset) noexcept nogil:
    """Tell the start of a piece from a seam. Offsets must be asked for in order."""
    cdef const SeamBlock* block
    cdef size_t index = 0, at
    while window.passed_seam_blocks < window.seam_blocks:
        block = <const SeamBlock*>window.seam_memory.data + window.passed_seam_blocks
        if offset < block.start:
            break
        if offset < block.end:
            for at in range(block.start, offset):
                index += (window.data[at] & 0xC0) != 0x80
            return not (block.seams & bit(index))
        window.passed_seam_blocks += 1
    return True
