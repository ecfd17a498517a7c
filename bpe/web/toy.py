"""The vocabulary that the page trains, and what it was like after each merge."""

from collections import Counter
from functools import partial
from itertools import accumulate
from operator import sub

from bpe.core import Encoding
from bpe.engines import reference
from bpe.training import train

BYTES = 256


class Toy:
    """Trains once. The first `BYTES + n` ranks are the vocabulary after `n` merges."""

    def __init__(self, text: str, merges: int, pattern: str, ties: str, engine: str | None) -> None:
        self._trained = train(text, BYTES + merges, pattern, ties=ties, engine=engine)
        vocabulary = self._trained.definition.vocabulary
        self._tokens = vocabulary.token_list()
        self.pairs: dict[int, tuple[bytes, bytes]] = {}  # the halves of each learned token
        # Encoding the text takes the merges again in the order of learning, so one pass over it
        # tells how many tokens each of them saved.
        saved: Counter[int] = Counter()

        def watch(occurrences: int, _: int, left: bytes, right: bytes, rank: int) -> None:
            saved[rank] += occurrences
            self.pairs[rank] = left, right

        for piece, occurrences in Counter(self._trained.split(text)).items():
            reference.merge(vocabulary, piece.encode(), partial(watch, occurrences))
        self.saved = [saved[rank] for rank in range(BYTES, len(self._tokens))]
        self.lengths = list(accumulate(self.saved, sub, initial=len(text.encode())))

    def after(self, merges: int) -> Encoding:
        return Encoding(
            "toy",
            pat_str=self._trained.definition.pattern.regex,
            mergeable_ranks={token: n for n, token in enumerate(self._tokens[: BYTES + merges])},
            special_tokens={},
            engine=self._trained.engine,
        )
