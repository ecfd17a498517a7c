"""`load_encoding`: an encoding from whatever names one."""

from collections.abc import Mapping
from hashlib import sha256
from os import PathLike, fspath
from pathlib import Path

from bpe import published
from bpe.core import Encoding
from bpe.definition import Definition, specials
from bpe.formats import rank_file
from bpe.formats.files import read_vocabulary_file
from bpe.model import PrivateTokenizerError, UnknownModelError, encoding_for_model
from bpe.patterns import NAMED, Pattern
from bpe.registry import get_encoding, list_encoding_names, published_definition
from bpe.vocabulary import Vocabulary

_PUBLISHED_BY_HASH = {pin: name for name, pin in published.RANK_FILE_SHA256.items()}


def load_encoding(
    source: str | PathLike[str],
    pattern: str | None = None,
    special_tokens: Mapping[str, int] | None = None,
    *,
    engine: str | None = None,
) -> Encoding:
    """Load an encoding by its name, a model's name, or a file.

    `pattern` and `special_tokens` replace the source's own. A rank file that neither `save`
    wrote nor a publisher ships needs `pattern`.
    """
    if source not in published.ENCODINGS and (
        isinstance(source, PathLike) or Path(source).is_file()
    ):
        definition = _read_rank_file(Path(source), pattern)
    else:
        encoding = _named(fspath(source), engine)
        if pattern is None and special_tokens is None:
            return encoding
        definition = encoding.definition
    return Encoding.from_definition(_overridden(definition, pattern, special_tokens), engine)


def _named(name: str, engine: str | None) -> Encoding:
    if name in published.ENCODINGS or name in list_encoding_names():
        return get_encoding(name, engine=engine)
    try:
        return encoding_for_model(name, engine=engine)
    except PrivateTokenizerError:
        raise
    except UnknownModelError:
        names = ", ".join(list_encoding_names())
        raise ValueError(f"{name} is no file, no known model and no encoding ({names})") from None


def _overridden(
    old: Definition, pattern: str | None, special_tokens: Mapping[str, int] | None
) -> Definition:
    added = old.added_tokens
    if special_tokens is not None:
        added = [token for token in added if not token.special] + specials(special_tokens)
    new_pattern = old.pattern if pattern is None else Pattern.named(pattern)
    return Definition(
        old.name, old.vocabulary, new_pattern, added, old.normalizer, old.prefix_space
    )


def _read_rank_file(path: Path, pattern: str | None) -> Definition:
    data = read_vocabulary_file(path)
    saved = rank_file.read_settings(path)
    digest = sha256(data).hexdigest()
    if digest in _PUBLISHED_BY_HASH and digest not in saved:
        return published_definition(_PUBLISHED_BY_HASH[digest], data)
    ranks = rank_file.parse(data, path)
    if digest not in saved:  # an editor may have changed the layout and nothing else
        data = rank_file.dump(ranks)
        digest = sha256(data).hexdigest()
    if settings := saved.get(digest):
        tokens = specials(settings["special_tokens"])
        regex = settings["pattern"]
        return Definition(settings["name"], Vocabulary.from_ids(ranks), Pattern(regex), tokens)
    if digest in _PUBLISHED_BY_HASH:
        return published_definition(_PUBLISHED_BY_HASH[digest], data)
    if pattern is None:
        beside = rank_file.settings_path(path)
        cause = f"{beside} was saved with other ranks" if saved else f"there is no {beside}"
        raise ValueError(
            f"{path} needs a pattern: a rank file holds none, and {cause}. "
            f"Pass pattern= or --pattern: {', '.join(NAMED)} or a regex"
        )
    return Definition(path.stem, Vocabulary.from_ids(ranks), Pattern.named(pattern))
