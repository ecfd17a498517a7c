"""What kind of character is this? The answer is Unicode 16's, as in tiktoken, on any Python."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from io import StringIO

from bpe.text.unicode_table import RUN_CATEGORIES, RUN_STARTS

WHITESPACE = (
    "\t\n\v\f\r \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)
SURROGATE_PAIR = "[\ud800-\udbff][\udc00-\udfff]"


def category(character: str) -> str:
    """Return the general category.

    >>> category("a"), category("世"), category("７")
    ('Ll', 'Lo', 'Nd')
    """
    return RUN_CATEGORIES[bisect_right(RUN_STARTS, ord(character)) - 1]


def as_plain_str(text: str) -> str:
    """Refuse anything but a str. The compiled engine takes no subclass either, so copy one."""
    if not isinstance(text, str):
        raise TypeError(f"expected text as a str, got {type(text).__name__}")
    return str.__str__(text)


def mend_surrogates(text: str) -> str:
    r"""Join surrogate pairs and replace lone ones, which UTF-8 cannot hold. So does tiktoken.

    >>> mend_surrogates("\ud83e\udd8a \udc80")
    '🦊 �'
    """
    text = as_plain_str(text)
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def cut_like(text: str, pieces: Iterable[str]) -> Iterator[str]:
    """Cut a text as its copy was cut, in which other characters stood in for some.

    >>> list(cut_like("día 1", ["d?a", " 1"]))
    ['día', ' 1']
    """
    return map(StringIO(text, newline="").read, map(len, pieces))
