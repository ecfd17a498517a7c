"""Drop the oldest turns of a request until it fits."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cache
from itertools import chain, pairwise
from typing import Any, TypeVar, cast

from bpe.chat.estimating import ChatEstimate, estimate_chat
from bpe.chat.messages import RESULT_ROLES, SYSTEM_ROLES, Item, calls_of
from bpe.chat.request import Request, read_request
from bpe.chat.sandbox import TemplateRefusalError
from bpe.core import Encoding

Given = TypeVar("Given")


def trim_chat(
    encoding: Encoding, request: Given, max_tokens: int, *, reserve: Mapping[str, int] | None = None
) -> Given:
    """Return a request of the same shape, with as few of its oldest messages dropped as it takes.

    The system prompt and the last message stay, and a tool call goes or stays with its result.
    If those alone are too long, raise ValueError.

    `reserve` gives the tokens to allow for each part that cannot be counted, as in
    `{"images": 1500}`. If any other such part would stay, raise ValueError.
    """
    reserved = Counter(reserve)
    if any(tokens < 0 for tokens in reserved.values()):
        raise ValueError(f"reserve cannot hold a negative number of tokens: {reserve}")
    read = read_request(request)
    groups = _groups_to_drop(read.items)

    def kept(dropped_groups: int) -> list[int]:
        dropped = {number for group in groups[:dropped_groups] for number in group}
        return [number for number in range(len(read.items)) if number not in dropped]

    @cache
    def estimate(dropped_groups: int) -> ChatEstimate:
        """Count what is kept. A part that has tokens reserved for it is counted as those."""
        items = [read.items[number] for number in kept(dropped_groups)]
        tokens, parts = estimate_chat(encoding, replace(read, items=items))
        tokens += sum(reserved[name] * number for name, number in parts.items())
        return ChatEstimate(tokens, parts)

    def fits(dropped_groups: int) -> bool:
        return estimate(dropped_groups).tokens <= max_tokens

    needed = 0 if fits(0) else bisect_left(range(len(groups)), True, key=fits)
    try:
        shortest = estimate(needed)
    except TemplateRefusalError:  # it insists on the user's message, which was the last to go
        shortest = estimate(needed - 1)
    if shortest.tokens > max_tokens:
        raise ValueError(
            f"the system prompt, the tools and the last message take {shortest.tokens:,} tokens, "
            f"and the limit is {max_tokens:,}"
        )
    if unknown := [name for name in shortest.not_counted if name not in reserved]:
        example = ", ".join(f"{name!r}: ..." for name in unknown)
        raise ValueError(
            f"the request may not fit, since {', '.join(unknown)} cannot be counted. "
            f"Give the most tokens that each may take, with reserve={{{example}}}"
        )
    return cast(Given, _with_only(request, read, kept(needed)))


def _groups_to_drop(items: list[Item]) -> list[list[int]]:
    """Return the numbers of the items that may go, in the groups and the order in which they do.

    Whole turns go first, so that what is left starts with the user. An agent's last turn can be
    long too: its older steps go next, and last of all the message that began it.
    """
    steps = _steps(items)
    starts = [n for n, step in enumerate(steps) if _role(items[step[0]]) == "user"] or [0]
    turns = [[*chain(*steps[start:end])] for start, end in pairwise([0, *starts]) if start < end]
    last_turn = steps[starts[-1] : -1]
    return [*turns, *last_turn[1:], *last_turn[:1]]


def _steps(items: list[Item]) -> list[list[int]]:
    """Group the items that cannot be parted: an answer with its reasoning, calls and results."""
    steps: list[list[int]] = []
    step_of_call: dict[str, int] = {}
    for number, item in enumerate(items):
        role = _role(item)
        if role in SYSTEM_ROLES:
            continue
        follows_answer = bool(steps) and _role(items[steps[-1][-1]]) == "assistant"
        if steps and (role in RESULT_ROLES or (role == "assistant" and follows_answer)):
            steps[-1].append(number)
        else:
            steps.append([number])
        for message in item.messages:
            # A result that comes late binds all that lies between it and its call.
            first = step_of_call.get(message.get("tool_call_id", ""), len(steps))
            if first < len(steps) - 1:
                steps[first:] = [[*chain(*steps[first:])]]
                step_of_call = {call: min(step, first) for call, step in step_of_call.items()}
            step_of_call |= {str(call.get("id")): len(steps) - 1 for call in calls_of(message)}
    return steps


def _role(item: Item) -> str:
    return str(item.messages[0]["role"])


def _with_only(given: Any, read: Request, numbers: list[int]) -> Any:
    """Copy what the caller gave. The messages that stay are the caller's own objects."""

    def changed(value: Any, path: Sequence[str]) -> Any:
        if isinstance(value, list | tuple):
            is_whole = len(numbers) == len(read.items)  # Gemini's list may be one message's parts
            return type(value)(value if is_whole else (value[number] for number in numbers))
        if not path:
            return value  # a single text or message
        if isinstance(value, Mapping):
            return {**value, path[0]: changed(value[path[0]], path[1:])}
        duplicate = copy(value)
        object.__setattr__(duplicate, path[0], changed(getattr(value, path[0]), path[1:]))
        return duplicate

    return changed(given, [name for name in (read.batch_field, read.list_field) if name])
