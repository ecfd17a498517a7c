"""The textbook's encoder, made exact and never quadratic. This file is the specification.

Read ../textbook.py first. These functions have the same names and order, and add three things:

- `split` reads a pattern exactly as tiktoken does, whichever Unicode version is installed.
- `merge` keeps its candidates in a heap, so that a long piece does not take quadratic time.
- `encode` remembers the ids of each piece, since most pieces come again and again.

>>> ranks = {bytes([n]): n for n in range(256)} | {b"lo": 256, b"er": 257, b"low": 258}
>>> cache = PieceCache(lambda piece: encode_piece(piece, ranks, rank_of_joined(ranks)))
>>> encode(split("low lower", r" ?[a-z]+"), cache)
[258, 32, 258, 257]
>>> decode([258, 32, 258, 257], {rank: token for token, rank in ranks.items()}.__getitem__)
b'low lower'

What other formats add is in behaviors.py (for splitting) and merge_lists.py (for merging).
"""

from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from heapq import heapify, heappop, heappush
from itertools import chain, pairwise
from operator import iadd

from bpe.text.regexes.matching import quick_pieces, spans

PairRank = Callable[[bytes, bytes], int | None]
Watch = Callable[[int, bytes, bytes, int], None]

SINGLE_BYTES = [bytes([byte]) for byte in range(256)]
CACHED_PIECES = 2**16
LONGEST_CACHED_PIECE = 64


def split(text: str, pattern: str) -> list[str]:
    r"""Cut text into pieces. What the pattern skips becomes a piece too, so no text is lost.

    >>> split("We'll pay  $12.", r"\w+|\s+")
    ['We', "'", 'll', ' ', 'pay', '  ', '$', '12', '.']
    """
    if pieces := quick_pieces(pattern, text):
        return pieces  # what the next two lines give, without a step of Python for each match
    cuts = [0, *chain.from_iterable(spans(pattern, text)), len(text)]
    return [text[start:end] for start, end in pairwise(cuts) if start < end]


def rank_of_joined(ranks: Mapping[bytes, int]) -> PairRank:
    """The merge rule: two neighbours that spell a token can merge, and have that token's rank."""
    rank_of = ranks.get
    return lambda left, right: rank_of(left + right)


def merge(piece: bytes, pair_rank: PairRank, watch: Watch | None = None) -> list[bytes]:
    """Join the neighbours with the lowest rank, the leftmost on a tie, until none have a rank.

    The textbook looks at every pair again after each merge. Here the candidates wait in a heap,
    and a merge adds only the two that it creates.

    `watch` is told of each merge: its offset, its two parts and their rank.

    >>> merge(b"lower", rank_of_joined({b"lo": 256, b"er": 257, b"low": 258}), watch=print)
    0 b'l' b'o' 256
    3 b'e' b'r' 257
    0 b'lo' b'w' 258
    [b'low', b'er']
    """
    # Each part stays at the offset where it starts. Offsets inside a part hold b"".
    parts = [SINGLE_BYTES[byte] for byte in piece]
    previous = list(range(-1, len(piece)))  # where the part before the one at this offset starts
    candidates = [
        (rank, start, left, right)
        for start, (left, right) in enumerate(pairwise(parts))
        if (rank := pair_rank(left, right)) is not None
    ]
    heapify(candidates)

    while candidates:
        rank, start, left, right = heappop(candidates)
        middle = start + len(left)
        if parts[start] != left or parts[middle] != right:
            continue  # an earlier merge took one of the two
        if watch:
            watch(start, left, right, rank)
        joined, before, end = left + right, previous[start], middle + len(right)
        parts[start], parts[middle], previous[end] = joined, b"", start
        if start > 0 and (rank := pair_rank(parts[before], joined)) is not None:
            heappush(candidates, (rank, before, parts[before], joined))
        if end < len(piece) and (rank := pair_rank(joined, parts[end])) is not None:
            heappush(candidates, (rank, start, joined, parts[end]))

    return [part for part in parts if part]


def encode_piece(piece: bytes, ranks: Mapping[bytes, int], pair_rank: PairRank) -> list[int]:
    if piece in ranks:  # the whole-piece rule: a piece that is a token needs no merging
        return [ranks[piece]]
    return [ranks[part] for part in merge(piece, pair_rank)]


class PieceCache(dict[str, tuple[int, ...]]):
    """The ids of each piece. One that is not here yet is encoded when it is asked for."""

    def __init__(self, encode_piece: Callable[[bytes], list[int]]) -> None:
        self._encode_piece = encode_piece

    def __missing__(self, piece: str) -> tuple[int, ...]:
        ids = tuple(self._encode_piece(piece.encode()))
        if len(self) >= CACHED_PIECES:
            self.clear()
        if len(piece) <= LONGEST_CACHED_PIECE:
            self[piece] = ids
        return ids


def encode(pieces: Iterable[str], cache: PieceCache) -> list[int]:
    """Put the ids of all pieces in one list."""
    return reduce(iadd, map(cache.__getitem__, pieces), [])


def decode(ids: Iterable[int], token_of: Callable[[int], bytes]) -> bytes:
    """Join the tokens. The last may end inside a character, so the result is bytes."""
    return b"".join(map(token_of, ids))
