"""How a token's bytes are spelled for people. Nothing in a label is invisible or takes effect."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

import regex

from bpe.spec.alphabet import is_continuation

MARKS = {" ": "␣", "\n": "↵", "\r": "␍", "\t": "⇥"}
SEPARATOR = "│"
# What cannot be seen, and what would pass for one of our own signs.
_UNCLEAR = rf"\p{{C}}\p{{Z}}\p{{Default_Ignorable_Code_Point}}{''.join(MARKS.values())}{SEPARATOR}"
# Decoding with "surrogateescape" turns each byte outside a whole character into U+DC80 to U+DCFF.
_RUNS = regex.compile(
    "(?P<bytes>[\udcc0-\udcff][\udc80-\udcbf]*|[\udc80-\udcbf]+)"
    f"|(?P<mark>[ \n\r\t]+)|(?P<code>[{_UNCLEAR}])|(?P<text>[^{_UNCLEAR}]+)"
)
_COMBINING = regex.compile(r"\p{M}")


class Run(NamedTuple):
    """Plain text, marks for whitespace, or a code: some bytes of `character`, or a code point."""

    kind: Literal["text", "mark", "code"]
    text: str
    character: str = ""

    def __str__(self) -> str:
        return f"{self.character}⟨{self.text}⟩" if self.kind == "code" else self.text


Label = tuple[Run, ...]


def labels(parts: Sequence[bytes]) -> Iterator[Label]:
    r"""Label neighbouring parts, so that one with some bytes of a character can name it.

    >>> [plain(each) for each in labels([b"a b\n", b"\xe4\xb8", b"\x96\x1b"])]
    ['a␣b↵', '世⟨E4 B8⟩', '世⟨96⟩⟨U+001B⟩']
    """
    data = b"".join(parts)
    for start, end in pairwise(accumulate(map(len, parts), initial=0)):
        yield label(data, start, end)


def label(data: bytes, start: int = 0, end: int | None = None) -> Label:
    """Label `data[start:end]`. The bytes around it only serve to name split characters."""
    end = len(data) if end is None else end
    return _label(data[start:end], _split_character(data, start), _split_character(data, end))


def plain(label: Label) -> str:
    return "".join(map(str, label))


@lru_cache(2**14)
def _label(part: bytes, first: str, last: str) -> Label:
    runs = []
    for match in _RUNS.finditer(part.decode(errors="surrogateescape")):
        text = match[0]
        if match.lastgroup == "bytes":
            data = text.encode(errors="surrogateescape")
            runs.append(Run("code", data.hex(" ").upper(), first if data < b"\xc0" else last))
        elif match.lastgroup == "mark":
            runs.append(Run("mark", "".join(map(MARKS.__getitem__, text))))
        elif match.lastgroup == "code":
            runs.append(Run("code", f"U+{ord(text):04X}"))
        else:
            runs.append(Run("text", _with_base(text)))
    return tuple(runs)


def _split_character(data: bytes, cut: int) -> str:
    """Return the character that a cut goes through, or its code point if it is unclear."""
    if cut == len(data) or not is_continuation(data[cut]):
        return ""
    for start in range(cut - 1, max(cut - 4, -1), -1):
        if data[start] >= 0xC0:
            character = data[start : start + 4].decode(errors="surrogateescape")[0]
            if len(character.encode(errors="surrogateescape")) > cut - start:
                [run] = _label(character.encode(), "", "")
                return run.text
            break
    return ""


def _with_base(text: str) -> str:
    """Give a leading accent something to sit on, or it would land on the token before."""
    return "◌" + text if _COMBINING.match(text) else text
