"""The steps that put something before a text, so that its first word is like any other."""

from dataclasses import dataclass

from bpe.text.steps import BlankPrefix, Change, Step


@dataclass(frozen=True)
class PrefixSpace(Step):
    """Adds a space, or a mark that stands for one, unless the text starts with it.

    >>> PrefixSpace().is_needed(" a"), PrefixSpace("▁").apply("a")
    (False, ['▁a'])
    """

    character: str = " "
    only_at_start: bool = False  # not after an added token
    description = "puts a space before text (add_prefix_space)"
    cuts_only_before_blanks = True

    @property
    def blank_prefix(self) -> BlankPrefix | None:
        return BlankPrefix(True, self.only_at_start) if self.character == " " else None

    def is_needed(self, text: str) -> bool:
        return not text.startswith(self.character)

    def apply(self, text: str) -> list[str]:
        return [self.character + text]

    def changes(self, text: str) -> list[Change]:
        return [(0, 1, 2)]  # as in tokenizers, the space belongs to the first character

    def is_safe_cut(self, before: str, after: str) -> bool:
        return not self.is_needed(after)


@dataclass(frozen=True)
class Prepend(Step):
    """Adds its prefix whatever the text starts with, as SentencePiece does.

    >>> Prepend(" ").apply(" a")
    ['  a']
    """

    prefix: str
    is_normalizer = True
    description = "puts a prefix before text"
    cuts_only_before_blanks = True

    @property
    def blank_prefix(self) -> BlankPrefix | None:
        return BlankPrefix(False, False) if self.prefix == " " else None

    def is_needed(self, text: str) -> bool:
        return bool(text)

    def apply(self, text: str) -> list[str]:
        return [self.prefix + text]

    def changes(self, text: str) -> list[Change]:
        return [(0, 1, len(self.prefix) + 1)]

    def is_safe_around_blank(self, before: str, after: str) -> bool:
        return self.restores_a_blank
