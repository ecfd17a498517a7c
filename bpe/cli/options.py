"""The options that many commands share. Each decorator turns its options into one argument."""

import os
import sys
from collections.abc import Callable, Iterator
from functools import cached_property, partial, wraps
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from bpe.cli.printing import note
from bpe.core import Encoding
from bpe.corpus.blocks import STANDARD_INPUT, Extent
from bpe.corpus.documents import FORMATS, TEXT_FORMATS, Bulk, Document, Reading, in_bulk, one_by_one
from bpe.corpus.folders import find_files
from bpe.engines import ENGINES
from bpe.resolve import load_encoding, load_model
from bpe.runtime.routing import ALL, NONE, Allowed

DEFAULT_ENCODING = "o200k_base"
READING_FLAGS = "--field --format --charset"
Command = Callable[..., Any]

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")
special_option = click.option(
    "--special", is_flag=True, help="Encode special tokens' text as those tokens."
)
engine_option = click.option("--engine", type=click.Choice(ENGINES), help="[default: cython]")
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="A Dask scheduler, whose workers then read the files."
)
threads_option = click.option(
    "--threads", "num_threads", type=click.IntRange(1), help="[default: the CPUs, up to 8]"
)
max_tokens_option = click.option(
    "-n",
    "--max-tokens",
    type=int,
    metavar="N",
    help="The most tokens to allow [with -m: the model's input limit].",
)
charset_option = click.option(
    "--charset", default="utf-8-sig", metavar="NAME", help="The files' character set [UTF-8]."
)


def given_flags() -> set[str]:
    """Return the long name of each option that the user typed."""
    context = click.get_current_context()
    return {
        option.opts[-1]
        for option in context.command.params
        if context.get_parameter_source(str(option.name)) is ParameterSource.COMMANDLINE
    }


def refuse(flags: str, reason: str) -> None:
    """Stop if one of these options was given, since the command would ignore it."""
    if ignored := given_flags().intersection(flags.split()):
        raise ValueError(f"{min(ignored)} {reason}")


def allowed_special(special: bool) -> Allowed:
    """Turn `--special` into the argument of `Encoding`'s methods."""
    return ALL if special else NONE


class Inputs:
    """The text that a command was given: `-t` texts, then files, or else standard input."""

    def __init__(self, paths: tuple[str, ...], texts: tuple[str, ...], reading: Reading) -> None:
        self.paths = paths
        self.texts = texts
        self.reading = reading
        self.skipped: list[tuple[Path, str]] = []

    @property
    def is_given(self) -> bool:
        return bool(self.paths or self.texts)

    @cached_property
    def files(self) -> list[Path]:
        if not self.is_given:
            if sys.stdin is None or sys.stdin.isatty():
                raise ValueError("no text: name files, pipe it in, or pass -t TEXT")
            return find_files([STANDARD_INPUT], self.reading, self._skip)
        for path in self.paths:
            if path != "-" and not os.path.exists(path):
                raise ValueError(
                    f"there is no file {path[:200]!r}; to pass text itself, use -t TEXT"
                )
        return find_files(self.paths, self.reading, self._skip)

    def _skip(self, path: Path, reason: str) -> None:
        self.skipped.append((path, reason))
        note(f"left out ({reason}): {path}")

    def named_texts(self) -> Iterator[tuple[str, str]]:
        for number, text in enumerate(self.texts, 1):
            yield f"text {number}" if len(self.texts) > 1 else "text", text

    def sources(self) -> Iterator[tuple[str, Iterator[Bulk]]]:
        """Yield the name and the documents of each text or file."""
        files = self.files
        for name, text in self.named_texts():
            yield name, iter([Document(name, (text,))])
        for extent in map(Extent, files):
            yield extent.name, in_bulk(extent, self.reading)

    def in_bulk(self) -> Iterator[Bulk]:
        for _, found in self.sources():
            yield from found

    def documents(self) -> Iterator[Document]:
        return one_by_one(self.in_bulk())

    def whole_texts(self) -> Iterator[tuple[str, str]]:
        """Yield the place and the whole text of each document."""
        for document in self.documents():
            yield document.place, "".join(document.blocks)


def inputs_options(command: Command, formats: tuple[str, ...] = TEXT_FORMATS) -> Command:
    """Pass `inputs: Inputs`."""

    @click.argument("paths", nargs=-1, metavar="[FILES]...")
    @click.option("-t", "--text", "texts", multiple=True, help="The text itself, instead of files.")
    @click.option("--field", metavar="NAME", help="The field of JSON Lines, Parquet or CSV [text].")
    @click.option("--format", "kind", type=click.Choice(formats), help="[default: by file name]")
    @charset_option
    @wraps(command)
    def with_inputs(
        paths: tuple[str, ...],
        texts: tuple[str, ...],
        field: str | None,
        kind: str | None,
        charset: str,
        **others: Any,
    ) -> Any:
        for text in texts:
            if any("\udc80" <= character <= "\udcff" for character in text):
                raise ValueError("the text after -t is not valid in this terminal's character set")
        if texts and not paths and "--held-out" not in given_flags():
            flags = "--field --charset" if kind in ("text", "bytes") else READING_FLAGS
            refuse(flags, "is for files and pipes, and -t is the text as it stands")
        if kind == "text" and "--chat" not in given_flags():  # a request may be a field of a file
            refuse("--field", "does not go with --format text, which takes each file whole")
        return command(inputs=Inputs(paths, texts, Reading(charset, field, kind)), **others)

    return with_inputs


inputs_or_bytes_options = partial(inputs_options, formats=FORMATS)


class Choice:
    """The encodings that `-e` and `-m` name. They load when they are first asked for."""

    def __init__(
        self,
        sources: tuple[str, ...],
        models: tuple[str, ...],
        pattern: str | None,
        engine: str | None,
    ) -> None:
        self.sources = sources
        self.models = models
        self.pattern = pattern
        self.engine = engine

    @cached_property
    def encodings(self) -> dict[str, Encoding]:
        """Each encoding under the name that the user gave it."""
        sources = self.sources or (() if self.models else (DEFAULT_ENCODING,))
        found = {name: load_encoding(name, self.pattern, engine=self.engine) for name in sources}
        return found | {name: load_model(name, engine=self.engine) for name in self.models}

    @property
    def encoding(self) -> Encoding:
        """The encoding, for commands that work with one."""
        if len(self.sources + self.models) > 1:
            raise ValueError("this command takes one encoding: give -e or -m, once")
        return next(iter(self.encodings.values()))


def encoding_options(command: Command) -> Command:
    """Pass `choice: Choice`."""

    @click.option(
        "-e",
        "--encoding",
        "sources",
        multiple=True,
        metavar="SOURCE",
        help=f"An encoding's name, a file, a folder or a hub id [{DEFAULT_ENCODING}].",
    )
    @click.option(
        "-m", "--model", "models", multiple=True, help="A model, such as gpt-4o, or a hub id."
    )
    @click.option("--pattern", help="For a bare rank file: gpt2, cl100k, o200k, none or a regex.")
    @engine_option
    @wraps(command)
    def with_choice(
        sources: tuple[str, ...],
        models: tuple[str, ...],
        pattern: str | None,
        engine: str | None,
        **others: Any,
    ) -> Any:
        if models:
            refuse("--pattern", "goes with -e; a model has its own")
        return command(choice=Choice(sources, models, pattern, engine), **others)

    return with_choice
