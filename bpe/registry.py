"""Encodings by name: OpenAI's, and those of tiktoken's plugins."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from bpe.core import Encoding
from bpe.engines import choose_engine
from bpe.formats import known_files

_loaded: dict[tuple[str, str], Encoding] = {}


def get_encoding(encoding_name: str, *, engine: str | None = None) -> Encoding:
    """Return a named encoding, such as "o200k_base". Each is loaded once."""
    if not isinstance(encoding_name, str):
        raise ValueError(f"an encoding's name must be a str, not {type(encoding_name).__name__}")
    key = encoding_name, choose_engine(engine)
    if key not in _loaded:
        encoding = _load(*key)
        encoding._reopen = partial(get_encoding, encoding_name, engine=engine)
        # No lock, which a fork could leave held: threads that race agree on the first result.
        _loaded.setdefault(key, encoding)
    return _loaded[key]


def list_encoding_names() -> list[str]:
    return list({**known_files.ENCODINGS, **_plugins()})


def _load(name: str, engine: str) -> Encoding:
    if name in known_files.ENCODINGS:
        from bpe.catalog import local_copies  # it imports hashlib, which is slow

        file, _ = known_files.ENCODINGS[name]
        data = local_copies.find_rank_file(file, [])
        if data is None:
            from bpe.catalog.download import obtain_and_keep

            data = obtain_and_keep(file)
        return Encoding.from_definition(known_files.define(name, data), engine)
    if name in _plugins():
        return Encoding(**_plugins()[name](), engine=engine)
    raise ValueError(f"Unknown encoding {name}. The names are {', '.join(list_encoding_names())}.")


@cache
def _plugins() -> dict[str, Callable[[], dict[str, Any]]]:
    import importlib
    import pkgutil

    try:
        import tiktoken_ext
    except ImportError:
        return {}
    constructors = {}
    for module in pkgutil.iter_modules(tiktoken_ext.__path__):
        if module.name != "openai_public":
            plugin = importlib.import_module(f"tiktoken_ext.{module.name}")
            constructors.update(plugin.ENCODING_CONSTRUCTORS)
    return constructors
