"""The `bpe` command. Each subcommand is a module in commands/, imported only when it is run."""

import atexit
import gc
import sys
import warnings
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

import click

import bpe
from bpe.base.claims import job
from bpe.cli.pipes import ReaderGoneError, standard_streams
from bpe.cli.printing import note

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
    "vocab": "Look inside a vocabulary, or audit it on a corpus.",
    "shrink": "Remove the least useful tokens of a vocabulary.",
    "truncate": "Cut text down to a number of tokens.",
    "split": "Cut text into chunks of a number of tokens.",
    "compare": "Compare encodings on texts.",
    "cost": "Price tokens, prompts, requests or an API log.",
    "show": "Show text as coloured tokens.",
    "explain": "Show every merge that leads to a text's tokens.",
    "serve": "Explore tokens and training in a local web page.",
}
# Their exit status is a result too, so they run to the end even if nobody reads their output.
CHECKS = ("count", "verify", "demo", "bench", "cost")
CHECK_FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return (
            import_module(f"bpe.cli.commands.{cmd_name}").command if cmd_name in COMMANDS else None
        )

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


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
    atexit.register(gc.freeze)  # so that Python does not search for garbage on its way out
    gc.set_threshold(50_000)  # nor again and again among the objects that imports make
    arguments = sys.argv[1:] if arguments is None else arguments
    is_check = bool(arguments) and arguments[0] in CHECKS
    with job() as claims, standard_streams(lambda: is_check or claims.writes_files):
        status = _run(arguments)
        with suppress(ReaderGoneError, OSError):  # an error has been reported already
            sys.stdout.flush()
    sys.exit(status)


def _run(arguments: list[str]) -> int:
    """Return the exit status. A command that makes a check returns its own."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(f"bpe: {message}")
            status = group.main(arguments, "bpe", standalone_mode=False)
        sys.stdout.flush()
    except ReaderGoneError:
        return 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return BAD_INPUT
    except click.Abort:
        return INTERRUPTED
    except _ERRORS_OF_INPUT as error:
        note(f"bpe: {' '.join(_describe(error).splitlines())}")
        return BAD_INPUT
    return status or 0


_ERRORS_OF_INPUT = (
    click.ClickException,
    ValueError,
    KeyError,
    OverflowError,
    OSError,
    ImportError,
    MemoryError,
    RecursionError,
)


def _describe(error: Exception) -> str:
    if isinstance(error, click.ClickException):
        return error.format_message()
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, RecursionError):
        return "the input is nested too deeply"
    return str(error.args[0] if isinstance(error, KeyError) and error.args else error)
