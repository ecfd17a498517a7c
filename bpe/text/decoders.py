"""The steps that change what ids decode to. `Replace`, in replacing.py, is one too."""

from dataclasses import dataclass

from bpe.text.steps import Step


@dataclass(frozen=True)
class Strip(Step):
    """Takes a character off the start up to `leading` times, and off the end up to `trailing`.

    >>> Strip(" ", leading=1, trailing=0).apply("  a ")
    [' a ']
    """

    character: str
    leading: int
    trailing: int
    description = "strips decoded text"

    def is_needed(self, text: str) -> bool:
        return self.character in (text[:1], text[-1:])

    def apply(self, text: str) -> list[str]:
        return [self.feed(text)[0]]

    def feed(self, text: str) -> tuple[str, str, Step]:
        head, tail = text[: self.leading], text[max(len(text) - self.trailing, 0) :]
        start = len(head) - len(head.lstrip(self.character))
        end = max(len(text) - len(tail) + len(tail.rstrip(self.character)), start)
        leading = self.leading - start if start == len(text) else 0
        rest = self if leading == self.leading else Strip(self.character, leading, self.trailing)
        return text[start:end], text[end:], rest


class _OnTokens(Step):
    """A step that needs the tokens, and leaves their text alone. views/decoding.py follows it."""

    def is_needed(self, text: str) -> bool:
        return False

    def apply(self, text: str) -> list[str]:
        return [text]

    def feed(self, text: str) -> tuple[str, str, Step]:
        return text, "", self


@dataclass(frozen=True)
class TrimFirstToken(_OnTokens):
    """Takes every space out of the first token, as Hugging Face's Metaspace does."""

    character: str = " "
    description = "trims the first token"


@dataclass(frozen=True)
class DropDummyPrefix(_OnTokens):
    """Takes one blank off the first token, as SentencePiece does, unless that is set aside.

    With `repeats`, the next token is the first if nothing is left of this one.
    """

    blank: str = " "
    repeats: bool = False
    description = "drops the blanks before decoded text"


@dataclass(frozen=True)
class SpaceBetweenTokens(_OnTokens):
    """For a vocabulary whose pattern drops the spaces, and whose file names no decoder."""

    description = "puts spaces between decoded tokens"
