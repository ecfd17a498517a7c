"""The second half of training: from piece counts to an encoding."""

from __future__ import annotations

import warnings
from array import array
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from bpe.core import Encoding
from bpe.engines import compiled
from bpe.progress import progress_bar
from bpe.training.counting import PythonCounter
from bpe.training.plan import Plan
from bpe.training.reference import Learner, Pair
from bpe.vocabulary import Vocabulary

if TYPE_CHECKING:
    from bpe._portable import Learner as CompiledLearner
    from bpe.training.counting import AnyCounter

    AnyLearner = Learner | CompiledLearner


class Summary(NamedTuple):
    """How well a vocabulary compresses the text that it was trained on, special tokens aside."""

    text_bytes: int
    curve: list[int]  # the text's tokens before the first merge, and after each

    @property
    def merges(self) -> int:
        return len(self.curve) - 1

    @property
    def tokens(self) -> int:
        return self.curve[-1]

    @property
    def bytes_per_token(self) -> float:
        return self.text_bytes / self.tokens


class TrainedEncoding(Encoding):
    """An `Encoding`, with the summary of the run that made it."""

    summary: Summary

    def __reduce__(self) -> tuple[object, ...]:
        return *super().__reduce__()[:2], {"name": self.name, "summary": self.summary}


def learn(plan: Plan, counter: AnyCounter) -> TrainedEncoding:
    old = plan.start.vocabulary
    text_bytes = sum(len(piece) * count for piece, count in counter.items()) if plan.base else None
    learner = _learner(plan, counter)
    del counter  # the learner has its own copy of the pieces
    curve = [learner.token_count]
    if not learner.token_count:
        raise ValueError("there is no text to train on")

    ids, id_of_symbol = dict(old.ids), list(old.id_list)
    merges = None if old.merges is None else array("I", old.merges)
    next_id = plan.start.max_id + 1
    with progress_bar(plan.progress, "Merging", plan.merges) as advance:
        while len(curve) <= plan.merges:
            pair = learner.best_pair()
            if pair is None or (
                plan.min_frequency > 1 and learner.count(pair) < plan.min_frequency
            ):
                cause = f"occurs {plan.min_frequency:,} times" if pair else "is left to merge"
                size = plan.vocab_size - plan.merges + len(curve) - 1
                warnings.warn(f"training stopped at {size:,} tokens: no pair {cause}", stacklevel=3)
                break
            # A base may have the token already, without any merge that leads to it.
            id_of_symbol.append(ids.setdefault(_merge(plan, learner, pair), next_id))
            if merges is not None:
                merges.extend([id_of_symbol[pair[0]], id_of_symbol[pair[1]], id_of_symbol[-1]])
            if id_of_symbol[-1] == next_id:
                next_id += 1
                curve.append(learner.token_count)
                advance(1)
    del learner

    definition = plan.define(Vocabulary.from_ids(ids, merges, old.whole_pieces), next_id)
    encoding = TrainedEncoding.from_definition(definition, plan.result_engine)
    encoding.summary = Summary(text_bytes or curve[0], curve)
    if plan.plot:
        from bpe.training.plot import draw

        draw(encoding, plan.plot)
    return encoding


def _learner(plan: Plan, counter: AnyCounter) -> AnyLearner:
    tokens = plan.start.vocabulary.token_list()
    if isinstance(counter, PythonCounter):
        return Learner(_as_symbols(plan, counter), tokens, plan.ties, plan.max_token_length)
    pieces = _as_symbols(plan, counter) if plan.base else counter
    return compiled.native.Learner(pieces, tokens, plan.ties, plan.max_token_length, plan.merges)


def _as_symbols(plan: Plan, counter: AnyCounter) -> Iterator[tuple[Sequence[int], int]]:
    """Yield each piece as places in the starting vocabulary's list of tokens."""
    vocabulary = plan.start.vocabulary
    if plan.base:
        place_of = {token_id: place for place, token_id in enumerate(vocabulary.id_list)}
        encode = plan.base._encode_single_piece
        return (([place_of[n] for n in encode(piece)], count) for piece, count in counter.items())
    table = bytes.maketrans(vocabulary.blob, bytes(range(256)))
    return ((piece.translate(table), count) for piece, count in counter.items())


def _merge(plan: Plan, learner: AnyLearner, pair: Pair) -> bytes:
    if plan.on_step is None:
        return learner.merge(pair)
    from bpe.training.steps import take_step

    assert isinstance(learner, Learner)
    step = take_step(learner, pair)
    plan.on_step(step)
    return step.token
