# The second half of splitting: the patterns' rules, applied to 64 characters at once.
#
# Each mask has a bit for each character. "A letter that follows no letter" is
# `letter & ~after(letter)`. The result is a mask of the characters that start a piece.

cdef enum:
    READ_AHEAD = 1024  # bytes; the processor's own guess starts too late for a short text


cdef struct Masks:  # what the rules need to know of a block when they come to the next
    u64 digit, island, blank, punctuation, trail, sure, letter, word_part, tail, caseless_head
    u64 capitals, ascii_lead, ascii_word, skipped, space, line_break, gap, indent, group
    u64 contracted  # the letters of a contraction that reach into the next block


cdef Masks NO_MASKS


cdef struct Marks:  # what the rules find in a block
    u64 starts
    u64 starts_before  # the character before each of these starts a piece
    u64 retractions  # the last start before each of these was a wrong guess


cdef inline u64 after(u64 mask, u64 before, int distance=1) noexcept nogil:
    """The characters that follow one in `mask`, whose block follows that of `before`."""
    return mask << distance | before >> (64 - distance)


cdef inline u64 spread(u64 seeds, u64 run, u64 before) noexcept nogil:
    """Extend each seed to the end of its run. The carry of an addition does that."""
    seeds = (seeds | before >> 63) & run
    return ((run + seeds) ^ run | seeds) & run


cdef inline u64 find_punctuation(
    Block* block, u64 joined, const Masks* last, Masks* now
) noexcept nogil:
    """` ?[^\\s\\p{L}\\p{N}]+[\\r\\n/]*`. Return the starts."""
    cdef u64 letter = block.upper | block.lower
    cdef u64 symbol = block.present & ~(letter | block.digit | block.space | block.loose)
    cdef u64 marks = block.loose & letter, taken = 0, follows
    now.blank = block.space & block.leader
    # o200k's combining marks are letters, except in a piece that is sure to be punctuation. The
    # marks that it takes decide which line breaks trail it, and those decide where it ends.
    while True:
        follows = after(symbol | taken, last.punctuation) & joined
        now.trail = spread(block.space & follows, block.trailer, last.trail)
        now.punctuation = symbol & ~now.trail | taken
        follows = after(now.punctuation | now.blank, last.punctuation | last.blank) & joined
        now.sure = spread(symbol & follows, now.punctuation | marks, last.sure)
        if not rarely(now.sure & marks != taken):
            break
        taken = now.sure & marks
    block.upper &= ~taken
    block.lower &= ~taken
    return now.punctuation & ~follows


cdef inline int contraction_length(const Text* text, size_t at, bint ignore_case) noexcept nogil:
    """`[sdmt]|ll|ve|re`"""
    cdef u32 first = character_at(text, at), second = character_at(text, at + 1)
    if ignore_case:
        first, second = c"s" if first == 0x17F else first | 32, second | 32  # ſ folds to s
    if first == c"s" or first == c"d" or first == c"m" or first == c"t":
        return 1
    if first == second == c"l" or (first == c"v" or first == c"r") and second == c"e":
        return 2
    return 0


cdef inline u64 take_contractions(
    const Shape* shape, const Text* text, size_t base, Block* block, u64 starts,
    const Masks* last, Masks* now,
) noexcept nogil:
    """Hide contractions from the other rules, so that a new piece starts after each one.

    Return the starts of punctuation that remain.
    """
    cdef u64 apostrophes = block.leader & starts, hidden = last.contracted, letters
    cdef int at
    if shape.contractions == SUFFIX:
        apostrophes &= after(block.upper | block.lower, last.letter)
    now.contracted = 0
    while apostrophes:
        at = lowest_bit(apostrophes)
        apostrophes &= apostrophes - 1
        if shape.contractions == SUFFIX and hidden << 1 & bit(at):
            continue  # a word takes only one
        letters = bit(contraction_length(text, base + at + 1, shape.contractions_ignore_case)) - 1
        hidden |= letters << at << 1
        now.contracted = letters >> (63 - at)
        if shape.contractions == SUFFIX and letters:
            starts &= ~bit(at)
    block.upper &= ~hidden
    block.lower &= ~hidden
    return starts


cdef inline void find_spaces(
    const Shape* shape, const Block* block, u64 joined, const Masks* last, Masks* now, Marks* marks
) noexcept nogil:
    """`\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+`"""
    now.space = block.space & ~now.trail
    now.line_break = now.space & block.trailer
    now.gap = now.space & ~block.trailer
    marks.starts |= now.space & ~after(now.space, last.space)
    # The last space before a word stands apart, or leads it.
    marks.starts_before |= block.present & ~block.space & after(now.gap, last.gap) & joined
    # A piece ends after a line break, unless the space turns out to hold another.
    cdef u64 guesses = now.gap & after(now.line_break, last.line_break)
    cdef u64 undoing = now.line_break | (~block.present if shape.final_space_whole else 0)
    now.indent = spread(guesses, now.gap, last.indent)
    marks.starts |= guesses
    marks.retractions |= undoing & after(now.indent, last.indent)


cdef inline u64 find_numbers(
    int most, const Block* block, const Masks* last, Masks* now
) noexcept nogil:
    """` ?\\p{N}+` or `\\p{N}{1,3}`. Return the starts."""
    if not most:
        return block.digit & ~after(block.digit | now.blank, last.digit | last.blank)
    cdef u64 inside = block.digit
    if most > 1:
        inside &= after(block.digit, last.digit) & after(block.digit, last.digit, most - 1)
    now.group = block.digit & ~after(block.digit, last.digit)
    cdef u64 further = after(now.group, last.group, most) & inside
    now.group |= further
    while rarely(further << most & inside != 0):
        further = further << most & inside
        now.group |= further
    return now.group


cdef inline void find_changes_of_case(
    const Block* block, const Masks* last, Masks* now, Marks* marks
) noexcept nogil:
    """`[upper]*[lower]+|[upper]+[lower]*`, where a letter without case is in both classes."""
    cdef u64 capital = block.upper & ~block.lower
    now.tail = spread(block.lower & ~block.upper, block.lower, last.tail)
    marks.starts |= capital & after(now.tail, last.tail)
    # The regex backs up to a caseless letter, unless a lower letter follows the capitals after it.
    now.caseless_head = block.lower & ~now.tail
    if not now.caseless_head | last.caseless_head | last.capitals:
        return
    cdef u64 guesses = capital & after(now.caseless_head, last.caseless_head)
    now.capitals = spread(guesses, capital, last.capitals)
    marks.starts |= guesses
    marks.retractions |= block.lower & after(now.capitals, last.capitals)


cdef inline void find_deepseek_words(
    const Block* block, u64 punctuation_starts, u64 joined, const Masks* last, Masks* now,
    Marks* marks,
) noexcept nogil:
    """`[ASCII punctuation][A-Za-z]+`, and the characters that no alternative matches."""
    now.ascii_lead = punctuation_starts & ~block.wide
    cdef u64 led = after(now.ascii_lead, last.ascii_lead)
    now.ascii_word = spread(led, now.letter & ~block.wide, last.ascii_word)
    marks.starts &= ~now.ascii_word
    marks.starts |= now.letter & block.wide & after(now.ascii_word, last.ascii_word)
    now.skipped = block.loose
    cdef u64 follows = after(now.skipped, last.skipped) & joined
    marks.starts |= now.skipped & ~follows
    marks.starts_before |= now.letter & follows


cdef inline Marks apply_rules(
    const Shape* shape, const Text* text, size_t base, Block* block, const Masks* last, Masks* now
) noexcept nogil:
    cdef u64 joined = ~<u64>0  # no earlier step of the pattern has cut before these
    now.digit, now.island = block.digit, block.island
    if shape.digits_first:
        joined = ~(now.digit ^ after(now.digit, last.digit))
        joined &= ~(now.island ^ after(now.island, last.island))

    cdef u64 punctuation_starts = find_punctuation(block, joined, last, now)
    if shape.contractions != NO_CONTRACTIONS:
        punctuation_starts = take_contractions(
            shape, text, base, block, punctuation_starts, last, now
        )
    cdef Marks marks = Marks(punctuation_starts, 0, 0)
    find_spaces(shape, block, joined, last, now, &marks)
    marks.starts |= find_numbers(shape.digits, block, last, now)

    now.letter = block.upper | block.lower
    if shape.word_lead == ANY_LEAD:
        now.word_part = now.letter | now.gap | punctuation_starts
    else:
        now.word_part = now.letter | (now.gap | block.loose if shape.word_lead else now.blank)
    marks.starts |= now.letter & ~(after(now.word_part, last.word_part) & joined)
    if shape.words_by_case:
        find_changes_of_case(block, last, now, &marks)
    elif shape.word_lead == DEEPSEEK_LEAD:
        find_deepseek_words(block, punctuation_starts, joined, last, now, &marks)
    return marks


cdef inline size_t previous_start(const u64* starts, size_t before) noexcept nogil:
    """Return the last start below `before`, or 0."""
    cdef size_t number = before // 64
    cdef u64 word = starts[number] & (bit(before % 64) - 1)
    while number and not word:
        number -= 1
        word = starts[number]
    return number * 64 + highest_bit(word | 1)


cdef void find_starts(
    const Shape* pattern, const Text* text, const Character* characters, u64* starts
) noexcept nogil:
    """Set a bit for the first character of each piece. Write `text.length // 64 + 1` words."""
    cdef Shape shape = pattern[0]  # a copy, which the compiler knows that nothing else changes
    cdef Masks last, now = NO_MASKS
    cdef Block block
    cdef Marks marks
    cdef size_t number, line, wrong
    for number in range(min(text.length * sizeof(Character), READ_AHEAD) // CACHE_LINE + 1):
        prefetch(<const u8*>characters + number * CACHE_LINE)
    for number in range(text.length // 64 + 1):
        last = now
        for line in range(sizeof(Character)):
            prefetch(<const u8*>(characters + number * 64) + line * CACHE_LINE + READ_AHEAD)
        block = classify(&shape, characters + number * 64, text.length - number * 64)
        marks = apply_rules(&shape, text, number * 64, &block, &last, &now)
        starts[number] = marks.starts | marks.starts_before >> 1
        starts[number - (number > 0)] |= marks.starts_before << 63
        while rarely(marks.retractions != 0):
            wrong = previous_start(starts, number * 64 + lowest_bit(marks.retractions))
            starts[wrong // 64] &= ~bit(wrong % 64)
            marks.retractions &= marks.retractions - 1
