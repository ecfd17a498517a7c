"""The races, under a clock that moves only when a contender says so."""

import json
import multiprocessing
import os
import sys
import threading
from array import array
from functools import partial
from pathlib import Path

import pytest

import bpe
from bpe import textbook
from bpe.checking.race import pieces, race_merging, race_training, referee, training, worker
from bpe.checking.race.results import Curve, Point
from bpe.engines import compiled
from bpe.spec.vocabulary import Vocabulary
from tests.support import characters
from tests.support.samples import ENGLISH, JAPANESE, bytes_plus

pytestmark = [pytest.mark.posix, pytest.mark.mostly_python]
TEXT = ENGLISH[:1500]
MERGERS = ["rescan", "heap", "backtrack", "cython", "tiktoken"]
PLENTY = 1000  # seconds


class Clock:
    now = 0.0

    def __call__(self):
        self.now += 1e-9
        return self.now


@pytest.fixture(autouse=True)
def small_races(monkeypatch):
    monkeypatch.setattr(pieces, "LENGTHS", [8, 16, 32, 64])
    monkeypatch.setattr(pieces, "BYTES_PER_RUN", 16)
    monkeypatch.setattr(pieces, "CHECKS_FROM_THE_TEXT", 20)
    monkeypatch.setattr(training, "MERGES", [4, 8, 16])
    monkeypatch.setattr(referee, "GRACE", PLENTY)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    assert multiprocessing.active_children() == []


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture(scope="module")
def encoding():
    return bpe.train([ENGLISH[:20_000], "aaa " * 50], 600)


@pytest.fixture
def race(encoding, clock):
    return partial(race_merging, encoding, TEXT, only=(), budget=PLENTY, clock=clock)


def costing(clock, seconds):
    def merge(piece, ranks):
        clock.now += seconds(len(piece))
        return textbook.merge(piece, ranks)

    return merge


def sizes(curve):
    return [point.size for point in curve.points]


def test_all_of_ours_are_right_and_timed(race):
    result = race(only=None)
    assert (result.ok, result.left_out, len(result.cases)) == (True, {}, 4)
    for curves in result.cases.values():
        assert list(curves) == MERGERS
        assert all(sizes(curve) == [8, 16, 32, 64] for curve in curves.values())


def test_growth_is_the_exponent(race, clock):
    against = {f"n^{k}": costing(clock, lambda n, k=k: n**k / 1e5) for k in (1, 2, 3)}
    curves = race(against=against).cases["your text"]
    assert [curve.growth for curve in curves.values()] == pytest.approx([1, 2, 3], abs=0.01)
    assert curves["n^2"].points[0].median == pytest.approx(64 / 1e5, rel=0.01)


def test_one_bad_point_does_not_move_the_growth():
    times = {1: 1, 2: 2, 4: 4, 8: 8, 16: 16, 32: 320}
    assert Curve([Point.of(n, [t]) for n, t in times.items()]).growth == pytest.approx(1)
    assert Curve([Point.of(1, [1]), Point.of(2, [2])]).growth is None


def test_the_spread_is_that_of_the_runs(race, clock):
    waits = iter([3, 1, 2, 9, 4] * 4)
    merge = costing(clock, lambda n: next(waits) if n == 64 else 0)
    point = race(against=merge).cases["your text"]["yours"].points[-1]
    assert (point.fastest, point.median, point.slowest) == pytest.approx((1, 3, 9))
    assert point.deviation == pytest.approx(1)


def test_a_quadratic_contender_stops_before_it_passes_the_budget(race, clock):
    result = race(against=costing(clock, lambda n: n * n / 1000), only=["heap"], budget=10)
    for curves in result.cases.values():
        assert (sizes(curves["yours"]), sizes(curves["heap"])) == ([8, 16, 32], [8, 16, 32, 64])
        assert "budget" in curves["yours"].stopped
    assert result.ok


def test_a_sudden_slowdown_gets_no_second_run(race, clock):
    result = race(against=costing(clock, lambda n: 50 * (n == 32)), budget=10)
    curve = result.cases["random letters"]["yours"]
    assert [(point.size, point.runs) for point in curve.points] == [(8, 5), (16, 5), (32, 1)]


@pytest.mark.parametrize("text", [TEXT, "abcdefg", JAPANESE])
def test_no_piece_comes_twice_or_is_a_token(encoding, clock, text):
    seen = set()

    def merge(piece, ranks):
        assert piece not in seen and piece not in ranks and piece.decode()
        seen.add(piece)
        return textbook.encode_piece(piece, ranks)

    result = race_merging(encoding, text, against=merge, only=(), clock=clock)
    assert (result.failed, len(result.cases)) == ({}, 4)


def test_a_generator_pays_for_its_work(race, clock):
    def merge(piece, ranks):
        clock.now += 1
        yield from textbook.merge(piece, ranks)

    assert race(against=merge).cases["your text"]["yours"].points[0].median == pytest.approx(1)


def rightmost_first(piece, ranks):
    mirrored = {token[::-1]: rank for token, rank in ranks.items()}
    return [token[::-1] for token in textbook.merge(piece[::-1], mirrored)][::-1]


def wrong_when_long(piece, ranks):
    return textbook.merge(piece[:50], ranks)


@pytest.mark.parametrize(
    ("function", "fault"),
    [
        (rightmost_first, "on b'aaa' it gives [b'a', b'aa'] where [b'aa', b'a'] is right"),
        (wrong_when_long, "(64 bytes) after"),
        (lambda piece, ranks: None, "returns None"),
        (lambda piece, ranks: [[1]], "no list of ids"),
        (lambda piece, ranks: [10**9], "gives [1000000000]"),
        (lambda piece, ranks: ranks[piece], "raises KeyError"),
        (lambda piece, ranks: sys.exit(), "raises SystemExit"),
        (lambda piece, ranks: os._exit(1), "its process ended on b'"),
    ],
)
def test_a_wrong_contender_is_reported_and_not_timed(race, function, fault):
    result = race(against=function, only=["cython"])
    assert not result.ok and fault in result.failed["yours"]
    assert all(list(curves) == ["cython"] for curves in result.cases.values())


def test_a_hang_in_the_checks_is_a_failure(race, monkeypatch):
    monkeypatch.setattr(referee, "GRACE", 0)
    result = race(against=lambda piece, ranks: threading.Event().wait(), budget=0.01)
    assert "no answer within 0.01 s on b'" in result.failed["yours"]
    assert result.cases == {}


def test_a_hang_on_long_pieces_ends_only_that_curve(race, monkeypatch):
    def merge(piece, ranks):
        if len(piece) == 32:
            threading.Event().wait()
        return textbook.merge(piece, ranks)

    def impatient(self, tasks, limit, run=worker.Worker.run):
        return run(self, tasks, 0 if len(tasks[0].given) == 32 else limit)

    monkeypatch.setattr(worker.Worker, "run", impatient)
    result = race(against=merge)
    assert [sizes(curves["yours"]) for curves in result.cases.values()] == [[8, 16]] * 4
    assert "no answer" in result.cases["runs of spaces"]["yours"].stopped


def test_those_that_need_ranks_are_left_out_of_a_merge_list(clock):
    definition = bytes_plus("ab", "al", "ll").definition
    ids = definition.vocabulary.ids
    merges = array("I", [ids[b"l"], ids[b"l"], ids[b"ll"], ids[b"a"], ids[b"l"], ids[b"al"]])
    listed = definition.replace(vocabulary=Vocabulary.from_ids(ids, merges, whole_pieces=False))
    result = race_merging(bpe.Encoding.from_definition(listed), TEXT, clock=clock)
    assert result.ok and list(result.left_out) == ["rescan", "tiktoken"]
    assert "ranks cannot express" in result.left_out["rescan"]
    assert list(result.cases["your text"]) == ["heap", "backtrack", "cython"]


def test_a_vocabulary_of_characters(clock, tmp_path):
    path = tmp_path / "tokenizer.json"
    path.write_text(json.dumps(characters.document(next(iter(characters.STYLES)))))
    result = race_merging(bpe.load_encoding(path), TEXT + JAPANESE, clock=clock)
    assert result.ok and list(result.cases["your text"]) == ["heap", "cython"]
    assert list(result.left_out) == ["rescan", "tiktoken", "backtrack"]
    assert all("merges characters" in reason for reason in result.left_out.values())


def test_a_long_piece_of_the_text_is_no_check(clock):
    def merge(piece, ranks):
        assert len(piece) <= 64
        return textbook.merge(piece, ranks)

    assert race_merging(bytes_plus("th"), TEXT, against=merge, only=(), clock=clock).failed == {}


def test_what_cannot_run_is_left_out_with_the_reason(encoding, clock, monkeypatch):
    monkeypatch.setattr(compiled, "native", None)
    result = race_merging(encoding, "z", only=["heap", "cython"], clock=clock)
    assert result.left_out["cython"] == "it is not built"
    assert "too few" in result.left_out["your text"] and len(result.cases) == 3


def test_without_fork(encoding, monkeypatch):
    monkeypatch.delattr(os, "fork")
    result = race_merging(encoding, TEXT, against="bpe.textbook:merge", only=(), budget=PLENTY)
    assert result.ok and sizes(result.cases["your text"]["bpe.textbook:merge"]) == [8, 16, 32, 64]


def test_trainers_may_break_ties_as_they_like_and_never_see_a_text_twice(clock):
    seen = set()

    def train(text, vocab_size):
        assert text not in seen
        seen.add(text)
        clock.now += (vocab_size - 256) ** 2 / 1000
        return bpe.train(text, vocab_size, "gpt2", ties="cs336", num_threads=1).merges()

    result = race_training(TEXT, "gpt2", against=train, budget=PLENTY, clock=clock)
    assert (result.failed, result.left_out, len(result.cases)) == ({}, {}, 3)
    for curves in result.cases.values():
        assert list(curves) == ["recount", "update", "cython", "yours"]
        assert all(sizes(curve) == [4, 8, 16] for curve in curves.values())
        assert curves["yours"].growth == pytest.approx(2, abs=0.01)


def ignoring_counts(text, vocab_size):
    return textbook.train("".join(dict.fromkeys(bpe.train(text, 256).split(text))), vocab_size)


@pytest.mark.parametrize(
    ("function", "fault"),
    [
        (ignoring_counts, "whose count is"),
        (lambda text, size: textbook.train(text, size - 1), "learns 2 merges, and not 3"),
        (lambda text, size: None, "neither ranks nor merges"),
        (lambda text, size: "gpt2", "neither ranks nor merges"),
        (lambda text, size: [("a", "a")], "neither ranks nor merges"),
    ],
)
def test_a_wrong_trainer_is_reported(clock, function, fault):
    assert fault in race_training(TEXT, against=function, only=(), clock=clock).failed["yours"]


@pytest.fixture
def bench(run, encoding):
    encoding.save("v.tiktoken")
    Path("mine.py").write_text(
        "from bpe import textbook\n"
        "def merge(piece, ranks): print('noise'); return textbook.merge(piece, ranks)\n"
        "def wrong(piece, ranks): return list(piece)\n"
        "def short(text): pass\n"
    )
    return partial(run, "bench", "-t", TEXT, "--budget", PLENTY)


def test_the_command_prints_tables_and_draws(bench):
    against = "--against", "mine.py:merge", "--against", "mine.py:wrong"
    code, out, _ = bench("-e", "v.tiktoken", "--only", "heap", *against, "--plot", "race.svg")
    assert code == 1 and "mine.py:wrong fails, so it is not timed: on b'" in out
    assert out.count("piece bytes") == 4 and "±" in out and "noise" not in out
    drawing = Path("race.svg").read_text()
    assert "mine.py:merge: slope" in drawing and "mine.py:wrong" not in drawing


def test_the_command_prints_json(bench):
    code, out, _ = bench("--race", "training", "--only", "update", "--json")
    result = json.loads(out)
    assert (code, result["ok"], result["unit"]) == (0, True, "merges")
    curve = result["cases"]["your text"]["update"]
    assert list(curve) == ["points", "stopped", "growth"]
    assert list(curve["points"][0]) == ["size", "median", "deviation", "fastest", "slowest", "runs"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--against", "mine.py:short"], "must be a function of (piece, ranks)"),
        (["--against", "mine.py:absent"], "nothing named 'absent'"),
        (["--only", "quick"], "choose from rescan, heap"),
        (["--budget", "nan"], "the budget must be above 0"),
        (["--plot", "race.doc"], "picture format"),
        (["--race", "training"], "--encoding does not go with"),
    ],
)
def test_bad_input(bench, arguments, message):
    code, out, err = bench("-e", "v.tiktoken", *arguments)
    assert (code, out) == (2, "") and message in err
