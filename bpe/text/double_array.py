"""Read SentencePiece's character map, a trie of rules such as "ﬁ" → "fi".

The map has three parts: the size of the trie, the trie, and the replacements, each ended by a zero
byte. The trie is a *double array* of 32-bit units, and reads UTF-8. A node is a number, and its
edge for a byte is the unit at `node ^ byte`, if that unit's lowest 8 bits are the byte. The unit's
highest 22 bits lead to the next node. Its bit 8 says that a rule ends there, and then the unit at
the node itself tells where the replacement starts. Rules that end alike share their nodes.
"""

import sys
from array import array
from collections import defaultdict
from typing import NamedTuple

from bpe.base.limits import MAX_MAP_BYTES, MAX_MAP_WORK, MAX_RULE_LENGTH, check_limit

DAMAGED = "its character map is damaged"
IS_VALUE, ENDS_A_RULE, IS_FAR = 1 << 31, 1 << 8, 1 << 9
# So many bytes are less than a character if the first of them is at least this.
LEAST_UNFINISHED = {1: 0xC0, 2: 0xE0, 3: 0xF0, 4: 0x100}

Edge = tuple[int, str | None]  # the next node, and the replacement if a rule ends there


class Survey(NamedTuple):
    """The characters in a map's rules, each kind in order."""

    singles: str  # those that are a rule by themselves
    starters: str  # those that start a longer rule
    followers: str  # those that some rule has after its first


class Trie:
    def __init__(self, data: bytes) -> None:
        check_limit("the size of the character map", len(data), MAX_MAP_BYTES)
        size = int.from_bytes(data[:4], "little")
        if not size or size % 1024 or 4 + size >= len(data):
            raise ValueError(f"{DAMAGED}: its trie has the wrong size")
        self.units, self.replacements = array("I", data[4 : 4 + size]), data[4 + size :]
        if sys.byteorder == "big":
            self.units.byteswap()
        self.root = self.next_node(0)

    def next_node(self, place: int) -> int:
        unit = self.units[place]
        node = place ^ ((unit >> 10) << (8 if unit & IS_FAR else 0))
        if node >= len(self.units):
            raise ValueError(f"{DAMAGED}: an edge leads outside it")
        return node

    def edge_at(self, place: int) -> Edge:
        node = self.next_node(place)
        if not self.units[place] & ENDS_A_RULE:
            return node, None
        start = self.units[node] & ~IS_VALUE
        if (end := self.replacements.find(0, start)) < 0:
            raise ValueError(f"{DAMAGED}: a replacement lies outside it")
        return node, self.replacements[start:end].decode()

    def follow(self, node: int, character: str) -> Edge | None:
        """Return a node's edge for one character, in a map that a survey has found sound."""
        edge = None
        for byte in character.encode(errors="surrogatepass"):
            if not byte or self.units[node ^ byte] & (IS_VALUE | 0xFF) != byte:
                return None
            node, _ = edge = self.edge_at(node ^ byte)
        return edge


def survey(trie: Trie) -> Survey:
    """Check all of a map, and list the characters in its rules."""
    reader = _Reader(trie)
    edges: dict[int, dict[str, Edge]] = {}  # by node
    followers: set[str] = set()
    level = {trie.root}  # the nodes that some number of characters lead to
    for depth in range(MAX_RULE_LENGTH + 1):
        edges.update((node, reader.edges_of(node)) for node in level - edges.keys())
        reader.spend(sum(len(edges[node]) for node in level))
        if depth:
            followers.update(*map(edges.__getitem__, level))
        level = {child for node in level for child, _ in edges[node].values()}
        if not level:
            firsts = edges[trie.root].items()
            singles = (first for first, (_, new) in firsts if new is not None)
            starters = (first for first, (node, _) in firsts if node in reader.places)
            return Survey(*("".join(sorted(kind)) for kind in (singles, starters, followers)))
    raise ValueError(
        f"its character map has a cycle, or a rule of more than {MAX_RULE_LENGTH} characters"
    )


class _Reader:
    """Turns a node's edges for bytes into edges for characters."""

    def __init__(self, trie: Trie) -> None:
        self._trie, self._work = trie, 0
        self.places: defaultdict[int, list[int]] = defaultdict(list)  # of each node's edges
        for place, unit in enumerate(trie.units):
            if unit < IS_VALUE and unit & 0xFF:
                self.places[place ^ (unit & 0xFF)].append(place)

    def spend(self, work: int) -> None:
        """Shared nodes let a small map stand for any number of rules."""
        self._work += work
        if self._work > MAX_MAP_WORK:
            raise ValueError(f"its character map takes more than {MAX_MAP_WORK:,} steps to read")

    def edges_of(self, node: int) -> dict[str, Edge]:
        edges = {}
        unfinished = [(node, b"")]  # with the bytes of a character so far
        try:
            for parent, start in unfinished:
                for place in self.places.get(parent, ()):
                    child, new = self._trie.edge_at(place)
                    spelled = start + bytes([place ^ parent])
                    self.spend(1 + len((new or "").encode()) // 16)
                    if new is not None or spelled[0] < LEAST_UNFINISHED[len(spelled)]:
                        edges[spelled.decode()] = child, new
                    else:
                        unfinished.append((child, spelled))
        except UnicodeDecodeError:
            raise ValueError(f"{DAMAGED}: a rule is not UTF-8") from None
        return edges
