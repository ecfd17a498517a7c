"""Cut a text into slices that each fit in a number of tokens.

fitting.py tells how far a chunk could reach, and passages.py where a reader would end it.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from operator import index

from bpe.runtime.pipeline import Pipeline
from bpe.text.characters import as_plain_str
from bpe.views.fitting import AHEAD, Chunk, Fitter, Tape, check_max_tokens, is_short_and_fits
from bpe.views.passages import RANKS, Passage, Rank

MOST_TRIES = 8  # cuts of one rank that are counted. Nearly always the first one fits.


def chunks(pipeline: Pipeline, text: str, max_tokens: int, overlap: int, at: str) -> Iterator[str]:
    text = as_plain_str(text)
    check_options(max_tokens, overlap, at)
    if is_short_and_fits(pipeline, text, max_tokens):
        return iter([text] if text else [])
    return (chunk.text for chunk in Chunker(pipeline, [text], max_tokens, overlap, at))


def check_options(max_tokens: int, overlap: int, at: str) -> None:
    check_max_tokens(max_tokens)
    if not 0 <= index(overlap) < max_tokens:
        raise ValueError(
            f"the overlap must be from 0 to {max_tokens - 1}, below the limit, not {overlap}"
        )
    if at not in ("sentence", "character"):
        raise ValueError(f"at must be 'sentence' or 'character', not {at!r}")


class Chunker:
    """The chunks of one text, whose blocks are read only as far as they are needed."""

    def __init__(
        self, pipeline: Pipeline, blocks: Iterable[str], max_tokens: int, overlap: int, at: str
    ) -> None:
        self._count = pipeline.count
        self._tape = Tape(blocks)
        self._fitter = Fitter(pipeline, self._tape)
        self._limit = max_tokens
        self._overlap = overlap
        self._seeks_boundaries = at == "sentence"
        self._passage: Passage | None = None
        self._forced_cut = -1  # the last one within a grapheme

    def __iter__(self) -> Iterator[Chunk]:
        chunk = self._tape.chunk(0, 0, 0)
        while not chunk.is_last:
            chunk = self._chunk_after(chunk)
            yield chunk
            # If a flag had to be cut, its first half still tells which of the next halves pair up.
            self._tape.leave_behind(chunk.start - (chunk.start == self._forced_cut))

    def _chunk_after(self, last: Chunk) -> Chunk:
        overlap = self._overlap
        while True:
            start = self._overlap_start(last, overlap)
            if self._seeks_boundaries:
                chunk = self._to_a_boundary(start, last.end)
            else:
                chunk = self._fitter.fill(start, self._limit, self._tape.grapheme_start)
            if chunk.end > last.end:
                return chunk
            if start == last.end:
                break
            # The overlap gives way where it leaves no room for new text, ever faster.
            overlap -= 1 + (self._overlap - overlap) // 4
        chunk = self._fitter.fill(start, self._limit, self._tape.code_point_start)
        if not chunk.text:
            raise self._fitter.refusal(start, self._limit)
        self._forced_cut = chunk.end
        return chunk

    def _overlap_start(self, last: Chunk, overlap: int) -> int:
        """Return where the next chunk starts, so that it repeats up to `overlap` tokens."""
        if overlap <= 0:
            return last.end
        most = self._fitter.fill_backwards(last.start, last.end, overlap, self._tape.grapheme_start)
        if self._seeks_boundaries:
            passage = Passage(self._tape, most.start, last.end)
            low, high = max(most.start, last.start + 1), most.start + len(most.text.rstrip()) - 1
            for rank in RANKS:
                for cut in sorted(passage.cuts(Rank(rank.kinds), low, high))[:MOST_TRIES]:
                    if self._slice(cut, cut, last.end, overlap):
                        return cut
        return most.start if most.start > last.start else last.end

    def _to_a_boundary(self, start: int, new: int) -> Chunk:
        """Return the chunk that begins at `start`. What lies before `new` is overlap."""
        reach = self._fitter.estimate_end(start, self._limit)
        return (
            (self._tape.ends_at(reach) and self._slice(reach, start, reach, self._limit))
            or (reach > new and self._to_the_best_cut(start, new, reach))
            or self._fitter.fill(start, self._limit, self._tape.grapheme_start)
        )

    def _passage_over(self, start: int, stop: int) -> Passage:
        """One passage serves many short chunks. The next takes over its open block of code."""
        if not self._passage or stop > self._passage.stop:
            fence = self._passage.fence_at(start) if self._passage else ""
            self._passage = Passage(self._tape, start, stop + AHEAD, fence)
        return self._passage

    def _to_the_best_cut(self, start: int, new: int, reach: int) -> Chunk | None:
        passage, middle = self._passage_over(new, reach), (new + reach + 1) // 2
        for rank in RANKS:
            for cut in islice(passage.cuts(rank, middle, reach), MOST_TRIES):
                if chunk := self._slice(cut, start, cut, self._limit):
                    return chunk
            # A chunk may be under half full only to leave what follows it in one piece.
            early = max(passage.cuts(rank, new, middle - 1), default=None)
            if early is None:
                continue
            if not self._tape.read(new, early).strip():  # it is the overlap that must go
                if start < new and self._fits_whole(rank, new, new, reach):
                    return self._to_a_boundary(new, new)
            elif self._fits_whole(rank, new, early, reach) and (
                chunk := self._slice(early, start, early, self._limit)
            ):
                return chunk
        return None

    def _fits_whole(self, rank: Rank, new: int, start: int, beyond: int) -> bool:
        """Would a chunk from `start` get past `beyond`, to a cut of this rank?"""
        reach = self._fitter.estimate_end(start, self._limit)
        cuts = self._passage_over(new, reach).cuts(rank, beyond + 1, reach)
        return self._tape.ends_at(reach) or any(cuts)

    def _slice(self, cut: int, start: int, end: int, limit: int) -> Chunk | None:
        """Return the slice if it fits, and `cut`, which is one of its ends, parts no grapheme."""
        if self._tape.grapheme_start(cut) < cut:
            return None
        tokens = self._count(self._tape.read(start, end))
        return self._tape.chunk(start, end, tokens) if tokens <= limit else None
