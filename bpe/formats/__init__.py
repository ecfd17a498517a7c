"""Vocabulary files, read into and written from a `Definition`."""

from __future__ import annotations

from os import fspath

TYPE_CHECKING = False
if TYPE_CHECKING:
    from os import PathLike

    from bpe.definition import Definition


def is_tokenizer_json(path: str | PathLike[str]) -> bool:
    return fspath(path).lower().endswith(".json")


def save(definition: Definition, path: str | PathLike[str]) -> None:
    """Write the format that the file's name asks for."""
    from pathlib import Path

    from bpe.formats import rank_file, tokenizer_json

    (tokenizer_json if is_tokenizer_json(path) else rank_file).save(definition, Path(path))
