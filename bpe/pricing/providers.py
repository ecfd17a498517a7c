"""From a model's name to its entry in genai-prices, and never to another model's."""

import re
from dataclasses import astuple
from functools import lru_cache
from typing import NamedTuple

from genai_prices.data import providers  # as installed, whatever updates a program has turned on
from genai_prices.data_snapshot import find_provider_by_id
from genai_prices.types import ModelInfo, Provider

# What a name may add to a listed one and still mean that model: a release's date or number, the
# word for its stage, and a cloud's region.
_RELEASE = re.compile(
    r"\d{4}-\d\d-\d\d|\b\d\d-(?:\d{4}|\d\d)\b|\b\d{3,}\b|-v\d(?::\d)?(?=@|$)"
    r"|\b(?:latest|preview|exp)\b|^(?:[a-z-]+\.)+(?=[a-z])"
)


class UnpricedError(ValueError):
    """Something that a model did has no known price."""


class NoPriceError(UnpricedError):
    """No price is known for a model's tokens."""

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"{cause}. Give your own prices with `input_price` and `output_price`, "
            "or for one model with `prices`"
        )


class Listing(NamedTuple):
    provider: Provider
    model: ModelInfo

    @property
    def name(self) -> str:
        return f"{self.provider.id}/{self.model.id}"


def find_provider(name: str) -> Provider:
    if provider := find_provider_by_id(providers, name):
        return provider
    known = ", ".join(provider.id for provider in providers)
    raise ValueError(f"unknown provider {name!r:.40}; choose one of {known}")


@lru_cache(maxsize=1024)
def find_listing(name: str, provider_name: str | None = None) -> Listing:
    """Look up `gpt-4o`, or `groq/llama-3.3-70b-versatile` for a provider's own price."""
    model_name = name.strip().lower().removeprefix("models/")
    prefix, _, rest = model_name.partition("/")
    if provider_name:
        provider = find_provider(provider_name)
    elif rest and (named := find_provider_by_id(providers, prefix)):
        provider = named
    else:
        provider = _maker(model_name)
    # Some providers' own names have a slash, as in Groq's openai/gpt-oss-20b.
    candidates = [model_name]
    if rest and find_provider_by_id(providers, prefix) is provider:
        candidates = [model_name, rest] if provider_name else [rest, model_name]
    for candidate in candidates:
        if model := provider.find_model(candidate, all_providers=providers):
            if _is_same_model(candidate, model):
                return Listing(provider, model)
            raise NoPriceError(
                f"no price is known for {name!r:.100}: it only resembles {model.id}, "
                "which may cost more or less"
            )
    sellers = [seller.id for seller in providers if seller.find_model(model_name)]
    hint = f" without `provider` (one of {', '.join(sellers)})" if sellers else ""
    raise NoPriceError(f"no price is known for {name!r:.100}{hint}")


def _maker(name: str) -> Provider:
    """OpenAI is the default, since its embeddings and fine-tunes have no telling prefix."""
    makers = (p for p in providers if p.model_match and p.model_match.is_match(name))
    return next(makers, None) or find_provider("openai")


def _is_same_model(name: str, model: ModelInfo) -> bool:
    """genai-prices matches parts of names, and would price gemini-1.5-flash-8b as its big sibling.

    So each word of the name must be one that the entry itself uses.
    """
    if name.startswith("ft:"):  # ft:BASE:OWNER:SUFFIX:ID, which costs more than its base
        if not model.id.startswith("ft:"):
            return False
        name = name.split(":")[1]
    own_name = name.rpartition("/")[2].partition(".ft-")[0]
    return _words(_RELEASE.sub(" ", own_name)) <= _words(f"{model.id} {astuple(model.match)}")


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+|\d+", text.lower()))
