"""How much of a text fits in a number of tokens.

Decoding the first n ids is not enough: they may end inside a character, and a slice can split and
merge otherwise than it did within the text. So the spans only suggest where a slice ends, and a
count of the slice itself decides.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from operator import index
from typing import NamedTuple

from bpe.runtime.pipeline import Pipeline
from bpe.text.graphemes import code_point_start, grapheme_start
from bpe.views.spans import Locator

STRIDE_SHARE = 0.75  # of the tokens that are left, so that a stride seldom goes too far
SHORTEST_STRIDE = 128  # tokens
AHEAD = 8192  # characters that are looked at beyond one slice, for the sake of the next ones
CONTEXT = 64  # characters to each side of a place, which decide whether it is a boundary

# It moves a place back to the nearest one where a cut is allowed.
Snap = Callable[[int], int]


class Chunk(NamedTuple):
    """`text` is `whole[start:end]`, and has `tokens` tokens when it is encoded on its own."""

    text: str
    start: int
    end: int
    tokens: int
    is_last: bool


def check_max_tokens(max_tokens: int) -> None:
    if index(max_tokens) < 1:
        raise ValueError(f"the limit must be at least 1 token, not {max_tokens}")


def is_short_and_fits(pipeline: Pipeline, text: str, max_tokens: int) -> bool:
    """Many texts need no cut, and one count is the quickest way to see that."""
    return len(text) <= 5 * max_tokens and pipeline.count(text) <= max_tokens


class Tape:
    """A text that arrives in blocks. It is read on demand, and dropped once it is left behind."""

    def __init__(self, blocks: Iterable[str], start: int = 0) -> None:
        self._blocks = iter(blocks)
        self._held = ""
        self._start = self.end = start  # of what is held
        self._earliest = start  # no cut lies before this place

    def read(self, start: int, stop: int) -> str:
        if stop > self.end:
            self._load(stop)
        return self._held[start - self._start : stop - self._start]

    def _load(self, stop: int) -> None:
        blocks = []
        while self.end < stop and (block := next(self._blocks, None)) is not None:
            blocks.append(block)
            self.end += len(block)
        if blocks:
            start = max(self._earliest - CONTEXT, self._start)
            self._held, self._start = self._held[start - self._start :] + "".join(blocks), start

    def ends_at(self, at: int) -> bool:
        if at >= self.end:
            self._load(at + 1)
        return at >= self.end

    def chunk(self, start: int, end: int, tokens: int) -> Chunk:
        return Chunk(self.read(start, end), start, end, tokens, self.ends_at(end))

    def leave_behind(self, at: int) -> None:
        """A grapheme must start at this place, unless it is too long to be left whole."""
        self._earliest = at

    def grapheme_start(self, at: int) -> int:
        if self.ends_at(at):
            return at
        offset = self._start
        return offset + grapheme_start(self._held, at - offset, self._earliest - offset)

    def code_point_start(self, at: int) -> int:
        return self._start + code_point_start(self._held, at - self._start)


class _Look(NamedTuple):
    """What the spans of a window's tokens suggest."""

    starts: Sequence[int]
    guess: int  # characters that should just fit
    too_many: int  # characters: all of the window, or one more than the text has


class Fitter:
    """Finds slices of a tape that fit. Such a slice is full: up to the next cut, it would not."""

    def __init__(self, pipeline: Pipeline, tape: Tape) -> None:
        self._pipeline = pipeline
        self._tape = tape
        self._locator = Locator(pipeline)
        self._characters_per_token = 4.0  # as last seen; it only decides how much to look at
        # Where the last look ahead began, the starts of its tokens, and whether they are the last.
        self._ahead: tuple[int, Sequence[int], bool] = 0, (), False
        # This near the edge of a window, the tokens may not be those of the text.
        longest_token = pipeline.definition.vocabulary.longest_token
        self.margin = max(longest_token + 1, pipeline.cutter.reach)

    def estimate_end(self, start: int, limit: int) -> int:
        """Return about where `limit` tokens from `start` end. One look serves many short slices."""
        offset, starts, reaches_the_end = self._ahead
        first = bisect_left(starts, start - offset)
        if first == len(starts) or starts[first] > start - offset:
            first -= 1  # the slice starts within that token
        if first < 0 or (first + limit >= len(starts) and not reaches_the_end):
            offset, starts, reaches_the_end = self._ahead = self._look_ahead(start, limit)
            first = 0
        return offset + starts[first + limit] if first + limit < len(starts) else self._tape.end

    def _look_ahead(self, start: int, limit: int) -> tuple[int, Sequence[int], bool]:
        look = self._look(lambda size: self._tape.read(start, start + size), limit, AHEAD)
        if self._tape.ends_at(start + look.too_many):
            return start, look.starts, True
        return start, look.starts[: bisect_right(look.starts, look.too_many - self.margin)], False

    def fill(self, start: int, limit: int, snap: Snap) -> Chunk:
        """Return the full slice that begins at `start`."""
        # Counts add up across safe cuts, so most of a slice is counted once and never searched.
        end, left, read = start, limit, self._tape.read
        while left >= SHORTEST_STRIDE and (stride := self._stride(end, left, snap)):
            tokens = self._pipeline.count(stride)
            self._characters_per_token = len(stride) / max(tokens, 1)
            if tokens <= left:
                end, left = end + len(stride), left - tokens
            else:
                self._characters_per_token /= 2
        look = self._look(lambda size: read(end, end + size), left)
        length, tokens = self._search(
            lambda size: read(end, max(snap(end + size), end)), left, look
        )
        return self._tape.chunk(start, end + length, limit - left + tokens)

    def fill_backwards(self, earliest: int, end: int, limit: int, snap: Snap) -> Chunk:
        """Return the full slice that ends at `end`, and begins no sooner than `earliest`."""
        read = self._tape.read
        look = self._look(lambda size: read(max(end - size, earliest), end), limit, backwards=True)
        length, tokens = self._search(
            lambda size: read(max(snap(end - size), earliest), end), limit, look
        )
        return self._tape.chunk(end - length, end, tokens)

    def refusal(self, at: int, limit: int) -> ValueError:
        """Say that not even the character at this place fits."""
        start = self._tape.code_point_start(at)
        pair = self._tape.read(start, start + 2)
        character = pair[0] if code_point_start(pair, 1) else pair
        return ValueError(
            f"a limit of {limit} is too small for the character {character!r} at "
            f"offset {start}, which takes {self._pipeline.count(character)} tokens"
        )

    def _stride(self, start: int, tokens: int, snap: Snap) -> str:
        """Return the text up to a safe cut, most likely a little under `tokens`, or nothing."""
        nearest = int(tokens * self._characters_per_token * STRIDE_SHARE) + 1
        window = self._tape.read(start, start + nearest + nearest // 10 + self.margin)
        stop = len(window) - self.margin
        cut = self._pipeline.cutter.next_cut(window, nearest, stop) if nearest < stop else None
        return window[:cut] if cut and snap(start + cut) == start + cut else ""

    def _look(
        self, take: Callable[[int], str], limit: int, more: int = 0, backwards: bool = False
    ) -> _Look:
        """Encode enough characters for `limit` tokens, and `more`."""
        size = int(limit * self._characters_per_token * 1.25) + self.margin + 16 + more
        while True:
            window = take(size)
            edges = memoryview(self._locator.locate(window)[1]).cast("q")
            starts, ends = edges[::2], edges[1::2]
            if len(starts) > limit:
                # Take all that lies short of the first token too many.
                guess = len(window) - ends[-limit - 1] if backwards else starts[limit]
                if len(window) < size or guess + self.margin <= size:
                    if limit >= SHORTEST_STRIDE:
                        self._characters_per_token = guess / limit
                    return _Look(starts, guess, len(window))
            elif len(window) < size:
                return _Look(starts, len(window), len(window) + 1)
            size *= 2

    def _search(self, take: Callable[[int], str], limit: int, look: _Look) -> tuple[int, int]:
        """Return the length and the tokens of a part that fits, where the next one does not."""
        found = {0: (0, 0)}

        def fits(size: int) -> bool:
            part = take(size)
            found[size] = len(part), self._pipeline.count(part)
            return found[size][1] <= limit

        return found[last_that(fits, look.guess, look.too_many)]


def last_that(holds: Callable[[int], bool], guess: int, stop: int) -> int:
    """Return an n near `guess` that holds where n + 1 does not. 0 holds, and `stop` does not.

    >>> last_that(lambda n: n * n <= 200, 3, 1000)
    14
    """
    low, high, step = 0, stop, 1
    probe = min(max(guess, 1), stop - 1)
    while low < probe < high:
        if holds(probe):
            low, probe = probe, probe + step
        else:
            high, probe = probe, probe - step
        step *= 2
    if high == low + 1:
        return low
    return bisect_left(range(high), True, low + 1, key=lambda n: not holds(n)) - 1
