# From a vocabulary to the tables that merging needs.
#
# Many pairs may spell a token, but only one of them can ever stand side by side: the one that is
# left when the token's own bytes are merged. So the tokens are merged here, the shortest first,
# and each adds that one pair. A token that does not end as two parts can only be a whole piece.
#
# Needs: memory, keys, seams, pair_table, merge_short, merge_long, cache, characters.

from libc.stdlib cimport qsort


cdef struct Tokens:  # a Vocabulary's arrays, which the owner keeps alive
    const u8* blob
    const u64* bounds
    const u32* ids
    size_t count


cdef struct Model:
    PairTable pairs
    Seams seams
    size_t longest_in_lane  # 0 if ranks tie
    u32* id_of_symbol  # NOTHING for a byte or a character that the vocabulary lacks
    u32 step_from, step_count, step  # these symbols' ids need no look-up: add `step`
    const CacheTable* whole_only  # NULL when there are none
    bint has_fallback
    u32 fallback_ids[256]  # by byte
    u32 fused_id  # the unknown token, if neighbours share one; otherwise NOTHING
    PyObject* drop_unknown


cdef struct Order:  # of the merges
    const u32* merges  # NULL in a rank vocabulary
    const u32* ranks  # by token; NULL where the tokens' own order gives their symbols
    # The merges that list each token, as a chain. Each number is 1 too high, and 0 ends it.
    u32* first_listing  # by token
    u32* next_listing  # by merge
    size_t count
    u32 first_symbol


cdef enum Making:
    NOT_MADE, MADE, SET_ASIDE


cdef struct Recipe:  # a token that a merge may make
    u32 length, token


cdef inline size_t token_length(const Tokens* tokens, size_t number) noexcept nogil:
    return tokens.bounds[number + 1] - tokens.bounds[number]


cdef size_t token_number(const Tokens* tokens, u32 token_id) noexcept nogil:
    """Ids rise by at least 1, so each look bounds the number from one side. Two nearly always do."""
    cdef size_t high = min(<size_t><u32>(token_id - tokens.ids[0]), tokens.count - 1), middle
    cdef size_t low = high - min(high, tokens.ids[high] - min(token_id, tokens.ids[high]))
    if tokens.ids[low] == token_id:
        return low
    while low < high:
        middle = (low + high) // 2
        if tokens.ids[middle] < token_id:
            low = middle + 1
        else:
            high = middle
    return low


cdef int chain_listings(const Tokens* tokens, Order* order, Buffer* memory) except -1:
    cdef size_t n, token
    order.first_listing = <u32*>zeroed_table(memory, (tokens.count + order.count) * sizeof(u32))
    order.next_listing = order.first_listing + tokens.count
    for n in reversed(range(order.count)):
        token = token_number(tokens, order.merges[3 * n + 2])
        order.next_listing[n], order.first_listing[token] = order.first_listing[token], n + 1
    return 0


cdef inline u32 symbol_for(const Order* order, size_t token, u32 left_id) noexcept nogil:
    """Return what a token's last two parts merge to, or NO_SYMBOL if that pair is not listed."""
    if not order.merges:
        return order.first_symbol + (order.ranks[token] if order.ranks else token)
    cdef u32 listing = order.first_listing[token]
    while listing and order.merges[3 * (listing - 1)] != left_id:
        listing = order.next_listing[listing - 1]
    return order.first_symbol + listing - 1 if listing else NO_SYMBOL


cdef int shorter_first(const void* one, const void* other) noexcept nogil:
    return <int>(<const Recipe*>one).length - <int>(<const Recipe*>other).length


cdef void sort_recipes(const Tokens* tokens, Recipe* out) noexcept nogil:
    """A counting sort by length, and a library sort for the few long tokens."""
    cdef size_t places[LONGEST_SHORT_PIECE + 3]
    cdef size_t n, group
    memset(places, 0, sizeof(places))
    for n in range(tokens.count):
        places[min(token_length(tokens, n), LONGEST_SHORT_PIECE + 1) + 1] += 1
    for group in range(LONGEST_SHORT_PIECE + 1):
        places[group + 1] += places[group]
    cdef size_t short = places[LONGEST_SHORT_PIECE + 1]
    for n in range(tokens.count):
        group = min(token_length(tokens, n), LONGEST_SHORT_PIECE + 1)
        out[places[group]] = Recipe(token_length(tokens, n), n)
        places[group] += 1
    qsort(out + short, tokens.count - short, sizeof(Recipe), shorter_first)


@cython.final
cdef class ModelOwner:
    cdef Model model
    cdef Tokens tokens
    cdef tuple sources
    cdef Cache whole_only
    cdef Buffer byte_pair_memory, pair_memory, seam_memory, id_memory, rank_memory
    cdef Buffer recipe_memory, lane_memory, tree_memory, making_memory, listing_memory  # for building
    cdef u8* making  # by token

    def __cinit__(self, vocabulary, drop_unknown):
        cdef bytes blob = vocabulary.blob
        bounds, ids = memoryview(vocabulary.bounds), memoryview(vocabulary.id_list)
        merges = None if vocabulary.merges is None else memoryview(vocabulary.merges)
        ranks = None if vocabulary.ranks is None else memoryview(vocabulary.ranks)
        cdef Order order = Order(NULL, NULL, NULL, NULL, len(ids), 256)
        if merges is not None:
            order.merges, order.count = <u32*>start_of(merges), len(merges) // 3
        self.sources = blob, bounds, ids, drop_unknown
        self.tokens = Tokens(blob, <u64*>start_of(bounds), <u32*>start_of(ids), len(ids))
        self.model.drop_unknown = <PyObject*>drop_unknown
        self.model.longest_in_lane = LONGEST_SHORT_PIECE
        self.add_alphabet(vocabulary.alphabet, &order)
        if ranks is not None and merges is None:
            self.use_ranks(<u32*>start_of(ranks), &order)
        if merges is not None:
            chain_listings(&self.tokens, &order, &self.listing_memory)
        self.add_recipes(&order)
        self.find_step(order.first_symbol, order.first_symbol + order.count)
        if vocabulary.whole_pieces:
            self.add_whole_only_tokens()
        self.release_scaffolding()

    def __dealloc__(self):
        self.release_scaffolding()
        release(&self.byte_pair_memory)
        release(&self.pair_memory)
        release(&self.seam_memory)
        release(&self.id_memory)
        release(&self.rank_memory)

    cdef void release_scaffolding(self) noexcept:
        release(&self.recipe_memory)
        release(&self.lane_memory)
        release(&self.tree_memory)
        release(&self.making_memory)
        release(&self.listing_memory)

    cdef inline const u8* token(self, size_t number) noexcept:
        return self.tokens.blob + self.tokens.bounds[number]

    cdef int add_alphabet(self, alphabet, Order* order) except -1:
        """Make the tables, with a symbol for each byte or character, before any merge."""
        cdef Model* model = &self.model
        cdef bint by_characters = alphabet.by_characters
        cdef size_t n, length, characters = 0
        cdef u32 symbol
        if by_characters:
            length = self.tokens.bounds[self.tokens.count]
            characters = list_characters(self.tokens.blob, length, &self.tree_memory)
        order.first_symbol += symbols_for_characters(characters)
        cdef size_t symbols = order.first_symbol + order.count
        if symbols > NO_SYMBOL:
            raise ValueError(f"there are too many characters and merges: {symbols:,} in all")
        # Of the merges that make one token, only one is kept.
        length = min(order.count, self.tokens.count) + characters
        allocate_pairs(&model.pairs, &self.byte_pair_memory, &self.pair_memory, length)
        allocate_seams(&model.seams, &self.seam_memory, length)
        model.id_of_symbol = <u32*>reserve(&self.id_memory, symbols * sizeof(u32))
        memset(model.id_of_symbol, 0xFF, symbols * sizeof(u32))
        if characters:
            add_characters(&model.pairs, <const u8**>self.tree_memory.data, characters)

        self.making = <u8*>zeroed_table(&self.making_memory, self.tokens.count)
        for token_id in alphabet.aside:
            self.making[token_number(&self.tokens, token_id)] = SET_ASIDE
        for n in range(self.tokens.count):
            length = token_length(&self.tokens, n)
            if length == (character_length(self.token(n)[0]) if by_characters else 1):
                symbol = symbol_of_unit(&model.pairs, self.token(n), length)
                if symbol != NO_SYMBOL and self.making[n] != SET_ASIDE:
                    model.id_of_symbol[symbol], self.making[n] = self.tokens.ids[n], MADE

        model.has_fallback = alphabet.has_fallback
        if model.has_fallback:
            fallback_ids = map(alphabet.fallback_id, range(256))
            model.fallback_ids = [NOTHING if each is None else each for each in fallback_ids]
        fuses = alphabet.fuses_unknown and alphabet.unknown_id is not None
        model.fused_id = alphabet.unknown_id if fuses else NOTHING
        return 0

    cdef int use_ranks(self, const u32* ranks, Order* order) except -1:
        """Distinct ranks are symbols. If they tie, symbols go by token and are given ranks."""
        cdef size_t n, first = order.first_symbol, symbols = first + order.count
        cdef u32* by_symbol = <u32*>zeroed_table(&self.rank_memory, symbols * sizeof(u32))
        cdef bint has_tie = False
        for n in range(order.count):
            if ranks[n] >= order.count:
                raise ValueError("a rank is not below the number of tokens")
            if self.making[n] == NOT_MADE:
                has_tie |= by_symbol[ranks[n]]
                by_symbol[ranks[n]] = True
        if not has_tie:
            order.ranks = ranks
            release(&self.rank_memory)
            return 0
        for n in range(symbols):
            by_symbol[n] = n if n < first else first + ranks[n - first]
        self.model.pairs.tied_ranks, self.model.longest_in_lane = by_symbol, 0
        return 0

    cdef int add_recipes(self, const Order* order) except -1:
        cdef size_t n, busy, count = self.tokens.count
        cdef Recipe* recipe = <Recipe*>zeroed_table(&self.recipe_memory, count * sizeof(Recipe))
        cdef Recipe* end = recipe + count
        cdef Lane* lanes = <Lane*>zeroed_table(&self.lane_memory, LANES * sizeof(Lane))
        cdef PairTable* pairs = &self.model.pairs
        cdef u32 symbols[LONGEST_SHORT_PIECE]
        cdef Merged merged
        cdef const u8* token
        sort_recipes(&self.tokens, recipe)
        while recipe < end and recipe.length < 2:
            recipe += 1
        while recipe < end and recipe.length <= self.model.longest_in_lane:
            busy = 0  # tokens of one length cannot be parts of each other, so they go together
            while busy < LANES and recipe + busy < end and recipe[busy].length == recipe.length:
                start_lane(&lanes[busy], pairs, self.token(recipe[busy].token), recipe.length)
                busy += 1
            merge_lanes(pairs, lanes, busy)
            for n in range(busy):
                if read_lane(&lanes[n], symbols) == 2:
                    self.add_recipe(order, recipe + n, symbols, cell_after(lanes[n].cells, 1) - 1)
            recipe += busy
        while recipe < end:
            token = self.token(recipe.token)
            merge_by_tree(pairs, token, recipe.length, &self.tree_memory, &merged)
            if merged.count == 2:
                self.add_recipe(order, recipe, merged.symbols, merged.starts[1])
            PyErr_CheckSignals()
            recipe += 1
        return 0

    cdef inline void add_recipe(
        self, const Order* order, const Recipe* recipe, const u32* parts, size_t at
    ) noexcept:
        cdef u32 left_id = self.model.id_of_symbol[parts[0]] if order.merges else NOTHING
        cdef u32 symbol = symbol_for(order, recipe.token, left_id)
        if symbol != NO_SYMBOL and self.making[recipe.token] == NOT_MADE:
            add_pair(&self.model.pairs, parts[0], parts[1], symbol)
            note_span(&self.model.seams, self.token(recipe.token), recipe.length, at)
            self.model.id_of_symbol[symbol] = self.tokens.ids[recipe.token]
            self.model.pairs.longest_token = max(self.model.pairs.longest_token, recipe.length)
            self.making[recipe.token] = MADE

    cdef void find_step(self, size_t lowest, size_t symbols) noexcept:
        """In published vocabularies, nearly all ids rise in step with the symbols."""
        cdef const u32* ids = self.model.id_of_symbol
        cdef size_t first = (lowest + symbols) // 2, last = first
        cdef u32 step = 0
        if first < symbols:
            step = ids[first] - first
            while first > lowest and ids[first - 1] in (NOTHING, <u32>(first - 1 + step)):
                first -= 1
            while last < symbols and ids[last] in (NOTHING, <u32>(last + step)):
                last += 1
        self.model.step, self.model.step_from, self.model.step_count = step, first, last - first

    cdef int add_whole_only_tokens(self) except -1:
        cdef size_t n, at, length, entries = 0
        cdef u32 ids[INLINE_IDS]
        cdef Key key
        numbers = []
        for n in range(self.tokens.count):
            if self.making[n] == NOT_MADE and token_length(&self.tokens, n) > 1:
                numbers.append(n)
                entries += entries_needed(token_length(&self.tokens, n), 1)
        if not numbers:
            return 0
        self.whole_only = Cache(1 + entries)
        cdef CacheTable* table = &self.whole_only.table
        self.model.whole_only = table
        memset(ids, 0, sizeof(ids))
        for n in numbers:
            length, ids[0] = token_length(&self.tokens, n), self.tokens.ids[n]
            key = key_of_unpadded(self.token(n), length)
            add_entry(table, &key, self.token(n), length, ids, 1)
            for at in range(1, length):  # it must reach the look-up in one part
                note_span(&self.model.seams, self.token(n), length, at)
        return 0


cdef inline const Entry* find_whole_only(
    const Model* model, const Key* key, const u8* piece, size_t length
) noexcept nogil:
    return find_entry(model.whole_only, key, piece, length) if model.whole_only else NULL


cdef inline size_t symbols_to_ids(const Model* model, u32* symbols, size_t count) noexcept nogil:
    """Translate in place. Stop at a symbol that has no id, and return how many came before."""
    cdef size_t n
    cdef u32 token_id
    cdef bint in_step
    for n in range(count):
        in_step = symbols[n] - model.step_from < model.step_count
        token_id = model.id_of_symbol[0 if in_step else symbols[n]]
        token_id = symbols[n] + model.step if in_step else token_id
        if rarely(token_id == NOTHING):
            return n
        symbols[n] = token_id
    return count
