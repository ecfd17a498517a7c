"""The parts of a tokenizer.json that we read, as records whose types msgspec checks."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, TypeVar

import msgspec

from bpe.base.limits import MAX_STEPS, check_limit
from bpe.formats.files import Json
from bpe.text.shapes import FROM_ONIGURUMA

Record = TypeVar("Record")
Character = Annotated[str, msgspec.Meta(min_length=1, max_length=1)]


class Document(msgspec.Struct):
    model: Json
    version: str = "1.0"
    added_tokens: list[Json] = []
    normalizer: Json | None = None
    piece_normalizer: Json | None = None
    pre_tokenizer: Json | None = None
    post_processor: Json | None = None
    decoder: Any = None
    truncation: Any = None
    padding: Json = {}


class Model(msgspec.Struct):
    vocab: Any  # merge_list.py reads these two
    merges: Any
    unk_token: str | None = None
    fuse_unk: bool = False
    byte_fallback: bool = False
    ignore_merges: bool = False
    byte_level: bool = False


class AddedTokenEntry(msgspec.Struct):
    content: str
    single_word: bool = False
    lstrip: bool = False
    rstrip: bool = False
    normalized: bool = False
    special: bool = False


class _Regex(msgspec.Struct):
    pattern: str
    syntax: Literal["oniguruma", "fancy_regex"]


class Delimiter(msgspec.Struct, rename="pascal"):
    """What a Split or a Replace looks for."""

    string: str | None = None
    regex: str | _Regex | None = None

    def as_regex(self) -> str:
        """Return it in our dialect."""
        if self.string is not None:
            return literal(self.string)
        regex = self.regex
        if regex is None:
            raise ValueError('a pattern has neither "String" nor "Regex"')
        if isinstance(regex, str) and regex in FROM_ONIGURUMA:  # the parser is slow to import
            return FROM_ONIGURUMA[regex]
        from bpe.text.regexes.oniguruma import from_oniguruma, to_oniguruma

        if isinstance(regex, _Regex):
            # fancy_regex is our own dialect. The way there and back refuses what we might misread.
            regex = regex.pattern if regex.syntax == "oniguruma" else to_oniguruma(regex.pattern)
        return from_oniguruma(regex)

    @staticmethod
    def of_regex(regex: str) -> Json:
        from bpe.text.regexes.oniguruma import to_oniguruma

        return {"Regex": to_oniguruma(regex)}


def literal(text: str) -> str:
    """Return a regex that matches this text."""
    return "".join(c if c.isalnum() else rf"\x{{{ord(c):X}}}" for c in text)


def parsed(value: object, kind: type[Record], what: str) -> Record:
    """Check and convert a JSON value. In an object, null is the same as no field."""
    if isinstance(value, dict):
        value = {key: field for key, field in value.items() if field is not None}
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise ValueError(f"{what} is malformed: {error}") from None


def all_parsed(values: list[Json], kind: type[Record], what: str) -> list[Record]:
    """There may be thousands, so each is taken alone only if one holds a null or a fault."""
    try:
        return msgspec.convert(values, list[kind])  # type: ignore[valid-type]
    except msgspec.ValidationError:
        return [parsed(value, kind, what) for value in values]


def members(stage: Json | None, list_key: str) -> list[tuple[str, Json]]:
    """Return the type and the settings of each step of a stage, however its sequences nest."""

    def flattened(step: Json) -> Iterator[tuple[str, Json]]:
        kind = parsed(step.get("type"), str, f'the "type" of one of the {list_key}')[:40]
        if kind != "Sequence":
            yield kind, step
        else:
            for member in parsed(step.get(list_key), list[Json], f'"{list_key}"'):
                yield from flattened(member)

    found = [] if stage is None else list(flattened(stage))
    check_limit(f"the number of {list_key}", len(found), MAX_STEPS)
    return found


def as_stage(steps: list[Json], list_key: str) -> Json | None:
    """Undo `members`."""
    return {"type": "Sequence", list_key: steps} if len(steps) > 1 else next(iter(steps), None)


def unsupported(what: str) -> ValueError:
    return ValueError(f"{what} is not supported")
