# From the strings of a file's merges to their ids. bpe/formats/token_table.py is the reference.
#
# Needs: memory, keys, large_bytes, rank_file, json_strings.

cdef enum:
    MERGES_AT_ONCE = 32  # their look-ups wait for memory together
    PLACE_MASK = (1 << 21) - 1  # a slot holds a place plus 1, below some bits of the token's hash
    IS_LETTER = 1 << 8  # in a step of `unspell_all`, above the byte that the letter spells
    NO_LETTER = 1 << 9
    NEXT_STEPS = 10  # the bits from here on say which 256 steps the next byte chooses from


cdef struct Wanted:
    const u8* token
    size_t length
    u64 digest


cdef inline const u8* end_of_string(const u8* at, const u8* end) noexcept:
    cdef u64 ends
    while end - at >= 8:
        ends = bytes_below(~load64(at), 1)
        if ends:
            return at + lowest_bit(ends) // 8
        at += 8
    return <const u8*>memchr(at, END_OF_STRING, end - at)


def bounds_of(bytes joined not None):
    """Return 0 and where each string ends once the ends are left out, as 64-bit integers."""
    cdef const u8* text = joined
    cdef size_t at, count = count_of(END_OF_STRING, text, len(joined)), done = 0
    cdef bytes result = large_bytes(NULL, (count + 1) * sizeof(u64))
    cdef u64* bounds = <u64*><char*>result
    bounds[0] = 0
    for at in range(joined.rfind(END_OF_STRING) + 1):
        bounds[done + 1] = at - done
        done += text[at] == END_OF_STRING
    return result


def unspell_all(bytes joined not None, str alphabet not None):
    """Return the bytes that the strings spell, and their bounds; or None at any other letter."""
    cdef const u8* text = joined
    cdef size_t at, count = count_of(END_OF_STRING, text, len(joined)), done = 0, size = 0
    cdef bytes room = large_bytes(NULL, len(joined)), result = large_bytes(NULL, 8 * (count + 1))
    cdef u8* blob = <u8*><char*>room
    cdef u64* bounds = <u64*><char*>result
    # A letter has one byte or two. Each step goes by the first byte, if one came just before.
    cdef u32 steps[8 * 256]
    cdef u32 step = 0, all_steps = 0
    for at in range(8 * 256):
        steps[at] = NO_LETTER
    for byte, letter in enumerate(alphabet):
        first, *second = letter.encode()
        if second:
            steps[first] = (first & 7) << NEXT_STEPS
            steps[256 * (first & 7) + second[0]] = IS_LETTER | byte
        else:
            steps[first] = IS_LETTER | byte
    steps[END_OF_STRING], bounds[0] = 0, 0
    for at in range(joined.rfind(END_OF_STRING) + 1):
        step = steps[256 * (step >> NEXT_STEPS) + text[at]]
        blob[size], bounds[done + 1] = <u8>step, size
        size, done = size + ((step & IS_LETTER) != 0), done + (text[at] == END_OF_STRING)
        all_steps |= step
    return None if all_steps & NO_LETTER else (blob[:size], result)


def are_rising(numbers):
    held = memoryview(numbers)
    cdef const u32* values = <const u32*>start_of(held)
    cdef size_t n
    for n in range(1, held.nbytes // sizeof(u32)):
        if values[n - 1] >= values[n]:
            return False
    return True


@cython.final
cdef class TokenIndex:
    cdef bytes joined
    cdef object held_ids
    cdef const u8* text
    cdef u32* starts  # by place
    cdef u32* slots
    cdef size_t count, mask
    cdef readonly bint has_twins
    cdef Buffer start_memory, slot_memory, scratch_memory, chain_memory

    def __cinit__(self, bytes joined not None, ids):
        self.joined, self.held_ids = joined, memoryview(ids)
        self.text, self.count = joined, len(ids)
        cdef const u8* end = self.text + len(joined)
        if count_of(END_OF_STRING, self.text, len(joined)) != self.count:
            raise ValueError("each token needs one id")
        if self.count >= PLACE_MASK or len(joined) >= NOTHING:
            raise ValueError("there are too many tokens")
        self.mask = power_of_two_from(self.count + self.count // 2 + 1) - 1
        self.slots = <u32*>zeroed_table(&self.slot_memory, (self.mask + 1) * sizeof(u32))
        self.starts = <u32*>reserve(&self.start_memory, (self.count + 1) * sizeof(u32))
        self.starts[0] = 0
        cdef Wanted wanted
        cdef u32* slot
        cdef size_t n
        for n in range(self.count):
            wanted = self.ask_for_next(self.text + self.starts[n], end)
            self.starts[n + 1] = self.starts[n] + wanted.length + 1
            slot = self.slot_of(&wanted)
            self.has_twins |= slot[0] != 0
            slot[0] = ((wanted.digest >> 32) & ~PLACE_MASK) | (n + 1)

    def __dealloc__(self):
        release(&self.start_memory)
        release(&self.slot_memory)
        release(&self.scratch_memory)
        release(&self.chain_memory)

    cdef inline Wanted ask(self, const u8* token, size_t length, bint is_padded) noexcept:
        cdef Key key
        if is_padded:
            read_key(token, length, &key)
        else:
            key = key_of_unpadded(token, length)
        prefetch(&self.slots[hash_of(&key) & self.mask])
        return Wanted(token, length, hash_of(&key))

    cdef inline Wanted ask_for_next(self, const u8* at, const u8* end) noexcept:
        return self.ask(at, end_of_string(at, end) - at, end - at >= 16)

    cdef inline u32* slot_of(self, const Wanted* wanted) noexcept:
        """Return the token's slot, or else the free one where it would go."""
        cdef size_t at = wanted.digest
        cdef u32* slot
        cdef const u32* start
        while True:
            slot, at = &self.slots[at & self.mask], at + 1
            if not slot[0]:
                return slot
            if (slot[0] ^ (wanted.digest >> 32)) <= PLACE_MASK:
                start = &self.starts[(slot[0] & PLACE_MASK) - 1]
                if start[1] - start[0] == wanted.length + 1:
                    if memcmp(self.text + start[0], wanted.token, wanted.length) == 0:
                        return slot

    def place_of(self, bytes token not None):
        cdef Wanted wanted = self.ask(token, len(token), False)
        cdef size_t found = self.slot_of(&wanted)[0] & PLACE_MASK
        return found - 1 if found else None

    cdef const u8* ask_for_merges(
        self, const u8* at, const u8* end, size_t count, Wanted* wanted
    ) except NULL:
        """Ask for the left, right and merged token of each. Return where the next merge starts."""
        cdef const u8* start = at
        cdef size_t n, side, length
        for n in range(count):
            for side in range(2):
                wanted[3 * n + side] = self.ask_for_next(at, end)
                at += wanted[3 * n + side].length + 1
        cdef u8* merged = <u8*>reserve(&self.scratch_memory, at - start)
        for n in range(count):
            wanted[3 * n + 2].token = merged
            for side in range(2):
                memcpy(merged, wanted[3 * n + side].token, wanted[3 * n + side].length)
                merged += wanted[3 * n + side].length
        for n in range(0, 3 * count, 3):
            length = wanted[n].length + wanted[n + 1].length
            wanted[n + 2] = self.ask(wanted[n + 2].token, length, True)
        return at

    def merge_ids(self, bytes parts not None):
        cdef const u8* at = parts
        cdef const u8* end = at + len(parts)
        cdef size_t count = count_of(END_OF_STRING, at, len(parts)) // 2, first, n, side, place = 0
        cdef bytes triples = large_bytes(NULL, 3 * count * sizeof(u32))
        cdef bytearray is_used = bytearray(self.count)
        cdef u32* out = <u32*><char*>triples
        cdef u8* used = is_used
        # The merges that make each token, as a chain from the latest. Each number is 1 too high.
        cdef size_t links = self.count + count
        cdef u32* latest = <u32*>zeroed_table(&self.chain_memory, links * sizeof(u32))
        cdef u32* before = latest + self.count
        cdef u32 earlier
        cdef const u32* ids = <const u32*>start_of(self.held_ids)
        cdef Wanted wanted[3 * MERGES_AT_ONCE]
        for first in range(0, count, MERGES_AT_ONCE):
            at = self.ask_for_merges(at, end, min(count - first, MERGES_AT_ONCE), wanted)
            for n in range(first, min(first + MERGES_AT_ONCE, count)):
                for side in range(3):
                    place = self.slot_of(&wanted[3 * (n - first) + side])[0] & PLACE_MASK
                    if not (place and wanted[3 * (n - first) + side].length):
                        return None
                    out[3 * n + side], used[place - 1] = ids[place - 1], True
                earlier = before[n] = latest[place - 1]
                latest[place - 1] = n + 1
                while earlier:  # is the pair listed twice?
                    if out[3 * (earlier - 1)] == out[3 * n]:
                        return None
                    earlier = before[earlier - 1]
        return triples, bytes(is_used)
