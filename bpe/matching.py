"""Make the `regex` package match as tiktoken's regex library does, and never for ever."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import count
from time import thread_time

import regex

from bpe import regex_syntax
from bpe.characters import category
from bpe.limits import MAX_PATTERN_LENGTH, check_limit
from bpe.patterns import KNOWN_SHAPES, NO_SPLITTING

# A sound pattern needs a hundredth of this.
SECONDS_PER_TEXT = 2.0
SECONDS_PER_CHARACTER = 2e-5

_LINEAR_PATTERNS = {NO_SPLITTING, *(step for steps in KNOWN_SHAPES for step in steps)}
_SYNTAX = re.compile(
    r"\\[pPxuU]\{[^}]*\}|\\.|\[:\^?[a-z]+:\]|\[\^?\]?|\{\d+(?:,\d*)?\}|\(\?[a-z]*m[a-z]*[:)]|.",
    re.DOTALL,
)
_POSIX_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "ascii": r"\x00-\x7f",
    "blank": r"\t ",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r"\t-\r ",
    "upper": "A-Z",
    "word": "0-9A-Za-z_",
    "xdigit": "0-9A-Fa-f",
}


# The seconds that each pattern has used beyond its allowance. Were each text to start afresh, a
# slow pattern could take its two seconds on each of a million pieces.
_overdrawn: dict[str, float] = {}


def spans(pattern: str, text: str) -> Iterator[tuple[int, int]]:
    """Yield where each match starts and ends."""
    matcher, copy = compiled(pattern), with_stand_ins(text)
    if pattern in _LINEAR_PATTERNS:  # watching the clock is slow
        return (match.span() for match in matcher.finditer(copy, concurrent=False))
    allowance = SECONDS_PER_CHARACTER * (len(text) + 50) - _overdrawn.pop(pattern, 0)
    started = thread_time()
    try:
        found = list(_spans_until(matcher, copy, started + allowance + SECONDS_PER_TEXT))
    except TimeoutError:
        raise ValueError(
            f"the pattern {pattern[:80]!r} backtracks too much: "
            f"it ran out of time on {len(text):,} characters"
        ) from None
    if (excess := thread_time() - started - allowance) > 0:
        _overdrawn[pattern] = excess
    return iter(found)


def _spans_until(
    matcher: regex.Pattern[str], text: str, deadline: float
) -> Iterator[tuple[int, int]]:
    """After an empty match Rust's libraries move on, where `regex` looks there for a longer one."""
    position, last_start, last_end = 0, -1, -1
    while position <= len(text):
        if (seconds := deadline - thread_time()) <= 0:
            raise TimeoutError
        for match in matcher.finditer(text, position, concurrent=False, timeout=seconds):
            start, end = match.span()
            if start == last_start:
                position = start + 1
                break
            if end != last_end:  # nor do they count an empty match where the last one ends
                yield start, end
            last_start, last_end = start, end
        else:
            return


def covering_matches(pattern: str, text: str) -> list[str] | None:
    """Return a well-known pattern's matches if they are the whole text. Faster than `spans`."""
    if (pattern,) in KNOWN_SHAPES and with_stand_ins(text) is text:
        matches = compiled(pattern).findall(text, concurrent=False)
        if sum(map(len, matches)) == len(text):
            return matches
    return None


@lru_cache(maxsize=64)
def compiled(pattern: str) -> regex.Pattern[str]:
    check_limit("the length of the pattern", _written_out_length(pattern), MAX_PATTERN_LENGTH)
    plain = pattern if pattern in _LINEAR_PATTERNS else "".join(_without_extensions(pattern))
    try:
        # V1 reads nested classes and `&&`; -f keeps case folding to one character for one.
        return regex.compile("(?V1-f)" + "".join(_translated(plain)))
    except (regex.error, RecursionError, OverflowError) as error:
        cause = getattr(error, "msg", error)
        raise ValueError(f"the pattern {pattern[:80]!r} is not a valid regex: {cause}") from None


def _without_extensions(pattern: str) -> Iterator[str]:
    """Only `regex` reads {i} as a fuzzy match, and takes the Turkish İ and ı for cases of i."""
    for part, ignore_case in regex_syntax.parts(pattern):
        if ignore_case and (part in ("i", "I") or part[0] == "["):
            part = f"(?:(?-i:(?=[İı]){part})|(?!(?-i:[İı])){part})"
        yield r"\{" if part == "{" else part


def _translated(pattern: str) -> Iterator[str]:
    """Respell the few things that mean something else to `regex`."""
    class_depth, multiline = 0, False
    for part in _SYNTAX.findall(pattern):
        if class_depth and part.strip("[:^]") in _POSIX_CLASSES:
            part = f"[{'^' * ('^' in part)}{_POSIX_CLASSES[part.strip('[:^]')]}]"
        elif re.fullmatch(r"\\[xuU]\{[0-9a-fA-F]+\}", part):
            part = rf"\U{int(part[3:-1], 16):08x}"
        elif part[0] == "[" and not part.endswith(":]"):
            class_depth += 1
        elif class_depth:
            class_depth -= part == "]"
            part = r"\|" if part == "|" else part
        elif part.startswith("(?"):
            multiline = True
        elif part == r"\z" or (part == "$" and not multiline):
            part = r"\Z"
        yield part


def _written_out_length(pattern: str) -> int:
    """`regex` copies out counted repeats, so a short `(x{999}){999}` can fill the memory."""
    groups, last = [0], 0
    for part in _SYNTAX.findall(pattern):
        if part[0] == "(" and part[-1] != ")":
            groups.append(0)
            continue
        if part[0] == "{" and len(part) > 1:
            least = max(1, int(part[1:-1].split(",")[0][:12]))
            groups[-1] -= last
            last = min(last * least, 10**12)
        else:
            last = groups.pop() if part == ")" and len(groups) > 1 else 1
        groups[-1] += last
    return max(sum(groups), len(pattern))


_ASCII = bytes(range(128))
_seen: set[str] = set()
_stand_ins: dict[str, str] = {}


def with_stand_ins(text: str) -> str:
    """Swap each character that `regex` does not class as Unicode 16 does for one that it does.

    Offsets stay the same, so matches on the copy cut the original.
    """
    if text.isascii():
        return text
    wide = text.encode(errors="surrogatepass").translate(None, _ASCII)  # quicker than a set of all
    characters = set(wide.decode(errors="surrogatepass"))
    for character in characters - _seen:
        if not _is_classed_as(character, category(character)):
            _stand_ins[character] = _nearest_of_its_category(character)
        _seen.add(character)
    swaps = {ord(old): _stand_ins[old] for old in characters if old in _stand_ins}
    return text.translate(swaps) if swaps else text


def _nearest_of_its_category(character: str) -> str:
    """A near neighbour most likely falls in the same ranges that a pattern spells out."""
    wanted = category(character)
    for distance in count(1):
        for point in (ord(character) + distance, ord(character) - distance):
            near = chr(point % 0x110000)
            if near in _stand_ins and category(near) == wanted:
                return _stand_ins[near]
            if category(near) == wanted and _is_classed_as(near, wanted):
                return near
    raise AssertionError("unreachable")


def _is_classed_as(character: str, name: str) -> bool:
    return _category_regex(name).match(character) is not None


@cache
def _category_regex(name: str) -> regex.Pattern[str]:
    return regex.compile(rf"\p{{{name}}}")
