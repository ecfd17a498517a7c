"""Read files within a limit, and write them whole or not at all."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from bpe.limits import MAX_VOCABULARY_FILE_BYTES, check_limit


def read_vocabulary_file(path: Path) -> bytes:
    check_limit(f"the size of {path}", path.stat().st_size, MAX_VOCABULARY_FILE_BYTES)
    return path.read_bytes()


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a new file that takes the place of `path` only once it is complete and on disk."""
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        with open(path, "wb") as file:
            yield file
        return
    target = path.resolve()
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


def write_file(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def check_writable(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Fail now if a result could not be written later, or would replace an input."""
    if path.is_file() and any(other.exists() and other.samefile(path) for other in inputs):
        raise ValueError(f"cannot write {path}: it is one of the inputs")
    folder = path.resolve().parent
    if path.is_dir():
        raise ValueError(f"cannot write {path}: it is a folder")
    if not folder.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(folder, os.W_OK):
        raise ValueError(f"cannot write {path}: the folder is read-only")
