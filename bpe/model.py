"""Which encoding a model uses. Programs may add to the two tables, as they do to tiktoken's."""

from functools import lru_cache

from bpe.catalog.model_names import ONLY_PROVIDERS, plain, split_providers, starts_with
from bpe.core import Encoding
from bpe.registry import get_encoding

_GPT3 = ("ada", "babbage", "curie", "davinci")
_GPT5 = ("gpt-5", *(f"gpt-5.{minor}" for minor in range(1, 7)))
_MODELS = {
    "o200k_base": ["o1", "o3", "o4-mini", "gpt-5", "gpt-4.5", "gpt-4.1", "gpt-4o"],
    "o200k_harmony": ["gpt-oss"],
    "cl100k_base": [
        *("gpt-4", "gpt-3.5", "gpt-3.5-turbo", "gpt-35-turbo", "davinci-002", "babbage-002"),
        *(f"text-embedding-{kind}" for kind in ("ada-002", "3-small", "3-large")),
    ],
    "p50k_base": [
        *("text-davinci-002", "text-davinci-003", "davinci-codex", "cushman-codex"),
        *(f"code-{size}-00{n}" for size in ("davinci", "cushman") for n in (1, 2)),
    ],
    "p50k_edit": ["text-davinci-edit-001", "code-davinci-edit-001"],
    "r50k_base": [
        *_GPT3,
        *(f"text-{size}-001" for size in _GPT3),
        *(f"text-similarity-{size}-001" for size in _GPT3),
        *(f"text-search-{size}-doc-001" for size in _GPT3),
        *(f"code-search-{size}-code-001" for size in _GPT3[:2]),
    ],
    "gpt2": ["gpt2", "gpt-2"],
}
_PREFIXES = {
    "o200k_base": [
        *("o1-", "o3-", "o4-mini-", *_GPT5, "gpt-4.5-", "gpt-4.1-", "gpt-4o-", "chatgpt-4o-"),
        *(f"ft:{model}" for model in ("gpt-4o", "gpt-4.1", "gpt-4.5", *_GPT5, "o4-mini")),
    ],
    "o200k_harmony": ["gpt-oss-"],
    "cl100k_base": [
        *("gpt-4-", "gpt-3.5-turbo-", "gpt-35-turbo-"),
        *("ft:gpt-4", "ft:gpt-3.5-turbo", "ft:davinci-002", "ft:babbage-002"),
    ],
}
MODEL_TO_ENCODING = {model: name for name, models in _MODELS.items() for model in models}
MODEL_PREFIX_TO_ENCODING = {start: name for name, starts in _PREFIXES.items() for start in starts}
_tables_as_last_seen: list[dict[str, str]] = []  # a change to them outdates the cached answers
_OUR_PREFIXES = frozenset(MODEL_PREFIX_TO_ENCODING)
PREFIXES_WITHOUT_PUBLIC_TOKENIZER = ("gpt-6", "ft:gpt-6", "claude")


class UnknownModelError(KeyError):
    """No tokenizer is known for a model."""

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would put the sentence in quotes


class PrivateTokenizerError(UnknownModelError):
    """The model exists, but its maker has not published its tokenizer, or said which it is."""


class TokenizerUnavailableError(UnknownModelError, OSError):
    """An open model's file cannot be had. Programs written for tiktoken expect a KeyError."""


def encoding_name_for_model(model_name: str) -> str:
    """Return the name of a model's encoding, or raise KeyError.

    >>> encoding_name_for_model("openai/gpt-4o-mini")
    'o200k_base'
    """
    if model_name in MODEL_TO_ENCODING:
        return MODEL_TO_ENCODING[model_name]
    if _tables_as_last_seen != (tables := [MODEL_TO_ENCODING, MODEL_PREFIX_TO_ENCODING]):
        _look_up.cache_clear()
        _tables_as_last_seen[:] = map(dict, tables)
    return _look_up(model_name)


@lru_cache(maxsize=1024)
def _look_up(model_name: str) -> str:
    providers, model = split_providers(model_name)
    name = _by_whole_name(model_name) or _by_whole_name(model) or _by_prefix(model_name, model)
    # On the hub, anyone's repository may be called gpt2 and have a tokenizer of its own.
    if name and (name != "gpt2" or providers <= {"huggingface", "openai", "openai-community"}):
        return name
    if model.startswith(PREFIXES_WITHOUT_PUBLIC_TOKENIZER):
        raise PrivateTokenizerError(
            f"The tokenizer of {model_name} is not public, so its tokens cannot be counted here. "
            "Use the counts that its API reports."
        )
    from bpe import open_models

    if found := open_models.look_up(model_name):
        raise UnknownModelError(
            f"{model_name} has no named encoding: its tokenizer is that of {found[1]}. "
            "Call encoding_for_model."
        )
    if model.startswith("gemini"):
        raise PrivateTokenizerError(
            f"Google's SDK names no tokenizer for {model_name}, so its tokens cannot be counted "
            "here. Use the counts that its API reports. The SDK does name one for "
            f"{', '.join(open_models.names_like('gemini'))}."
        )
    alike = ", ".join(open_models.names_like(model))
    raise UnknownModelError(
        f"Could not automatically map {model_name} to a tokeniser. Name its encoding instead, "
        "or give its hub id to load_encoding." + (f" Known names: {alike}." if alike else "")
    )


def _by_whole_name(model: str) -> str | None:
    return {plain(known): name for known, name in MODEL_TO_ENCODING.items()}.get(plain(model))


def _by_prefix(with_provider: str, model: str) -> str | None:
    def matches(prefix: str) -> bool:
        if prefix in _OUR_PREFIXES:
            return starts_with(model, prefix)
        # A program's own prefix takes in whatever follows it, as in tiktoken.
        spellings = (with_provider.lower(), model, plain(model))
        return any(spelling.startswith(prefix.lower()) for spelling in spellings)

    prefixes = list(filter(matches, MODEL_PREFIX_TO_ENCODING))
    return MODEL_PREFIX_TO_ENCODING[max(prefixes, key=len)] if prefixes else None


def encoding_for_model(model_name: str, *, engine: str | None = None) -> Encoding:
    """Return a model's encoding, or raise KeyError. `bpe.open_models` lists the open ones.

    A name that is not listed may be a hub id. So that a mistyped name is not sent anywhere, the hub
    is asked only if the id has an `@revision`, or the repository is on this machine already.
    """
    if "@" in model_name and (encoding := _repository(model_name, engine)):
        return encoding
    try:
        name = encoding_name_for_model(model_name)
    except UnknownModelError:
        if encoding := _open_model(model_name, engine) or _repository(model_name, engine):
            return encoding
        raise
    return get_encoding(name, engine=engine)


def _open_model(model_name: str, engine: str | None) -> Encoding | None:
    from bpe import open_models

    if (found := open_models.look_up(model_name)) is None:
        return None
    files, source = found
    try:
        return open_models.load(files, source, engine)
    except (OSError, ImportError) as error:
        raise TokenizerUnavailableError(
            f"No tokenizer for {model_name}: {error}. To use a copy, put it in the folder "
            f"BPE_VOCAB_DIR as {files[-1]}.json, {files[-1]}.model or a folder {files[-1]}."
        ) from None


def _repository(model_name: str, engine: str | None) -> Encoding | None:
    from bpe import open_models
    from bpe.catalog import hub

    if not hub.is_hub_id(model_name):
        return None
    # Vertex AI writes a model's version after an @ too.
    has_revision = "@" in model_name and not split_providers(model_name)[0] & ONLY_PROVIDERS
    if not has_revision and not hub.is_on_this_machine(model_name):
        return None
    try:
        return open_models.load_repository(model_name, engine)
    except (OSError, ImportError) as error:
        raise TokenizerUnavailableError(f"No tokenizer for {model_name}: {error}.") from None
