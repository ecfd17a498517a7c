"""Train a vocabulary."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from bpe.training.reference import Learner
from bpe.training.steps import TrainingStep, take_step
from bpe.training.ties import single_bytes

from bpe.core import Encoding
from bpe.engines.reference import split
from bpe.patterns import Pattern


def train(
    texts: str | Iterable[str],
    vocab_size: int,
    pattern: str = "cl100k",
    special_tokens: Sequence[str] = (),
    ties: str = "ids",
    *,
    on_step: Callable[[TrainingStep], object] | None = None,
    engine: str | None = None,
) -> Encoding:
    rule = Pattern.named(pattern)
    texts = [texts] if isinstance(texts, str) else texts
    counts = Counter(piece.encode() for text in texts for piece in split(rule, text))
    tokens = single_bytes(ties)
    table = bytes.maketrans(b"".join(tokens), bytes(range(256)))
    learner = Learner([(p.translate(table), n) for p, n in counts.items()], tokens, ties)
    while len(learner.tokens) < vocab_size - len(special_tokens) and (pair := learner.best_pair()):
        if on_step is None:
            learner.merge(pair)
        else:
            on_step(take_step(learner, pair))
    return Encoding(
        "trained",
        pat_str=rule.regex,
        mergeable_ranks={token: n for n, token in enumerate(learner.tokens)},
        special_tokens={text: n for n, text in enumerate(special_tokens, len(learner.tokens))},
        engine=engine,
    )
