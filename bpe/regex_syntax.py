"""Take a regex apart, so that it can be respelled for another regex library."""

import re
from collections.abc import Iterator

_TOKEN = re.compile(
    r"""
      \\[pPxuU]\{[^}\\]*\} | \\[pP][A-Z] | \\x[0-9a-fA-F]{2} | \\u[0-9a-fA-F]{4} | \\.
    | \[:\^?[a-z]+:\] | \[\^?\]?
    | .
    """,
    re.DOTALL | re.VERBOSE,
)
_GROUP_OR_REPEAT = re.compile(
    r"\(\?(?:P?<\w+>|<?[=!]|>|[a-zA-Z-]*[:)]|.)|(?:[?*+]|\{(?:[0-9]+(?:,[0-9]*)?|,[0-9]+)\})[?+]?"
)
FLAGS = re.compile(r"\(\?([a-zA-Z]*)-?([a-zA-Z]*)([:)])")


def tokens(text: str) -> list[str]:
    """Return the characters, escapes and brackets of a class."""
    return _TOKEN.findall(text)


def parts(regex: str) -> Iterator[tuple[str, bool]]:
    r"""Yield each character, escape, whole class, repeat and bracket, and if case is ignored there.

    >>> [part for part, _ in parts(r"(?:[^\s[ab]]{1,3}+|\p{L})")]
    ['(?:', '[^\\s[ab]]', '{1,3}+', '|', '\\p{L}', ')']
    """
    ignore_case = [False]
    position = 0
    while position < len(regex):
        group_or_repeat = _GROUP_OR_REPEAT.match(regex, position)
        end = group_or_repeat.end() if group_or_repeat else _end_of_atom(regex, position)
        part, position = regex[position:end], end
        if part[0] == "(" and part[-1] != ")":
            ignore_case.append(ignore_case[-1])
        if flags := FLAGS.fullmatch(part):
            ignore_case[-1] = "i" not in flags[2] and ("i" in flags[1] or ignore_case[-1])
        elif part == ")" and len(ignore_case) > 1:
            ignore_case.pop()
        yield part, ignore_case[-1]


def _end_of_atom(regex: str, start: int) -> int:
    depth = 0
    for token in _TOKEN.finditer(regex, start):
        depth += opens_class(token[0]) - (token[0] == "]")
        if depth <= 0:
            return token.end()
    return len(regex)


def opens_class(token: str) -> bool:
    return token[0] == "[" and not token.endswith(":]")


def is_repeat(part: str) -> bool:
    return part[0] in "?*+" or (part[0] == "{" and len(part) > 1)
