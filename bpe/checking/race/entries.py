"""Who takes part in a race, and on what text."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from inspect import signature
from typing import Any

from bpe.base.user_code import load_function
from bpe.checking.race.worker import Prepare

Function = Callable[..., Any] | str  # or where to find it: "file.py:name" or "module:name"
Against = Function | Mapping[str, Function] | None


def one_text(texts: str | Iterable[str]) -> str:
    if text := texts if isinstance(texts, str) else "\n".join(texts):
        return text
    raise ValueError("there is no text to race on")


def choose(
    ours: dict[str, Prepare],
    only: Collection[str] | None,
    against: Against,
    prepare_theirs: Callable[[Function], Callable[[Any], object]],
) -> tuple[dict[str, Prepare], dict[str, Prepare]]:
    """Return our contenders that are asked for, and the user's."""
    only = [only] if isinstance(only, str) else only
    if unknown := set(only or ()) - ours.keys():
        raise ValueError(f"no contender is named {min(unknown)!r}; choose from {', '.join(ours)}")
    if not isinstance(against, Mapping):
        against = {against if isinstance(against, str) else "yours": against} if against else {}
    if taken := against.keys() & ours.keys():
        raise ValueError(f"the name {min(taken)!r} is taken by one of bpe's contenders")
    return (
        {name: prepare for name, prepare in ours.items() if only is None or name in only},
        {name: partial(prepare_theirs, function) for name, function in against.items()},
    )


def loaded(function: Function, *parameters: str) -> Callable[..., Any]:
    """Return the user's function, once it is known to take these parameters."""
    found = load_function(function) if isinstance(function, str) else function
    try:
        signature(found).bind(*parameters)
    except TypeError:
        raise ValueError(f"it must be a function of ({', '.join(parameters)})") from None
    except ValueError:
        pass  # a compiled function may not tell what it takes
    return found
