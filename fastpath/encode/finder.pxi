# The twin of bpe/engines/finder.py, which explains the automaton. Three things make it quick:
#
# - The nodes of one string lie in a row, so most steps only go on to the next node in the array.
# - At the root, it tests 64 characters at once for one that a string may end with.
# - Before it leaves the root, it checks a hash of the last few characters.
#
# Needs: memory, text, roles, starts.

cdef enum:
    ROOT = 0
    LONGEST_ENDING = 4


cdef struct Node:
    u32 onward  # the character that leads to the next node in the array, or NOTHING
    u32 fallback  # the longest other node that this one starts with
    u32 longest, first  # of the strings that this node starts with, by number; or NOTHING
    bint has_branches


cdef struct Branch:  # any other way from a node to a child
    u32 parent, character, child


cdef struct Match:
    size_t start
    const Node* node


cdef struct Matches:  # the last in the text comes first
    Buffer memory
    size_t count


@cython.final
cdef class Finder:
    cdef Texts strings
    cdef Node* nodes
    cdef Branch* branches  # a hash table
    cdef u64* endings  # a bit for the hash of each string's last few characters
    cdef size_t node_count, branch_mask, ending_mask, ending_length
    cdef u8 is_last[256]  # does a string end with this character? 255 stands for all but ASCII
    cdef u8 is_wide_last[128]  # the same beyond ASCII, by the character's lowest bits
    cdef int shared_last  # the low byte of the last character, if all strings agree on it, or -1
    cdef Buffer node_memory, branch_memory, ending_memory

    def __cinit__(self, strings):
        self.strings = Texts(strings)
        cdef size_t number, count = self.strings.count, nodes = self.strings.characters + 1
        if nodes >= NOTHING:
            raise ValueError(f"the special tokens have more than {NOTHING - 2:,} characters in all")
        self.branch_mask = power_of_two_from(4 * count) - 1  # a string adds one branch at most
        self.ending_mask = power_of_two_from(64 * count + 4096) - 1
        self.nodes = <Node*>zeroed_table(&self.node_memory, nodes * sizeof(Node))
        self.branches = <Branch*>zeroed_table(
            &self.branch_memory, (self.branch_mask + 1) * sizeof(Branch)
        )
        self.endings = <u64*>zeroed_table(&self.ending_memory, self.ending_mask // 8 + 1)
        self.add_node()
        for number in range(count):
            self.add_string(number)
        self.add_fallbacks()
        self.note_endings()

    def __dealloc__(self):
        release(&self.node_memory)
        release(&self.branch_memory)
        release(&self.ending_memory)

    cdef inline Branch* branch(self, u32 parent, u32 character) noexcept nogil:
        """Return the place of this branch in the table, which is free if there is none."""
        cdef size_t slot = fold_product(((<u64>parent << 32) | character) ^ SEEDS[0], SEEDS[1])
        cdef Branch* found
        while True:
            found = &self.branches[slot & self.branch_mask]
            if (found.parent == parent and found.character == character) or not found.child:
                return found
            slot += 1

    cdef inline u32 child(self, u32 node, u32 character) noexcept nogil:
        """Return ROOT if there is none."""
        if self.nodes[node].onward == character:
            return node + 1
        return self.branch(node, character).child if self.nodes[node].has_branches else ROOT

    cdef inline u32 follow(self, u32 node, u32 character) noexcept nogil:
        cdef u32 child = self.child(node, character)
        while child == ROOT and node != ROOT:
            node = self.nodes[node].fallback
            child = self.child(node, character)
        return child

    cdef inline u32 add_node(self) noexcept:
        invariant(self.node_count <= self.strings.characters, "a character adds one node at most")
        self.nodes[self.node_count] = Node(NOTHING, ROOT, NOTHING, NOTHING, False)
        self.node_count += 1
        return self.node_count - 1

    cdef void add_string(self, u32 number) noexcept:
        cdef const Text* string = &self.strings.views[number]
        cdef u32 node = ROOT, child, character
        cdef size_t n
        for n in reversed(range(string.length)):
            character = character_at(string, n)
            child = self.child(node, character)
            if child == ROOT:
                child = self.add_node()
                if child == node + 1:
                    self.nodes[node].onward = character
                else:
                    self.branch(node, character)[0] = Branch(node, character, child)
                    self.nodes[node].has_branches = True
            node = child
        if self.nodes[node].first == NOTHING:
            self.nodes[node].longest = self.nodes[node].first = number

    cdef int add_fallbacks(self) except -1:
        """A fallback is shorter than its node, so the strings take their steps in turns."""
        cdef Buffer memory = NO_BUFFER
        cdef size_t n, depth = 0, kept, count = self.strings.count
        cdef u32* numbers = <u32*>reserve(&memory, 2 * count * sizeof(u32))
        cdef u32* reached = numbers + count
        cdef const Text* string
        cdef u32 parent, character
        cdef Node* node
        for n in range(count):
            numbers[n], reached[n] = n, ROOT
        while count:
            depth, kept = depth + 1, 0
            for n in range(count):
                string, parent = &self.strings.views[numbers[n]], reached[n]
                if depth > string.length:
                    continue
                character = character_at(string, string.length - depth)
                numbers[kept], reached[kept] = numbers[n], self.child(parent, character)
                node = &self.nodes[reached[kept]]
                kept += 1
                if parent != ROOT:
                    node.fallback = self.follow(self.nodes[parent].fallback, character)
                node.first = min(node.first, self.nodes[node.fallback].first)
                if node.longest == NOTHING:
                    node.longest = self.nodes[node.fallback].longest
            count = kept
        release(&memory)
        return 0

    cdef void note_endings(self) noexcept:
        cdef const Text* string
        cdef size_t n, digest
        cdef u32 last
        self.ending_length = LONGEST_ENDING
        for n in range(self.strings.count):
            self.ending_length = min(self.ending_length, self.strings.views[n].length)
        for n in range(self.strings.count):
            string = &self.strings.views[n]
            digest = self.ending_hash(string, string.length)
            self.endings[digest // 64] |= bit(digest % 64)
            last = character_at(string, string.length - 1)
            self.is_last[last if last < 128 else 255] = True
            self.is_wide_last[last % 128] |= last >= 128
            self.shared_last = <u8>last if n == 0 or self.shared_last == <u8>last else -1
        if self.ending_length == 0:  # the empty string is everywhere
            memset(self.is_last, True, 256)
            memset(self.is_wide_last, True, 128)
            self.shared_last = -1

    cdef inline size_t ending_hash(self, const Text* text, size_t end) noexcept nogil:
        cdef u64 ending = 0
        cdef size_t n
        for n in range(end - min(self.ending_length, end), end):
            ending = (ending << 16) ^ character_at(text, n)
        return fold_product(ending, <u64>0x9E3779B97F4A7C15) & self.ending_mask

    cdef inline u64 last_characters(self, const Character* text, size_t count) noexcept nogil:
        """Return the mask of the characters in a block that a string may end with."""
        cdef Character spare[64]
        cdef u8 narrowed[64]
        cdef u8 flags[64]
        cdef const Character* characters = full_block(text, count, &spare[0])
        cdef u64 wide = narrow(characters, narrowed)
        look_up_ascii(self.is_last, narrowed, flags)
        cdef u64 found = bit_plane(flags, 0) & ~wide
        cdef int n
        if not (wide and self.is_last[255]):
            return found
        for n in range(64):
            narrowed[n] = characters[n] & 127
        look_up_ascii(self.is_wide_last, narrowed, flags)
        return found | (bit_plane(flags, 0) & wide)

    cdef int scan_characters(
        self, const Character* data, size_t length, Matches* out
    ) except -1 nogil:
        cdef Text text = Text(data, length, sizeof(Character))
        cdef size_t unread = length, base, line
        cdef size_t likely = min(length // 16, 512)  # matches; growing by steps is slow
        cdef u64 candidates
        cdef u32 node
        for line in range(min(length * sizeof(Character), READ_AHEAD) // CACHE_LINE):
            prefetch(<const u8*>(data + length) - line * CACHE_LINE)
        while unread:
            base = (unread - 1) // 64 * 64
            for line in range(sizeof(Character) if base * sizeof(Character) > READ_AHEAD else 0):
                prefetch(<const u8*>(data + base) + line * CACHE_LINE - READ_AHEAD)
            candidates = self.last_characters(data + base, length - base)
            while unread > base:
                candidates &= ~<u64>0 >> (64 - (unread - base))
                if not candidates:
                    unread = base
                    break
                unread = base + highest_bit(candidates)
                if not has_bit(self.endings, self.ending_hash(&text, unread + 1)):
                    continue
                node = self.child(ROOT, data[unread])
                while True:
                    if self.nodes[node].longest != NOTHING:
                        if not out:
                            return True
                        reserve(&out.memory, max(out.count + 1, likely) * sizeof(Match))
                        (<Match*>out.memory.data)[out.count] = Match(unread, &self.nodes[node])
                        out.count += 1
                    if node == ROOT or not unread:
                        break
                    unread -= 1
                    node = self.follow(node, data[unread])
        return out != NULL and out.count > 0

    cdef inline int scan(self, const Text* text, Matches* out) except -1 nogil:
        """Is any string in the text? If there is an `out`, list each place where one starts."""
        if out:
            out.count = 0
        if not self.strings.count:
            return False
        if self.shared_last >= 0:
            if not memchr(text.data, self.shared_last, text.length * text.width):
                return False
        if text.width == 1:
            return self.scan_characters(<const u8*>text.data, text.length, out)
        if text.width == 2:
            return self.scan_characters(<const u16*>text.data, text.length, out)
        return self.scan_characters(<const u32*>text.data, text.length, out)

    def occurs_in(self, string):
        cdef Text text = view(string)
        return <bint>self.scan(&text, NULL)

    def find_all(self, string):
        cdef Text text = view(string)
        cdef Matches matches = Matches(NO_BUFFER, 0)
        cdef const Match* found
        cdef size_t n
        try:
            self.scan(&text, &matches)
            found = <const Match*>matches.memory.data
            return [
                (found[n].start, self.strings.held[found[n].node.longest])
                for n in reversed(range(matches.count))
            ]
        finally:
            release(&matches.memory)
