"""The tokenizers that `verify` checks against. None of them ever produces our result."""

from collections.abc import Callable
from functools import partial

from bpe.core import Encoding

ORACLES = ("tiktoken", "reference")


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
    name = name or "tiktoken"
    if name not in ORACLES:
        raise ValueError(f"cannot verify against {name!r}; choose {' or '.join(ORACLES)}")
    other = (
        encoding.to_tiktoken()
        if name == "tiktoken"
        else Encoding.from_definition(encoding.definition, "python")
    )
    # tiktoken's encode reports a regex failure as an error, where encode_ordinary panics.
    allowed = encoding.special_tokens_set if special else set()
    return Oracle(name, partial(other.encode, allowed_special=allowed, disallowed_special=()))
