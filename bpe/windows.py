"""How many tokens a model takes at once. A name that is not listed is unknown, never guessed."""

import re

_MODELS = {
    8_192: "gpt-4 gpt-4-0314 gpt-4-0613 "
    "text-embedding-3-small text-embedding-3-large text-embedding-ada-002",
    16_385: "gpt-3.5-turbo gpt-35-turbo gpt-3.5-turbo-0125 gpt-3.5-turbo-1106 gpt-3.5-turbo-16k",
    32_768: "gpt-4-32k",
    128_000: "gpt-4-turbo gpt-4-0125-preview gpt-4-1106-preview gpt-4o gpt-4o-mini "
    "chatgpt-4o-latest o1-mini o1-preview",
    131_072: "gpt-oss-20b gpt-oss-120b",
    200_000: "o1 o1-pro o3 o3-mini o3-pro o4-mini",
    400_000: "gpt-5 gpt-5-mini gpt-5-nano gpt-5-pro gpt-5-codex gpt-5.1 gpt-5.1-codex "
    "gpt-5.1-codex-max gpt-5.1-codex-mini gpt-5.2 gpt-5.2-pro gpt-5.2-codex gpt-5.3-codex "
    "gpt-5.4-mini gpt-5.4-nano",
    1_000_000: "gpt-5.5 gpt-5.5-pro",
    1_047_576: "gpt-4.1 gpt-4.1-mini gpt-4.1-nano",
    1_050_000: "gpt-5.4 gpt-5.4-pro gpt-5.6 gpt-5.6-luna gpt-5.6-sol gpt-5.6-terra",
}
CONTEXT_WINDOWS = {model: size for size, models in _MODELS.items() for model in models.split()}


def context_window(model: str) -> int | None:
    """Return the tokens that prompt and reply share, or that an embedding model takes as one input.

    >>> context_window("openai/gpt-4o-2024-08-06"), context_window("ft:gpt-4o-mini:org::id")
    (128000, 128000)
    """
    name = model.rpartition("/")[2].removeprefix("ft:").partition(":")[0]
    return CONTEXT_WINDOWS.get(re.sub(r"-\d{4}-\d\d-\d\d$", "", name))
