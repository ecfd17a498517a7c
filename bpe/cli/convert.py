from pathlib import Path

import click

from bpe.cli.output import note
from bpe.formats import is_tokenizer_json, rank_file
from bpe.formats.files import check_writable
from bpe.loading import load_encoding


@click.command()
@click.argument("source")
@click.argument("output", type=click.Path(path_type=Path))
@click.option("--pattern", help="For a bare rank file: gpt2, cl100k, o200k, none or a regex.")
def command(source: str, output: Path, pattern: str | None) -> None:
    """Write SOURCE as a tokenizer.json if OUTPUT ends in .json, and otherwise as a rank file.

    SOURCE is an encoding's name, a model, a file, a folder or a hub id. A conversion that would
    change ids is refused.

    \b
      bpe convert mine.tiktoken tokenizer.json
      bpe convert cl100k_base cl100k.json
      bpe convert openai-community/gpt2 gpt2.tiktoken
    """
    check_writable(output)
    load_encoding(source, pattern).save(output)
    beside = "" if is_tokenizer_json(output) else f" and {rank_file.settings_path(output)}"
    note(f"wrote {output}{beside}")
