"""Vocabulary files, read into and written from a `Definition`."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from os import PathLike

    from bpe.definition import Definition


def save(definition: Definition, path: str | PathLike[str]) -> None:
    """Write the format that the file's name asks for."""
    from pathlib import Path

    from bpe.formats import rank_file

    rank_file.save(definition, Path(path))
