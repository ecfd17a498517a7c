"""What no benchmark times stays slow, so each public name must have a job in benchmarks/."""

import inspect
import re
from pathlib import Path

import bpe
from benchmarks import jobs
from bpe.cli import COMMANDS

API = Path(__file__).parents[2] / "docs" / "api.md"
NOT_TIMED = {
    *("bpe serve", "bpe fetch"),  # they wait for a person, or for the network
    *("bpe demo", "bpe bench", "race_merging", "race_training"),  # they are timings themselves
    "load_ranks",  # the textbook is naive on purpose
    *("from_definition", "pipeline"),  # for bpe's own tools
}


def public_names():
    methods = {name for name, _ in inspect.getmembers(bpe.Encoding, callable) if name[0] != "_"}
    tools = re.findall(r"`(\w+)`", API.read_text("utf-8").partition("## Tools")[2])
    return {*bpe.__all__, *methods, *tools, *(f"bpe {command}" for command in COMMANDS)}


def test_every_public_name_has_a_job():
    titles = [*jobs.METHODS, *jobs.TOOLS, *jobs.commands("gpt2")]
    timed = {re.match(r"(bpe )?\w+", title)[0] for title in titles}
    assert public_names() - timed == NOT_TIMED
