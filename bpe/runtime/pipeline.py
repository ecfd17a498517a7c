"""The way from any text to an engine: special tokens first, then long work across threads."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import reduce
from itertools import accumulate, chain
from operator import iadd
from typing import TypeVar

from bpe.base.lazy import cached_property
from bpe.base.threads import check_threads, run_all
from bpe.engines.interface import Array, Engine, Gate, PieceCounter
from bpe.runtime.gate import make_gate
from bpe.runtime.safe_cuts import Continuation, Cutter, restores_a_blank
from bpe.runtime.special_tokens import steps_before_split
from bpe.spec.definition import Definition
from bpe.text.characters import as_plain_str
from bpe.text.steps import Segment

Result = TypeVar("Result")

TASK_SIZE = 2**17  # characters: a task takes a few times as long as starting a thread
LONG_TEXT = 4 * TASK_SIZE


class Pipeline:
    """Encodes under one choice of allowed and disallowed special tokens."""

    def __init__(
        self,
        definition: Definition,
        engine: Engine,
        allowed: Collection[str] = (),
        disallowed: Collection[str] = (),
    ) -> None:
        self.definition = definition
        self.engine = engine
        self.steps = steps_before_split(definition, engine, allowed, disallowed)
        self.gate = self._make_gate()
        # Nearly all texts need no step and no thread, and go straight to the engine.
        self.is_plain = self.gate.is_plain

    def _make_gate(self) -> Gate:
        return make_gate(self.engine, self.steps, LONG_TEXT)

    @cached_property
    def cutter(self) -> Cutter:
        return Cutter((self.definition, self.steps))

    def as_input(self, text: str) -> str:
        """Return a text, or a part that a cutter has made, as the gate takes it."""
        if type(text) is Continuation and restores_a_blank(self.steps):
            return text[1:]
        return as_plain_str(text)

    def segments(self, text: str) -> list[Segment]:
        """Return the ids of added tokens, and the text between them, ready to be split."""
        return [text] if self.is_plain(text) else self.gate.segments(as_plain_str(text))

    def pieces(self, text: str) -> Iterator[Segment]:
        """Yield the ids of added tokens, and the pieces between them, ready to be merged."""
        for segment in self.segments(text):
            yield from self.engine.split(segment) if isinstance(segment, str) else [segment]

    def encode(self, text: str, threads: int | None = None) -> list[int]:
        if _is_short(text):
            return self.engine.encode(text, self.gate)
        return reduce(iadd, self._for_each_part(self.engine.encode, text, threads))

    def count(self, text: str, threads: int | None = None) -> int:
        if _is_short(text):
            return self.engine.count(text, self.gate)
        return sum(self._for_each_part(self.engine.count, text, threads))

    def array(self, text: str) -> Array:
        if _is_short(text):
            return self.engine.array(text, self.gate)
        import numpy

        return numpy.concatenate(self._for_each_part(self.engine.array, text, None))

    def pack_all(self, texts: list[str]) -> tuple[bytearray, list[int]]:
        """Like the engine's, on this thread alone."""
        return self.engine.pack_all(self._as_inputs(texts), self.gate)

    def count_pieces(self, counter: PieceCounter, texts: list[str]) -> None:
        counter.add_texts(self._as_inputs(texts), self.gate)

    def _as_inputs(self, texts: list[str]) -> list[str]:
        return texts if set(map(type, texts)) == {str} else list(map(self.as_input, texts))

    def _for_each_part(
        self, work: Callable[[str, Gate], Result], text: str, threads: int | None
    ) -> list[Result]:
        text = self.as_input(text)
        if len(text) <= LONG_TEXT:
            return [work(text, self.gate)]
        return self.across_threads(
            lambda part, _: work(self.as_input(part), self.gate), text, threads
        )

    def across_threads(
        self, work: Callable[[str, int], Result], text: str, threads: int | None = None
    ) -> list[Result]:
        """Cut a long text safely, and give `work` each part with the offset of its start."""

        def on_span(span: tuple[int, int]) -> Result:
            return work(self.cutter.part(text[slice(*span)], span[0] > 0), span[0])

        return run_all(on_span, list(self.cutter.spans(text, TASK_SIZE)), threads)

    def encode_batch(self, texts: Iterable[str], threads: int | None) -> list[list[int]]:
        listed = list(texts)

        def work(group: slice, threads: int | None) -> Iterable[list[int]]:
            if _are_short(listed[group]):
                return self.engine.encode_all(listed[group], self.gate)
            return [self.encode(text, threads) for text in listed[group]]

        return list(chain.from_iterable(_for_each_group(work, listed, threads)))

    def count_batch(self, texts: Iterable[str], threads: int | None) -> list[int]:
        listed = list(texts)

        def work(group: slice, threads: int | None) -> list[int]:
            if _are_short(listed[group]):
                return self.engine.count_each(listed[group], self.gate)
            return [self.count(text, threads) for text in listed[group]]

        return list(chain.from_iterable(_for_each_group(work, listed, threads)))


def _is_short(text: str) -> bool:
    return type(text) is str and len(text) <= LONG_TEXT


def _are_short(group: list[str]) -> bool:
    """A group ends as soon as it is large enough, so only its last text can be long."""
    return set(map(type, group)) == {str} and len(group[-1]) <= LONG_TEXT


def _for_each_group(
    work: Callable[[slice, int | None], Result], texts: list[str], threads: int | None
) -> list[Result]:
    """Gather neighbouring texts into tasks. `work` is also told how many threads it may use."""
    check_threads(threads)
    lengths = list(map(len, texts))
    ends = list(accumulate(lengths, initial=0))
    groups, start = [], 0
    while start < len(texts):
        stop = bisect_left(ends, ends[start] + TASK_SIZE, start + 1)
        groups.append(slice(start, stop))
        start = stop
    if ends[-1] < 2 * max(lengths, default=0):  # one text is most of the work
        return [work(group, threads) for group in groups]
    return run_all(lambda group: work(group, 1), groups, threads)
