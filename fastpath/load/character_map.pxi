# Checks a SentencePiece character map, and lists the characters of its rules. It gives up on any
# fault, and then bpe/text/double_array.py, the reference, names it.
#
# Needs: memory, roles, characters.

from libc.string cimport strlen

cdef enum:
    ENDS_A_RULE = 1 << 8
    IS_FAR = 1 << 9
    START_OF_REPLACEMENT = 0x7FFFFFFF


cdef enum Use:  # of a character
    AS_SINGLE, AS_STARTER, AS_FOLLOWER, USES


@cython.final
cdef class MapSurvey:
    cdef const u32* units
    cdef const u8* replacements
    cdef size_t count, replacement_bytes, depth, queued
    cdef Py_ssize_t work_left
    # Each node's edges, as a chain of their places. Each number is 1 too high, and 0 ends it.
    cdef u32* first_edge
    cdef u32* next_edge
    cdef u32* level_of  # by node: the last level that it was queued for
    cdef u64* seen  # a bit for each use of each character
    cdef Buffer table_memory, seen_memory, queue_memory

    def __dealloc__(self):
        release(&self.table_memory)
        release(&self.seen_memory)
        release(&self.queue_memory)

    cdef int chain_edges(self) except -1:
        cdef size_t place, node
        self.first_edge = <u32*>zeroed_table(&self.table_memory, 3 * self.count * sizeof(u32))
        self.next_edge = self.first_edge + self.count
        self.level_of = self.next_edge + self.count
        for place in range(self.count):
            if self.units[place] <= START_OF_REPLACEMENT and self.units[place] & 0xFF:
                node = place ^ (self.units[place] & 0xFF)
                self.next_edge[place], self.first_edge[node] = self.first_edge[node], place + 1
        return 0

    cdef inline size_t next_node(self, size_t place) noexcept:
        return place ^ ((self.units[place] >> 10) << (8 if self.units[place] & IS_FAR else 0))

    cdef int follow_edges(self, size_t node, u32 start, size_t done, size_t length) except -1:
        """`start` holds the bits of `done` bytes of a character of `length`. Return 0 to give up."""
        cdef size_t edge = self.first_edge[node], child
        cdef u32 unit, point
        while edge:
            unit, child = self.units[edge - 1], self.next_node(edge - 1)
            edge, self.work_left = self.next_edge[edge - 1], self.work_left - 2
            if not done:
                length = character_length(<u8>unit)
            if child >= self.count or self.work_left < 0 or <u8>unit > 0xF4:
                return 0
            if is_continuation(<u8>unit) != (done > 0):
                return 0
            point = (start << 6) | (unit & (0x3F if done else 0x7F >> (length * (length > 1))))
            if done + 1 == length:
                if not self.end_character(point, length, child, unit & ENDS_A_RULE):
                    return 0
            elif unit & ENDS_A_RULE or not self.follow_edges(child, point, done + 1, length):
                return 0
        return 1

    cdef int end_character(self, u32 point, size_t length, size_t node, bint ends_a_rule) except -1:
        if length != <size_t>(1 + (point >= 0x80) + (point >= 0x800) + (point >= 0x10000)):
            return 0
        if point >= CODE_POINTS or 0xD800 <= point < 0xE000:
            return 0
        cdef size_t at = self.units[node] & START_OF_REPLACEMENT
        if ends_a_rule:
            if at >= self.replacement_bytes or is_continuation(self.replacements[at]):
                return 0
            self.work_left -= strlen(<const char*>self.replacements + at) // 16
        if self.depth:
            self.note(AS_FOLLOWER, point)
        if not self.depth and ends_a_rule:
            self.note(AS_SINGLE, point)
        if not self.depth and self.first_edge[node]:
            self.note(AS_STARTER, point)
        if self.level_of[node] <= self.depth:
            self.level_of[node] = self.depth + 1
            self.enqueue(node)
        return self.work_left >= 0

    cdef inline void note(self, Use use, u32 point) noexcept:
        self.seen[(<size_t>use * CODE_POINTS + point) // 64] |= bit(point % 64)

    cdef int enqueue(self, u32 node) except -1:
        (<u32*>reserve(&self.queue_memory, (self.queued + 1) * sizeof(u32)))[self.queued] = node
        self.queued += 1
        return 0

    cdef str characters(self, size_t use):
        cdef size_t n
        cdef u64 word
        found = []
        for n in range(CODE_POINTS // 64):
            word = self.seen[use * (CODE_POINTS // 64) + n]
            while word:
                found.append(chr(64 * n + lowest_bit(word)))
                word &= word - 1
        return "".join(found)


def survey_map(units, bytes replacements not None, size_t most_work, size_t longest_rule):
    """Return the singles, the starters and the followers, or None. `replacements` must be UTF-8."""
    cdef MapSurvey survey = MapSurvey()
    cdef size_t n, first = 0, stop
    held = memoryview(units)
    survey.units, survey.count = <const u32*>start_of(held), held.nbytes // sizeof(u32)
    survey.replacements, survey.replacement_bytes = replacements, replacements.rfind(0) + 1
    survey.work_left = most_work
    if not survey.count or survey.count % 256 or survey.next_node(0) >= survey.count:
        return None
    survey.seen = <u64*>zeroed_table(&survey.seen_memory, USES * CODE_POINTS // 8)
    survey.chain_edges()
    survey.enqueue(survey.next_node(0))
    while survey.depth <= longest_rule:  # a level is the nodes that so many characters lead to
        stop = survey.queued
        for n in range(first, stop):
            if not survey.follow_edges((<u32*>survey.queue_memory.data)[n], 0, 0, 0):
                return None
        if survey.queued == stop:
            return [survey.characters(n) for n in range(<size_t>USES)]
        first, survey.depth = stop, survey.depth + 1
    return None
