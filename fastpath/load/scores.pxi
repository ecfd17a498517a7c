# Sorts SentencePiece's scores. bpe/formats/scores.py is the reference.
#
# Needs: memory.


cdef void sort_places(const double* scores, u32* places, size_t count, u32* spare) noexcept:
    """A stable merge sort, the highest first. Most scores are in order, and need no merging."""
    cdef size_t half = count // 2, left = 0, right = half, n = 0
    if count < 2:
        return
    sort_places(scores, places, half, spare)
    sort_places(scores, places + half, count - half, spare)
    if scores[places[half - 1]] >= scores[places[half]]:
        return
    memcpy(spare, places, half * sizeof(u32))
    while left < half:
        if right < count and scores[places[right]] > scores[spare[left]]:
            places[n], right = places[right], right + 1
        else:
            places[n], left = spare[left], left + 1
        n += 1


def sort_scores(scores, order_array, rank_array):
    """Fill two arrays as long as `scores`. Return the ranks whose score is that of the next."""
    cdef size_t n, count = len(scores)
    order_view, rank_view = memoryview(order_array), memoryview(rank_array)
    if not order_view.nbytes == rank_view.nbytes == count * sizeof(u32):
        raise ValueError("each score needs a place in both arrays")
    cdef u32* order = <u32*>start_of(order_view)
    cdef u32* ranks = <u32*>start_of(rank_view)
    cdef Buffer memory = NO_BUFFER
    cdef double* values = <double*>reserve(&memory, count * sizeof(double))
    try:
        for n in range(count):
            values[n], order[n] = scores[n], n
        sort_places(values, order, count, ranks)
        for n in range(count):
            ranks[order[n]] = n
        return [n - 1 for n in range(1, count) if values[order[n - 1]] == values[order[n]]]
    finally:
        release(&memory)
