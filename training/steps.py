"""One merge of the reference trainer, recorded for people to look at."""

from dataclasses import dataclass
from heapq import heappop, heappush
from typing import NamedTuple

from bpe.training.reference import EDGE, Learner, Pair
from bpe.training.ties import TIES

TOP_PAIRS = 5
SAMPLE_TOKENS = 120


class CountedPair(NamedTuple):
    left: bytes
    right: bytes
    ids: Pair
    occurrences: int


@dataclass(frozen=True)
class TrainingStep:
    """How the token `id` was learned.

    `top` holds the leading pairs, best first. `tie` names the rule that chose among equal counts,
    and is None if the winner led alone. `pieces` is the start of the text afterwards: each distinct
    piece as its tokens, with how often it occurs.
    """

    id: int
    token: bytes
    top: list[CountedPair]
    tie: str | None
    pieces: list[tuple[list[bytes], int]]
    has_more_pieces: bool

    @property
    def winner(self) -> CountedPair:
        return self.top[0]

    def _repr_html_(self) -> str:
        from bpe.display import html

        return html.for_notebook(html.training_step(self))


def take_step(learner: Learner, pair: Pair) -> TrainingStep:
    """Merge `pair`, which is the learner's best, and record it. Neither part reads the whole text.

    >>> learner = Learner([(b"low", 2), (b"slow", 1)], [bytes([n]) for n in range(256)])
    >>> step = take_step(learner, learner.best_pair())
    >>> step.winner, step.tie
    (CountedPair(left=b'l', right=b'o', ids=(108, 111), occurrences=3), 'the smallest pair of ids')
    >>> step.pieces
    [([b'lo', b'w'], 2), ([b's', b'lo', b'w'], 1)]
    """
    top = [
        CountedPair(learner.tokens[ids[0]], learner.tokens[ids[1]], ids, learner.counts[ids])
        for ids in _leading_pairs(learner)
    ]
    is_tie = len(top) > 1 and top[1].occurrences == top[0].occurrences
    token = learner.merge(pair)
    tie = TIES[learner.ties] if is_tie else None
    return TrainingStep(len(learner.tokens) - 1, token, top, tie, *_first_pieces(learner))


def _leading_pairs(learner: Learner) -> list[Pair]:
    """Ask the learner for its best pair, then for the best without that one, and so on."""
    set_aside = []
    while learner.best_pair() is not None:
        set_aside.append(heappop(learner.queue))
        if len(set_aside) == TOP_PAIRS:
            break
    for entry in set_aside:
        heappush(learner.queue, entry)
    return [pair for _, pair in set_aside]


def _first_pieces(learner: Learner) -> tuple[list[tuple[list[bytes], int]], bool]:
    """Return the first `SAMPLE_TOKENS` tokens of `learner.pieces()`, and whether more follow."""
    pieces: list[tuple[list[bytes], int]] = []
    place = taken = 0
    while (place := learner.after[place]) < len(learner.row):
        if learner.row[place] == EDGE:
            continue
        if taken == SAMPLE_TOKENS:
            return pieces, True
        if learner.row[learner.before[place]] == EDGE:
            pieces.append(([], learner.weights[place]))
        pieces[-1][0].append(learner.tokens[learner.row[place]])
        taken += 1
    return pieces, False
