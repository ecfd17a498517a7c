# The main loop: split and lay out segments until there are enough parts, and then encode those.
#
# Needs: splitter, window, utf8, cache, model, segments, repeats, workspace, encoder.

cdef enum:
    BYTES_BETWEEN_SIGNALS = 1 << 22


cdef struct Cursor:
    const Segment* segment
    const Segment* stop
    size_t offset  # within the segment
    size_t* ends  # for the texts that are not yet encoded: see `encode_parts`
    size_t ended  # how many of those are laid out to their end


cdef inline int finish_segment(Cursor* at, Window* window) except -1 nogil:
    if at.segment.sequel == TOKEN:
        lay_out_token(window, at.segment.token_id)
    elif at.segment.sequel == END_OF_TEXT:
        at.ends[at.ended] = window.parts
        at.ended += 1
    at.segment, at.offset = at.segment + 1, 0
    return 0


cdef inline int catch_up(
    Cursor* at, Work* work, const Model* model, CacheTable* cache
) except -1 nogil:
    encode_parts(work, model, cache, at.ends, at.ended)
    at.ends, at.ended = at.ends + at.ended, 0
    return 0


cdef int advance(
    Cursor* at, const Rules* rules, Work* work, const Model* model, CacheTable* cache
) except -1 nogil:
    """Encode until the texts end, or until something needs the GIL."""
    cdef Window* window = &work.window
    cdef size_t done = 0, first
    cdef Repeats repeats
    cdef bint is_new
    repeats.filled = 0
    while at.segment < at.stop:
        is_new, first = at.offset == 0, window.parts
        if is_new and lay_out_again(&repeats, window, &at.segment.text):
            at.offset = at.segment.text.length
        elif at.offset < at.segment.text.length:
            split_window(window, rules, &at.segment.text, at.offset)
            invariant(window.taken > 0, "each window takes some text")
            lay_out(window, &model.seams if work.uses_seams else NULL)
            at.offset += window.taken
            if is_new and at.offset == at.segment.text.length:
                remember(&repeats, window, &at.segment.text, first)
        if at.offset == at.segment.text.length:
            finish_segment(at, window)
        if window.size >= ENOUGH_BYTES or at.segment == at.stop:
            done += window.size
            catch_up(at, work, model, cache)
            repeats.filled = 0
            if work.is_stuck or done > BYTES_BETWEEN_SIGNALS or is_full(cache):
                break
    return 0
