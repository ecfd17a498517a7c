"""`bpe count --chat` and `--api`: each request is counted for its own model, and held to limits."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import NamedTuple

from bpe.base.errors import errors_at
from bpe.chat.estimating import ChatEstimate, estimate_chat, uses_template
from bpe.chat.files import Placed, request_sources
from bpe.chat.request import Request, read_request
from bpe.cli.options import Choice, Inputs, refuse
from bpe.corpus.documents import one_by_one
from bpe.model import UnknownModelError
from bpe.resolve import load_model
from bpe.windows import Limits, limits_of


class Method(NamedTuple):
    """How the requests to one model are counted."""

    model: str | None
    encoding: str | None  # None where its provider counts
    limits: Limits
    estimate: Callable[[Request], ChatEstimate]
    remark: str
    is_estimate: bool
    is_stand_in: bool = False  # the tokenizer is not the model's


class Counted(NamedTuple):
    place: str
    tokens: int
    not_counted: Counter[str]
    method: Method

    @property
    def share(self) -> float:
        room = self.method.limits.input_limit
        return self.tokens / room if room else 0

    @property
    def is_whole(self) -> bool:
        return not (self.not_counted or self.method.is_stand_in)


def count_requests(
    inputs: Inputs, choice: Choice, *, chat: bool, api: bool, special: bool
) -> Iterator[tuple[str, Iterator[Counted]]]:
    """Yield the name and the counts of each text or file. -m overrides a request's own model."""
    if api:
        refuse("--encoding --engine --special", "does not go with --api: the provider counts")
    if not choice.sources:
        refuse("--pattern", "goes with -e")
    if len(choice.models) > 1:
        raise ValueError("give one -m at most")
    method_for = cache(_by_api if api else partial(_by_encoding, choice=choice, special=special))
    named = choice.models[0] if choice.models else None
    if named:
        method_for(named)

    def planned(requests: Iterable[Placed]) -> Iterator[tuple[str, Request, Method]]:
        for place, request in requests:
            with errors_at(place):
                method = method_for(named or request.model)
            yield place, request, method

    def counted(plan: Iterable[tuple[str, Request, Method]]) -> Iterator[Counted]:
        for place, request, method in plan:
            with errors_at(place):
                estimate = method.estimate(request)
            yield Counted(place, *estimate, method)

    sources = (
        request_sources(inputs.named_texts(), inputs.files, inputs.reading)
        if chat
        else _texts(inputs)
    )
    if api:  # nothing is sent until all of the input has been found sound
        plans = [(name, list(planned(requests))) for name, requests in sources]
        return ((name, counted(plan)) for name, plan in plans)
    return ((name, counted(planned(requests))) for name, requests in sources)


def _texts(inputs: Inputs) -> Iterator[tuple[str, Iterator[Placed]]]:
    """The endpoints count only requests, so each document becomes one message of the user's."""
    for name, documents in inputs.sources():
        texts = ((place, "".join(blocks)) for place, blocks in one_by_one(documents))
        yield name, ((at, read_request([{"role": "user", "content": t}])) for at, t in texts if t)


def _by_api(model: str | None) -> Method:
    from bpe.chat.endpoints import Endpoint

    if model is None:
        raise ValueError("--api needs a model: name one with -m, or in each request")
    endpoint = Endpoint(model)
    remark = f"Counted by {endpoint.provider.name}'s API."
    if endpoint.provider.name == "OpenAI":
        remark += " It counts as Responses does; Chat Completions adds more for tools."
    return Method(model, None, limits_of(model), endpoint.count, remark, is_estimate=False)


def _by_encoding(model: str | None, choice: Choice, special: bool) -> Method:
    unknown = None
    if model is None or choice.models or choice.sources:
        encoding = choice.encoding
    else:
        try:
            encoding = load_model(model, engine=choice.engine)
        except UnknownModelError as error:
            encoding, unknown = choice.encoding, error
    is_exact = uses_template(encoding, model)
    if unknown:
        remark = (
            f"{model} was counted with {encoding.name}, which is a rough estimate and may be far "
            f"too low. Use --api, or name its tokenizer with -e. ({unknown})"
        )
    elif is_exact:
        remark = f"Counted with the chat template of {encoding.name}."
    else:
        remark = "This is an estimate, with OpenAI's overhead for messages and tools."
    count = partial(estimate_chat, encoding, special=special, model=model)
    limits = limits_of(model, encoding)
    return Method(model, encoding.name, limits, count, remark, not is_exact, bool(unknown))
