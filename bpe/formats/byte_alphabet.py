"""GPT-2's way to spell any byte as a visible character, which Hugging Face files keep."""

import codecs

_VISIBLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_HIDDEN = sorted({*range(256)} - {*_VISIBLE})

BYTES_IN_ALPHABET_ORDER = bytes(_VISIBLE + _HIDDEN)
ALPHABET = "".join(chr(b if b in _VISIBLE else 256 + _HIDDEN.index(b)) for b in range(256))
_BYTE_OF_CHARACTER = codecs.charmap_build(ALPHABET)


def spell(token: bytes) -> str:
    """Spell a token.

    >>> spell(b" the")
    'Ġthe'
    """
    return codecs.charmap_decode(token, "strict", ALPHABET)[0]


def unspell(text: str) -> bytes:
    """Undo `spell`. Raises UnicodeEncodeError on a character outside the alphabet."""
    return codecs.charmap_encode(text, "strict", _BYTE_OF_CHARACTER)[0]
