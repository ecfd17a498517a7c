import re
import sys
from collections.abc import Sequence
from functools import cache
from itertools import groupby

import click

from bpe.cli.cluster import executor_at
from bpe.cli.options import (
    Choice,
    Inputs,
    encoding_options,
    inputs_or_bytes_options,
    json_option,
    refuse,
    scheduler_option,
    special_option,
    threads_option,
)
from bpe.cli.printing import note, print_json
from bpe.corpus.batches import batches
from bpe.corpus.marks import Marks, choose_marks
from bpe.runtime.pipeline import Pipeline

_SHARD = re.compile(r"-\d+-of-\d+(?=\.\w+$)")


@click.command()
@inputs_or_bytes_options
@encoding_options
@special_option
@click.option(
    "--add-special-tokens",
    "adds_ends",
    is_flag=True,
    help="Put the model's own tokens around each document, such as a leading <s>.",
)
@click.option("--eot", is_flag=True, help="End every document with <|endoftext|>, or else eos.")
@click.option("--eot-token", metavar="TEXT", help="Like --eot, with another special token.")
@click.option("--bos", is_flag=True, help="Start every document with the model's bos token.")
@click.option("--bos-token", metavar="TEXT", help="Like --bos, with another special token.")
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="Write an array of the smallest type that fits: .npy, or raw little-endian .bin.",
)
@click.option("--shard-size", type=int, metavar="TOKENS", help="Cut it into files of this size.")
@click.option(
    "--validation", type=float, metavar="SHARE", help="Hold out this share of the documents."
)
@click.option("--seed", type=int, help="Decides which documents are held out [0].")
@click.option("--megatron", is_flag=True, help="Write Megatron's .idx beside each .bin.")
@scheduler_option
@threads_option
@json_option
def command(
    inputs: Inputs,
    choice: Choice,
    special: bool,
    adds_ends: bool,
    eot: bool,
    eot_token: str | None,
    bos: bool,
    bos_token: str | None,
    output: str | None,
    shard_size: int | None,
    validation: float | None,
    seed: int | None,
    megatron: bool,
    scheduler: str | None,
    num_threads: int | None,
    as_json: bool,
) -> None:
    """Turn text into ids: a line for each document, which --json makes a JSON list.

    \b
      bpe encode -e gpt2 -t "Hello world"
      bpe encode corpus/ --eot -o tokens.npy
      bpe encode corpus/ --eot -o tokens.npy --shard-size 100_000_000 --validation 0.01
      bpe encode corpus/ --eot -o tokens.bin --megatron
    """
    if validation is None:
        refuse("--seed", "goes with --validation")
    if output is None:
        flags = "--shard-size --validation --megatron --scheduler"
        refuse(flags, "needs an output file, as in -o tokens.bin")
    if inputs.texts:
        refuse("--scheduler", "needs files of text, and no -t")
    encoding = choice.encoding
    start = bos if bos_token is None else bos_token
    marks = choose_marks(encoding, start, eot if eot_token is None else eot_token, adds_ends)
    if output is None:
        pipeline = encoding.pipeline(special, inputs.reading.of_bytes)
        _print_ids(inputs, pipeline, marks, num_threads, as_json)
        return

    from bpe.dataset import write_files
    from bpe.dataset.job import Job
    from bpe.dataset.output import Output

    target = Output(output, encoding.max_token_value, shard_size, validation, seed or 0, megatron)
    job = Job(encoding, special, marks, target.dtype, inputs.reading.of_bytes)
    if inputs.texts:
        written = target.write(job.encode(inputs.in_bulk(), num_threads))
    else:
        files, reading = inputs.files, inputs.reading
        with executor_at(scheduler) as executor:
            written = write_files(job, files, reading, target, executor, num_threads, True)
    for side, counts in groupby(written.items(), lambda item: _SHARD.sub("-*", str(item[0]))):
        paths, sizes = zip(*counts, strict=True)
        where = f"{len(paths):,} shards, {side}" if len(paths) > 1 else paths[0]
        note(f"Wrote {sum(sizes):,} tokens as {target.dtype.name} to {where}.")
    if as_json:
        result = {"output": output, "tokens": sum(written.values()), "dtype": target.dtype.name}
        listed = [{"name": path, "tokens": count} for path, count in written.items()]
        print_json(result | {"files": listed} if target.is_set else result)


def _print_ids(
    inputs: Inputs, pipeline: Pipeline, marks: Marks, threads: int | None, as_json: bool
) -> None:
    leading, closing = marks
    line_start, between, line_end = ("[", ", ", "]\n") if as_json else ("", " ", "\n")
    spell = cache(str)  # the same ids come again and again
    is_begun = False

    def write(ids: Sequence[int]) -> None:
        nonlocal is_begun
        if ids:
            sys.stdout.write(between if is_begun else line_start)
            sys.stdout.write(between.join(map(spell, ids)))
            is_begun = True

    for batch in batches(inputs.in_bulk(), pipeline.cutter):
        for texts, is_finished in batch.by_document():
            if leading and not is_begun:
                write(leading)
            for text in texts:
                write(pipeline.encode(text, threads))
            if is_finished:
                write(closing)
                sys.stdout.write(line_end if is_begun else line_start + line_end)
                is_begun = False
