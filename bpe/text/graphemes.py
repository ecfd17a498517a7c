"""Graphemes: what a reader sees as one character, such as é, 🇯🇵, 👨‍👩‍👧 or CR LF."""

from functools import lru_cache

import regex

from bpe.text.characters import SURROGATE_PAIR

# A flag is any two regional indicators. \X would count all those before it anew, for each flag.
_GRAPHEME = regex.compile(r"\p{Regional_Indicator}{2}(?=\p{Regional_Indicator})|\X")
# After any other character, what came before it has no say in where the grapheme ends.
_NEEDS_NO_PAST = regex.compile(
    r"(?![\p{GCB=Extend}\p{GCB=ZWJ}\p{Regional_Indicator}\p{Surrogate}])\X"
)
_INDICATORS_BEFORE = regex.compile(r"(?r)\p{Regional_Indicator}+")
_SURROGATE_PAIR = regex.compile(SURROGATE_PAIR)


def grapheme_start(text: str, at: int, earliest: int = 0) -> int:
    """Return the last place up to `at` where a grapheme starts. One must start at `earliest`.

    >>> [grapheme_start("a🇯🇵🇹🇼", at) for at in range(6)]
    [0, 1, 1, 3, 3, 5]
    """
    if not earliest < at < len(text) or _always_part(text[at - 1 : at + 1]):
        return at
    distance = 2
    while True:
        start = max(at - distance, earliest)
        if indicators := _INDICATORS_BEFORE.match(text, earliest, start):
            start -= len(indicators[0]) % 2
        graphemes = _GRAPHEME.findall(text[start : at + 1])
        # The first may be the rest of a grapheme, and then the second may be more of that one.
        if len(graphemes) > 2 or start == earliest:
            break
        distance *= 4
    found = at + 1 - len(graphemes[-1])
    if found > earliest and code_point_start(text, found) < found:
        return grapheme_start(text, found - 1, earliest)
    return found


@lru_cache(2**12)
def _always_part(neighbours: str) -> bool:
    first = _NEEDS_NO_PAST.match(neighbours)
    return first is not None and first.end() == 1


def code_point_start(text: str, at: int) -> int:
    """Return `at`, or the place before it if it would part a pair of surrogates."""
    return at - 1 if at and _SURROGATE_PAIR.match(text, at - 1) else at
