import warnings
import webbrowser
from contextlib import suppress
from threading import Thread

import click

from bpe.cli.options import Choice, encoding_options, refuse


@click.command()
@encoding_options
@click.option("--port", type=click.IntRange(0, 65535), default=8256, help="0 takes any [8256].")
@click.option("--open", "open_page", is_flag=True, help="Open the page in a browser.")
def command(choice: Choice, port: int, open_page: bool) -> None:
    """Explore tokens and training in a web page that only this machine can reach.

    It offers what -e and -m name, and the published encodings that are already on this machine.

    \b
      bpe serve --open
      bpe serve -e mine.tiktoken -m gpt-4o --port 9000
    """
    from bpe.web.answers import Answers
    from bpe.web.server import LOOPBACK, listen, make_server

    if not choice.sources:
        refuse("--pattern", "goes with -e")
    given = choice.encodings if choice.sources or choice.models else {}
    server = make_server(Answers(given, choice.engine))
    warnings.filterwarnings("ignore", "training stopped")  # the page says so itself
    with listen(port) as listener, suppress(KeyboardInterrupt):
        address = f"http://{LOOPBACK}:{listener.getsockname()[1]}/"
        print(f"Serving {address} until Ctrl+C", flush=True)
        if open_page:  # a browser that runs in the terminal returns only when it is closed
            Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.run([listener])
