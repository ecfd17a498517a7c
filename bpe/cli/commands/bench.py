from collections.abc import Iterator
from typing import Any

import click

from bpe.checking import timing
from bpe.checking.race import race_merging, race_training
from bpe.checking.race.referee import BUDGET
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
from bpe.cli.printing import note, print_json, print_table
from bpe.cli.race_tables import print_race
from bpe.engines.splitters import choose_splitter

MOST_CHARACTERS = 4_000_000
MOST_TRAINING_CHARACTERS = 10_000  # recounting reads them all again for each merge


@click.command()
@inputs_options
@encoding_options
@click.option(
    "--max-characters",
    type=click.IntRange(1),
    help=f"Time only this much text [{MOST_CHARACTERS:,}; training: {MOST_TRAINING_CHARACTERS:,}].",
)
@click.option(
    "--race",
    "kind_of_race",
    type=click.Choice(["merging", "training"]),
    help="Race the algorithms themselves. The options below imply merging.",
)
@click.option(
    "--against",
    multiple=True,
    metavar="FILE.py:NAME",
    help="Enter your merge(piece, ranks), or your train(text, vocab_size).",
)
@click.option("--only", multiple=True, metavar="NAME", help="Of bpe's contenders, race only these.")
@click.option(
    "--budget", type=float, metavar="SECONDS", help=f"For each contender on each case [{BUDGET:g}]."
)
@click.option("--plot", metavar="FILE", help="Draw the race on log axes.")
@json_option
def command(
    inputs: Inputs,
    choice: Choice,
    max_characters: int | None,
    kind_of_race: str | None,
    against: tuple[str, ...],
    only: tuple[str, ...],
    budget: float | None,
    plot: str | None,
    as_json: bool,
) -> int:
    """Time both engines and tiktoken on the same text, or race the algorithms of BPE.

    A race of merging has rescan (the textbook), heap (the reference), backtrack, cython and
    tiktoken. One of training has recount (the textbook), update (the reference) and cython. A race
    exits with 1 if a contender is wrong.

    With no files, the text is Python's own help pages. Name - to read standard input.

    \b
      bpe bench -m gpt-4o corpus/
      bpe bench --race merging -e gpt2 --plot merging.png
      bpe bench --race training --against mine.py:train
    """
    if not (kind_of_race or against or only or budget is not None or plot is not None):
        _time_engines(choice, sample_texts(inputs, max_characters or MOST_CHARACTERS), as_json)
        return 0
    refuse("--engine", "does not go with a race; choose its contenders with --only")
    if plot is not None:
        from bpe.checking.race.plot import draw
        from bpe.training.plot import check_plot_path

        plot_path = check_plot_path(plot)
    options: dict[str, Any] = {
        "against": {address: address for address in against},
        "only": only or None,
        "budget": BUDGET if budget is None else budget,
        "progress": True,
    }
    if kind_of_race == "training":
        refuse("--encoding --model", "does not go with a race of training, which starts from bytes")
        texts = sample_texts(inputs, max_characters or MOST_TRAINING_CHARACTERS)
        race = race_training(
            texts, "cl100k" if choice.pattern is None else choice.pattern, **options
        )
    else:
        texts = sample_texts(inputs, max_characters or MOST_CHARACTERS)
        race = race_merging(choice.encoding, texts, **options)
    for name, reason in race.left_out.items():
        note(f"{name} is left out: {reason}")
    if as_json:
        print_json(race.as_dict())
    else:
        print_race(race)
    if plot is not None and race.cases:
        draw(race.as_dict(), plot_path)
    return 0 if race.ok else CHECK_FAILED


def _time_engines(choice: Choice, texts: list[str], as_json: bool) -> None:
    encoders, notes = timing.contenders(choice.encoding)
    speeds = timing.time_all(encoders, texts, notes)
    merging = timing.time_merging(choice.encoding, encoders, texts)
    splitter = choose_splitter(choice.encoding.definition.pattern).description
    for message in notes:
        note(message)
    if as_json:
        print_json(
            {
                "encoding": choice.encoding.name,
                "splitter": splitter,
                "characters": sum(map(len, texts)),
                "megabytes_per_second": {name: row._asdict() for name, row in speeds.items()},
                "merging": [row._asdict() for row in merging],
            }
        )
        return
    print(f"The compiled engine's splitter: {splitter}.\n")
    print_speeds(speeds)
    print("\nMerging alone, in microseconds for one piece, Python's call included:\n")
    print_table(
        ["piece bytes", "pieces", *encoders],
        [(*row[:2], *(f"{time:,.2f}" for time in row.microseconds.values())) for row in merging],
    )
    print("\nTo compare the algorithms themselves, add --race merging or --race training.")


def print_speeds(speeds: dict[str, timing.Speeds]) -> None:
    print_table(
        ["MB/s", "encode, new text", "encode, again", "decode"],
        [(name, *(f"{speed:,.1f}" for speed in row)) for name, row in speeds.items()],
    )


def sample_texts(inputs: Inputs, most_characters: int) -> list[str]:
    """Return the start of the user's text, or else text that ships with Python."""
    if not inputs.is_given:
        from pydoc_data.topics import topics

        refuse(READING_FLAGS, "goes with FILES; name - to read standard input")
        inputs = Inputs((), tuple(dict.fromkeys(topics.values())), inputs.reading)
    texts = list(filter(None, _first_characters(inputs, most_characters)))
    if not texts:
        raise ValueError("there is no text in the input")
    return texts


def _first_characters(inputs: Inputs, most: int) -> Iterator[str]:
    left = most
    for document in inputs.documents():
        blocks = []
        for block in document.blocks:
            blocks.append(block[:left])
            left -= len(block)
            if left < 0:
                note(f"using the first {most:,} characters")
                yield "".join(blocks)
                return
        yield "".join(blocks)
