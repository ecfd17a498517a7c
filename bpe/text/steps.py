"""What happens to text before it is split, and after it is decoded: a list of steps.

normalizers.py, prefixes.py, replacing.py and decoders.py hold the steps that a vocabulary can ask
for. Finding special tokens is a step too; see runtime/special_tokens.py.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from typing import NamedTuple

Segment = str | int  # text that is still to be split, or the id of a token that a step has found

# (start, end, size): `size` characters of a step's output came from `text[start:end]`. A token
# that the step has found counts as one character.
Change = tuple[int, int, int]


class BlankPrefix(NamedTuple):
    """All there is to know about a step that only puts a blank before each segment."""

    unless_there: bool
    only_at_start: bool


class Step(ABC):
    description = "changes text"  # for messages, after "it"
    # Tokens that are marked `normalized` are looked for after the normalizers, and before the rest.
    is_normalizer = False
    cuts_only_before_blanks = False  # if so, no other cut need be offered to `is_safe_cut`
    is_part_of_pattern = False  # if so, another pattern replaces it too
    only_at_start = False  # if so, it leaves alone all but a text's first segment

    @property
    def may_drop(self) -> bool:
        """Can it take the first character off a text?"""
        return False

    @property
    def blank_prefix(self) -> BlankPrefix | None:
        return None

    @property
    def restores_a_blank(self) -> bool:
        """Does it put a blank before any text? Then a cut may take one out."""
        return self.blank_prefix == BlankPrefix(unless_there=False, only_at_start=False)

    @property
    def triggers(self) -> Collection[str] | None:
        """A text that holds none of these strings never needs the step. None if any text may."""
        return None

    @property
    def quick_check(self) -> bytes | None:
        """A normal form's table from quick_check.py. Text that passes it never needs the step."""
        return None

    @abstractmethod
    def is_needed(self, text: str) -> bool:
        """Say no only if `apply` would leave this text as it is."""

    def applies_to(self, segment: str, starts_text: bool) -> bool:
        return (starts_text or not self.only_at_start) and self.is_needed(segment)

    @abstractmethod
    def apply(self, text: str) -> Iterable[Segment]:
        """Return what the text becomes."""

    def changes(self, text: str) -> Iterable[Change]:
        """Say where the output of `apply` came from. Only those who want offsets ask.

        What lies between the changes was copied, one character for each. Changes may overlap, but
        neither their starts nor their ends go backwards. This default is true of any step, and
        gives each token the whole text as its span.
        """
        size = sum(len(part) if isinstance(part, str) else 1 for part in self.apply(text))
        return [(0, len(text), size)]

    def may_change(self, text: str) -> bool:
        """Say no only if the output spells its input, for this text and for any part of it.

        That is a shortcut: if all steps say no, none is asked for its `changes`.
        """
        return True

    def is_safe_cut(self, before: str, after: str) -> bool:
        """Would the two sides of a cut, each taken through this step, give what the whole does?

        `before` and `after` are the text near the cut. Neither is empty, and each is longer than
        the triggers of any step, as far as the text goes. It is always safe to say no.
        """
        return False

    def is_safe_around_blank(self, before: str, after: str) -> bool:
        """The same for a cut that takes out a blank, which lies between `before` and `after`."""
        return self.is_safe_cut(before, " " + after) and self.is_safe_cut(before + " ", after)

    def feed(self, text: str) -> tuple[str, str, "Step"]:
        """Decode the start of a text whose end is still to come.

        Return what is settled, the input that must wait for more, and the step for all the rest.
        """
        return "", text, self


def apply_all(steps: Iterable[Step], text: str, starts_text: bool = True) -> list[Segment]:
    """Take a text through the steps. Each works on the segments that the one before it made.

    >>> from bpe.text.normalizers import NormalForm
    >>> from bpe.text.prefixes import PrefixSpace
    >>> apply_all([NormalForm("NFKC"), PrefixSpace()], "ﬁne")
    [' fine']
    """
    segments: list[Segment] = [text] if text else []
    for step in steps:
        earlier, segments = segments, []
        for segment in earlier:
            if isinstance(segment, str) and step.applies_to(segment, starts_text and not segments):
                segments += step.apply(segment)
            else:
                segments.append(segment)
    return segments


def rewrite(steps: Iterable[Step], text: str) -> str:
    """Like `apply_all`, for steps that only change text and find no tokens."""
    return "".join(map(str, apply_all(steps, text)))
