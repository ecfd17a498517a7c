"""The hard cases pass right encoders, and find wrong ones, shrunk and with the right cause."""

import json
import shlex
import sys
from pathlib import Path

import pytest

import bpe
from bpe import textbook
from bpe.checking.cases.characters import is_settled
from tests.support import mistakes
from tests.support.samples import bytes_plus

pytestmark = [pytest.mark.usefixtures("vocabularies"), pytest.mark.posix]

# These run every time, each with the sentence that it should get.
EXPLAINED = {
    "lower case": "made lower case",
    "GPT-2's pattern": "under the pattern 'gpt2'",
    "single digits": "cut into",
    "rightmost on a tie": "the rightmost pair",
    "a cache adds the bytes up": "The text changed",
}


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[] if name in EXPLAINED else pytest.mark.exhaustive)
        for name in mistakes.GALLERY
    ],
)
def test_a_planted_mistake(name):
    causes, make = mistakes.GALLERY[name]
    found = bpe.verify(mistakes.right(), against=make()).first_difference
    assert found.cause in causes
    assert EXPLAINED.get(name, "") in found.explanation

    def shows(text):
        wrong = make()
        try:
            return [*map(wrong, found.after), wrong(text)][-1] != mistakes.encode(text)
        except Exception:
            return True

    text = found.minimal
    assert shows(text)
    if len(text) < 30 and not found.after:
        assert not any(shows(text[:at] + text[at + 1 :]) for at in range(len(text)))


def test_tiktoken_passes():
    assert bpe.verify(mistakes.right()).ok


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", ["gpt2", "cl100k_base", "o200k_base"])
def test_the_textbook_passes(name):
    enc = bpe.get_encoding(name)
    ranks, pattern = enc._mergeable_ranks, enc.definition.pattern.regex
    assert bpe.verify(enc, against=lambda text: textbook.encode(text, ranks, pattern), seed=1).ok


def test_the_cases_hold_no_character_that_a_newer_unicode_reads_otherwise():
    assert all(map(is_settled, set("".join(c.text for c in bpe.hard_cases(mistakes.right())))))
    assert not is_settled("\u088f")


def test_the_whole_piece_rule():
    enc = bytes_plus("ab", "xyz", pattern="gpt2")
    ranks, pattern = enc._mergeable_ranks, bpe.patterns.GPT2

    def only_merging(text):
        return [ranks[t] for p in textbook.split(text, pattern) for t in textbook.merge(p, ranks)]

    found = bpe.verify(enc, against=only_merging).first_difference
    assert (found.minimal, found.cause) == ("xyz", "merge")
    assert "not taken whole" in found.explanation


def test_ids_that_depend_on_an_earlier_text():
    known = {}

    def by_length(text):
        return known.setdefault(len(text), list(text.encode()))

    found = bpe.verify(bytes_plus(), ["a", "bc", "xy"], against=by_length).first_difference
    assert (found.cause, found.minimal, found.after) == ("state", "xy", ("bc",))


def test_an_id_that_does_not_exist():
    found = bpe.verify(bytes_plus(), "a", against=lambda text: [-1] * len(text)).first_difference
    assert (found.cause, found.explanation) == ("text", "The id -1 is not in the vocabulary.")


def test_special_tokens():
    enc = bytes_plus(special_tokens={"<e>": 256})
    for special, wrong, advice in [
        (False, enc.pipeline(special=True).encode, "pass special=True"),
        (True, enc.encode_ordinary, "not found"),
    ]:
        found = bpe.verify(enc, "a <e> b", against=wrong, special=special).first_difference
        assert (found.minimal, found.cause, advice in found.explanation) == ("<e>", "special", True)


def test_a_vocabulary_of_a_few_bytes_and_a_pattern_of_ones_own():
    ranks = {b"a": 0, b"b": 1, b"ab": 2, b"abab": 3}
    enc, other = (
        bpe.Encoding("few", pat_str=regex, mergeable_ranks=ranks, special_tokens={})
        for regex in ("(?:ab){1,3}|.", "(?:ab)+|.")
    )
    found = bpe.verify(enc, against=other.encode).first_difference
    assert (found.minimal, found.cause) == ("abababab", "split")


def test_the_command(run):
    bytes_plus("ab", "bc", pattern="gpt2").save("v.tiktoken")
    verify = "verify", "-e", "v.tiktoken"
    assert run(*verify, "--write-cases", "cases.jsonl", "--seed", 5).code == 0
    assert run(*verify, "--ids", "cases.jsonl").out.startswith("OK")
    rows = list(map(json.loads, Path("cases.jsonl").read_text().splitlines()))
    assert rows == [
        case._asdict() for case in bpe.hard_cases(bpe.load_encoding("v.tiktoken"), seed=5)
    ]

    Path("mine.py").write_text("print('loading')\ndef encode(text): return list(text.encode())")
    code, out, _ = run(*verify, "--function", "mine.py:encode")
    assert (code, "(words): differs" in out.splitlines()[0]) == (1, True)
    assert "The smallest text that shows it: 'ab'" in out
    assert "How bpe encodes it" in out

    program = shlex.join([sys.executable, "-S", "-c", "for _ in open(0): print([])"])
    found = json.loads(run(*verify, "--command", program, "-t", "xy", "--json").out)
    assert (found["first_difference"]["minimal"], found["ok"]) == ("x", False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--ids", "a", "--command", "b"], "only one of"),
        (["--ids", "a", "-t", "b"], "their own texts"),
        (["--function", "absent.py:f"], "no file"),
        (["--command", ""], "empty"),
        (["--special-token", "<e>"], "goes with --merges"),
    ],
)
def test_bad_options(run, arguments, message):
    code, _, err = run("verify", "-e", "gpt2", *arguments)
    assert (code, message in err) == (2, True)
