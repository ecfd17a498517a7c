from time import perf_counter

import click

from bpe.checking import timing
from bpe.checking.verification import verify
from bpe.cli import CHECK_FAILED
from bpe.cli.commands.bench import print_speeds, sample_texts
from bpe.cli.options import Inputs, inputs_options
from bpe.cli.printing import console, note, print_table, visible
from bpe.cli.verdicts import describe
from bpe.display.terminal import print_tokens
from bpe.engines.merge_lists import Merger
from bpe.training import train

VOCABULARY_SIZE = 2000
MOST_CHARACTERS = 1_000_000
SHOWN_MERGES = 8
SENTENCE = "Frequent words become one token, and a rare one like bulldozer falls apart."


@click.command()
@inputs_options
def command(inputs: Inputs) -> int:
    """Train a vocabulary, look at it, check it against tiktoken, and time it.

    With no files, the text is Python's own help pages.
    """
    texts = sample_texts(inputs, MOST_CHARACTERS)
    screen = console()
    started = perf_counter()
    encoding = train(texts, VOCABULARY_SIZE)
    seconds, summary = perf_counter() - started, encoding.summary
    screen.print(
        f"1. Trained {encoding.n_vocab:,} tokens on {summary.text_bytes:,} bytes "
        f"in {seconds:.2f} s, with the {encoding.engine} engine",
        style="bold",
    )
    print(f"\nA token now covers {summary.bytes_per_token:.2f} bytes. The first merges:\n")
    rows = []
    for number in range(min(SHOWN_MERGES, summary.merges)):
        token = encoding.decode_single_token_bytes(256 + number)
        _, (left, right) = Merger(encoding.definition.vocabulary).merge_alone(token)
        saved = summary.curve[number] - summary.curve[number + 1]
        rows.append((*map(_quoted, (left, right, token)), 256 + number, saved))
    print_table(["left", "right", "token", "id", "times"], rows, left=3)

    screen.print("\n2. A sentence in those tokens\n", style="bold")
    print_tokens(screen, encoding.tokenize(texts[0][:100] if inputs.is_given else SENTENCE))

    screen.print("\n3. The same vocabulary in tiktoken\n", style="bold")
    report = verify(encoding, texts)
    places = [f"text {number + 1}" for number in range(len(texts))]
    print(*map(visible, describe(report, places)), sep="\n")

    screen.print("\n4. Speed\n", style="bold")
    encoders, notes = timing.contenders(encoding)
    print_speeds(timing.time_all(encoders, texts, notes))
    for message in notes:
        note(message)
    return 0 if report.ok else CHECK_FAILED


def _quoted(token: bytes) -> str:
    try:
        return repr(token.decode())
    except UnicodeDecodeError:
        return token.hex(" ").upper()
