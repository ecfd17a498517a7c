"""What `bpe truncate` and `bpe split` share."""

from bpe.cli.options import Choice
from bpe.views.fitting import check_max_tokens
from bpe.windows import limits_of


def choose_limit(choice: Choice, max_tokens: int | None) -> int:
    if max_tokens is None and choice.models:
        max_tokens = limits_of(choice.models[0], choice.encoding).input_limit
    if max_tokens is None:
        raise ValueError("give --max-tokens N, or a model whose input limit is known with -m")
    check_max_tokens(max_tokens)
    return max_tokens
