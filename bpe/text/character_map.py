"""The step that normalizes by SentencePiece's character map, such as its default, nmt_nfkc."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise

from bpe.base.lazy import cached_property
from bpe.text.blanks import pairs_in
from bpe.text.double_array import Survey, Trie
from bpe.text.steps import Change, Step

Match = tuple[int, int, str]  # its start, its end and its replacement
KEPT_EDGES = 2**15  # a text meets few of a map's edges, so each is read when it is first needed


class Rules:
    """At each place, the longest rule that fits applies. A protected string goes before any rule.

    Trying that at every place would be slow. But each rule is one character, or its second is one
    of a few *followers*, such as accents. So a regex finds the places that are worth trying.
    """

    def __init__(self, data: bytes, survey: Survey, protected: frozenset[str]) -> None:
        trie = Trie(data)
        self._root, self._follow = trie.root, lru_cache(KEPT_EDGES)(trie.follow)
        self._replaced = lru_cache(KEPT_EDGES)(self._replace_single)
        self.singles, self.starters, self.followers = map(frozenset, survey)
        self._protected = protected
        self._lengths: dict[str, list[int]] = {}  # of protected strings, by their first character
        for first, length in sorted({(text[0], len(text)) for text in protected}, reverse=True):
            self._lengths.setdefault(first, []).append(length)
        self._need_context = self.followers.union(self._lengths)
        self.suspects = re.compile(f"({_class_of([*survey.singles, *self._need_context])})")

    def _replace_single(self, character: str) -> str:
        match = self._match(character, 0)
        return match[2] if match else character

    def rewrite(self, text: str) -> list[str]:
        """Return text that was copied, a replacement, text that was copied, and so on."""
        parts = self.suspects.split(text)
        if self._need_context.isdisjoint(found := parts[1::2]):  # a shortcut that most texts take
            parts[1::2] = map(self._replaced, found)
            return parts
        parts, done = [], 0
        for start, end, new in self.matches(text):
            parts += (text[done:start], new)
            done = end
        return [*parts, text[done:]]

    def matches(self, text: str) -> Iterator[Match]:
        singles, followers, need_context, done = self.singles, self.followers, self._need_context, 0
        for suspect in self.suspects.finditer(text):
            at, character = suspect.start(), suspect[0]
            if at < done:
                continue
            if character not in need_context and text[at + 1 : at + 2] not in followers:
                match = (at, at + 1, self._replaced(character)) if character in singles else None
            else:
                may_follow = character in followers and at > done
                match = (may_follow and self._match(text, at - 1)) or self._match(text, at)
            if match:
                yield match
                done = match[1]

    def _match(self, text: str, start: int) -> Match | None:
        for length in self._lengths.get(text[start], ()):
            if (found := text[start : start + length]) in self._protected:
                return start, start + len(found), found
        node, end, longest = self._root, start, None
        while edge := self._follow(node, text[end : end + 1]):
            (node, new), end = edge, end + 1
            if new is not None:
                longest = start, end, new
        return longest


def _class_of(characters: list[str]) -> str:
    """`re` looks a character up to U+FFFF up in a table. Later ones get one range, for speed."""
    in_order = sorted(characters)
    far = bisect_right(in_order, "\uffff")
    points = list(map(ord, in_order[:far]))
    # A class is compiled in less time from runs of neighbours than from each character.
    gaps = [n for n in range(1, far) if points[n] > points[n - 1] + 1]
    runs = pairwise(dict.fromkeys([0, *gaps, far, len(in_order)]))
    ranges = "".join(f"{re.escape(in_order[a])}-{re.escape(in_order[b - 1])}" for a, b in runs)
    return f"[{ranges}]" if ranges else "(?!)"


_rules = lru_cache(maxsize=4)(Rules)  # most models have the same map


@dataclass(frozen=True)
class MapCharacters(Step):
    """If it drops all of a text, an empty segment is left, which may still get a dummy blank."""

    data: bytes = field(repr=False)
    survey: Survey = field(repr=False)
    protected: frozenset[str] = frozenset()  # the user-defined symbols
    before_squeezing: bool = False  # is remove_extra_whitespaces next?
    is_normalizer = True
    description = "normalizes text by SentencePiece's character map"

    def __reduce__(self) -> tuple[object, ...]:
        # Without the rules, which can be made again.
        return type(self), (self.data, self.survey, self.protected, self.before_squeezing)

    @cached_property
    def rules(self) -> Rules:
        return _rules(self.data, self.survey, self.protected)

    @property
    def may_drop(self) -> bool:
        return True

    def is_needed(self, text: str) -> bool:
        return self.rules.suspects.search(text) is not None

    def apply(self, text: str) -> list[str]:
        parts = self.rules.rewrite(text)
        mapped = "".join(parts)
        # Squeezing leaves nothing of a text of blanks. But a dropped character was no blank, and
        # sentencepiece gives a text that had one its dummy suffix.
        is_blank = self.before_squeezing and not mapped.lstrip(" ")
        return ["" if is_blank and "" in parts[1::2] else mapped]

    def changes(self, text: str) -> list[Change]:
        if self.apply(text) == [""]:
            return [(0, len(text), 0)]
        return [
            (start, end, len(new))
            for start, end, new in self.rules.matches(text)
            if not end - start == len(new) == 1 and new != text[start:end]
        ]

    def is_safe_cut(self, before: str, after: str) -> bool:
        return self._leaves_alone(before[-1] + after[0], after[1:2])

    def is_safe_around_blank(self, before: str, after: str) -> bool:
        return self._leaves_alone(f"{before[-1]} {after[0]}", after[1:2])

    def _leaves_alone(self, near: str, following: str) -> bool:
        """Later steps judge a cut by the characters beside it, so those must stay as they are."""
        rules = self.rules
        if any(character in rules.singles or character in rules.followers for character in near):
            return False
        is_protected = not pairs_in(self.protected).isdisjoint([near[:2], near[1:]])
        return not is_protected and following not in rules.followers

    def feed(self, text: str) -> tuple[str, str, Step]:
        """Hold back the followers at the end, and the character that they may follow."""
        settled = len(text)
        while settled and text[settled - 1] in self.rules.followers:
            settled -= 1
        if text[settled - 1 : settled] in self.rules.starters:
            settled -= 1
        return self.apply(text[:settled])[0], text[settled:], self
