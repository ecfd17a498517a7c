"""The steps that replace or remove parts of a text."""

from collections.abc import Iterator
from dataclasses import dataclass

from bpe.text.characters import WHITESPACE
from bpe.text.steps import Change, Step

# SentencePiece's regex for a run of blanks, as we spell it and as a tokenizer.json does.
RUN_OF_BLANKS = r"\x{20}{2,}", " {2,}"


@dataclass(frozen=True)
class Replace(Step):
    """Replaces a string. It serves as a decoder too.

    >>> Replace("▁", " ").apply("a▁b"), list(Replace("--", "—").changes("a--b"))
    (['a b'], [(1, 3, 1)])
    """

    old: str
    new: str
    is_normalizer: bool = True
    description = "replaces text"

    @property
    def triggers(self) -> set[str]:
        return {self.old}

    @property
    def may_drop(self) -> bool:
        return not self.new or len(self.old) > 1

    def is_needed(self, text: str) -> bool:
        return self.old in text

    def apply(self, text: str) -> list[str]:
        return _unless_empty(text.replace(self.old, self.new))

    def changes(self, text: str) -> Iterator[Change]:
        end = 0
        if not len(self.old) == len(self.new) == 1:
            while (start := text.find(self.old, end)) >= 0:
                end = start + len(self.old)
                yield start, end, len(self.new)

    def may_change(self, text: str) -> bool:
        return self.is_needed(text)

    def is_safe_cut(self, before: str, after: str) -> bool:
        return not self.is_needed(before + after)

    def feed(self, text: str) -> tuple[str, str, Step]:
        *parts, last = text.split(self.old)
        settled = max(len(last) - len(self.old) + 1, 0)
        return self.new.join([*parts, last[:settled]]), last[settled:], self


@dataclass(frozen=True)
class ReplaceMatches(Step):
    """Replaces each match of a regex.

    >>> ReplaceMatches(" {2,}", " ").apply("a   b c")
    ['a b c']
    """

    regex: str
    new: str
    is_normalizer = True
    description = "replaces text"

    @property
    def may_drop(self) -> bool:
        return self.regex not in RUN_OF_BLANKS or self.new not in (" ", "▁")

    def is_needed(self, text: str) -> bool:
        return "  " in text if self.regex in RUN_OF_BLANKS else bool(text)

    def apply(self, text: str) -> list[str]:
        parts, done = [], 0
        for start, end, _ in self.changes(text):
            parts.append(text[done:start])
            done = end
        return _unless_empty(self.new.join([*parts, text[done:]]))

    def changes(self, text: str) -> Iterator[Change]:
        from bpe.text.regexes.matching import spans

        return ((start, end, len(self.new)) for start, end in spans(self.regex, text))

    def is_safe_cut(self, before: str, after: str) -> bool:
        """Only SentencePiece's regex is known to look no further than this."""
        return self.regex in RUN_OF_BLANKS and not self.is_needed(before + after)


@dataclass(frozen=True)
class Trim(Step):
    """Takes the whitespace off the start of a text, or its end, or both.

    >>> Trim(start=False, end=True).apply(" a\\n")
    [' a']
    """

    start: bool
    end: bool
    is_normalizer = True
    description = "trims text"

    @property
    def may_drop(self) -> bool:
        return self.start

    def is_needed(self, text: str) -> bool:
        return (self.start and text[0] in WHITESPACE) or (self.end and text[-1] in WHITESPACE)

    def apply(self, text: str) -> list[str]:
        return _unless_empty(text[slice(*self._kept(text))])

    def changes(self, text: str) -> list[Change]:
        first, stop = self._kept(text)
        return [(start, end, 0) for start, end in [(0, first), (stop, len(text))] if start < end]

    def _kept(self, text: str) -> tuple[int, int]:
        first = len(text) - len(text.lstrip(WHITESPACE)) if self.start else 0
        return first, max(first, len(text.rstrip(WHITESPACE))) if self.end else len(text)

    def is_safe_cut(self, before: str, after: str) -> bool:
        # Whitespace after the cut may also run on to the end of the text.
        is_inside = not self.is_needed(after[0] + before[-1])
        return is_inside and bool(before.strip(WHITESPACE) and after.strip(WHITESPACE))

    def is_safe_around_blank(self, before: str, after: str) -> bool:
        return self.is_safe_cut(before, after)


def _unless_empty(text: str) -> list[str]:
    return [text] if text else []
