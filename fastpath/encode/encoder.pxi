# From a window's parts to ids, in passes. Each pass asks for the memory that the next will read,
# and the pass that nearly every part ends in has no branch that depends on the text.
#
# Needs: memory, keys, window, utf8, merge_short, merge_long, cache, model, fallback, workspace.


cdef inline size_t look_at_home(
    Work* work, const CacheTable* cache, const u32* bounds, size_t parts
) noexcept nogil:
    """Point each part at the entry in its first slot. List and count those that it is not for."""
    cdef const u8* data = work.window.data
    cdef const u32* slots = cache.slots
    cdef const Entry* entries = cache.entries
    cdef size_t n, first, slot_mask = cache.slot_mask, number_mask = cache.number_mask
    cdef u32* listed = work.doubtful
    cdef u64 differing
    for n in range(parts):
        read_inline_key(data + bounds[n], bounds[n + 1] - bounds[n], &work.keys[n])
        work.homes[n] = hash_of(&work.keys[n]) & slot_mask
        prefetch(&slots[work.homes[n]])
    for n in range(parts):
        work.entries[n] = &entries[load_acquire(&slots[work.homes[n]]) & number_mask]
        prefetch(work.entries[n])
    for first in range(0, parts, 64):  # a list would have each read wait for the write before it
        differing = 0
        for n in reversed(range(first, min(first + 64, parts))):
            differing = 2 * differing + (not equal_125_bits(&work.entries[n].key, &work.keys[n]))
        listed = write_set_bits(differing, first, listed)
    return listed - work.doubtful


cdef inline void look_further(
    Work* work, const CacheTable* cache, const u32* bounds, size_t doubtful
) noexcept nogil:
    """Point each doubtful part at its likely entry, or at NULL."""
    cdef size_t n, part, length, probe
    for n in range(doubtful):
        part = work.doubtful[n]
        length = bounds[part + 1] - bounds[part]
        if length > LONGEST_INLINE_KEY:
            work.keys[part] = hashed_key(work.window.data + bounds[part], length)
            prefetch(slot_for(cache, hash_of(&work.keys[part]), 0))
    for n in range(doubtful):
        part, probe = work.doubtful[n], 0
        work.entries[part] = next_candidate(cache, hash_of(&work.keys[part]), &probe)
        if work.entries[part]:
            prefetch(work.entries[part])
            prefetch(work.entries[part] + 1)


cdef inline size_t list_misses(
    Work* work, const Model* model, const CacheTable* cache, const u32* bounds, size_t doubtful
) noexcept nogil:
    """Settle each doubtful part's entry. Return how many of them must be merged."""
    cdef size_t n, part, length, misses = 0
    cdef const u8* piece
    cdef const Key* key
    cdef const Entry* entry
    for n in range(doubtful):
        part = work.doubtful[n]
        piece, length = work.window.data + bounds[part], bounds[part + 1] - bounds[part]
        entry, key = work.entries[part], &work.keys[part]
        if entry and rarely(not holds(entry, key, piece, length)):
            entry = find_entry(cache, key, piece, length)
        if not entry and rarely(piece[0] == TOKEN_MARK):
            entry = add_miss(work, &misses, key, piece, length, True)
        elif not entry:
            entry = find_whole_only(model, key, piece, length)
            # The whole-piece rule does not hold between seams, so such text is never cached.
            if not entry or not (
                starts_piece(&work.window, bounds[part])
                and starts_piece(&work.window, bounds[part + 1])
            ):
                entry = add_miss(work, &misses, key, piece, length, not entry)
        work.entries[part] = entry
    return misses


cdef inline const Entry* add_miss(
    Work* work, size_t* misses, const Key* key, const u8* piece, size_t length, bint may_cache
) noexcept nogil:
    """A new word often comes twice in a row, and should be merged once."""
    cdef u16* recent = &work.recent[hash_of(key) % RECENT_MISSES]
    cdef Miss* miss = &work.misses[recent[0]]
    if (recent[0] < misses[0]) & equal_125_bits(&miss.key, key):
        if length <= LONGEST_INLINE_KEY or memcmp(miss.piece, piece, length) == 0:
            return &miss.entry
    invariant(misses[0] < PARTS_AT_ONCE, "there is a record for each miss")
    miss, recent[0] = &work.misses[misses[0]], misses[0]
    miss.key, miss.piece, miss.length = key[0], piece, length
    miss.may_cache = may_cache and length <= LONGEST_CACHED_PIECE
    misses[0] += 1
    return &miss.entry


cdef int merge_misses(
    Work* work, const Model* model, CacheTable* cache, size_t misses, size_t most_ids
) except -1 nogil:
    cdef u32* ids = <u32*>reserve(&work.scratch_ids, most_ids * sizeof(u32))
    cdef size_t first, last = 0, lane, n, count
    cdef Miss* miss
    while last < misses:
        first, last, lane = last, min(last + LANES, misses), 0
        for n in range(first, last):
            miss = &work.misses[n]
            if miss.length <= model.longest_in_lane and miss.piece[0] != TOKEN_MARK:
                start_lane(&work.lanes[lane], &model.pairs, miss.piece, miss.length)
                lane += 1
        merge_lanes(&model.pairs, work.lanes, lane)
        lane = 0
        for n in range(first, last):
            miss = &work.misses[n]
            if rarely(miss.piece[0] == TOKEN_MARK):
                memcpy(ids, miss.piece + 1, sizeof(u32))
                count = 1
            else:
                if miss.length <= model.longest_in_lane:
                    count = read_lane(&work.lanes[lane], ids)
                    lane += 1
                else:
                    count = merge_long(
                        &model.pairs, miss.piece, miss.length, &work.tree_memory, ids
                    )
                if rarely(symbols_to_ids(model, ids, count) < count):
                    work.is_stuck = work.uses_seams and not model.has_fallback
                    if work.is_stuck:
                        return 0
                    count = merge_with_unknown(
                        model, miss.piece, miss.length, &work.tree_memory, ids
                    )
                    miss.may_cache &= model.has_fallback  # so that it gets stuck again
            miss.entry.ids.outside = Outside(ids, count)
            if miss.may_cache:
                add_entry(cache, &miss.key, miss.piece, miss.length, ids, count)
            ids += count
            check_fits(&work.scratch_ids, ids)
    return 0


cdef int fuse_across_seams(
    Work* work, u32 unknown_id, const u32* bounds, size_t parts
) except -1 nogil:
    """Where unknown text lies to both sides of a seam, leave out the second unknown token."""
    cdef Entry* shortened = <Entry*>reserve(&work.entry_memory, parts * sizeof(Entry))
    cdef const Entry* entry
    cdef Outside own
    cdef size_t n
    for n in range(parts):
        entry = work.entries[n]
        own = Outside(<u32*>entry.ids.within, inline_count(entry))
        own = own if own.count else entry.ids.outside
        if work.ends_in_unknown and own.ids[0] == unknown_id:
            if not starts_piece(&work.window, bounds[n]):
                shortened[n].key = Key(0, 0)
                shortened[n].ids.outside = Outside(own.ids + 1, own.count - 1)
                work.entries[n] = &shortened[n]
        work.ends_in_unknown = own.ids[own.count - 1] == unknown_id
    return 0


cdef inline size_t gather(const Entry** entries, size_t parts, u32* out) noexcept nogil:
    """Write the parts' ids in a row, and return how many they are."""
    cdef size_t n, count, done
    cdef const Entry* entry
    cdef u32* end = out
    for n in range(parts):
        entry = entries[n]
        count = inline_count(entry)
        memcpy(end, entry.ids.within, sizeof(Ids))
        if rarely(count == 0):
            count, done = entry.ids.outside.count, 0
            while done < count:  # a copy of a fixed size needs no call
                memcpy(end + done, entry.ids.outside.ids + done, sizeof(Ids))
                done += INLINE_IDS
        end += count
    return end - out


cdef inline size_t total_count(const Entry** entries, size_t parts) noexcept nogil:
    cdef size_t n, count, total = 0
    for n in range(parts):
        count = inline_count(entries[n])
        total += count + entries[n].ids.outside.count * (count == 0)
    return total


cdef inline void take_ids(Work* work, size_t first, size_t last) noexcept nogil:
    cdef u32* ids = <u32*>work.output.data
    if work.keeps_ids:
        work.count += gather(work.entries + first, last - first, ids + work.count)
        check_fits(&work.output, ids + work.count)
    else:
        work.count += total_count(work.entries + first, last - first)


cdef int encode_parts(
    Work* work, const Model* model, CacheTable* cache, size_t* ends, size_t texts
) except -1 nogil:
    """Add the ids of all that is laid out to `work`, unless it gets stuck.

    Some texts may end among these parts. Each of their `ends` turns from a number of parts into the
    number of ids so far.
    """
    cdef Window* window = &work.window
    cdef size_t first = 0, ended = 0, parts, taken, most_ids, doubtful, misses, passed_seam_blocks
    cdef const u32* bounds
    while first < window.parts:
        bounds, parts = window.bounds + first, min(window.parts - first, PARTS_AT_ONCE)
        most_ids, taken = bounds[parts] - bounds[0], 0
        doubtful = look_at_home(work, cache, bounds, parts)
        look_further(work, cache, bounds, doubtful)
        passed_seam_blocks = window.passed_seam_blocks
        misses = list_misses(work, model, cache, bounds, doubtful)
        if misses:
            merge_misses(work, model, cache, misses, most_ids)
            if work.is_stuck:
                break
        if rarely(model.fused_id != NOTHING):
            window.passed_seam_blocks = passed_seam_blocks
            fuse_across_seams(work, model.fused_id, bounds, parts)
        if work.keeps_ids:
            reserve(&work.output, (work.count + most_ids) * sizeof(u32))
        while ended < texts and ends[ended] < first + parts:
            invariant(first + taken <= ends[ended], "texts end in order")
            take_ids(work, taken, ends[ended] - first)
            taken = ends[ended] - first
            ends[ended] = work.count
            ended += 1
        take_ids(work, taken, parts)
        first += parts
    for ended in range(ended, texts):
        ends[ended] = work.count
    clear_parts(window)
    return 0
