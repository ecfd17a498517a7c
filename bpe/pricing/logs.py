"""What was spent, from a log of API responses or of bare usage records."""

from collections import Counter, OrderedDict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from bpe.base.limits import check_limit
from bpe.corpus.blocks import Extent
from bpe.corpus.json_rows import json_lines
from bpe.pricing import events, records
from bpe.pricing.failures import Failures, OnFailure
from bpe.pricing.iterations import Step, billed_steps, is_free_refusal
from bpe.pricing.ledger import OUTPUT, REQUESTS, SEARCHES, Cost, Counts, Ledger
from bpe.pricing.money import plain
from bpe.pricing.providers import UnpricedError
from bpe.pricing.records import Record
from bpe.pricing.tariff import Moment, Service, Tariff, Terms
from bpe.pricing.usage import UsageReader

MAX_MODELS = 10_000
MAX_OPEN_STREAMS = 10_000  # a stream is over once this many others have been heard from since
_UNMETERED_TOOLS = ("code_interpreter_call", "image_generation_call")

Charge = tuple[Ledger, Counts, Moment, Service]


@dataclass(frozen=True)
class LogCost:
    costs: list[Cost]
    total: Decimal | None  # None if the costs are alternatives, or a model is left out
    skipped: int  # errors, free refusals, and stream events with no usage of their own
    notes: tuple[str, ...]


def price_log(
    paths: Iterable[str | PathLike[str]],
    models: Sequence[str] = (),
    *,
    terms: Terms | None = None,
    charset: str = "utf-8-sig",
    on_failure: OnFailure | None = None,
) -> LogCost:
    """Price the requests in JSON Lines files, each by its own model, size, time and service.

    `models` are for the records that name none. Several are priced side by side. With
    `on_failure`, a model that cannot be priced is left out, and then there is no total.
    """
    if isinstance(paths, str) or isinstance(models, str):
        raise TypeError("paths and models are lists, not single strings")
    log = _Log(list(dict.fromkeys(models)), terms or Terms(), Failures(on_failure))
    lines = (line for path in paths for line in json_lines(Extent(Path(path)), charset))
    for place, record in events.whole_messages(lines):
        log.add(place, record)
    return log.cost()


class _Held(NamedTuple):
    """A stream's newest usage, which waits in case a later line replaces it."""

    place: str
    charges: list[Charge]


def _output(charges: list[Charge]) -> int:
    return sum(counts.get(OUTPUT, 0) for _, counts, _, _ in charges)


class _Log:
    def __init__(self, models: list[str], terms: Terms, failures: Failures) -> None:
        self._models: Sequence[str | None] = models or [None]
        self._terms = terms
        self._failures = failures
        self._ledgers: dict[str | None, Ledger] = {}
        self._place = ""  # of the record being read
        for model in models:
            self._open(model)
        self._reader = lru_cache(maxsize=1024)(UsageReader)
        self._streams: OrderedDict[str, _Held] = OrderedDict()
        self._used: set[Ledger] = set()
        self._skipped = self._streams_without_usage = 0
        self._unmetered: set[str] = set()

    def add(self, place: str, record: Record | None) -> None:
        if record is None:
            self._skipped += 1
            return
        self._place = f"{place}: "
        try:
            response, usage = records.unwrap(record)
            charges = [] if usage is None else self._charges(response, usage)
        except ValueError as error:
            raise ValueError(f"{place}: {error}") from None
        self._skipped += not charges
        if usage is not None and not charges:
            return
        name = events.request_id(response, usage)
        is_open = name is not None and events.may_go_on(record, response)
        if name is None or not (is_open or name in self._streams):
            self._book(place, charges)
            return
        newest = self._streams.pop(name, _Held(place, []))
        if events.is_start(record) or (charges and _output(charges) < _output(newest.charges)):
            self._book(*newest)  # a stream's counts never fall, so this is another request
            newest = _Held(place, charges)
        elif charges:
            self._skipped += bool(newest.charges)
            newest = _Held(place, charges)
        if is_open:
            self._streams[name] = newest
            self._close_streams(keep=MAX_OPEN_STREAMS)
        else:
            self._book(*newest)

    def _close_streams(self, keep: int) -> None:
        while len(self._streams) > keep:
            _, oldest = self._streams.popitem(last=False)
            self._streams_without_usage += not oldest.charges
            self._book(*oldest)

    def _book(self, place: str, charges: list[Charge]) -> None:
        try:
            for ledger, counts, moment, service in charges:
                self._used.add(ledger)
                try:
                    if ledger.tariff.name not in self._failures:
                        ledger.add(counts, 1, moment, service)
                except UnpricedError as error:
                    self._failures.add(ledger.tariff.name, error, f"{place}: ")
        except ValueError as error:
            raise ValueError(f"{place}: {error}") from None

    def _charges(self, response: Record, usage: Record) -> list[Charge]:
        moment, service = records.moment_of(response), records.service_of(response, usage)
        steps = []
        if iterations := usage.get("iterations"):
            steps = billed_steps(response, iterations)
            usage = usage | {"iterations": None}
        if tool_usage := response.get("tool_usage"):
            usage = usage | {"tool_usage": tool_usage}
        is_free = is_free_refusal(response, usage)
        charges: list[Charge] = []
        for ledger in self._ledgers_of(records.model_of(response)):
            counts = self._read(usage, ledger)
            if "output" in response or "candidates" in response:
                self._add_tools(response, ledger, counts)
            if steps:
                charges += self._split(steps, (ledger, counts, moment, service), is_free)
            elif not is_free:
                charges.append((ledger, counts, moment, service))
        return charges

    def _split(self, steps: list[Step], request: Charge, is_answer_free: bool) -> list[Charge]:
        """Charge each step by its own model and size, and once what only the top reports."""
        own_ledger, top, moment, service = request
        if not any(step.is_answer for step in steps):
            steps = [*steps, Step(None, {"input_tokens": 0, "output_tokens": 0}, True, False)]
        charges: list[Charge] = []
        rest, last_answer = Counter(top), Counter[str]()
        for step in steps:
            if step.is_answer and is_answer_free:
                continue
            [ledger] = self._ledgers_of(step.model) if step.model else [own_ledger]
            counts = Counter(self._read(step.usage, ledger))
            if step.is_answer:
                rest -= counts
                last_answer = counts
            if any(ledger is earlier for earlier, *_ in charges):
                counts[REQUESTS] = 0
            # Fast mode is the answering model's alone.
            own = tuple(pair for pair in service if not (step.is_advice and pair[0] == "speed"))
            charges.append((ledger, counts, moment, own))
        last_answer.update(rest)
        return charges

    def _add_tools(self, response: Record, ledger: Ledger, counts: dict[str, int]) -> None:
        listing = ledger.tariff.listing
        for name, count in records.searches_of(response).items():
            if name == SEARCHES and listing and listing.model.id.startswith("gemini-2"):
                count = min(count, 1)  # these pay for a grounded prompt, not for each query
            counts[name] = max(counts.get(name, 0), count)
        for call in records.items(response, "output"):
            if call.get("type") in _UNMETERED_TOOLS:
                self._unmetered.add(call["type"])

    def _read(self, usage: Record, ledger: Ledger) -> dict[str, int]:
        return self._reader(tuple(usage), ledger.tariff).read(usage)

    def _ledgers_of(self, model: str | None) -> list[Ledger]:
        if model is None:
            return [self._ledgers.get(each) or self._open(each) for each in self._models]
        if len(self._models) > 1:
            raise ValueError(
                f"these are the counts of {model:.100}, and other models would count otherwise. "
                "Leave out `models`, or compare models on sample prompts"
            )
        return [self._ledgers.get(model) or self._open(model)]

    def _open(self, model: str | None) -> Ledger:
        check_limit("the number of models in the log", len(self._ledgers) + 1, MAX_MODELS)
        try:
            tariff = Tariff(model, self._terms)
        except UnpricedError as error:
            if model is None:
                raise
            self._failures.add(model, error, self._place)
            tariff = Tariff(model, Terms(0, 0))  # its records are still checked, but not booked
        self._ledgers[model] = Ledger(tariff)
        return self._ledgers[model]

    def cost(self) -> LogCost:
        self._close_streams(keep=0)
        used = (ledger for ledger in self._ledgers.values() if ledger in self._used)
        costs = [ledger.cost() for ledger in used if ledger.tariff.name not in self._failures]
        self._failures.report(costs)
        if not costs:
            raise ValueError("the log has no record with usage that is billed")
        notes = [
            f"`model={model}` was not used: each record names its own model"
            for model in self._models
            if model and self._ledgers[model] not in self._used
        ]
        if self._skipped:
            notes.append(
                "left out, as errors, free refusals, repeats or stream events with no usage: "
                f"{self._skipped:,}"
            )
        if self._streams_without_usage:
            notes.append(
                "the total lacks the streams that never reported their usage: "
                f"{self._streams_without_usage:,}"
            )
        notes += [
            f"the total lacks the fee for each {tool}, which the log does not tell"
            for tool in sorted(self._unmetered)
        ]
        total = plain(sum((cost.total for cost in costs), Decimal()))
        has_total = len(self._models) == 1 and not self._failures
        return LogCost(costs, total if has_total else None, self._skipped, tuple(notes))
