"""The tokenizers that `verify` checks against. None of them ever produces our result."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from bpe.checking import libraries
from bpe.core import Encoding
from bpe.formats import signs
from bpe.formats.files import VocabularyFile, is_sentencepiece
from bpe.spec.definition import Definition


class _Library(NamedTuple):
    # It gets the encoding, its file if the library reads that format, and `special`.
    encoder: Callable[[Encoding, Path | None, bool], libraries.Encode]
    module: str | None = None
    needs: str | None = None  # the only kind of file that it can check


_LIBRARIES = {
    "tiktoken": _Library(libraries.with_tiktoken),
    "tokenizers": _Library(libraries.with_tokenizers, "tokenizers"),
    "sentencepiece": _Library(libraries.with_sentencepiece, "sentencepiece", "a .model"),
    "mistral-common": _Library(libraries.with_mistral_common, "mistral_common", "a tekken.json"),
    "llama.cpp": _Library(libraries.with_llama_cpp, needs="a GGUF"),
    "reference": _Library(libraries.with_reference),
}
ORACLES = tuple(_LIBRARIES)


class OracleError(Exception):
    """The other tokenizer failed on a text."""


class Oracle:
    def __init__(self, name: str, encode: Callable[[str], list[int]]) -> None:
        self.name = name
        self._encode = encode

    def encode(self, text: str) -> list[int]:
        try:
            return self._encode(text)
        except (KeyboardInterrupt, MemoryError):
            raise
        except BaseException as error:  # a Rust panic is no Exception
            raise OracleError(f"{type(error).__name__}: {error}") from error


def make_oracle(encoding: Encoding, name: str | None, special: bool) -> Oracle:
    if name and name not in ORACLES:
        raise ValueError(f"cannot verify against {name!r}; choose one of {', '.join(ORACLES)}")
    origin = encoding.definition.origin
    path = Path(origin) if origin and Path(origin).is_file() else None  # a pipe is empty by now
    own = _library_of(VocabularyFile(path)) if path else None
    name = name or _default_oracle(encoding.definition, own)
    library = _LIBRARIES[name]
    if library.needs and name != own:
        raise ValueError(f"{name} can check only a vocabulary as it was read from {library.needs}")
    if advice := _how_to_install(name):
        raise ImportError(f"{name} is not installed; {advice}")
    return Oracle(name, library.encoder(encoding, path if name == own else None, special))


def _library_of(file: VocabularyFile) -> str:
    if signs.is_gguf(file):
        return "llama.cpp"
    if signs.is_tekken(file):
        return "mistral-common"
    if file.is_json:
        return "tokenizers"
    return "sentencepiece" if is_sentencepiece(file.data) else "tiktoken"


def _default_oracle(definition: Definition, own: str | None) -> str:
    name = own or _library_for_a_copy(definition)
    if name and not _how_to_install(name):
        return name
    cause = f"{name} is not installed" if name else f"no other library can hold {definition.name}"
    message = f"{cause}, so this compares only with bpe's reference engine"
    warnings.warn(message, RuntimeWarning, stacklevel=4)
    return "reference"


def _library_for_a_copy(definition: Definition) -> str | None:
    """A vocabulary that was trained or changed has no file, so a library gets our copy of it."""
    from bpe.formats.conversion import check_ranks_can_express
    from bpe.formats.huggingface.tokenizer_json import dump

    if definition.vocabulary.merges is None:
        with suppress(ValueError):
            check_ranks_can_express(definition)
            return "tiktoken"
    with suppress(ValueError):
        dump(definition)
        return "tokenizers"
    return None


def _how_to_install(name: str) -> str | None:
    """Return None if the library is there."""
    if name == "llama.cpp":
        from bpe.checking.llama_cpp import find_library

        try:
            find_library()
        except FileNotFoundError as error:
            return str(error)
    module = _LIBRARIES[name].module
    return f"run `pip install {name}`" if module and not find_spec(module) else None
