r"""Translate regexes between tiktoken's dialect and Oniguruma's, which tokenizer.json uses.

The two look alike and read some things differently. Whatever is not known to survive the
translation is refused.

>>> print(to_oniguruma(r"\p{N}{1,3}+|\s+$"))
(?>\p{N}{1,3})|\s+\z
>>> print(from_oniguruma(r"\p{N}{1,3}+|\s+$"))
(?:\p{N}{1,3})+|\s+(?=\n|\z)
"""

import re

from bpe import regex_syntax
from bpe.limits import MAX_PATTERN_LENGTH, check_limit
from bpe.patterns import CL100K, GPT2

_JOINERS = r"\x{200C}\x{200D}"  # word characters to tiktoken, and not to Oniguruma
_FRACTIONS = r"\x{B2}\x{B3}\x{B9}\x{BC}-\x{BE}"  # the reverse, but only outside a class
_GROUPS = ("(", "(?:", "(?i:", "(?-i:", "(?>")
_LOOKAROUNDS = ("(?=", "(?!", "(?<=", "(?<!")
_ANCHORS = ("^", "$", r"\A", r"\z", r"\Z", r"\b", r"\B")
_SAME_ESCAPE = re.compile(r"\\(?:[sSdDtnrfva]|x[0-7][0-9a-fA-F]|u[0-9a-fA-F]{4}|[ -/:;=?@\[-`{-~])")
_CATEGORY = re.compile("L[ultmo]?|M[nce]?|N[dlo]?|P[cdseifo]?|S[mcko]?|Z[slp]?|C[cfon]?")
# Ignoring case, Oniguruma also matches ß and the ligatures with these.
_LIGATURES = ("ss", "st", "ff", "fi", "fl")


def from_oniguruma(regex: str) -> str:
    # What we write for these comes back as it was, so that the compiled splitter knows it.
    ours = {to_oniguruma(known): known for known in (GPT2, CL100K)}
    return ours.get(regex) or _FromOniguruma().translate(regex)


def to_oniguruma(regex: str) -> str:
    return _ToOniguruma().translate(regex)


class _UntranslatableError(Exception):
    pass


class _Group:
    """The translation of a group so far, and which of its items can match the empty string."""

    def __init__(self, opening: str) -> None:
        self.opening = opening
        self.finished = ""  # the alternatives before this one
        self.has_empty_alternative = False
        self.items: list[tuple[str, bool]] = []

    def end_alternative(self, ending: str) -> None:
        self.finished += "".join(text for text, _ in self.items) + ending
        self.has_empty_alternative |= all(can_be_empty for _, can_be_empty in self.items)
        self.items = []


class _Translator:
    spellings: dict[str, str]
    spellings_in_class: dict[str, str]

    def translate(self, regex: str) -> str:
        check_limit("the length of the pattern", len(regex), MAX_PATTERN_LENGTH)
        try:
            return self._translate(regex)
        except _UntranslatableError as error:
            raise ValueError(
                f"the pattern {regex[:80]!r} uses {error}, "
                "which regex libraries do not all read alike"
            ) from None

    def _translate(self, regex: str) -> str:
        groups = [_Group("")]
        letter = ""
        for number, (part, ignore_case) in enumerate(regex_syntax.parts(regex)):
            group = groups[-1]
            if group.opening.startswith("(?<"):
                _check_in_lookbehind(part)
            if part == "(?i)" and number == 0:
                group.opening = part
            elif part[0] == "(":
                opening = "(?:" if re.fullmatch(r"\(\?P?<\w+>", part) else part
                if opening not in _GROUPS + _LOOKAROUNDS:
                    raise _UntranslatableError(part)
                groups.append(_Group(opening))
            elif part == ")" and len(groups) > 1:
                groups.pop().end_alternative(")")
                can_be_empty = group.has_empty_alternative or group.opening in _LOOKAROUNDS
                groups[-1].items.append((group.opening + group.finished, can_be_empty))
            elif part == "|":
                group.end_alternative("|")
                letter = ""
            elif regex_syntax.is_repeat(part):
                if not group.items or group.items[-1][1]:
                    raise _UntranslatableError(f"{part} after something that can be empty")
                repeated, can_be_empty = self.repeat(
                    group.items.pop()[0], part.replace("{,", "{0,")
                )
                group.items.append((repeated, can_be_empty))
            else:
                if ignore_case:
                    _check_ignoring_case(letter, part)
                letter = part if ignore_case else ""
                group.items.append((self._atom(part), part in _ANCHORS))
        if len(groups) > 1:
            raise ValueError(f"the pattern {regex[:80]!r} is not a valid regex: missing )")
        groups[0].end_alternative("")
        return groups[0].opening + groups[0].finished

    def _atom(self, part: str) -> str:
        if not regex_syntax.opens_class(part[0]):
            return self.spellings.get(part) or self._character(r"\{" if part == "{" else part)
        members = regex_syntax.tokens(part)
        for member, following, third in zip(members, members[1:], [*members[2:], ""], strict=False):
            if member + following in ("--", "~~") or member.endswith(":]"):
                raise _UntranslatableError(member if len(member) > 1 else member * 2)
            if following == "-" and third != "]" and re.match(r"\\[sSdDwWhHpP]", member):
                raise _UntranslatableError(f"{member}- in a class")
        return "".join(self.spellings_in_class.get(m) or self._character(m) for m in members)

    def _character(self, token: str) -> str:
        if token[0] != "\\" or _SAME_ESCAPE.fullmatch(token) or token in (r"\A", r"\z"):
            return token
        if named := re.fullmatch(r"\\([pP])\{(\^?)(\w+)\}", token):
            if _is_category_or_script(named[3]):
                return rf"\{named[1].swapcase() if named[2] else named[1]}{{{named[3]}}}"
        elif re.fullmatch(r"\\x\{[0-9a-fA-F]{1,6}\}", token):
            return token
        return self.escape(token)

    def escape(self, token: str) -> str:
        """Translate an escape that only one dialect has."""
        raise _UntranslatableError(token)

    def repeat(self, item: str, repeat: str) -> tuple[str, bool]:
        """Return the repeated item, and whether that can be empty."""
        return item + repeat, repeat.startswith(("?", "*", "{0"))


def _word_spellings(word: str) -> dict[str, str]:
    is_word = f"[{word}]"
    return {
        r"\w": is_word,
        r"\W": f"[^{word}]",
        r"\b": f"(?:(?<={is_word})(?!{is_word})|(?<!{is_word})(?={is_word}))",
        r"\B": f"(?:(?<={is_word})(?={is_word})|(?<!{is_word})(?!{is_word}))",
    }


class _FromOniguruma(_Translator):
    def __init__(self) -> None:
        word = rf"\w&&[^{_JOINERS}]"
        anywhere = {r"\h": "[0-9a-fA-F]", r"\H": "[^0-9a-fA-F]", r"\<": "<", r"\>": ">"}
        self.spellings_in_class = anywhere | {r"\w": f"[{word}]", r"\W": rf"[\W{_JOINERS}]"}
        self.spellings = anywhere | _word_spellings(f"[{word}]{_FRACTIONS}")
        self.spellings |= {"^": r"(?:\A|(?<=\n)(?!\z))", "$": r"(?=\n|\z)", r"\Z": r"(?=\n?\z)"}

    def repeat(self, item: str, repeat: str) -> tuple[str, bool]:
        # Oniguruma reads these as two repeats. tokenizers 1.0 follows it only in the first.
        if repeat.endswith("}+") and not repeat.startswith("{0"):
            return f"(?:{item}{repeat[:-1]})+", False
        if re.fullmatch(r"\{.*\}\+|\{[0-9]+\}\?", repeat):
            raise _UntranslatableError(repeat)
        return super().repeat(item, repeat)


class _ToOniguruma(_Translator):
    def __init__(self) -> None:
        words = _word_spellings(rf"\w{_JOINERS}")
        self.spellings_in_class = {escape: words[escape] for escape in (r"\w", r"\W")}
        self.spellings = words | {"^": r"\A", "$": r"\z"}

    def escape(self, token: str) -> str:
        if re.fullmatch(r"\\[pP][LMNPSZC]", token):
            return f"{token[:2]}{{{token[2]}}}"
        if point := re.fullmatch(r"\\[xuU]\{?([0-9a-fA-F]{1,6})\}?", token):
            return rf"\x{{{point[1]}}}"  # a bare \xe9 would be a byte there
        return super().escape(token)

    def repeat(self, item: str, repeat: str) -> tuple[str, bool]:
        if re.fullmatch(r"\{[0-9]+\}\?", repeat):
            return super().repeat(item, repeat[:-1])
        if repeat.endswith("}+"):
            inner, can_be_empty = super().repeat(item, repeat[:-1])
            return f"(?>{inner})", can_be_empty
        return super().repeat(item, repeat)


def _check_in_lookbehind(part: str) -> None:
    if part[0] == "(" or part in _ANCHORS or regex_syntax.is_repeat(part):
        raise _UntranslatableError(f"{part} in a lookbehind")


def _check_ignoring_case(previous: str, part: str) -> None:
    """The libraries agree on the cases of ASCII letters, taken one at a time."""
    if (previous + part).lower() in _LIGATURES:
        raise _UntranslatableError(f"{previous + part} while ignoring case")
    for token in regex_syntax.tokens(part):
        if not token.isascii() or re.match(r"\\[pPxuUwWSDHbB]", token):
            raise _UntranslatableError(f"{token} while ignoring case")


def _is_category_or_script(name: str) -> bool:
    if _CATEGORY.fullmatch(name):
        return True
    import regex

    for kind in ("General_Category", "Script"):
        try:
            regex.compile(rf"\p{{{kind}={name}}}")
        except regex.error:
            continue
        return True
    return False
