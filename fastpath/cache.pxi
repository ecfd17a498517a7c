# The cache from a piece to its ids, which all threads share without a lock.
#
# An entry is written once and never changes. Its second word is written last, so whoever reads
# that word sees all the rest. When the cache is full, the engine starts a new one.

cdef enum:
    INLINE_IDS = 4
    COUNT_SHIFT = 61  # key.high >> 61 is the number of inline ids; 0 means that they lie outside
    LONGEST_CACHED_PIECE = 512
    MOST_PROBES = 32


cdef struct Outside:
    u32* ids  # followed by the piece's text, if its key is a hash
    size_t count


cdef union Ids:
    u32 within[INLINE_IDS]
    Outside outside


cdef struct Entry:
    Key key
    Ids ids


cdef struct Table:
    Entry* entries
    size_t mask
    u32* arena
    size_t arena_size
    u8 padding[CACHE_LINE]  # keeps the counters' writes away from the fields that all threads read
    u64 arena_used, entries_used


cdef inline size_t inline_count(const Entry* entry) noexcept nogil:
    return entry.key.high >> COUNT_SHIFT


cdef inline Entry* home_entry(const Table* table, Key key) noexcept nogil:
    return &table.entries[mix(key.low, key.high) & table.mask]


cdef inline bint has_key(const Entry* entry, Key key) noexcept nogil:
    cdef u64 high = load_acquire(&entry.key.high)
    return (high ^ key.high) << (64 - COUNT_SHIFT) | entry.key.low ^ key.low == 0


cdef inline const Entry* find_entry(
    const Table* table, Key key, const u8* piece, size_t length, size_t most_probes
) noexcept nogil:
    cdef size_t slot = home_entry(table, key) - table.entries
    cdef const Entry* entry
    for _ in range(most_probes):
        entry = &table.entries[slot]
        if not load_acquire(&entry.key.high):
            break
        if has_key(entry, key) and (
            length <= LONGEST_INLINE_KEY
            or memcmp(entry.ids.outside.ids + entry.ids.outside.count, piece, length) == 0
        ):
            return entry
        slot = (slot + 1) & table.mask
    return NULL


cdef inline size_t arena_words(size_t length, size_t count) noexcept nogil:
    if length > LONGEST_INLINE_KEY:
        return count + (length + 3) // 4
    return count if count > INLINE_IDS else 0


cdef inline void add_entry(
    Table* table, Key key, const u8* piece, size_t length, const u32* ids, size_t count,
    size_t most_probes,
) noexcept nogil:
    """Store a piece if there is room. `ids` must have at least INLINE_IDS readable numbers."""
    cdef size_t words = arena_words(length, count), start
    cdef size_t slot = home_entry(table, key) - table.entries
    cdef Entry* entry
    cdef Ids value
    if words:
        start = fetch_add(&table.arena_used, words)
        if start + words > table.arena_size:
            return
        value.outside = Outside(table.arena + start, count)
        memcpy(value.outside.ids, ids, count * sizeof(u32))
        if length > LONGEST_INLINE_KEY:
            memcpy(value.outside.ids + count, piece, length)
    else:
        memcpy(value.within, ids, sizeof(value.within))
        key.high |= <u64>count << COUNT_SHIFT
    for _ in range(most_probes):
        entry = &table.entries[slot]
        if not load_acquire(&entry.key.high) and swap_if_zero(&entry.key.high, bit(60)):  # claimed
            entry.key.low, entry.ids = key.low, value
            store_release(&entry.key.high, key.high)
            return
        slot = (slot + 1) & table.mask


cdef inline bint is_full(const Table* table) noexcept nogil:
    return (
        load_acquire(&table.entries_used) > table.mask - table.mask // 4
        or load_acquire(&table.arena_used) > table.arena_size
    )


@cython.final
cdef class Cache:
    """Owns a table. A thread holds a reference for as long as it reads from it."""

    cdef Table table
    cdef Buffer entry_memory, arena_memory

    def __cinit__(self, size_t entries, size_t arena_size):
        entries = power_of_two_from(entries)
        self.table.entries = <Entry*>zeroed_table(&self.entry_memory, entries * sizeof(Entry))
        self.table.arena = <u32*>zeroed_table(&self.arena_memory, arena_size * sizeof(u32))
        self.table.mask, self.table.arena_size = entries - 1, arena_size

    def __dealloc__(self):
        release(&self.entry_memory)
        release(&self.arena_memory)
