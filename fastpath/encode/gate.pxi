# The gate cuts texts at their added tokens, and sends to the steps in Python only what needs them.
# bpe/engines/interface.py says what it is told, and docs/shortcuts.md why it is right.
#
# Needs: memory, text, finder, quick_check, segments.

cdef enum:
    SHORTEST_SCAN_WITHOUT_GIL = 1 << 14  # a scan is quick, and taking the GIL back may not be


cdef struct Trigger:
    u32 token_id  # NOTHING if only the steps know what to do
    u32 first_of_step  # the triggers of earlier steps have lower numbers than this
    bint is_late  # an earlier step may change any text


cdef inline bint has_surrogate_in(const Character* characters, size_t length) noexcept nogil:
    cdef Character nearest = <Character>0xFFFF, first = <Character>0xD800
    cdef size_t n
    for n in range(length):
        nearest = min(nearest, <Character>(characters[n] ^ first))
    return nearest < 0x800


cdef inline bint has_surrogate(const Text* text) noexcept nogil:
    if text.width == 2:
        return has_surrogate_in(<const u16*>text.data, text.length)
    return text.width == 4 and has_surrogate_in(<const u32*>text.data, text.length)


@cython.final
cdef class Gate:
    cdef Finder finder
    cdef Trigger* triggers  # in the order of the finder's strings
    cdef bint may_rewrite  # is there a step without triggers?
    cdef bytes table
    cdef QuickCheck check  # for such steps; without a table, all text needs them
    cdef bint adds_blank, blank_unless_there, blank_only_at_start
    cdef object apply_steps
    cdef size_t longest_plain_text
    cdef Buffer memory

    def __cinit__(
        self, steps, bytes quick_check, apply_steps, size_t longest_plain_text, blank_prefix
    ):
        cdef size_t number = 0, first
        self.finder = Finder([trigger for step in steps for trigger in step or ()])
        self.triggers = <Trigger*>reserve(&self.memory, self.finder.strings.count * sizeof(Trigger))
        for step in steps:
            self.may_rewrite |= step is None
            first = number
            for token_id in step.values() if step else ():
                self.triggers[number] = Trigger(
                    NOTHING if token_id is None else token_id, first, self.may_rewrite
                )
                number += 1
        if quick_check:
            self.table, self.check = quick_check, quick_check_of(quick_check)
        if blank_prefix is not None:
            self.adds_blank = True
            self.blank_unless_there, self.blank_only_at_start = blank_prefix
        self.apply_steps, self.longest_plain_text = apply_steps, longest_plain_text

    def __dealloc__(self):
        release(&self.memory)

    cdef inline bint may_change(self, const Text* text) noexcept nogil:
        if not self.may_rewrite:
            return False
        return (first_doubt(&self.check, text, 0) if self.check.table else 0) < text.length

    cdef int cut_at_tokens(self, const Text* text, Matches* matches, Segments out) except -1 nogil:
        """Add the segments of one text. Give up with False if all of it needs the steps."""
        if has_surrogate(text):
            return False
        self.finder.scan(text, matches)
        cdef bint may_change = self.may_change(text), needs_steps
        cdef const Trigger* taken = NULL
        cdef const Match* match
        cdef size_t n, done = 0
        cdef Text before
        reserve(&out.memory, (out.count + matches.count + 1) * sizeof(Segment))  # at one go
        for n in reversed(range(matches.count)):
            match = <const Match*>matches.memory.data + n
            if not taken or match.start >= done:
                taken = &self.triggers[match.node.longest]
                if taken.token_id == NOTHING or (taken.is_late and may_change):
                    return False
                before = part_of(text, done, match.start - done)
                needs_steps = may_change and self.may_change(&before)
                out.add(Segment(before, TOKEN, taken.token_id, needs_steps))
                done = match.start + self.finder.strings.views[match.node.longest].length
            if match.node.first < taken.first_of_step:  # an earlier step would have cut the token
                return False
        before = part_of(text, done, text.length - done)
        out.add(Segment(before, END_OF_TEXT, 0, may_change and self.may_change(&before)))
        return True

    cdef int cut_each(self, Segments out) except -1 nogil:
        cdef Matches matches = Matches(NO_BUFFER, 0)
        cdef size_t n, first
        try:
            for n in range(out.texts.count):
                first = out.count
                if not self.cut_at_tokens(&out.texts.views[n], &matches, out):
                    out.count = first
                    out.add(Segment(out.texts.views[n], END_OF_TEXT, 0, True))
        finally:
            release(&matches.memory)
        return self.add_blanks(out) if self.adds_blank else 0

    cdef int add_blanks(self, Segments out) except -1 nogil:
        """Copy the segments that need a blank before them, and no other step."""
        cdef size_t n, size = 0
        cdef Text* text
        for n in range(out.count):
            size += (out.items[n].text.length + 1) * out.items[n].text.width + 3
        cdef u8* copy = <u8*>reserve(&out.copy_memory, size)
        cdef u32 blank = 32
        for n in range(out.count):
            text = &out.items[n].text
            if out.items[n].needs_steps or not text.length:
                continue
            if self.blank_only_at_start and not out.starts_text(n):
                continue
            if not (self.blank_unless_there and character_at(text, 0) == blank):
                memcpy(copy, &blank, text.width)
                memcpy(copy + text.width, text.data, text.length * text.width)
                text.data, text.length = copy, text.length + 1
                copy += (text.length * text.width + 3) // 4 * 4  # the next may be wider
        return 0

    cdef Segments through_steps(self, Segments cut):
        cdef Segments out = Segments(cut.texts)
        cdef Segment* segment
        cdef size_t n
        out.made.append(cut)  # it holds the copies
        for n in range(cut.count):
            segment = &cut.items[n]
            if segment.needs_steps:
                text, is_broken = as_str(&segment.text), has_surrogate(&segment.text)
                out.add_list(self.apply_steps(text, cut.starts_text(n), is_broken))
                segment.text, segment.needs_steps = NO_TEXT, False
            out.add(segment[0])
        return out

    cdef Segments cut(self, Texts texts):
        cdef Segments out = Segments(texts)
        cdef size_t n
        if texts.characters < SHORTEST_SCAN_WITHOUT_GIL:
            self.cut_each(out)
        else:
            with nogil:
                self.cut_each(out)
        for n in range(out.count):
            if out.items[n].needs_steps:
                return self.through_steps(out)
        return out

    def segments(self, string):
        return self.cut(Texts((string,))).to_list()

    def is_plain(self, string):
        if type(string) is not str or self.adds_blank:
            return False
        cdef Text text = view(string)
        if text.length > self.longest_plain_text or self.finder.scan(&text, NULL):
            return False
        return not (has_surrogate(&text) or self.may_change(&text))


cdef Segments segments_of(strings, Gate gate):
    """Without a gate, each text is ordinary as it stands."""
    cdef Texts texts = Texts(strings)
    if gate is not None:
        return gate.cut(texts)
    cdef Segments out = Segments(texts)
    cdef size_t n
    for n in range(texts.count):
        out.add(Segment(texts.views[n], END_OF_TEXT, 0, False))
    return out
