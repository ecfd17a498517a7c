from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any

import click

from bpe.cli import CHECK_FAILED
from bpe.cli.options import (
    READING_FLAGS,
    Choice,
    Inputs,
    encoding_options,
    inputs_options,
    json_option,
    refuse,
)
from bpe.resolve import load_encoding

if TYPE_CHECKING:
    from bpe.pricing import Cost, Terms
    from bpe.pricing.failures import OnFailure

# The options that each way to price has no use for.
_UNUSED = {
    "numbers": f"--output-ratio --system-tokens --encoding {READING_FLAGS}",
    "prompts": "--input-tokens --requests",
    "--chat": "--input-tokens --requests --system-tokens",
    "--log": "--input-tokens --output-tokens --cached-tokens --system-tokens --output-ratio "
    "--requests --requests-per-day --encoding --chat --text --field",
}
# The library's names whose flag is not the name itself.
_FLAGS = {
    "model": "-m",
    "models": "-m",
    "encoding": "-e",
    "code": "--currency",
    "price_log": "--log",
    "prices": "--price",
}


def _with_flags(message: str) -> str:
    """Turn the arguments that the library names, such as `format=text`, into their flags."""
    flags = {flag[2:].replace("-", "_"): flag for option in command.params for flag in option.opts}
    flags |= _FLAGS

    def spell(found: re.Match[str]) -> str:
        name, value = found.groups("")
        return f"{flags[name]} {value}".strip() if name in flags else found[0]

    return re.sub(r"`(\w+)(?:=([^`]+))?`", spell, message)


@contextmanager
def _errors_with_flags() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(_with_flags(str(error))) from error


@click.command()
@inputs_options
@encoding_options
@click.option("--input-tokens", type=int, help="Input tokens of one request, cached or not.")
@click.option("--output-tokens", type=int, help="Output tokens of one request.")
@click.option("--cached-tokens", type=int, help="How many of a request's input tokens are cached.")
@click.option("--requests", type=int, help="How many such requests there are [1].")
@click.option("--requests-per-day", metavar="NUMBER", help="Give the figure for 30 days.")
@click.option("--output-ratio", metavar="NUMBER", help="Output tokens per token of a sample.")
@click.option("--system-tokens", type=int, help="Input tokens to add to each sample.")
@click.option("--log", "is_log", is_flag=True, help="The files are API responses, as JSON Lines.")
@click.option("--chat", "is_chat", is_flag=True, help="The files are requests to chat models.")
@click.option(
    "--price",
    "prices",
    multiple=True,
    metavar="MODEL=IN,OUT[,CACHED]",
    help="Your prices for one model, in US dollars per million tokens.",
)
@click.option("--input-price", metavar="USD", help="Your price per million input tokens.")
@click.option("--output-price", metavar="USD", help="Your price per million output tokens.")
@click.option("--cached-price", metavar="USD", help="Your price per million cached tokens.")
@click.option("--provider", metavar="NAME", help="Who sells the models [their makers].")
@click.option("--at", "time", metavar="TIME", help="Use the prices of this day or time.")
@click.option("--currency", "code", default="USD", metavar="CODE", help="Convert to this currency.")
@click.option("--rate", metavar="NUMBER", help="How much of that currency one US dollar buys.")
@json_option
@_errors_with_flags()
def command(
    inputs: Inputs,
    choice: Choice,
    is_log: bool,
    is_chat: bool,
    prices: tuple[str, ...],
    input_price: str | None,
    output_price: str | None,
    cached_price: str | None,
    provider: str | None,
    time: str | None,
    code: str,
    rate: str | None,
    as_json: bool,
    **counts: Any,
) -> int:
    """Price tokens, sample prompts, files, chat requests or a log of API responses.

    \b
      bpe cost -m gpt-5.5 --input-tokens 133 --output-tokens 1000
      bpe cost -m gpt-4o -m gpt-4o-mini prompts.txt --requests-per-day 500 --output-ratio 1.5
      bpe cost -m text-embedding-3-small docs/
      bpe cost --chat batch.jsonl --output-tokens 300
      bpe cost --log responses.jsonl --currency JPY --rate 150
      bpe cost --log usage.jsonl -m claude-sonnet-4-5

    With no time from --at or the log, the newest prices and the dearest hour apply.
    """
    from bpe import pricing
    from bpe.cli.cost_report import Report

    given = {name: value for name, value in counts.items() if value is not None}
    way = _choose_way(inputs, is_log, is_chat, set(given))
    refuse(_UNUSED[way], f"does not go with {way}")
    if is_log and inputs.reading.format != "jsonl":
        refuse("--format", "does not go with --log, which reads only JSON Lines")
    if not choice.sources:
        refuse("--pattern", "goes with -e")
    if way in ("numbers", "prompts") and not choice.models:
        refuse("--provider", "goes with -m")
    at = None if time is None else pricing.parse_time(time)
    own_prices = dict(map(_parse_price, prices))
    terms = pricing.Terms(input_price, output_price, cached_price, at, provider, own_prices)
    currency = pricing.Currency(code, rate)
    models = list(dict.fromkeys(choice.models))
    days = pricing.DAYS if "requests_per_day" in given else None
    failures: dict[str, str] = {}
    notes = []

    def on_failure(model: str, reason: str) -> None:
        failures[model] = _with_flags(reason)

    if way == "--log":
        charset = inputs.reading.charset
        log = pricing.price_log(
            inputs.files, models, terms=terms, charset=charset, on_failure=on_failure
        )
        costs, notes = log.costs, list(map(_with_flags, log.notes))
    elif way == "numbers":
        costs = _price_numbers(models, given, terms, on_failure)
    else:
        options = given | {"terms": terms, "on_failure": on_failure}
        costs = _price_text(inputs, choice, models, is_chat, options)
        if not days and not is_chat:
            notes.append("each text, file or row is one request, sent once")
    if len(models) > 1 and way in ("numbers", "--log"):
        notes.append("the same counts are priced for each model, though tokenizers differ")
    used = {terms.name_in_prices(model) for model in [*failures, *(cost.model for cost in costs)]}
    notes += [f"--price {name} was not used" for name in own_prices if name not in used]
    costs = [replace(cost, notes=tuple(map(_with_flags, cost.notes))) for cost in costs]

    report = Report(costs, failures, len(models) > 1, notes, currency, at, days)
    if as_json:
        report.print_json()
    else:
        report.print_text()
    return CHECK_FAILED if failures else 0


def _parse_price(text: str) -> tuple[str, list[str]]:
    model, _, prices = text.rpartition("=")
    if not model:
        raise ValueError(f"--price is like gpt-4o=2.5,10 for input and output, not {text!r:.60}")
    return model.strip(), prices.split(",")


def _price_numbers(
    models: Sequence[str], given: dict[str, Any], terms: Terms, on_failure: OnFailure
) -> list[Cost]:
    from bpe.pricing import price_tokens
    from bpe.pricing.failures import Failures

    failures, costs = Failures(on_failure), []
    for model in models or (None,):
        with failures.of(model):
            costs.append(price_tokens(model, **({"input_tokens": 0} | given), terms=terms))
    failures.report(costs)
    return costs


def _price_text(
    inputs: Inputs, choice: Choice, models: Sequence[str], is_chat: bool, options: dict[str, Any]
) -> list[Cost]:
    from bpe.chat.files import request_sources
    from bpe.pricing import price_requests, price_samples, read_prompts

    if len(choice.sources) > 1:
        raise ValueError("give one -e; to compare tokenizers, name their models with -m")
    if choice.sources:
        options["encoding"] = load_encoding(choice.sources[0], choice.pattern, engine=choice.engine)
    if is_chat:
        sources = request_sources(inputs.named_texts(), inputs.files, inputs.reading)
        requests = (request for _, found in sources for _, request in found)
        return price_requests(models, requests, **options, engine=choice.engine)
    prompts: Iterable[str]
    if "requests_per_day" in options:
        prompts = chain(inputs.texts, read_prompts(inputs.files, inputs.reading))
    else:
        prompts = (text for _, text in inputs.whole_texts() if text)
    return price_samples(models, prompts, **options, engine=choice.engine)


def _choose_way(inputs: Inputs, is_log: bool, is_chat: bool, given: set[str]) -> str:
    if is_log or is_chat:
        return "--log" if is_log else "--chat"
    if inputs.is_given or ("requests_per_day" in given and "input_tokens" not in given):
        return "prompts"
    if given & {"input_tokens", "output_tokens"}:
        return "numbers"
    raise ValueError("give --input-tokens, files of text, --chat or --log")
