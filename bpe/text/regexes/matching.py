"""Find a regex's matches as tiktoken would, and never search for ever."""

import threading
from collections.abc import Iterator
from functools import lru_cache
from time import thread_time

from bpe.text.characters import cut_like
from bpe.text.shapes import WELL_KNOWN, matches_everything

# A sound pattern needs a hundredth of this. Only the matching thread's own processor time counts.
SECONDS_PER_TEXT = 2.0
SECONDS_PER_CHARACTER = 2e-5


class _Debt(threading.local):
    """The time that a thread has spent on a pattern beyond its allowance.

    Were each text to start afresh, a slow pattern could take two seconds on each of a million.
    """

    seconds = 0.0


class Matcher:
    """A compiled pattern. Threads can share one."""

    def __init__(self, pattern: str) -> None:
        # These are slow to import, and many users of the reference only merge.
        from bpe.text.regexes import version_1
        from bpe.text.regexes.syntax import parse, within_the_stack
        from bpe.text.regexes.to_regex import to_regex
        from bpe.text.regexes.tree import Group, can_be_empty

        self._pattern = pattern
        self._debt = _Debt()
        self._can_be_empty = True
        self._leaves_no_gaps = matches_everything(pattern)
        if isinstance(pattern, version_1.Version1Regex):
            self._regex, self._prepare = version_1.to_regex(pattern)
        else:
            with within_the_stack(pattern):
                root = parse(pattern)
                # `split` returns the matches too only if they are a group.
                whole = root if self._leaves_no_gaps else Group(root, 0)
                self._regex, self._prepare = to_regex(whole)
                self._can_be_empty = can_be_empty(root)

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        copy = self._prepare(text)
        if self._pattern in WELL_KNOWN:  # these take linear time, and watching the clock is slow
            return (match.span() for match in self._regex.finditer(copy, concurrent=False))
        allowance = _allowance(text) - self._debt.seconds
        self._debt.seconds = 0
        found, seconds = self._search(copy, allowance + SECONDS_PER_TEXT)
        self._debt.seconds = max(0, seconds - allowance)
        return iter(found)

    def _search(self, text: str, budget: float) -> tuple[list[tuple[int, int]], float]:
        """Return the spans, and the seconds that they took.

        The timeout of `regex` counts the time of all threads, so it only tells us when to look at
        this thread's clock. If that has time left, the search goes on from the last match.
        """
        found: list[tuple[int, int]] = []
        spent, patience = 0.0, 1
        while spent < budget:
            count, started = len(found), thread_time()
            try:
                self._add_spans(text, found, (budget - spent) * patience)
                return found, spent + thread_time() - started
            except TimeoutError:
                seconds = thread_time() - started
            if len(found) > count or spent + seconds >= budget:
                spent += seconds
            else:  # other threads cut one long match short, which is not the pattern's fault
                patience *= 2
        raise ValueError(
            f"the pattern {self._pattern[:80]!r} backtracks too much: "
            f"it ran out of time on {len(text):,} characters"
        )

    def _add_spans(self, text: str, found: list[tuple[int, int]], timeout: float) -> None:
        """After an empty match Rust's libraries move on, where `regex` looks for a longer one."""
        from regex import Match

        last_start, last_end = found[-1] if found else (-1, -1)
        position, deadline = max(0, last_end), thread_time() + timeout
        while position <= len(text):
            matches = self._regex.finditer(text, position, concurrent=False, timeout=timeout)
            if not self._can_be_empty:
                found += map(Match.span, matches)
                return
            for match in matches:
                start, end = match.span()
                if start == last_start:
                    position = start + 1
                    break
                if end != last_end:  # nor do they count an empty match where the last one ends
                    found.append((start, end))
                last_start, last_end = start, end
            else:
                return
            if (timeout := deadline - thread_time()) <= 0:
                raise TimeoutError

    def quick_pieces(self, text: str) -> list[str] | None:
        if self._can_be_empty or self._debt.seconds:
            return None
        copy = self._prepare(text)
        if self._leaves_no_gaps:
            pieces = self._regex.findall(copy, concurrent=False)
        else:
            try:
                parts = self._regex.split(copy, concurrent=False, timeout=_allowance(text))
            except TimeoutError:
                return None  # `spans` finds out whether that was the pattern's fault
            for row in range(self._regex.groups + 1, 2, -1):
                del parts[2::row]  # each row is a gap, a match, and the groups within the match
            pieces = list(filter(None, parts))
        return pieces if copy is text else list(cut_like(text, pieces))


def _allowance(text: str) -> float:
    return SECONDS_PER_CHARACTER * (len(text) + 50)


# `typed` keeps a Version1Regex apart from the str that has the same text.
compiled = lru_cache(maxsize=64, typed=True)(Matcher)


def spans(pattern: str, text: str) -> Iterator[tuple[int, int]]:
    """Yield where each match starts and ends."""
    return compiled(pattern).spans(text)


def quick_pieces(pattern: str, text: str) -> list[str] | None:
    """Return the matches and the text between them, or None if that takes the care of `spans`."""
    return compiled(pattern).quick_pieces(text)
