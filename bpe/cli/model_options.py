"""The options that give a vocabulary what a model needs: bos, eos and a chat template."""

from functools import wraps
from pathlib import Path
from typing import Any, cast

import click

from bpe.cli.options import Command
from bpe.spec.model_settings import Changes


def model_options(command: Command) -> Command:
    """Pass `changes: Changes`."""

    @click.option("--bos-token", metavar="TEXT", help="The token that begins a sequence.")
    @click.option("--eos-token", metavar="TEXT", help="The token that ends one.")
    @click.option("--pad-token", metavar="TEXT", help="The token that fills a batch.")
    @click.option(
        "--add-bos-token/--no-add-bos-token",
        default=None,
        help="Whether the model puts it before each text [with --bos-token: yes].",
    )
    @click.option(
        "--add-eos-token/--no-add-eos-token",
        default=None,
        help="Whether the model puts it after each text.",
    )
    @click.option(
        "--chat-template",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="A file of Jinja.",
    )
    @wraps(command)
    def with_changes(**options: Any) -> Any:
        changes = {key: options.pop(key) for key in Changes.__annotations__}
        if changes["chat_template"]:
            from bpe.formats.huggingface.config_files import read_template

            changes["chat_template"] = read_template(changes["chat_template"])
        return command(changes=cast(Changes, changes), **options)

    return with_changes


def tokens_in(changes: Changes) -> list[str]:
    texts = changes.get("bos_token"), changes.get("eos_token"), changes.get("pad_token")
    return list(dict.fromkeys(text for text in texts if text is not None))
