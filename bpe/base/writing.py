"""The one way to write files: check first, write a draft, and rename it once it is whole."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from bpe.base.claims import AnyPath, claim_output
from bpe.base.drafts import cleaning_up, draft_beside, remove

PREVIOUS = ".bpe-previous"  # in a folder whose files are being replaced; see file_sets.py


def check_output(name: AnyPath, *, is_own: bool = False) -> Path:
    """Claim a file, and fail now if it could not be written once the work is done."""
    path = Path(name)
    if os.fspath(name).endswith(("/", os.sep)) or os.path.isdir(path):
        raise ValueError(f"cannot write {name}: it is a folder; name a file in it")
    claim_output(path, is_own=is_own)
    if os.path.exists(path) and not os.access(path, os.W_OK):
        raise ValueError(f"cannot write {path}: it is read-only")
    if not is_pipe_or_device(path):
        if not _target(path).parent.is_dir():
            raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
        with draft_beside(_target(path)) as draft, errors_naming(path, draft):
            draft.touch()  # only a try shows what the file system allows
    return path


def is_pipe_or_device(path: Path) -> bool:
    try:
        mode = os.stat(path).st_mode
    except (FileNotFoundError, NotADirectoryError):
        return False
    return not (stat.S_ISREG(mode) or stat.S_ISDIR(mode))


@contextmanager
def replacing(path: Path, *, follows_links: bool = True) -> Iterator[BinaryIO]:
    """Yield a new file that takes the place of `path` only once it is complete and on disk."""
    if is_pipe_or_device(path):
        try:
            with errors_naming(path, path), open(path, "wb") as file:
                yield file
        except BrokenPipeError:
            raise OSError(f"{path} was closed by its reader before all was written") from None
        return
    target = _target(path) if follows_links else path
    with draft_beside(target) as draft, errors_naming(path, draft):
        with open(draft, "xb") as file:
            with suppress(FileNotFoundError):
                draft.chmod(stat.S_IMODE(os.stat(target).st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)


def write_file(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Yield a draft folder. At the end the new or empty `folder` gets all its files, or none."""
    claim_output(folder)
    new_folders = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
    made: list[Path] = []

    def undo() -> None:
        for path in made:
            remove(path)
        for path in new_folders:
            with suppress(OSError):
                path.rmdir()

    draft = folder / ".bpe-draft"  # always the same name, so that a second writer finds it taken
    with cleaning_up(undo), errors_naming(folder, draft):
        folder.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            draft.mkdir()
            made.append(draft)
        if not made or os.listdir(folder) != [draft.name]:
            raise ValueError(f"{folder} is not empty, and its files would mix with the new ones")
        yield draft
        for name in os.listdir(draft):
            made.append(folder / name)
            os.rename(draft / name, folder / name)
        draft.rmdir()
        made.clear()
        new_folders.clear()


def _target(path: Path) -> Path:
    """A link stays a link, and the file that it points to is replaced."""
    return Path(os.path.realpath(path))


@contextmanager
def errors_naming(path: Path, draft: Path) -> Iterator[None]:
    """Users know their own name for a file, and not its draft's."""
    try:
        yield
    except OSError as error:
        if error.errno and str(error.filename or draft).startswith(str(draft)):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
