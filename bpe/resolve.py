"""`load_encoding` and `load_model`: an encoding from whatever names one."""

import warnings
from collections.abc import Mapping
from os import PathLike, path
from pathlib import Path

from bpe.catalog.model_names import ONLY_PROVIDERS, PROVIDERS
from bpe.core import Encoding
from bpe.formats import known_files
from bpe.formats.file_names import ENDINGS
from bpe.model import (
    MODEL_TO_ENCODING,
    TokenizerUnavailableError,
    UnknownModelError,
    encoding_for_model,
    encoding_name_for_model,
)
from bpe.registry import get_encoding, list_encoding_names
from bpe.spec.added_tokens import specials
from bpe.spec.definition import Definition
from bpe.text.splitting import Pattern

# These providers publish models too, and a repository holds more than its name's tokenizer.
_PROVIDERS_OWN_MODELS = ("google/gemma", "openai/gpt-oss")


def load_encoding(
    source: str | PathLike[str],
    pattern: str | None = None,
    special_tokens: Mapping[str, int] | None = None,
    *,
    engine: str | None = None,
) -> Encoding:
    """Load an encoding by its name, a model's name, a file, a model's folder or a hub id.

    `pattern` and `special_tokens` replace the source's own. A rank file that neither `save`
    wrote nor a publisher ships needs `pattern`.
    """
    found = _find(source, pattern, engine)
    if pattern is None and special_tokens is None:
        return found if isinstance(found, Encoding) else Encoding.from_definition(found, engine)
    definition = found.definition if isinstance(found, Encoding) else found
    return Encoding.from_definition(_overridden(definition, pattern, special_tokens), engine)


def load_model(name: str, *, engine: str | None = None) -> Encoding:
    """Load what `-m` names: a model as `encoding_for_model` knows it, or any hub id."""
    owner, slash, _ = name.lower().partition("/")
    if not slash or owner in ONLY_PROVIDERS or name in MODEL_TO_ENCODING:
        return encoding_for_model(name, engine=engine)
    if encoding := _named(name, engine):
        return encoding
    from bpe.catalog import hub

    if hub.is_hub_id(name) and not path.exists(name):
        return _repository_or_model(name, engine)
    return encoding_for_model(name, engine=engine)


def _repository_or_model(name: str, engine: str | None) -> Encoding:
    """`owner/name` is a repository. Failing that, it may be a provider and a model that we know."""
    from bpe import open_models
    from bpe.catalog import hub

    publishers = set() if "@" in name else _publishers(name)
    is_publishers = name.lower().partition("/")[0] in publishers
    is_users_own = publishers and open_models.is_users_own(name, or_file=is_publishers)
    if is_users_own and not hub.is_on_this_machine(name):
        return encoding_for_model(name, engine=engine)
    try:
        return open_models.load_repository(name, engine, retries=not publishers)
    except (OSError, ImportError) as error:
        failure = error
    if not publishers or (isinstance(failure, hub.GatedRepositoryError) and not is_publishers):
        start = "" if publishers else f"{name} is no known model, and "
        raise TokenizerUnavailableError(f"{start}{failure}") from None
    try:
        encoding = encoding_for_model(name, engine=engine)
    except OSError as error:
        raise TokenizerUnavailableError(f"{failure}. {error}") from None
    is_expected = isinstance(failure, hub.NoSuchRepositoryError) or (
        is_publishers and isinstance(failure, hub.HubNotAskedError | ImportError)
    )
    if not is_expected:
        outcome = f"using the tokenizer of {encoding.name}: the name looks like that model's"
        warnings.warn(hub.IncompleteModelWarning(outcome, failure), stacklevel=3)
    return encoding


def _publishers(model: str) -> set[str]:
    """Return the names on the hub of whoever made a known model."""
    from bpe import open_models
    from bpe.catalog.google_files import GOOGLE_FILES

    if found := open_models.look_up(model):
        return {"google" if found[1] in GOOGLE_FILES else found[1].lower().partition("/")[0]}
    try:
        encoding_name_for_model(model)
    except UnknownModelError:
        return set()
    return {"openai", "openai-community"}


def _find(
    source: str | PathLike[str], pattern: str | None, engine: str | None
) -> Encoding | Definition:
    if isinstance(source, str):
        if source in known_files.ENCODINGS:
            return get_encoding(source, engine=engine)
        if not path.exists(source) and (encoding := _named(source, engine)):
            return encoding
    from bpe.formats import table as formats

    if isinstance(source, PathLike) or path.isfile(source):
        return formats.read(Path(source), pattern)
    if path.exists(source):  # any folder may happen to bear a model's name
        named = None if formats.file_in(Path(source)) else _named(source, engine)
        return named or formats.read(Path(source), pattern)
    from bpe.catalog import hub

    if hub.is_hub_id(source) and not _starts_in_a_folder(source):
        try:
            file = hub.tokenizer_file(source)
        except OSError as error:
            raise type(error)(f"there is no file or folder {source}, and {error}") from None
        return formats.read(file, pattern, source)
    if "/" in source or path.sep in source:
        raise ValueError(f"{source} is no file, no folder and no known model")
    names = ", ".join(list_encoding_names())
    raise ValueError(f"{source} is no file, no known model and no encoding ({names})")


def _starts_in_a_folder(name: str) -> bool:
    return "/" in name and path.isdir(name.partition("/")[0] or "/")


def _named(name: str, engine: str | None) -> Encoding | None:
    if name in list_encoding_names():
        return get_encoding(name, engine=engine)
    # Any other owner's repository has its own tokenizer, whatever model its name resembles.
    owner, slash, _ = name.partition("/")
    if (slash and owner.lower() not in PROVIDERS) or name.endswith(ENDINGS):
        return None
    if name.lower().startswith(_PROVIDERS_OWN_MODELS):
        from bpe.catalog import hub

        if hub.is_hub_id(name):
            return _repository_or_model(name, engine)
    try:
        return encoding_for_model(name, engine=engine)
    except UnknownModelError as error:
        if type(error) is not UnknownModelError:  # the model is known, and the error says more
            raise
        return None


def _overridden(
    definition: Definition, pattern: str | None, special_tokens: Mapping[str, int] | None
) -> Definition:
    if pattern is not None:
        steps = [step for step in definition.before_split if not step.is_part_of_pattern]
        definition = definition.replace(pattern=Pattern.named(pattern), before_split=tuple(steps))
    if special_tokens is not None:
        kept = tuple(token for token in definition.added_tokens if not token.special)
        definition = definition.replace(added_tokens=kept + specials(special_tokens))
    return definition
