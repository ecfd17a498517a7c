"""The compiled way to read a tokenizer.json, against the one through Python's own parser."""

import json
import random
from array import array

import pytest

from bpe.engines import compiled
from bpe.formats.byte_alphabet import ALPHABET
from bpe.formats.huggingface import merge_list, tokenizer_json
from bpe.formats.token_table import join
from tests.support import characters
from tests.support import huggingface as hf
from tests.support.unpacking import check_both_ways_agree

pytestmark = pytest.mark.compiled
ODD = ['"', "\\", "/", "\b", "\x00", "\x7f", "é", "\uffff", "🦊", "long" * 9, "a b", "#version"]


def documents():
    odd = characters.document("gemma", "fused")
    odd["model"]["vocab"] |= {token: n for n, token in enumerate(ODD, 1000)}
    lines = hf.document([("a", "b"), ("ab", "c"), ("b", "c"), ("a", "bc")])
    lines["model"]["merges"] = list(map(" ".join, lines["model"]["merges"]))
    return [odd, lines, characters.document("llama 2")]


@pytest.mark.parametrize("content", documents())
@pytest.mark.parametrize(
    "layout",
    [{}, {"indent": 2, "ensure_ascii": False}, {"sort_keys": True}, {"separators": (",", ":")}],
)
def test_any_layout_is_unpacked(content, layout, build, tmp_path):
    data = json.dumps(content | {"last": "some more text"}, **layout).encode()
    assert isinstance(merge_list.parse_quickly(data)["model"]["merges"], merge_list.Unpacked)
    assert check_both_ways_agree(data.replace(b"\n", b"\r\n"), tmp_path)


@pytest.mark.parametrize("content", documents())
def test_a_file_is_written_alike_both_ways(content, build, monkeypatch):
    definition = tokenizer_json.from_json(json.loads(json.dumps(content)), "odd")
    written = tokenizer_json.dump(definition)
    model = json.loads(written)["model"]
    assert model["vocab"].items() >= content["model"]["vocab"].items()
    assert len(model["merges"]) == len(content["model"]["merges"])
    monkeypatch.setattr(compiled, "native", None)
    assert tokenizer_json.dump(definition) == written


@pytest.mark.parametrize("stray", ["", " ", "\x7f", "\xad", "\u0144", "\u01a1", "語", "🦊"])
def test_only_the_byte_alphabet_is_unspelled(stray, build):
    packed = compiled.native.unspell_all(join([ALPHABET, stray, "Ġa"]), ALPHABET)
    whole = bytes(range(256)) + b" a", array("Q", [0, 256, 256, 258]).tobytes()
    assert packed == (None if stray else whole)


@pytest.mark.parametrize("content", documents()[:2])
def test_a_damaged_file_is_read_alike_both_ways(content, tmp_path):
    rng, data = random.Random(0), json.dumps(content).encode()
    scraps = [
        b"",
        b'"',
        b"\\",
        b"\\u",
        b"\\ud83e",
        b"0",
        b"-",
        b"9" * 12,
        b",",
        b"]",
        b"\xff",
        b"\n",
    ]
    loaded = 0
    for _ in range(250):
        at = rng.randrange(data.index(b'"vocab"'), len(data))
        scrap = rng.choice([*scraps, data[at - 20 : at]])
        damaged = data[:at] + scrap + data[at + rng.randint(0, 2) :]
        loaded += check_both_ways_agree(damaged, tmp_path) is not None
    assert 5 < loaded < 200


def test_a_pair_or_a_token_that_is_listed_twice_keeps_its_last_place(tmp_path):
    content = hf.document([("a", "b"), ("b", "c"), ("a", "b")])
    data = json.dumps(content).replace('"vocab": {', '"vocab": {"a": 900, ').encode()
    assert check_both_ways_agree(data, tmp_path).vocabulary.listed_pairs[b"b", b"c"] == 0


@pytest.mark.parametrize("cut", range(1, 22))
def test_the_unpacker_stops_at_the_end_of_its_data(cut):
    assert compiled.native.unpack_json(b'"a\\ud83e\\udd8a": 123456}'[:cut], 0, b"s:n", b"}") is None
