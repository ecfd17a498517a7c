"""Check anyone's trainer: replay its merges on its corpus, and see that each was a best pair."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from bpe.base.claims import job
from bpe.core import Encoding
from bpe.corpus.in_memory import Texts
from bpe.training.given_merges import GivenMerges, Merge, Pair, read_merges
from bpe.training.pieces import count_in_texts
from bpe.training.plan import Plan, byte_vocabulary
from bpe.training.reference import Learner
from bpe.training.ties import TIES, single_bytes

Pieces = Sequence[tuple[bytes, int]]


@dataclass(frozen=True)
class MergeReport:
    """`ok` means that each merge joined a most frequent pair, however ties were broken."""

    merges: int
    ties: list[str]  # the tie rules that choose the same merges, up to the first wrong one
    first_wrong: int | None = None  # an index into the merges
    pair: Pair | None = None  # what that merge joined
    count: int | None = None
    best_pair: Pair | None = None  # what it might have joined, unless no pair was left
    best_count: int | None = None
    unknown_part: bytes | None = None  # a part of `pair` that no earlier merge has made

    @property
    def ok(self) -> bool:
        return self.first_wrong is None


def verify_merges(
    merges: GivenMerges,
    texts: Texts,
    pattern: str | None = None,
    special_tokens: Iterable[str] = (),
    *,
    max_token_length: int | None = None,
) -> MergeReport:
    """Replay `merges` on the texts that they were learned from.

    `merges` is a list of pairs, a dict of ranks, an `Encoding`, or the path of a merges.txt, a rank
    file or a tokenizer.json. `pattern` is by default their own if they have one, or else "cl100k".

    >>> report = verify_merges([(b"a", b"a"), (b"a", b"c")], "aaabdaaabac")
    >>> report.first_wrong, report.count, report.best_pair, report.best_count
    (1, 1, (b'a', b'b'), 2)
    """
    with job():
        listed, rules = read_merges(merges, pattern)
        base = rules and Encoding.from_definition(rules.replace(vocabulary=byte_vocabulary()))
        names = special_tokens if isinstance(special_tokens, str) else list(special_tokens)
        size = (base.n_vocab if base else 256) + len(names)
        # Under the rule "first", the pieces are counted in the order in which they come.
        plan = Plan(
            size,
            None if base else pattern,
            names,
            "first",
            base=base,
            max_token_length=max_token_length,
        )
        pieces = count_in_texts(plan, texts).items()
    if not pieces:
        raise ValueError("there is no text to replay the merges on")
    report = _Replay(pieces, "ids", plan.max_token_length).judge(listed)
    right = listed[: report.first_wrong]
    others = [rule for rule in TIES if rule != "ids"]
    fitting = [rule for rule in others if _Replay(pieces, rule, plan.max_token_length).fits(right)]
    return replace(report, ties=report.ties + fitting)


class _Replay:
    """The reference trainer under one tie rule, but making the merges that it is told to."""

    def __init__(self, pieces: Pieces, ties: str, max_token_length: int) -> None:
        tokens = single_bytes(ties)
        to_ids = bytes.maketrans(b"".join(tokens), bytes(range(256)))
        as_ids = ((piece.translate(to_ids), count) for piece, count in pieces)
        self._learner = Learner(as_ids, tokens, ties, max_token_length)
        self._ids = {token: n for n, token in enumerate(tokens)}

    def judge(self, merges: Sequence[Merge]) -> MergeReport:
        ties = [self._learner.ties]
        for number, merge in enumerate(merges):
            pair, best = self._pair(merge), self._best_pair()
            count, best_count = self._count(pair), self._count(best) if best else 0
            if not best or count != best_count:
                unknown = next((part for part in pair if part not in self._ids), None)
                wrong = number, pair, count, best, best_count, unknown
                return MergeReport(len(merges), ties, *wrong)
            if pair != best:
                ties = []
            self._merge(pair)
        return MergeReport(len(merges), ties)

    def fits(self, merges: Sequence[Merge]) -> bool:
        for merge in merges:
            if (pair := self._pair(merge)) != self._best_pair():
                return False
            self._merge(pair)
        return True

    def _pair(self, merge: Merge) -> Pair:
        """Ranks tell only the token that a merge made. At most one pair that spells it occurs."""
        if isinstance(merge, tuple):
            return merge
        cuts = ((merge[:cut], merge[cut:]) for cut in range(1, len(merge)))
        return max(cuts, key=lambda pair: (self._count(pair), sum(p in self._ids for p in pair)))

    def _best_pair(self) -> Pair | None:
        best, tokens = self._learner.best_pair(), self._learner.tokens
        return (tokens[best[0]], tokens[best[1]]) if best else None

    def _count(self, pair: Pair) -> int:
        left, right = map(self._ids.get, pair)
        return 0 if left is None or right is None else self._learner.counts[left, right]

    def _merge(self, pair: Pair) -> None:
        token = self._learner.merge_pair((self._ids[pair[0]], self._ids[pair[1]]))
        self._ids[token] = len(self._learner.tokens) - 1
