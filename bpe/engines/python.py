"""The reference, behind the interface that both engines share. interface.py describes it."""

from array import array
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import accumulate, chain, pairwise
from struct import iter_unpack

from bpe.engines import behaviors, reference
from bpe.engines.dropout import sample
from bpe.engines.finder import PythonFinder
from bpe.engines.interface import ApplySteps, Array, Gate, Record, Triggers
from bpe.engines.merge_lists import Merger
from bpe.engines.places import character_spans, origins
from bpe.spec.definition import Definition
from bpe.text.steps import BlankPrefix, Change, Segment


class PythonGate:
    """Takes every text through the steps."""

    def __init__(self, apply_steps: ApplySteps) -> None:
        self._apply_steps = apply_steps

    def is_plain(self, text: object) -> bool:
        return False

    def segments(self, text: str) -> list[Segment]:
        return self._apply_steps(text, True, True)


class PythonEngine:
    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        self._merger = Merger(definition.vocabulary)
        self._cache = reference.PieceCache(self._merger.encode_piece)
        for regex in definition.pattern.regexes:  # a bad one fails now, as in the compiled engine
            reference.split("", regex)

    def split(self, text: str) -> list[str]:
        return behaviors.split(text, self._definition.pattern)

    def merge(self, piece: bytes) -> list[int]:
        return self._merger.encode_piece(piece, by_merging_alone=True)

    def encode_piece(self, piece: bytes) -> list[int]:
        return self._merger.encode_piece(piece)

    def encode(self, text: str, gate: Gate | None = None) -> list[int]:
        ids: list[int] = []
        for segment in gate.segments(text) if gate else [text]:
            if isinstance(segment, str):
                ids += reference.encode(self.split(segment), self._cache)
            else:
                ids.append(segment)
        return ids

    def encode_all(self, texts: list[str], gate: Gate | None = None) -> Iterator[list[int]]:
        return iter([self.encode(text, gate) for text in texts])

    def sample(self, pieces: Iterable[Segment], dropout: float, seed: int) -> list[int]:
        return sample(self._definition.vocabulary, self._merger.drop_unknown, pieces, dropout, seed)

    def array(self, text: str, gate: Gate | None = None) -> Array:
        import numpy

        return numpy.array(self.encode(text, gate), numpy.uint32)

    def pack(self, text: str, gate: Gate | None = None) -> bytearray:
        return bytearray(array("I", self.encode(text, gate)))

    def pack_all(self, texts: list[str], gate: Gate | None = None) -> tuple[bytearray, list[int]]:
        rows = list(self.encode_all(texts, gate))
        return bytearray(array("I", chain(*rows))), list(accumulate(map(len, rows), initial=0))

    def count(self, text: str, gate: Gate | None = None) -> int:
        return len(self.encode(text, gate))

    def count_each(self, texts: list[str], gate: Gate | None = None) -> list[int]:
        return [self.count(text, gate) for text in texts]

    def locate(self, pack: bytearray, start: int) -> bytearray:
        spans = character_spans(map(self.decode_token, array("I", pack)), start)
        return bytearray(array("q", chain.from_iterable(spans)))

    def trace_back(self, spans: bytearray, changes: list[Change]) -> None:
        edges = array("q", spans)
        firsts = origins(edges[::2], changes)
        lasts = origins((end - 1 for end in edges[1::2]), changes)
        pairs = ((start, end) for (start, _), (_, end) in zip(firsts, lasts, strict=True))
        spans[:] = array("q", chain.from_iterable(pairs)).tobytes()

    def records(
        self, kind: type[Record], pack: bytearray, byte_spans: bytearray | None, spans: bytearray
    ) -> list[Record]:
        ids = array("I", pack)
        parts = list(map(self.decode_token, ids))
        end_to_end = pairwise(accumulate(map(len, parts), initial=0))
        in_bytes = end_to_end if byte_spans is None else iter_unpack("qq", byte_spans)
        rows = zip(ids, parts, in_bytes, iter_unpack("qq", spans), strict=True)
        return [tuple.__new__(kind, row) for row in rows]

    def decode_token(self, token_id: int) -> bytes:
        return self._definition.token_bytes(token_id)

    def decode_bytes(self, ids: Iterable[int]) -> bytes:
        return reference.decode(ids, self._definition.token_bytes)

    def decode(self, ids: Iterable[int], errors: str) -> str:
        return self.decode_bytes(ids).decode("utf-8", errors)

    def finder(self, strings: Collection[str]) -> PythonFinder:
        return PythonFinder(strings)

    def doubtful_spans(self, quick_check: bytes, text: str) -> list[tuple[int, int]]:
        return [(0, len(text))]

    def gate(
        self,
        steps: Sequence[Triggers],
        quick_check: bytes | None,
        apply_steps: ApplySteps,
        longest_plain_text: int,
        blank_prefix: BlankPrefix | None = None,
    ) -> PythonGate:
        return PythonGate(apply_steps)
