"""Every file format: how it is recognised, read and written. To add one, add a row to FORMATS."""

import gc
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from bpe.base.claims import AnyPath
from bpe.base.writing import PREVIOUS
from bpe.formats import rank_settings, signs
from bpe.formats.file_names import PAIRS, SETTINGS_FILES, TEMPLATE_FOLDER
from bpe.formats.files import VocabularyFile, is_sentencepiece
from bpe.spec.definition import Definition


class Writer(NamedTuple):
    check_outputs: Callable[[AnyPath], list[Path]]  # returns the files that `save` would write
    check_definition: Callable[[Definition], object]  # raises if the format cannot hold it
    save: Callable[[Definition, Path], None]


class Format(NamedTuple):
    name: str
    recognises: Callable[[VocabularyFile], bool]  # by its content, once the rows above have not
    read: Callable[[VocabularyFile], Definition]
    in_a_folder: tuple[str, ...]  # the file's names in a model's folder or repository
    meant_by: str  # a regex for the names, in lower case, that ask for it when saving
    writer: Writer | None = None


def _later(module: str, function: str = "read") -> Callable[..., Any]:
    """Importing every format would take longer than reading a small file of one."""

    def call(*arguments: object) -> Any:
        return getattr(import_module(f"bpe.formats.{module}"), function)(*arguments)

    return call


FORMATS = [
    Format(
        "a GGUF file",
        signs.is_gguf,
        _later("gguf.reading"),
        in_a_folder=(),  # it has no usual name
        meant_by=r".*\.gg(uf|ml)",
    ),
    Format(
        "Mistral's tekken.json",
        signs.is_tekken,
        _later("tekken"),
        in_a_folder=("tekken.json",),
        meant_by=r"tekken.*\.json",
    ),
    Format(
        "a tokenizer.json",
        signs.is_tokenizer_json,
        _later("huggingface.tokenizer_json"),
        in_a_folder=("tokenizer.json",),
        meant_by=r".*\.json",
        writer=Writer(
            _later("huggingface.tokenizer_json", "check_outputs"),
            _later("huggingface.tokenizer_json", "dump"),
            _later("huggingface.tokenizer_json", "save"),
        ),
    ),
    Format(
        "a rank file's settings",
        rank_settings.is_one,
        rank_settings.refuse,
        in_a_folder=(),
        meant_by=r".*\.(tiktoken|model)\.json",
    ),
    Format(
        "GPT-2's pair of files",
        signs.is_of_a_pair,
        _later("huggingface.gpt2_files"),
        in_a_folder=tuple(PAIRS),
        meant_by=r"(.*[-_.])?(merges\.txt|vocab\.bpe|vocab\.json|encoder\.json)",
    ),
    Format(
        "a SentencePiece model",
        lambda file: is_sentencepiece(file.data),
        _later("sentencepiece.model"),
        in_a_folder=(),  # it shares tokenizer.model with the last row, and see `file_in`
        meant_by=r"(spiece|spm|sp|sentencepiece.*)\.model|.*\.(spm|model\.v\d+(m\d+)?)",
    ),
    Format(
        "a rank file, which may be Kimi's",
        lambda file: file.path.name == "tiktoken.model",
        _later("kimi"),
        in_a_folder=(),
        meant_by="(?!)",
    ),
    Format(
        "a rank file",
        lambda file: True,
        _later("rank_file"),
        in_a_folder=("tokenizer.model", "original/tokenizer.model", "tiktoken.model"),
        meant_by=r"(?s).*",
        writer=Writer(
            _later("rank_file", "check_outputs"),
            _later("conversion", "check_ranks_can_express"),
            _later("rank_file", "save"),
        ),
    ),
]
# Where a folder holds several, the first is read.
MODEL_FILES = [*dict.fromkeys(["tokenizer.json", *(n for row in FORMATS for n in row.in_a_folder)])]


def file_in(folder: Path) -> Path | None:
    """A SentencePiece model or a GGUF has no fixed name, so it counts if it is the only one."""
    if usual := next((folder / name for name in MODEL_FILES if (folder / name).is_file()), None):
        return usual
    models = [path for name in ("*.model", "*.model.v*") for path in folder.glob(name)]
    models = models if len(models) == 1 else signs.ggufs_in(folder)
    return models[0] if len(models) == 1 and models[0].is_file() else None


def _why_no_file(folder: Path) -> str:
    if ggufs := signs.ggufs_in(folder):
        return f"holds {len(ggufs)} GGUF models; name one of them, such as {ggufs[0]}"
    return f"holds none of {', '.join(MODEL_FILES)}, and no GGUF"


def read(path: Path, pattern: str | None = None, name: str | None = None) -> Definition:
    """Read a file or a model's folder. `pattern` and `name` are for a file that holds none.

    With `name`, the file is that of a model by this name, and stands for its whole folder.
    """
    folder, is_named_alone = path.parent, name is None
    if (path / PREVIOUS).is_dir():
        message = f"a save to {path} has not finished, so this is what the folder held before"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
        name, path = name or path.absolute().name, path / PREVIOUS
    if path.is_dir():
        folder, is_named_alone = path, False
        if (found := file_in(path)) is None:
            raise ValueError(f"the folder {path} {_why_no_file(path)}")
        path = found
    file = VocabularyFile(path, name or _default_name(path), pattern)
    with collector_paused():
        definition = next(row for row in FORMATS if row.recognises(file)).read(file)
        has_settings = any((folder / n).exists() for n in (*SETTINGS_FILES, TEMPLATE_FOLDER))
        if not has_settings or not _belongs_to_its_folder(path, is_named_alone):
            return definition
        from bpe.formats.huggingface.model_folder import with_folder

        return with_folder(definition, folder, path.name, is_named_alone=is_named_alone)


def _belongs_to_its_folder(path: Path, is_named_alone: bool) -> bool:
    """A file that holds its own settings, or has an unusual name, may lie there by chance."""
    if path.suffix.lower() == ".gguf":
        return False
    if not is_named_alone:
        return True
    is_usual = path.name in (*MODEL_FILES, *PAIRS.values()) or ".model" in path.suffixes
    return is_usual and not rank_settings.settings_path(path).exists()


def _default_name(path: Path) -> str:
    """A name that every model's file has says less than its folder's."""
    is_usual = path.name in (*MODEL_FILES, *PAIRS.values())
    return (is_usual and path.absolute().parent.name) or path.stem


@contextmanager
def collector_paused() -> Iterator[None]:
    """Each merge may be a list, and looking for cycles among them would slow loading and saving."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
