import json
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import redirect_stdout
from dataclasses import asdict
from itertools import chain, islice
from pathlib import Path
from typing import Any

import click

from bpe.base.user_code import load_function
from bpe.base.writing import check_output, replacing
from bpe.checking.cases import hard_cases
from bpe.checking.oracles import ORACLES
from bpe.checking.sides import Failure, Function, Recording
from bpe.checking.verification import LONGEST_TIMEOUT, TIMEOUT, Against, Report, verify
from bpe.cli import CHECK_FAILED
from bpe.cli.options import (
    READING_FLAGS,
    Choice,
    Inputs,
    allowed_special,
    encoding_options,
    inputs_options,
    json_option,
    refuse,
    special_option,
)
from bpe.cli.printing import console, note, print_json, visible
from bpe.cli.verdicts import describe, describe_merges, describe_minimal
from bpe.core import Encoding
from bpe.display.terminal import print_explanation
from bpe.formats.byte_alphabet import spell

LONGEST_EXPLAINED = 40  # characters


@click.command()
@inputs_options
@encoding_options
@click.option(
    "--against",
    type=click.Choice(ORACLES),
    help="A library to compare with [the vocabulary's own].",
)
@click.option("--function", metavar="FILE.py:NAME", help="A Python function from text to ids.")
@click.option(
    "--command", "program", help='A program that answers each line {"text": …} with {"ids": […]}.'
)
@click.option("--ids", metavar="FILE", help='JSON Lines of {"text": …, "ids": […]}.')
@click.option("--write-cases", metavar="FILE", help="Write the hard cases in that form, and stop.")
@click.option("--merges", metavar="FILE", help="Replay a trainer's merges on the text instead.")
@click.option("--special-token", "special_tokens", multiple=True, help="For --merges: cut it out.")
@click.option("--max-token-length", type=int, metavar="BYTES", help="For --merges: the trainer's.")
@click.option("--seed", type=int, help="For the hard cases [0].")
@click.option(
    "--timeout",
    type=click.FloatRange(0, LONGEST_TIMEOUT, min_open=True),
    default=TIMEOUT,
    metavar="SECONDS",
    help=f"For each text [{TIMEOUT:g}].",
)
@special_option
@json_option
def command(
    inputs: Inputs,
    choice: Choice,
    special_tokens: tuple[str, ...],
    max_token_length: int | None,
    seed: int | None,
    timeout: float,
    special: bool,
    as_json: bool,
    **tasks: str | None,
) -> int:
    """Check a tokenizer's ids against ours, or a trainer's merges. Exit with 1 if any is wrong.

    With no text, bpe makes hard cases from the vocabulary and its pattern.

    \b
      bpe verify -e gpt2 README.md docs/
      bpe verify -e cl100k_base --function mine.py:encode
      bpe verify -e cl100k_base --command "node port.js"
      bpe verify -e cl100k_base --write-cases cases.jsonl
      bpe verify --merges merges.txt --pattern gpt2 corpus.txt
    """
    given = {name: value for name, value in tasks.items() if value is not None}
    if len(given) > 1:
        raise ValueError(
            "give only one of --against, --function, --command, --ids, --write-cases and --merges"
        )
    task, value = given.popitem() if given else ("against", "")
    if task != "merges":
        refuse("--special-token --max-token-length", "goes with --merges")
    if task not in ("function", "program"):
        refuse("--timeout", "goes with --function or --command")
    if task == "ids":
        refuse(f"--seed {READING_FLAGS}", "does not go with --ids")
    if inputs.is_given and (task in ("ids", "write_cases") or seed is not None):
        raise ValueError("--ids, --write-cases and --seed bring their own texts, so give no others")

    if task == "write_cases":
        refuse(f"--json {READING_FLAGS}", "does not go with --write-cases")
        _write_cases(check_output(value), choice.encoding, seed or 0, special)
        return 0
    if task == "merges":
        ok = _verify_merges(value, inputs, choice, special_tokens, max_token_length, as_json)
        return 0 if ok else CHECK_FAILED

    encoding, places = choice.encoding, list[str]()
    may_read_stdin = task == "against" and seed is None
    texts = _texts(inputs, may_read_stdin, places)
    against = _against(task, value, timeout)
    report = verify(
        encoding, texts, against=against, special=special, seed=seed or 0, timeout=timeout
    )
    if isinstance(against, Path) and not report.ok:
        places = [place for place, _, _ in islice(Recording(against).rows(), report.texts)]
    elif texts is None and not report.ok:
        cases = hard_cases(encoding, seed=seed or 0, special=special)
        places = [f"hard case {n} ({case.kind})" for n, case in enumerate(cases)]
    if as_json:
        print_json(_as_json(report, places))
    else:
        _print_report(report, places, encoding, special)
    return 0 if report.ok else CHECK_FAILED


def _against(task: str, value: str, timeout: float) -> Against | None:
    if task == "function":
        return _function(value, timeout)
    if task == "program":
        return shlex.split(value, posix=sys.platform != "win32")
    return Path(value) if task == "ids" else value or None


def _function(address: str, timeout: float) -> Callable[[str], Iterable[int]]:
    """Loading runs the user's file, which may hang too. So another process tries it first."""

    def try_to_load(_: str) -> list[int]:
        load_function(address)
        return []

    [outcome] = Function(try_to_load, timeout).answers([""])
    if isinstance(outcome, Failure) and outcome.is_fatal:
        raise ValueError(f"cannot load {address}: {outcome.message}")
    with redirect_stdout(sys.stderr):
        return load_function(address)


def _texts(inputs: Inputs, may_read_stdin: bool, places: list[str]) -> Iterator[str] | None:
    """Return the texts, which add their names to `places` as they are read, or None if none."""
    if not (inputs.is_given or (may_read_stdin and sys.stdin and not sys.stdin.isatty())):
        refuse(READING_FLAGS, "goes with FILES; name - to read standard input")
        return None
    found = inputs.whole_texts()
    first = list(islice(found, 2))
    if not inputs.is_given and [text for _, text in first] == [""]:
        note("standard input is empty, so the texts are bpe's own hard cases")
        return None

    def texts() -> Iterator[str]:
        for place, text in chain(first, found):
            places.append(place)
            yield text

    return texts()


def _print_report(report: Report, places: list[str], encoding: Encoding, special: bool) -> None:
    *details, totals = describe(report, places)
    _print(details)
    if difference := report.first_difference:
        _print(["", *describe_minimal(encoding, difference), ""])
        text = difference.minimal
        if difference.cause in ("split", "merge", "special") and len(text) <= LONGEST_EXPLAINED:
            steps = encoding.explain(text, allowed_special=allowed_special(special))
            print("How bpe encodes it: ", end="", flush=True)
            print_explanation(console(), steps.pieces)
            print()
    _print([totals])


def _as_json(report: Report, places: list[str]) -> dict[str, Any]:
    result = {"ok": report.ok, **asdict(report)}
    result["oracle_failures"] = {places[n]: why for n, why in report.oracle_failures.items()}
    if report.first_difference:
        result["first_difference"]["file"] = places[report.first_difference.text_number]
    return result


def _write_cases(path: Path, encoding: Encoding, seed: int, special: bool) -> None:
    cases = hard_cases(encoding, seed=seed, special=special)
    with replacing(path) as file:
        file.writelines(json.dumps(case._asdict()).encode() + b"\n" for case in cases)
    note(f"wrote {len(cases):,} cases to {path}")


def _verify_merges(
    source: str,
    inputs: Inputs,
    choice: Choice,
    special_tokens: tuple[str, ...],
    max_token_length: int | None,
    as_json: bool,
) -> bool:
    from bpe.training.replay import verify_merges

    refuse("--encoding --model --engine --special --seed", "does not go with --merges")
    texts = (text for _, text in inputs.whole_texts())
    report = verify_merges(
        source, texts, choice.pattern, special_tokens, max_token_length=max_token_length
    )
    if as_json:
        pairs = {"pair": report.pair, "best_pair": report.best_pair}
        spelled = {name: pair and list(map(spell, pair)) for name, pair in pairs.items()}
        unknown = report.unknown_part and spell(report.unknown_part)
        print_json({"ok": report.ok, **asdict(report), **spelled, "unknown_part": unknown})
    else:
        _print(describe_merges(report))
    return report.ok


def _print(lines: Iterable[str]) -> None:
    for line in lines:
        print(visible(line))
