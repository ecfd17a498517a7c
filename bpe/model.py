"""Which encoding a model uses. Programs may add to the two tables, as they do to tiktoken's."""

from bpe.core import Encoding
from bpe.registry import get_encoding

_GPT3 = ("ada", "babbage", "curie", "davinci")
_MODELS = {
    "o200k_base": ["o1", "o3", "o4-mini", "gpt-5", "gpt-4.5", "gpt-4.1", "gpt-4o"],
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
        *("o1-", "o3-", "o4-mini-", "gpt-5", "gpt-4.5-", "gpt-4.1-", "gpt-4o-", "chatgpt-4o-"),
        *("ft:gpt-4o", "ft:gpt-4.1", "ft:gpt-4.5", "ft:gpt-5", "ft:o4-mini"),
    ],
    "o200k_harmony": ["gpt-oss-"],
    "cl100k_base": [
        *("gpt-4-", "gpt-3.5-turbo-", "gpt-35-turbo-"),
        *("ft:gpt-4", "ft:gpt-3.5-turbo", "ft:davinci-002", "ft:babbage-002"),
    ],
}
MODEL_TO_ENCODING = {model: name for name, models in _MODELS.items() for model in models}
MODEL_PREFIX_TO_ENCODING = {start: name for name, starts in _PREFIXES.items() for start in starts}
PREFIXES_WITHOUT_PUBLIC_TOKENIZER = ("gpt-6", "ft:gpt-6", "claude", "gemini")


class UnknownModelError(KeyError):
    """No tokenizer is known for a model."""

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would put the sentence in quotes


class PrivateTokenizerError(UnknownModelError):
    """The model exists, but its maker has not published its tokenizer."""


class TokenizerUnavailableError(UnknownModelError, OSError):
    """An open model's file cannot be had. Programs written for tiktoken expect a KeyError."""


def encoding_name_for_model(model_name: str) -> str:
    """Return the name of a model's encoding, or raise KeyError.

    >>> encoding_name_for_model("openai/gpt-4o-mini")
    'o200k_base'
    """
    without_provider = model_name.rpartition("/")[2]
    for name in (model_name, without_provider):
        if name in MODEL_TO_ENCODING:
            return MODEL_TO_ENCODING[name]
        if prefixes := [start for start in MODEL_PREFIX_TO_ENCODING if name.startswith(start)]:
            return MODEL_PREFIX_TO_ENCODING[max(prefixes, key=len)]
    if without_provider.lower().startswith(PREFIXES_WITHOUT_PUBLIC_TOKENIZER):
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
    raise UnknownModelError(
        f"Could not automatically map {model_name} to a tokeniser. Name its encoding instead."
    )


def encoding_for_model(model_name: str, *, engine: str | None = None) -> Encoding:
    """Return a model's encoding, or raise KeyError. `bpe.open_models` lists the open ones."""
    try:
        name = encoding_name_for_model(model_name)
    except UnknownModelError:
        if encoding := _open_model(model_name, engine):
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
