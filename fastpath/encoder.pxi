# From a window's parts to ids, in passes. Each pass asks for the memory that the next will read,
# and the pass that nearly every part ends in has no branch that depends on the text.

cdef enum:
    PARTS_AT_ONCE = 2048
    LOOK_AHEAD = 24
    RECENT_MISSES = 256


cdef struct Miss:
    Entry entry  # holds the ids for this window; the cache gets a copy
    Key key
    const u8* piece
    size_t length
    bint may_cache


cdef struct Work:  # one thread's scratch memory
    Window window
    Buffer ids, miss_ids, tree_memory
    size_t count  # of ids so far
    bint keeps_ids
    int missing_byte
    Lane lanes[LANES]
    Key keys[PARTS_AT_ONCE]
    const Entry* entries[PARTS_AT_ONCE]
    u16 doubtful[PARTS_AT_ONCE]
    u16 recent[RECENT_MISSES]
    Miss misses[PARTS_AT_ONCE]


cdef inline size_t look_at_home(
    Work* work, const Table* cache, const u8* data, const u32* bounds, size_t parts
) noexcept nogil:
    """Point each part at its first slot. List those that are not there, and return how many."""
    cdef Table table
    cdef size_t n, doubtful = 0
    cdef Key key
    table.entries, table.mask = cache.entries, cache.mask
    for n in range(parts):
        key = work.keys[n] = inline_key(data + bounds[n], bounds[n + 1] - bounds[n])
        work.entries[n] = home_entry(&table, key)
        prefetch(work.entries[n])
    for n in range(parts):
        work.doubtful[doubtful] = n
        doubtful += not has_key(work.entries[n], work.keys[n])
    return doubtful


cdef inline size_t look_further(
    Work* work, const Model* model, const Table* cache, const u32* bounds, size_t doubtful
) noexcept nogil:
    """Find the doubtful parts elsewhere, or make each a miss. Return the number of misses."""
    cdef size_t n, part, length, misses = 0
    cdef const u8* piece
    cdef const Entry* entry
    for n in range(doubtful):
        part = work.doubtful[n]
        length = bounds[part + 1] - bounds[part]
        if length > LONGEST_INLINE_KEY:
            work.keys[part] = hashed_key(work.window.data + bounds[part], length)
            prefetch(home_entry(cache, work.keys[part]))
    for n in range(doubtful):
        part = work.doubtful[n]
        piece, length = work.window.data + bounds[part], bounds[part + 1] - bounds[part]
        entry = find_entry(cache, work.keys[part], piece, length, MOST_PROBES)
        if not entry:
            entry = find_whole_only(model, work.keys[part], piece, length)
            # The whole-piece rule does not hold for a part, so such text is never cached.
            if not entry or not (
                starts_piece(&work.window, bounds[part])
                and starts_piece(&work.window, bounds[part + 1])
            ):
                entry = add_miss(work, &misses, work.keys[part], piece, length, not entry)
        work.entries[part] = entry
    return misses


cdef inline const Entry* add_miss(
    Work* work, size_t* misses, Key key, const u8* piece, size_t length, bint may_cache
) noexcept nogil:
    """A new word often comes twice in a row, and should be merged once."""
    cdef u16* recent = &work.recent[mix(key.low, key.high) % RECENT_MISSES]
    cdef Miss* miss = &work.misses[recent[0]]
    if (recent[0] < misses[0]) & (miss.key.low == key.low) & (miss.key.high == key.high):
        if length <= LONGEST_INLINE_KEY or memcmp(miss.piece, piece, length) == 0:
            return &miss.entry
    miss, recent[0] = &work.misses[misses[0]], misses[0]
    miss.key, miss.piece, miss.length = key, piece, length
    miss.may_cache = may_cache and length <= LONGEST_CACHED_PIECE
    misses[0] += 1
    return &miss.entry


cdef int merge_misses(Work* work, const Model* model, Table* cache, size_t misses, u32* ids) except -1 nogil:
    cdef size_t first, last = 0, lane, n, count
    cdef Miss* miss
    while last < misses:
        first, last, lane = last, min(last + LANES, misses), 0
        for n in range(first, last):
            miss = &work.misses[n]
            if miss.length <= LONGEST_SHORT_PIECE:
                start_lane(&work.lanes[lane], &model.pairs, miss.piece, miss.length)
                lane += 1
        merge_lanes(&model.pairs, work.lanes, lane)
        lane = 0
        for n in range(first, last):
            miss = &work.misses[n]
            if miss.length <= LONGEST_SHORT_PIECE:
                count = read_lane(&work.lanes[lane], ids)
                lane += 1
            else:
                count = merge_long(
                    &model.pairs, model.longest_token, miss.piece, miss.length, &work.tree_memory, ids
                )
            work.missing_byte = symbols_to_ids(model, ids, count)
            if work.missing_byte >= 0:
                return 0
            miss.entry.key.high, miss.entry.ids.outside = 0, Outside(ids, count)
            if miss.may_cache:
                add_entry(cache, miss.key, miss.piece, miss.length, ids, count, MOST_PROBES)
            ids += count
    fetch_add(&cache.entries_used, misses)
    return 0


cdef inline size_t gather(const Entry** entries, size_t parts, u32* out) noexcept nogil:
    """Write the parts' ids in a row, and return how many they are."""
    cdef size_t n, count, total = 0
    cdef const Entry* entry
    for n in range(parts):
        entry = entries[n]
        count = inline_count(entry)
        memcpy(out + total, entry.ids.within, sizeof(entry.ids.within))
        if rarely(count == 0):
            count = entry.ids.outside.count
            memcpy(out + total, entry.ids.outside.ids, count * sizeof(u32))
        total += count
    return total


cdef inline size_t total_count(const Entry** entries, size_t parts) noexcept nogil:
    cdef size_t n, total = 0
    for n in range(parts):
        total += inline_count(entries[n]) + entries[n].ids.outside.count * (not inline_count(entries[n]))
    return total


cdef int encode_window(Work* work, const Model* model, Table* cache) except -1 nogil:
    """Add the ids of the split window to `work`, unless a byte is missing."""
    cdef Window* window = &work.window
    cdef size_t first = 0, parts, most_ids, doubtful, misses
    cdef const u32* bounds
    lay_out(window, &model.seams)
    while first < window.parts:
        bounds, parts = window.bounds + first, min(window.parts - first, PARTS_AT_ONCE)
        first, most_ids = first + parts, bounds[parts] - bounds[0]
        doubtful = look_at_home(work, cache, window.data, bounds, parts)
        misses = look_further(work, model, cache, bounds, doubtful) if doubtful else 0
        if misses:
            merge_misses(work, model, cache, misses, <u32*>reserve(&work.miss_ids, most_ids * sizeof(u32)))
            if work.missing_byte >= 0:
                break
        if work.keeps_ids:
            reserve(&work.ids, (work.count + most_ids) * sizeof(u32))
            work.count += gather(work.entries, parts, <u32*>work.ids.data + work.count)
        else:
            work.count += total_count(work.entries, parts)
    return 0


cdef enum:
    KEPT_BUFFER_BYTES = 1 << 22


@cython.final
cdef class Workspace:
    cdef Work* work
    cdef Buffer memory

    def __cinit__(self):
        self.work = <Work*>zeroed_table(&self.memory, sizeof(Work))

    def __dealloc__(self):
        if self.work:
            release_window(&self.work.window)
            release(&self.work.ids)
            release(&self.work.miss_ids)
            release(&self.work.tree_memory)
        release(&self.memory)


cdef list idle_workspaces = []


cdef inline Workspace borrow_workspace(bint keeps_ids):
    cdef Workspace space = idle_workspaces.pop() if idle_workspaces else Workspace()
    space.work.count, space.work.keeps_ids, space.work.missing_byte = 0, keeps_ids, -1
    return space


cdef inline int give_back(Workspace space) except -1:
    """Keep a workspace for the next call, unless a huge text has swollen it."""
    cdef Work* work = space.work
    cdef size_t size = work.ids.capacity + work.window.bound_memory.capacity + work.tree_memory.capacity
    if size <= KEPT_BUFFER_BYTES and len(idle_workspaces) < 16:
        idle_workspaces.append(space)
    return 0
