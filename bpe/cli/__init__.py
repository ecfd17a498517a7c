"""The `bpe` command. Each subcommand is a module here, imported only when it is run."""

import io
import os
import sys
import warnings
from importlib import import_module
from typing import NoReturn

import click

import bpe
from bpe.cli.output import note

COMMANDS = {
    "demo": "Train, encode and verify, with no files and no network.",
    "encode": "Turn text into ids.",
    "decode": "Turn ids into text.",
    "count": "Count tokens.",
    "train": "Learn a vocabulary from text.",
    "verify": "Check our ids against another tokenizer's.",
    "bench": "Time both engines and tiktoken on your text.",
    "fetch": "Fill the cache with published vocabularies.",
    "convert": "Convert between rank files and tokenizer.json.",
    "vocab": "Look inside a vocabulary.",
    "truncate": "Cut text down to a number of tokens.",
    "split": "Cut text into chunks of a number of tokens.",
    "compare": "Compare texts under several encodings.",
    "cost": "Price tokens, sample prompts or an API log.",
    "show": "Show text as coloured tokens.",
    "explain": "Show every merge that leads to a text's tokens.",
    "serve": "Explore tokens and training in a local web page.",
}
CHECK_FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"bpe.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:  # as in `bpe encode big.txt | head`; click would exit with 1
            _drop_unwritten_output()


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(bpe.__version__, prog_name="bpe")
def group() -> None:
    """Byte-level BPE: train, encode, count and check.

    \b
      bpe demo
      bpe count -m gpt-4o README.md
      bpe train corpus.txt --vocab-size 8000 -o mine.tiktoken
    """


def main(arguments: list[str] | None = None) -> NoReturn:
    """Run the command. Bad input ends in one line and exit status 2, never in a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # results are UTF-8, with their own line ends
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(f"bpe: {message}")
            group.main(arguments, "bpe", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(BAD_INPUT)
    except click.Abort:
        sys.exit(INTERRUPTED)
    except _ERRORS_OF_INPUT as error:
        note(f"bpe: {' '.join(_describe(error).splitlines())}")
        try:
            sys.stdout.flush()
        except OSError:
            _drop_unwritten_output()
        sys.exit(BAD_INPUT)
    sys.exit(0)


_ERRORS_OF_INPUT = (
    click.ClickException,
    ValueError,
    KeyError,
    OverflowError,
    OSError,
    ImportError,
    MemoryError,
)


def _describe(error: Exception) -> str:
    if isinstance(error, click.ClickException):
        return error.format_message()
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return "out of memory"
    return str(error.args[0] if isinstance(error, KeyError) and error.args else error)


def _drop_unwritten_output() -> None:
    """Keep Python from failing once more when it flushes on its way out."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
