# Merging many short pieces in lockstep.
#
# Each merge needs two look-ups in a table that is too large for the nearest caches, and the next
# merge must wait for them. So every piece takes one step in turn, and the waits overlap.

cdef enum:
    LANES = 64
    LONGEST_SHORT_PIECE = 62


cdef struct Lane:
    # Cell 0 and the cell after the last byte hold NO_SYMBOL. A part stays in its first byte's cell.
    u32 offers[64]  # merged symbol << 6 | cell, so the smallest is the next merge
    u32 symbols[64]
    u64 cells  # a bit for each cell that is in use
    u32 best
    u32 changed[2]  # the two cells whose offers are being looked up
    u64 keys[2]
    const u64* buckets[2]


cdef inline void start_lane(Lane* lane, const Pairs* pairs, const u8* piece, size_t length) noexcept nogil:
    cdef size_t n
    memset(lane.offers, 0xFF, 32 * sizeof(u32))
    if length > 30:
        memset(lane.offers + 32, 0xFF, 32 * sizeof(u32))
    for n in range(1, length):
        lane.symbols[n] = piece[n - 1]
        lane.offers[n] = merge_of_bytes(pairs, piece + n - 1) << 6 | n
    lane.symbols[length] = piece[length - 1]
    lane.symbols[0] = lane.symbols[length + 1] = NO_SYMBOL
    lane.cells = (<u64>2 << (length + 1)) - 1


cdef inline int cell_after(u64 cells, int cell) noexcept nogil:
    return lowest_bit(cells & ~<u64>1 << cell)


cdef inline void ask(Lane* lane, const Pairs* pairs, int side, int cell, u32 left, u32 right) noexcept nogil:
    lane.changed[side] = cell
    lane.keys[side] = pair_key(left, right)
    lane.buckets[side] = home_bucket(pairs, lane.keys[side])
    prefetch(lane.buckets[side])


cdef inline void take_best(Lane* lane, const Pairs* pairs) noexcept nogil:
    cdef u32 merged = lane.best >> 6
    cdef int cell = lane.best & 63
    cdef int gone = cell_after(lane.cells, cell)
    cdef int before = highest_bit(lane.cells & (bit(cell) - 1))
    lane.cells &= ~bit(gone)
    lane.offers[gone] = NOTHING
    lane.symbols[cell] = merged
    ask(lane, pairs, 0, before, lane.symbols[before], merged)
    ask(lane, pairs, 1, cell, merged, lane.symbols[cell_after(lane.cells, cell)])


cdef void merge_lanes(const Pairs* table, Lane* lanes, size_t count) noexcept nogil:
    cdef Pairs pairs = table[0]
    cdef Lane* busy[LANES]
    cdef Lane* lane
    cdef size_t n, still_busy
    cdef int side
    for n in range(count):
        busy[n] = &lanes[n]
    while count:
        still_busy = 0
        for n in range(count):
            lane = busy[still_busy] = busy[n]
            lane.best = smallest_of_32(lane.offers)
            if rarely(lane.cells >> 32 != 0):
                lane.best = min(lane.best, smallest_of_32(lane.offers + 32))
            still_busy += lane.best < NO_SYMBOL << 6
        count = still_busy
        for n in range(count):
            take_best(busy[n], &pairs)
        for n in range(count):
            lane = busy[n]
            for side in range(2):
                lane.offers[lane.changed[side]] = lane.changed[side] | merge_in_bucket(
                    &pairs, lane.buckets[side], lane.keys[side]
                ) << 6


cdef inline size_t read_lane(const Lane* lane, u32* symbols) noexcept nogil:
    cdef u64 cells = lane.cells - 1
    cdef size_t count = 0
    while cells & (cells - 1):
        symbols[count] = lane.symbols[lowest_bit(cells)]
        cells &= cells - 1
        count += 1
    return count
