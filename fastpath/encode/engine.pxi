# The engine as Python sees it. bpe/engines/interface.py documents the methods.
#
# Needs: memory, text, keys, slots, splitter, window, utf8, merge_short, merge_long, cache, model,
# fallback, dropout, finder, segments, gate, workspace, cursor, ints, arrays, decoder, spans,
# records.

from cpython.unicode cimport PyUnicode_DecodeUTF8

cdef extern from "Python.h":
    const char* PyUnicode_AsUTF8(object) except NULL

cdef enum:
    FIRST_CACHE_ENTRIES = 1 << 11  # one sentence should not pay for a large table
    MOST_CACHE_ENTRIES = 1 << 19
    SHORTEST_TEXT_WITHOUT_GIL = 1024  # below this, handing the GIL over costs more than it frees


cdef inline bytearray packed(const Work* work):
    return PyByteArray_FromStringAndSize(<char*>work.output.data, work.count * sizeof(u32))


@cython.final
cdef class Engine:
    cdef ModelOwner owner
    cdef Splitter splitter  # None where `split_otherwise` does the splitting
    cdef object split_otherwise, token_bytes, vocabulary
    cdef Replaceable cache, decoder, sampler
    cdef size_t cache_entries
    cdef SharedInts ints
    cdef Locator locator

    def __cinit__(
        self, vocabulary, Splitter splitter, split_otherwise, token_bytes, drop_unknown,
        cache_entries=None,
    ):
        self.owner = ModelOwner(vocabulary, drop_unknown)
        self.splitter, self.split_otherwise = splitter, split_otherwise
        self.token_bytes, self.vocabulary = token_bytes, vocabulary
        self.cache_entries = cache_entries or min(16 * self.owner.tokens.count, MOST_CACHE_ENTRIES)
        self.cache = Replaceable(Cache(min(self.cache_entries, FIRST_CACHE_ENTRIES)))
        self.decoder, self.sampler = Replaceable(None), Replaceable(None)
        self.ints = SharedInts(dense_id_limit(&self.owner.tokens))
        self.locator = Locator(self.owner, token_bytes)

    cdef inline Cache cache_with_room(self):
        cdef Cache cache = <Cache>self.cache.get()
        if rarely(is_full(&cache.table)):
            cache = Cache(self.cache_entries)
            self.cache.replace(cache)
        return cache

    cdef int run(self, Cursor* at, size_t characters, Work* work) except -1:
        cdef Cursor start = at[0]
        self.run_until_stuck(at, characters, work)
        if rarely(work.is_stuck):
            start_afresh(work, False)
            self.run_until_stuck(&start, characters, work)
        return 0

    cdef inline int run_until_stuck(self, Cursor* at, size_t characters, Work* work) except -1:
        cdef Cache cache
        if self.splitter is None:
            return self.run_otherwise(at, work)
        while True:
            cache = self.cache_with_room()
            if characters < SHORTEST_TEXT_WITHOUT_GIL:
                advance(at, &self.splitter.rules, work, &self.owner.model, &cache.table)
            else:
                with nogil:
                    advance(at, &self.splitter.rules, work, &self.owner.model, &cache.table)
            if at.segment == at.stop or work.is_stuck:
                return 0
            PyErr_CheckSignals()

    cdef int run_otherwise(self, Cursor* at, Work* work) except -1:
        cdef Text text
        while at.segment < at.stop and not work.is_stuck:
            text = at.segment.text
            all_pieces = self.split_otherwise(as_str(&text)) if text.length else ()
            for first in range(0, len(all_pieces), PARTS_AT_ONCE):
                pieces = all_pieces[first : first + PARTS_AT_ONCE]
                joined = "".join(pieces)
                text = view(joined)
                fill_window(&work.window, &text, pieces)
                lay_out(&work.window, &self.owner.model.seams if work.uses_seams else NULL)
                if work.window.size >= ENOUGH_BYTES and self.catch_up_without_gil(at, work):
                    return 0
            finish_segment(at, &work.window)
            if work.window.size >= ENOUGH_BYTES or at.segment == at.stop:
                self.catch_up_without_gil(at, work)
        return 0

    cdef int catch_up_without_gil(self, Cursor* at, Work* work) except -1:
        """Return whether the work is stuck."""
        cdef Cache cache = self.cache_with_room()
        with nogil:
            catch_up(at, work, &self.owner.model, &cache.table)
        return work.is_stuck

    cdef int run_one(self, str string, Gate gate, Work* work) except -1:
        if gate is not None:
            self.run_each((string,), gate, work)
            return 0
        cdef Segment whole = Segment(view(string), MORE_TEXT, 0, False)
        cdef size_t end
        cdef Cursor at = Cursor(&whole, &whole + 1, 0, &end, 0)
        return self.run(&at, whole.text.length, work)

    cdef Texts run_each(self, strings, Gate gate, Work* work):
        """Encode texts one after another, and return them with the bounds of their ids."""
        cdef Segments cut = segments_of(strings, gate)
        cdef Cursor at
        if cut.count:
            at = Cursor(cut.items, cut.items + cut.count, 0, cut.texts.bounds + 1, 0)
            self.run(&at, cut.texts.characters, work)
        return cut.texts

    def encode(self, text, Gate gate=None):
        cdef Workspace space = borrow_workspace(True)
        self.run_one(text, gate, space.work)
        ids = self.ints.to_list(<u32*>space.work.output.data, space.work.count)
        give_back(space)
        return ids

    def array(self, text, Gate gate=None):
        cdef Workspace space = borrow_workspace(True)
        self.run_one(text, gate, space.work)
        ids = to_array(<u32*>space.work.output.data, space.work.count)
        give_back(space)
        return ids

    def pack(self, text, Gate gate=None):
        cdef Workspace space = borrow_workspace(True)
        self.run_one(text, gate, space.work)
        ids = packed(space.work)
        give_back(space)
        return ids

    def pack_all(self, texts, Gate gate=None):
        cdef Workspace space = borrow_workspace(True)
        cdef Texts done = self.run_each(texts, gate, space.work)
        cdef size_t n
        ids = packed(space.work)
        give_back(space)
        return ids, [done.bounds[n] for n in range(done.count + 1)]

    def count(self, text, Gate gate=None):
        cdef Workspace space = borrow_workspace(False)
        self.run_one(text, gate, space.work)
        count = space.work.count
        give_back(space)
        return count

    def encode_all(self, texts, Gate gate=None):
        cdef Workspace space = borrow_workspace(True)
        cdef Texts done = self.run_each(texts, gate, space.work)
        cdef const u32* ids = <u32*>space.work.output.data
        cdef size_t n
        rows = []
        for n in range(done.count):
            row = self.ints.to_list(ids + done.bounds[n], done.bounds[n + 1] - done.bounds[n])
            rows.append(hide_from_collector(row))
        give_back(space)
        return map(SHOW_TO_COLLECTOR, rows)

    def count_each(self, texts, Gate gate=None):
        cdef Workspace space = borrow_workspace(False)
        cdef Texts done = self.run_each(texts, gate, space.work)
        cdef size_t n
        give_back(space)
        return [done.bounds[n + 1] - done.bounds[n] for n in range(done.count)]

    def split(self, str string not None):
        if self.splitter is None:
            return self.split_otherwise(string)
        cdef Workspace space = borrow_workspace(False)
        cdef Window* window = &space.work.window
        cdef Text text = view(string)
        cdef size_t start = 0, n
        pieces = []
        while start < text.length:
            split_window(window, &self.splitter.rules, &text, start)
            clear_parts(window)
            lay_out(window, NULL)
            for n in range(window.parts):
                pieces.append(window.data[window.bounds[n] : window.bounds[n + 1]].decode())
            start += window.taken
        give_back(space)
        return pieces

    def encode_piece(self, bytes piece not None):
        cdef Key key = key_of_unpadded(piece, len(piece))
        cdef const Entry* entry = find_whole_only(&self.owner.model, &key, piece, len(piece))
        if entry:
            return [entry.ids.within[0] if inline_count(entry) else entry.ids.outside.ids[0]]
        return self.merge(piece)

    def merge(self, bytes piece not None):
        cdef const Model* model = &self.owner.model
        cdef const u8* data = piece
        cdef size_t length = len(piece), count = 0
        check_piece_length(length)
        cdef Workspace space = borrow_workspace(True)
        cdef Work* work = space.work
        cdef u32* ids = <u32*>reserve(&work.output, length * sizeof(u32))
        if length > model.longest_in_lane:
            with nogil:
                count = merge_long(&model.pairs, data, length, &work.tree_memory, ids)
        elif length:
            start_lane(work.lanes, &model.pairs, data, length)
            merge_lanes(&model.pairs, work.lanes, 1)
            count = read_lane(work.lanes, ids)
        if symbols_to_ids(model, ids, count) < count:
            count = merge_with_unknown(model, data, length, &work.tree_memory, ids)
        result = self.ints.to_list(ids, count)
        give_back(space)
        return result

    def sample(self, pieces, double dropout, u64 seed):
        cdef Sampler sampler = <Sampler>self.sampler.get()
        if sampler is None:
            sampler = Sampler(self.owner, self.vocabulary)
            self.sampler.replace(sampler)
        cdef Workspace space = borrow_workspace(True)
        cdef Work* work = space.work
        cdef size_t count = sampler.sample(
            pieces, Chance(seed, dropout), &work.tree_memory, &work.output
        )
        ids = self.ints.to_list(<u32*>work.output.data, count)
        give_back(space)
        return ids

    cdef Py_ssize_t spell(self, ids, Work* work) except -1:
        cdef Decoder decoder = <Decoder>self.decoder.get()
        if decoder is None:
            decoder = Decoder(self.owner, self.token_bytes)
            self.decoder.replace(decoder)
        return decoder.decode(ids, work)

    def locate(self, bytearray pack not None, start):
        return self.locator.locate(pack, start)

    def trace_back(self, bytearray spans not None, list changes not None):
        held = memoryview(spans)
        for side in range(2):
            trace_side(<i64*>start_of(held), len(spans) // (2 * sizeof(i64)), side, changes)

    def records(self, kind, bytearray pack not None, byte_spans, character_spans):
        held = memoryview(pack)
        ids = self.ints.to_list(<const u32*>start_of(held), len(pack) // sizeof(u32))
        parts = [self.spelling_of(token_id) for token_id in ids]
        return make_records(kind, ids, parts, byte_spans, character_spans)

    def decode_token(self, token_id):
        return self.spelling_of(token_id)

    cdef bytes spelling_of(self, token_id):
        cdef const Tokens* tokens = &self.owner.tokens
        cdef Py_ssize_t wanted = small_int(<PyObject*>token_id)
        cdef size_t number = token_number(tokens, wanted)
        if wanted < 0 or tokens.ids[number] != wanted:
            return self.token_bytes(token_id)
        return self.owner.token(number)[: token_length(tokens, number)]

    def decode_bytes(self, ids):
        cdef Workspace space = borrow_workspace(False)
        cdef size_t size = self.spell(ids, space.work)
        data = PyBytes_FromStringAndSize(<char*>space.work.output.data, size)
        give_back(space)
        return data

    def decode(self, ids, errors):
        cdef char* handler = <char*>PyUnicode_AsUTF8(errors)
        cdef Workspace space = borrow_workspace(False)
        cdef size_t size = self.spell(ids, space.work)
        text = PyUnicode_DecodeUTF8(<char*>space.work.output.data, size, handler)
        give_back(space)
        return text

    def finder(self, strings):
        return Finder(strings)

    def doubtful_spans(self, quick_check, text):
        return doubtful_spans(quick_check, text)

    def gate(self, steps, quick_check, apply_steps, longest_plain_text, blank_prefix=None):
        return Gate(steps, quick_check, apply_steps, longest_plain_text, blank_prefix)
