"""Which files a list of paths stands for."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from bpe.corpus.reading import STANDARD_INPUT, Reading, is_binary

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

    IgnoreRules = list[tuple[Path, GitIgnoreSpec]]

OnSkip = Callable[[Path, str], None]


def find_files(
    paths: Iterable[str | os.PathLike[str]], reading: Reading, on_skip: OnSkip
) -> list[Path]:
    """Expand folders, in order of name. `on_skip` is told of all that is left out, and why.

    A file that is named outright is never left out.
    """
    files: list[Path] = []
    for path in map(Path, paths):
        if path != STANDARD_INPUT and not path.exists():
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
        if path != STANDARD_INPUT and path.is_dir():
            files += _walk(path, _rules_above(path.resolve()), reading, on_skip)
        else:
            files.append(path)
    return files


def _walk(folder: Path, above: IgnoreRules, reading: Reading, on_skip: OnSkip) -> Iterator[Path]:
    real_folder = folder.resolve()
    rules = above + _rules_in(real_folder)
    for path in sorted(folder.iterdir()):
        if path.name == ".git":
            continue
        if _is_ignored(real_folder / path.name, rules):
            on_skip(path, "in .gitignore")
        elif path.is_dir() and path.is_symlink():
            on_skip(path, "link to a folder")
        elif path.is_dir():
            yield from _walk(path, rules, reading, on_skip)
        elif not path.is_file():
            on_skip(path, "not a file")
        elif is_binary(path, reading):
            on_skip(path, "binary")
        else:
            yield path.absolute() if path == STANDARD_INPUT else path


def _rules_in(folder: Path) -> IgnoreRules:
    file = folder / ".gitignore"
    if not file.is_file():
        return []
    from pathspec import GitIgnoreSpec

    lines = file.read_text("utf-8-sig", "surrogateescape").splitlines()
    try:
        return [(folder, GitIgnoreSpec.from_lines(lines))]
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from None


def _rules_above(folder: Path) -> IgnoreRules:
    """Return the rules from the top of the repository down, if the folder is inside one."""
    rules: IgnoreRules = []
    below = folder
    for parent in folder.parents:
        if (below / ".git").exists():
            break
        rules = _rules_in(parent) + rules
        below = parent
    # Whoever names an ignored folder outright wants what is in it.
    is_ignored = any(_is_ignored(path, rules) for path in (folder, *folder.parents))
    return rules if (below / ".git").exists() and not is_ignored else []


def _is_ignored(path: Path, rules: IgnoreRules) -> bool:
    for folder, spec in reversed(rules):  # the nearest .gitignore that has a say decides
        if folder in path.parents:
            name = path.relative_to(folder).as_posix() + "/" * path.is_dir()
            if (verdict := spec.check_file(name).include) is not None:
                return verdict
    return False
