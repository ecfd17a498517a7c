"""Where each token lies in the text as the caller gave it.

The ids tell where the tokens lie in the text that they spell, and that is nearly always the
caller's text. Where it is not, each step says what it changed, and the spans are traced back
through those changes, from the last step to the first.
"""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterable
from typing import TYPE_CHECKING

from bpe.base.lazy import LazyModule
from bpe.engines.interface import Engine
from bpe.runtime.pipeline import LONG_TEXT, Pipeline
from bpe.runtime.safe_cuts import Continuation
from bpe.text.characters import SURROGATE_PAIR, as_plain_str, mend_surrogates
from bpe.text.steps import Change, Segment, Step

if TYPE_CHECKING:
    import numpy
    import numpy.typing as numpy_types
else:
    numpy, numpy_types = LazyModule("numpy"), LazyModule("numpy.typing")

# The ids and the spans as the engine packs them, and whether the tokens spell the given text.
Located = tuple[bytearray, bytearray, bool]


class Locator:
    """Encodes as a pipeline does, and tells where each token came from."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.engine = pipeline.engine
        self._pipeline = pipeline
        self._splits: list[Step] = []  # only where the tokens may not add up to the segments
        pattern, vocabulary = pipeline.definition.pattern, pipeline.definition.vocabulary
        unknown_id = vocabulary.alphabet.unknown_id
        has_empty_unknown = unknown_id is not None and vocabulary.token(unknown_id) == b""
        self._may_stand_for_dropped_text = has_empty_unknown or any(
            step.may_drop for step in pipeline.steps
        )
        if not pattern.keeps_text or vocabulary.alphabet.may_lose_text:
            from bpe.views.split_steps import as_steps

            self._splits = as_steps(pattern, vocabulary, self.engine)

    def arrays(
        self, text: str
    ) -> tuple[numpy_types.NDArray[numpy.uint32], numpy_types.NDArray[numpy.int64]]:
        ids, spans, _ = self.locate(text)
        return numpy.frombuffer(ids, "I"), numpy.ndarray((len(spans) // 16, 2), numpy.int64, spans)

    def locate(self, text: str) -> Located:
        if type(text) is not str:
            text = as_plain_str(text)
        if len(text) <= LONG_TEXT:
            return self._locate_part(text, 0)
        parts = self._pipeline.across_threads(self._locate_part, text)
        ids, spans, spelled = zip(*parts, strict=True)
        return bytearray().join(ids), bytearray().join(spans), all(spelled)

    def _locate_part(self, text: str, start: int) -> Located:
        if type(text) is Continuation:
            return self._locate_continuation(text, start)
        if self._pipeline.is_plain(text) and not self._splits:
            ids = self.engine.pack(text)
        elif self._may_change(text):
            return self._trace(text, start)
        else:
            ids = self.engine.pack(text, self._pipeline.gate)
        return ids, self.engine.locate(ids, start), True

    def _may_change(self, text: str) -> bool:
        if mend_surrogates(text) != text:
            return True
        return any(step.may_change(text) for step in (*self._pipeline.steps, *self._splits))

    def _locate_continuation(self, part: str, start: int) -> Located:
        """The blank that a step puts before the rest of this part is the part's own first one."""
        ids, spans, _ = self._locate_part(part[1:], start + 1)
        with memoryview(spans).cast("q") as edges:
            edges[0] = start
            if self.engine.decode_token(array("I", ids[:4])[0]) == b" ":
                edges[1] = start + 1
        return ids, spans, False

    def _trace(self, text: str, start: int) -> Located:
        mended = mend_surrogates(text)
        history = [[(0, start, 0)]]  # the first change was to cut off all before this part
        if len(mended) < len(text):
            history.append([(*pair.span(), 1) for pair in re.finditer(SURROGATE_PAIR, text)])
        segments = _apply_and_record(self._pipeline.steps, [mended] if mended else [], history)
        _apply_and_record(self._splits, segments, history)  # the engine splits for itself
        ids, spans = _locate_segments(self.engine, segments)
        for changes in filter(None, reversed(history)):
            self.engine.trace_back(spans, changes)
        if self._may_stand_for_dropped_text:  # such a token starts after that, and ends before it
            numpy.ndarray((len(spans) // 16, 2), numpy.int64, spans).sort()
        return ids, spans, False


def _apply_and_record(
    steps: Iterable[Step], segments: list[Segment], history: list[list[Change]]
) -> list[Segment]:
    """Do what `apply_all` does, and add a list of each step's changes to the history."""
    for step in steps:
        earlier, segments = segments, []
        changes: list[Change] = []
        at = 0
        for segment in earlier:
            if isinstance(segment, str) and step.applies_to(segment, not segments):
                segments += step.apply(segment)
                changes += [(at + s, at + e, size) for s, e, size in step.changes(segment)]
            else:
                segments.append(segment)
            at += len(segment) if isinstance(segment, str) else 1
        history.append(changes)
    return segments


def _locate_segments(engine: Engine, segments: Iterable[Segment]) -> tuple[bytearray, bytearray]:
    """Return the ids, and their spans in a text where each token that a step found takes 1."""
    ids, spans, at = bytearray(), array("q"), 0
    for segment in segments:
        if isinstance(segment, str):
            pack = engine.pack(segment)
            ids += pack
            spans.frombytes(engine.locate(pack, at))
        else:
            ids += array("I", [segment])
            spans.extend((at, at + 1))
        at = spans[-1] if spans else 0
    return ids, bytearray(spans)
