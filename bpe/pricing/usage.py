"""Reading an API's `usage` object.

genai-prices knows where each API keeps each count. Its own reader is too slow for a large log and
passes over values of the wrong type, so this one follows the same paths.
"""

import re
from collections.abc import Collection, Sequence
from typing import Any

from genai_prices.types import ArrayMatch, UsageExtractor

from bpe.pricing.catalog import find_provider
from bpe.pricing.ledger import CACHED, INPUT, OUTPUT, UNEXPLAINED, WRITTEN
from bpe.pricing.money import LARGEST, whole
from bpe.pricing.tariff import Tariff

Path = Sequence[str | ArrayMatch]

# A key that tells the API, in order of precedence, with genai-prices' provider and flavour for it.
_APIS = {
    "prompt_tokens": ("openai", "chat"),
    "promptTokenCount": ("google", "default"),
    "prompt_token_count": ("google", "default"),
    "inputTokens": ("aws", "default"),
    "cache_read_input_tokens": ("anthropic", "default"),
    "cache_creation_input_tokens": ("anthropic", "default"),
    "server_tool_use": ("anthropic", "default"),
    "input_token_details": ("openai", "realtime"),
    "input_tokens": ("openai", "responses"),
}
TELLING_KEYS = _APIS.keys()

# Where DeepSeek, the image API, gateways and people also put a part of the input or output.
# A record may say the same thing in two places, so these are not added up.
_OTHER_PLACES = {
    CACHED: (
        "prompt_cache_hit_tokens prompt_tokens_details.cached_tokens cached_tokens "
        "cache_read_tokens cache_read_input_tokens cached_input_tokens cachedInputTokens "
        "input_token_details.cache_read"
    ),
    WRITTEN: "cache_write_tokens cache_creation_input_tokens input_token_details.cache_creation",
    "input_image_tokens": "input_tokens_details.image_tokens",
    "output_image_tokens": "output_tokens_details.image_tokens",
}


class UsageReader:
    """Reads the usage objects that have one set of keys."""

    def __init__(self, keys: Collection[str], tariff: Tariff) -> None:
        extractor = _extractor(keys, tariff)
        self._summed: list[tuple[Path, str]] = []
        self._required: list[Path] = []
        for mapping in extractor.mappings:
            path: Path = [mapping.path] if isinstance(mapping.path, str) else mapping.path
            if "prompt_token_count" in keys:  # as Google's Python library writes it
                path = [_snake_case(step) if isinstance(step, str) else step for step in path]
            if path[0] in keys:
                self._summed.append((path, mapping.dest))
            if mapping.required and (mapping.dest != OUTPUT or tariff.has_output):
                self._required.append(path)
        paths = ((p.split("."), name) for name, ps in _OTHER_PLACES.items() for p in ps.split())
        self._others = [
            other for other in paths if other[0][0] in keys and other not in self._summed
        ]

    def read(self, usage: dict[str, Any]) -> dict[str, int]:
        for path in self._required:
            if usage.get(path[0]) is None:  # type: ignore[arg-type]
                raise ValueError(f"the usage has no {path[0]}")
        counts: dict[str, int] = {}
        for path, name in self._summed:
            if count := _count_at(path, usage):
                counts[name] = counts.get(name, 0) + count
        for path, name in self._others:
            counts[name] = max(counts.get(name, 0), _count_at(path, usage))
        total = usage.get("total_tokens")
        if (
            type(total) is int
            and (rest := total - counts.get(INPUT, 0) - counts.get(OUTPUT, 0)) > 0
        ):
            counts[UNEXPLAINED] = rest
        return counts


def _extractor(keys: Collection[str], tariff: Tariff) -> UsageExtractor:
    api = next((api for key, api in _APIS.items() if key in keys), None)
    if api is None:
        raise ValueError(
            f"the usage has no input_tokens or prompt_tokens (found: {', '.join(keys):.200})"
        )
    author, flavor = api
    extractors = find_provider(author).extractors or []
    if flavor == "chat" and tariff.listing:  # dialects differ: xAI's output leaves out reasoning
        extractors = (tariff.listing.provider.extractors or []) + extractors
    return next(extractor for extractor in extractors if extractor.api_flavor == flavor)


def _snake_case(name: str) -> str:
    return re.sub("[A-Z]", r"_\g<0>", name).lower()


def _count_at(path: Path, value: Any) -> int:
    try:
        for step in path:
            value = value.get(step) if type(step) is str else step.extract(value)  # type: ignore[union-attr]
            if value is None:
                return 0
    except (AttributeError, TypeError):
        raise ValueError(f"the usage's {path[0]} is not as the API writes it") from None
    return value if type(value) is int and 0 <= value <= LARGEST else whole(str(path[-1]), value)
