import json
import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import click

from bpe.cli.cluster import executor_at
from bpe.cli.model_options import model_options, tokens_in
from bpe.cli.options import (
    Inputs,
    engine_option,
    inputs_or_bytes_options,
    json_option,
    refuse,
    scheduler_option,
    threads_option,
)
from bpe.cli.printing import console, note, print_json, print_table
from bpe.engines.interface import PieceCounter
from bpe.formats.saving import Destination
from bpe.spec.model_settings import Changes
from bpe.training.held_out import read_files
from bpe.training.learning import learn
from bpe.training.mixture import check_has_text
from bpe.training.pieces import count_given_pieces, count_in_files, count_in_texts
from bpe.training.plan import Options, Plan
from bpe.training.summary import Summary
from bpe.training.ties import TIES

if TYPE_CHECKING:
    from concurrent.futures import Executor

MOST_STEPS_IN_TABLE = 10


def _numbers(
    context: click.Context, option: click.Parameter, text: str | None
) -> list[float] | None:
    try:
        return None if text is None else list(map(float, text.split(",")))
    except ValueError:
        raise ValueError(
            f"--weights takes numbers with commas between, such as 70,30, and not {text!r:.60}"
        ) from None


@click.command()
@inputs_or_bytes_options
@click.option("-n", "--vocab-size", type=int, help="Special tokens included.")
@click.option("--add", type=int, metavar="N", help="Instead of -n: the size of --base, plus N.")
@click.option(
    "-o",
    "--output",
    metavar="PATH",
    help="A rank file, a tokenizer.json or a folder/. Only a report can do without.",
)
@click.option("--pattern", help="gpt2, cl100k, o200k, none or a regex [cl100k, or the base's].")
@click.option("--special-token", "special_tokens", multiple=True, help="Repeat for more.")
@click.option("--ties", type=click.Choice(list(TIES)), default="ids", show_default=True)
@click.option("--min-frequency", type=int, default=1, help="Stop at a rarer pair.")
@click.option("--max-token-length", type=int, metavar="BYTES", help="The longest token to learn.")
@click.option("--base", metavar="SOURCE", help="Extend this encoding, and keep all its ids.")
@click.option(
    "--weights", metavar="A,B,...", callback=_numbers, help="Each input's share of the corpus."
)
@click.option(
    "--held-out",
    multiple=True,
    metavar="PATH",
    help="Report this text's compression at every size. Repeat for more.",
)
@click.option("--counts", is_flag=True, help='Each input is JSON, such as {" the": 120, "s": 7}.')
@click.option("--steps", is_flag=True, help="Show how each merge is chosen.")
@click.option("--plot", metavar="FILE", help="Draw compression against size.")
@model_options
@scheduler_option
@threads_option
@engine_option
@json_option
def command(
    inputs: Inputs,
    vocab_size: int | None,
    output: str | None,
    pattern: str | None,
    special_tokens: tuple[str, ...],
    ties: str,
    held_out: tuple[str, ...],
    counts: bool,
    steps: bool,
    scheduler: str | None,
    as_json: bool,
    changes: Changes,
    **options: Unpack[Options],
) -> None:
    """Learn a vocabulary from text.

    \b
      bpe train corpus/ -n 32768 --special-token '<|endoftext|>' -o mine.tiktoken
      bpe train japanese.jsonl.gz --base cl100k_base --add 2000 -o extended.tiktoken
      bpe train en/ ja/ --weights 70,30 -n 65536 --held-out test.txt --plot sizes.png
      bpe train corpus/ -n 32768 --bos-token '<s>' --eos-token '</s>' -o model/
      bpe train -t "low lower newest" -n 260 --steps
    """
    if not (output or steps or held_out or options["plot"]):
        raise ValueError("say where to save the vocabulary, as in -o mine.tiktoken")
    if steps and as_json:
        raise ValueError("--steps is for people, and --json for programs; give one of them")
    if counts or inputs.texts:
        refuse("--scheduler", "needs files of text")
    if inputs.reading.of_bytes:
        refuse("--counts", "reads JSON, so it does not go with --format bytes")
    if not output:
        refuse("--chat-template --add-bos-token --add-eos-token", "is only saved, so it needs -o")
    if steps:
        from bpe.display.terminal import print_step

        options["on_step"] = partial(print_step, console())
    destination = Destination(output) if output else None
    if destination:
        options["name"] = destination.name
    options["progress"] = not steps
    special_tokens += tuple(text for text in tokens_in(changes) if text not in special_tokens)
    plan = Plan(vocab_size, pattern, special_tokens, ties, **options)
    if destination:
        destination.check(plan.before_any_merge().with_settings(**changes))
    sources = [("corpus", inputs)] if plan.weights is None else _one_by_one(inputs)
    trained_on = [path for _, source in sources for path in source.files]
    held_out_texts = {
        path: read_files(_files_at(path, inputs), inputs.reading, trained_on) for path in held_out
    }
    with executor_at(scheduler) as executor:
        count = partial(_count, plan, counts, executor)
        encoding = learn(plan, [(name, partial(count, x)) for name, x in sources], held_out_texts)
    if destination:
        destination.save(encoding.definition.with_settings(**changes))
    summary = encoding.summary
    if not as_json:
        _print_tables(summary)
    kind = "the mixture" if summary.sources else "text"
    note(
        f"{encoding.n_vocab:,} tokens after {summary.merges:,} merges. "
        f"{summary.text_bytes:,} bytes of {kind} make {summary.tokens:,} tokens: "
        f"{summary.bytes_per_token:.2f} bytes per token."
        + (f" Saved to {output}." if output else "")
    )
    if as_json:
        print_json({"output": output, "vocab_size": encoding.n_vocab, **_as_json(summary)})


def _one_by_one(inputs: Inputs) -> list[tuple[str, Inputs]]:
    """Make each -t text, and each file or folder, a source of its own."""
    reading, paths = inputs.reading, inputs.paths
    texts = [(f"text {n}", Inputs((), (text,), reading)) for n, text in enumerate(inputs.texts, 1)]
    places = [(path, Inputs((path,), (), reading)) for path in paths]
    for path, source in places:
        check_has_text(path, bool(source.files))
    return texts + places or [("-", inputs)]


def _files_at(path: str, inputs: Inputs) -> list[Path]:
    if path != "-" and not os.path.exists(path):
        raise ValueError(f"there is no held-out file {path!r:.200}")
    return Inputs((path,), (), inputs.reading).files


def _count(
    plan: Plan, are_counts: bool, executor: "Executor | None", inputs: Inputs
) -> PieceCounter:
    if are_counts:
        return count_given_pieces(plan, _piece_counts(inputs))
    if inputs.texts:
        texts = (text for _, text in inputs.whole_texts())
        as_bytes = (text.encode(errors="surrogateescape") for text in texts)
        return count_in_texts(plan, as_bytes if inputs.reading.of_bytes else texts)
    return count_in_files(plan, inputs.files, inputs.reading, executor)


def _print_tables(summary: Summary) -> None:
    if summary.sources:
        rows = [
            (s.name, s.text_bytes, f"{s.share:.1%}", f"{s.repeats:,.2f}") for s in summary.sources
        ]
        print_table(["source", "bytes", "share", "repeats"], rows)
    if summary.sources and summary.held_out:
        print()
    if summary.held_out:
        sizes = _round_sizes(summary.sizes)
        columns = [
            [f"{text.text_bytes / text.curve[size - text.first_size]:.3f}" for size in sizes]
            for text in summary.held_out.values()
        ]
        print("Bytes per token, on held-out text:")
        print_table(["size", *summary.held_out], zip(sizes, *columns, strict=True), left=0)


def _round_sizes(sizes: range) -> list[int]:
    """Return the first size, the last, and a few round ones between them.

    >>> _round_sizes(range(256, 32769))
    [256, 5000, 10000, 15000, 20000, 25000, 30000, 32768]
    """
    steps = (digit * 10**zeros for zeros in range(7) for digit in (1, 2, 5))
    step = next(step for step in steps if len(sizes) <= step * MOST_STEPS_IN_TABLE)
    return sorted({sizes[0], *sizes[-sizes[0] % step :: step], sizes[-1]})


def _as_json(summary: Summary) -> dict[str, object]:
    def figures(of: Summary, *more: str) -> dict[str, object]:
        names = *more, "text_bytes", "tokens", "bytes_per_token"
        return {name: getattr(of, name) for name in names}

    result = figures(summary, "merges")
    if summary.sources:
        result["sources"] = [source._asdict() for source in summary.sources]
    if summary.held_out:
        result["held_out"] = {
            name: figures(text, "first_size", "curve") for name, text in summary.held_out.items()
        }
    return result


def _piece_counts(inputs: Inputs) -> dict[str, int]:
    totals: dict[str, int] = {}
    for place, text in inputs.whole_texts():
        try:
            pairs = json.loads(text, object_pairs_hook=tuple)  # keeps a piece that is listed twice
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{place}: not valid JSON: {error}") from None
        if not isinstance(pairs, tuple):
            raise ValueError(f"{place}: expected a JSON object of pieces and their counts")
        for piece, count in pairs:
            if type(count) not in (int, float) or count < 0 or count % 1:
                raise ValueError(
                    f"{place}: the count of {piece!r:.60} is {json.dumps(count):.60}, "
                    "not a whole number from 0 up"
                )
            totals[piece] = totals.get(piece, 0) + int(count)
    return totals
