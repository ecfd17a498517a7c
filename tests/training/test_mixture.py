"""Weighted sources, against a corpus in which the text is really repeated."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy
import pytest

import bpe
from tests.support.samples import ENGLISH, JAPANESE, random_text

pytestmark = pytest.mark.filterwarnings("ignore:training stopped")
EN, JA = ENGLISH[:2000], JAPANESE


def size(text):
    return len(text.encode())


def result(enc):
    return enc.definition.vocabulary, enc.summary.text_bytes, enc.summary.curve


@pytest.mark.parametrize("ties", ["ids", "cs336"])
def test_weights_equal_repeating_the_text(ties, engine):
    for seed in range(8):
        rng = random.Random(seed)
        texts = [random_text(rng, rng.randint(1, 150)) for _ in range(rng.randint(1, 4))]
        repeats = [1, *(rng.randint(1, 5) for _ in texts[1:])]
        weights = [size(text) * n for text, n in zip(texts, repeats, strict=True)]
        corpus = [text for text, n in zip(texts, repeats, strict=True) for _ in range(n)]
        options = {"ties": ties, "engine": engine, "min_frequency": rng.choice([1, 4])}
        mixed = bpe.train(texts, 300, weights=weights, **options)
        assert result(mixed) == result(bpe.train(corpus, 300, **options))
        assert [source.repeats for source in mixed.summary.sources] == repeats


def test_a_source_may_repeat_two_and_a_half_times(engine):
    steps, weights = [], [2 * size(EN), 5 * size(JA)]
    mixed = bpe.train([EN, JA], 400, weights=weights, min_frequency=5, engine=engine)
    doubled = bpe.train([EN] * 2 + [JA] * 5, 400, min_frequency=10)
    assert mixed.merges() == doubled.merges()
    assert mixed.summary.curve == [(n + 1) // 2 for n in doubled.summary.curve]
    assert bpe.train(["ab", "xy"], 258, weights=[2, 5], on_step=steps.append).merges()
    assert [(step.token, step.winner.occurrences) for step in steps] == [(b"xy", 3), (b"ab", 1)]


def test_only_the_shares_matter(tmp_path):
    expected = bpe.train([EN, JA], 400, weights=[70, 30])
    assert [s[:3] for s in expected.summary.sources] == [
        ("source 1", size(EN), 0.7),
        ("source 2", size(JA), 0.3),
    ]
    assert expected.merges() != bpe.train([EN, JA], 400).merges()
    for sources, weights in [
        ([JA, EN], (3, 7)),
        ([[EN] * 3, iter([JA] * 11)], [0.7, 0.3]),
        ({"ja": JA, "en": EN}, {"en": Fraction(7, 3), "ja": Decimal(1)}),
        ([EN, JA], numpy.array([0.7, 0.3], "float32")),
    ]:
        assert bpe.train(sources, 400, weights=weights).merges() == expected.merges()
    paths = tmp_path / "en", tmp_path / "ja"
    for path, text in zip(paths, (EN, JA), strict=True):
        path.write_bytes(text.encode())
    with ThreadPoolExecutor(2) as executor:
        on_workers = bpe.train_files(paths, 400, weights=[70, 30], executor=executor)
    assert result(on_workers) == result(expected)
    assert [source.name for source in on_workers.summary.sources] == list(map(str, paths))


def test_huge_counts_and_far_weights_do_not_overflow(engine):
    sources = [{"ab": 2**45 + 1, "cd": 2**43}, {"xy": 3**29}, {"zz": 7}]
    enc = bpe.train_from_counts(sources, 300, weights=[0.5, 0.3, 0.2], engine=engine)
    assert enc.decode([256, 257, 258, 259]) == "abxyzzcd"
    assert [s.share for s in enc.summary.sources] == pytest.approx([0.5, 0.3, 0.2], rel=1e-4)
    enc = bpe.train(["ab", "xy"], 300, weights=[1e-300, 1e300], engine=engine)
    assert enc.decode([256, 257]) == "xyab"
    with pytest.raises(ValueError, match="limit"):
        bpe.train_from_counts([{"ab": 2**62}, {"xy": 2**62}, {"z": 1}], 300, weights=[1, 1, 1])


@pytest.mark.parametrize(
    "weights",
    [
        *([1, wrong] for wrong in (0, -1, float("nan"), float("inf"), "3", None, True)),
        *([], [1], [1, 2, 3], {"en": 1, "fr": 1}, "12", 5, {1, 2}, frozenset([1, 2])),
    ],
)
def test_bad_weights_are_refused_before_any_text_is_read(weights):
    unread = map(pytest.fail, ["it was read"])
    with pytest.raises((ValueError, TypeError), match="weight"):
        bpe.train({"en": unread, "ja": unread}, 300, weights=weights)


def test_a_source_needs_text():
    with pytest.raises(ValueError, match="ja has a weight, but no text"):
        bpe.train({"en": EN, "ja": "<e>"}, 300, special_tokens=["<e>"], weights=[1, 1])


def test_an_empty_folder_is_refused_before_any_text_is_read(run):
    Path("empty").mkdir()
    Path("broken.jsonl").write_text("{")
    with pytest.raises(ValueError, match="empty has a weight, but no text"):
        bpe.train_files(["broken.jsonl", "empty"], 300, weights=[1, 1])
    options = "-n", 300, "-o", "v.tiktoken", "--weights", "1,1"
    assert "empty has a weight" in run("train", "broken.jsonl", "empty", *options).err


def test_the_command(run):
    Path("ja").mkdir()
    Path("ja/a.txt").write_bytes(JA.encode())
    options = "train", "-t", EN, "ja", "-n", 300, "-o", "v.tiktoken", "--weights"
    sources = json.loads(run(*options, "70, 30", "--json").out)["sources"]
    assert sources[0] == {"name": "text 1", "text_bytes": size(EN), "share": 0.7, "repeats": 1}
    expected = bpe.train([EN, JA], 300, weights=[70, 30])
    assert bpe.load_encoding("v.tiktoken").merges() == expected.merges()
    row = ["ja", str(size(JA)), "30.0%", f"{size(EN) * 3 / 7 / size(JA):.2f}"]
    assert run(*options, "7,3").out.split()[-4:] == row
    for wrong, cause in [("70", "1 weight(s) for 2"), ("70:30", "commas"), ("1,0", "above 0")]:
        code, _, err = run(*options, wrong)
        assert (code, cause in err) == (2, True)
