"""Each format's own library, set up to encode. It reads the file itself, so our mistakes show."""

import json
import re
import warnings
from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from bpe.base.real_tiktoken import real_encoding
from bpe.core import Encoding
from bpe.formats.files import Json, VocabularyFile
from bpe.spec.added_tokens import AddedToken
from bpe.spec.definition import Definition
from bpe.text.characters import WHITESPACE, mend_surrogates

Encode = Callable[[str], list[int]]


def with_tiktoken(encoding: Encoding, path: Path | None, special: bool) -> Encode:
    """`path` is that of Kimi's ranks. Its pattern and special tokens are in no such file."""
    other = encoding.to_tiktoken()
    if path:
        rows = map(bytes.split, path.read_bytes().splitlines())
        ranks = {b64decode(token): int(rank) for token, rank in filter(None, rows)}
        other = real_encoding(other.name, other._pat_str, ranks, other._special_tokens)
    # tiktoken's encode reports a regex failure as an error, where encode_ordinary panics.
    allowed = encoding.special_tokens_set if special else set()
    return partial(other.encode, allowed_special=allowed, disallowed_special=())


def with_reference(encoding: Encoding, path: Path | None, special: bool) -> Encode:
    other = Encoding.from_definition(encoding.definition, "python")
    return partial(other.encode, allowed_special="all" if special else set(), disallowed_special=())


def with_tokenizers(encoding: Encoding, path: Path | None, special: bool) -> Encode:
    import tokenizers

    from bpe.formats.huggingface import tokenizer_json
    from bpe.formats.huggingface.gpt2_files import as_tokenizer_json

    definition = encoding.definition
    compiles = hasattr(tokenizers.Tokenizer, "compile")  # from release 1.0 on
    document = path and as_tokenizer_json(VocabularyFile(path))
    if document and document.get("version") == "2.0" and not compiles:
        message = "tokenizers before 1.0 cannot read format 2.0, so it gets bpe's copy in 1.0"
        warnings.warn(message, RuntimeWarning, stacklevel=4)
        document = None
    if document:
        document = _with_tokens_of_its_folder(document, definition)
    text = json.dumps(document) if document else tokenizer_json.dump(definition).decode()
    options = {"add_special_tokens": False}
    try:
        tokenizer: Any = tokenizers.Tokenizer.from_str(text)
        if compiles:
            tokenizer = tokenizer.compile()
            options["encode_special_tokens"] = not special
        else:
            tokenizer.encode_special_tokens = not special
    except Exception as error:  # it raises nothing narrower
        raise ValueError(f"tokenizers cannot load {definition.name}: {error}") from None
    return lambda text: tokenizer.encode(mend_surrogates(text), **options).ids


def _with_tokens_of_its_folder(document: Json, definition: Definition) -> Json:
    """tokenizers reads only the one file, so it is told what the files beside that add."""
    from bpe.formats.huggingface.tokenizer_json import added_token_entry, from_json

    of_the_file = set(from_json(document, definition.name).added_tokens)
    others = [added_token_entry(t) for t in definition.added_tokens if t not in of_the_file]
    entries = {entry["content"]: entry for entry in (*document.get("added_tokens", ()), *others)}
    return document | {"added_tokens": list(entries.values())} if others else document


def with_sentencepiece(encoding: Encoding, path: Path | None, special: bool) -> Encode:
    from sentencepiece import SentencePieceProcessor

    try:
        other = SentencePieceProcessor(model_file=str(path))
    except Exception as error:  # which one depends on the release
        raise ValueError(f"sentencepiece cannot load {path}: {error}") from None

    def id_of(token: AddedToken) -> int:
        found = other.piece_to_id(token.text)
        return found if other.is_control(found) else token.id

    return _around_added_tokens(encoding.definition, special, other.encode, id_of)


def with_mistral_common(encoding: Encoding, path: Path | None, special: bool) -> Encode:
    from mistral_common.tokens.tokenizers.tekken import Tekkenizer

    try:
        other = Tekkenizer.from_file(str(path))
    except Exception as error:  # it asserts, and looks keys up
        raise ValueError(f"mistral-common cannot load {path}: {error}") from None

    def id_of(token: AddedToken) -> int:
        with suppress(ValueError):
            return other.get_special_token(token.text)
        return token.id

    encode = partial(other.encode, bos=False, eos=False)
    return _around_added_tokens(encoding.definition, special, encode, id_of)


def with_llama_cpp(encoding: Encoding, path: Path | None, special: bool) -> Encode:
    from bpe.checking.llama_cpp import llama_cpp_encoder

    return llama_cpp_encoder(str(path), special)


def _around_added_tokens(
    definition: Definition, special: bool, encode: Encode, id_of: Callable[[AddedToken], int]
) -> Encode:
    """For a library that finds no special token in text, nor one that the model's folder adds."""
    tokens = [t for t in definition.added_tokens if not t.is_normal and (special or not t.special)]
    by_text = {token.text: token for token in tokens}
    longest_first = sorted(by_text, key=len, reverse=True)
    any_token = re.compile("(" + ("|".join(map(re.escape, longest_first)) or "(?!)") + ")")

    def encode_around(text: str) -> list[int]:
        parts, ids = any_token.split(mend_surrogates(text)), []
        found = [None, *map(by_text.get, parts[1::2]), None]
        for before, part, after in zip(found, parts[::2], found[1:], strict=False):
            part = part.lstrip(WHITESPACE) if before and before.rstrip else part
            part = part.rstrip(WHITESPACE) if after and after.lstrip else part
            ids += encode(part) + ([id_of(after)] if after else [])
        return ids

    return encode_around
