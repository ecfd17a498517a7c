"""Read JSON that may have any shape, and name what is wrong with it."""

import codecs
import gc
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from bpe.formats.files import read_vocabulary_file
from bpe.formats.rank_file import disguise

Json = dict[str, Any]
Value = TypeVar("Value")

_KINDS = {dict: "an object", list: "a list", str: "text", bool: "true or false"}


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Put the file's name before the message of any ValueError."""
    try:
        yield
    except RecursionError:
        raise ValueError(f"{path}: it is nested too deeply") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def is_json(path: Path, data: bytes) -> bool:
    start = data[:200].removeprefix(codecs.BOM_UTF8).lstrip()
    return path.suffix.lower() == ".json" or start.startswith(b"{")


def read_object(path: Path, data: bytes | None = None) -> Json:
    data = read_vocabulary_file(path) if data is None else data
    with blaming(path):
        try:
            content = json.loads(data)
        except ValueError as error:
            cause = f"not valid JSON ({error})" if data.strip() else "the file is empty"
            raise ValueError(disguise(data, "JSON") or cause) from None
        return checked(content, dict, "the content")


@contextmanager
def collector_paused() -> Iterator[None]:
    """Each merge may be a list, and looking for cycles among them would slow loading."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def checked(value: object, kind: type[Value], what: str) -> Value:
    if not isinstance(value, kind):
        raise ValueError(f"{what} should be {_KINDS[kind]}, not {json.dumps(value)[:60]}")
    return value


def field(owner: Json, key: str, kind: type[Value], default: Value | None = None) -> Value:
    """Return a field of some kind. Without a default, it must be there."""
    if owner.get(key) is not None:
        return checked(owner[key], kind, f'"{key}"')
    if default is None:
        raise ValueError(f'"{key}" is missing')
    return default
