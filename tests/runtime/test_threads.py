"""Threads, ours or the caller's, may not show in any result.

scripts/check_free_threading runs this file without the GIL.
"""

import gc
import os
import random
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count

import pytest
import tiktoken

import bpe
from bpe import training
from bpe.base import threads
from bpe.engines import compiled
from bpe.runtime import pipeline
from tests.support.samples import ENGLISH, MIXED, bytes_plus, random_text

pytestmark = [pytest.mark.usefixtures("vocabularies"), pytest.mark.compiled]

FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
TEXTS = [ENGLISH[:3000], MIXED, "", "a", "x" * 700, *ENGLISH[3000:5000].splitlines()]


@pytest.fixture(autouse=True)
def threads_interleave():
    """Switch threads often where there is a GIL. Elsewhere, see that nothing turns it on."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)
    assert not (FREE_THREADED and sys._is_gil_enabled())


def race(work, count=6):
    """Return `work(number)` from each of several threads, which all start at once."""
    barrier = threading.Barrier(count)

    def run(number):
        barrier.wait()
        return work(number)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(run, range(count)))


@contextmanager
def meanwhile(action):
    """Repeat an action on another thread."""
    done = threading.Event()

    def repeat():
        while not done.is_set():
            action()

    with ThreadPoolExecutor(1) as pool:
        repeating = pool.submit(repeat)
        try:
            yield
        finally:
            done.set()
        repeating.result()


@pytest.fixture
def small_tasks(monkeypatch):
    monkeypatch.setattr(pipeline, "TASK_SIZE", 50)
    monkeypatch.setattr(pipeline, "LONG_TEXT", 200)


@pytest.fixture
def started(monkeypatch):
    """The threads that get started, on a machine that seems to have six CPUs."""
    found, start = [], threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda self: (found.append(self), start(self)))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(6)), raising=False)
    monkeypatch.setattr(threads, "_container_cpus", lambda: None)
    return found


@pytest.mark.parametrize("name", ["gpt2", "cl100k_base", "o200k_base"])
def test_a_text_in_many_tasks(name, engine, small_tasks):
    ours = bpe.Encoding.from_definition(bpe.get_encoding(name).definition, engine)
    rng = random.Random(0)
    texts = [
        random_text(rng, 150) + rng.choice(["", "<|endoftext|>", "\ud800"]) for _ in range(150)
    ]
    theirs, whole = tiktoken.get_encoding(name), "".join(texts)
    expected = theirs.encode(whole, allowed_special="all")
    assert ours.encode(whole, allowed_special="all") == expected
    assert ours.encode_to_numpy(whole, allowed_special="all").tolist() == expected
    assert ours.count(whole) == len(theirs.encode_ordinary(whole))
    texts += [whole, ""]
    assert ours.encode_ordinary_batch(texts) == theirs.encode_ordinary_batch(texts)
    assert ours.count_batch(texts) == list(map(ours.count, texts))


def test_no_cut_falls_inside_a_special_token(engine, small_tasks):
    enc = bytes_plus(pattern="gpt2", special_tokens={"<x y z>": 256}, engine=engine)
    assert enc.encode("a <x y z>" * 200, allowed_special="all") == [97, 32, 256] * 200
    with pytest.raises(ValueError, match="<x y z>"):
        enc.encode("a " * 124 + "<x y z>" + " a" * 200)


def test_the_first_error_is_the_one_raised(small_tasks):
    with pytest.raises(ValueError, match="fim_prefix"):
        texts = ["x" * 60, "<|fim_prefix|>" * 9, *["<|endoftext|>" * 9] * 20]
        bpe.get_encoding("cl100k_base").encode_batch(texts)


def test_a_stream_keeps_its_order_and_few_tasks_in_hand(started):
    made = []
    tasks = (made.append(number) or number for number in range(500))
    for number, result in enumerate(threads.stream(str, tasks, 3)):
        assert result == str(number) and len(made) <= number + 10
    assert number == 499 and len(started) == 2 and not any(t.is_alive() for t in started)


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
@pytest.mark.parametrize("failing", ["work", "tasks"])
def test_an_error_ends_a_stream_and_its_threads(failing, error, started):
    def fail_at_50(number):
        if number == 50:
            raise error

    work, tasks = (fail_at_50, count()) if failing == "work" else (str, map(fail_at_50, count()))
    with pytest.raises(error):
        list(threads.stream(work, tasks, 4))
    assert started and not any(thread.is_alive() for thread in started)


def test_an_unfinished_stream_lets_python_exit(python):
    script = """
        from bpe.base.threads import stream
        results = stream(str, range(1000), 2)
        print(next(results))
    """
    assert python(script) == "0"


def test_threads_start_only_when_allowed_and_worth_it(started, monkeypatch):
    enc, much = bpe.get_encoding("gpt2"), [ENGLISH[:200_000]] * 12

    def helpers(call, *arguments, **options):
        started.clear()
        call(*arguments, **options)
        return len(started)

    assert helpers(enc.encode_batch, ["short"] * 1000) == 0
    assert helpers(enc.encode_batch, much, num_threads=1) == 0
    assert helpers(enc.encode_batch, ["".join(much)], num_threads=1) == 0
    assert helpers(enc.encode_batch, much, num_threads=3) == 2
    assert helpers(enc.encode_batch, much, num_threads=64) == 5
    assert helpers(enc.count, "".join(much)) == 5
    monkeypatch.setenv("BPE_NUM_THREADS", "2")
    assert helpers(enc.count, "".join(much)) == 1
    with pytest.raises(ValueError, match="num_threads"):
        enc.encode_batch(["a"], num_threads=0)


@pytest.mark.parametrize("cache_entries", [None, 256])
def test_many_threads_share_one_engine(cache_entries):
    engine = compiled.make_engine(bpe.get_encoding("cl100k_base").definition, cache_entries)
    texts = [ENGLISH[start : start + 30_000] + MIXED for start in range(0, 400_000, 4000)]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(engine.encode, texts))
        assert list(pool.map(engine.decode, results, ["strict"] * len(texts))) == texts
    assert results == tiktoken.get_encoding("cl100k_base").encode_ordinary_batch(texts)


USES = {
    "encode": lambda enc, rows: list(map(enc.encode, TEXTS)),
    "special": lambda enc, rows: enc.encode(f"{MIXED}<e>{MIXED}", allowed_special="all"),
    "array": lambda enc, rows: enc.encode_to_numpy(MIXED).tolist(),
    "batch": lambda enc, rows: enc.encode_batch(TEXTS),
    "count": lambda enc, rows: (enc.count(MIXED), enc.count_batch(TEXTS)),
    "split": lambda enc, rows: enc.split(MIXED),
    "decode": lambda enc, rows: enc.decode_batch(rows),
    "one token": lambda enc, rows: (enc.encode_single_token("th"), enc.decode_tokens_bytes([300])),
}


@pytest.mark.parametrize("pattern", ["cl100k", r"\w+|\W"])
@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_threads_race_for_the_first_use(use, pattern, engine):
    tokens = dict.fromkeys(ENGLISH[n : n + size] for size in (2, 3) for n in range(1000))

    def new_encoding():
        return bytes_plus(*tokens, pattern=pattern, special_tokens={"<e>": 5000}, engine=engine)

    rows = new_encoding().encode_batch(TEXTS)
    expected = use(new_encoding(), rows)
    for _ in range(15 if engine == "cython" else 2):
        enc = new_encoding()
        assert race(lambda _, enc=enc: use(enc, rows)) == [expected] * 6


def test_more_threads_than_workspaces_while_the_cache_is_replaced(build):
    engine = compiled.make_engine(bpe.get_encoding("gpt2").definition, cache_entries=2)
    rows = tiktoken.get_encoding("gpt2").encode_ordinary_batch(TEXTS)

    def work(_):
        for _ in range(30):
            assert list(map(engine.encode, TEXTS)) == rows == list(engine.encode_all(TEXTS))
            assert list(map(engine.count, TEXTS)) == list(map(len, rows))
            assert [engine.decode(ids, "strict") for ids in rows] == TEXTS

    race(work, 24)


def test_shared_ints_keep_the_right_number_of_references():
    for _ in range(50):
        enc = bytes_plus("ab", "cd", engine="cython")
        race(lambda _, enc=enc: len(enc.encode_batch(["cd" * 500] * 4)))
        alone = bytes_plus("ab", "cd", engine="cython")
        raced, calm = enc.encode("cd")[0], alone.encode("cd")[0]
        assert sys.getrefcount(raced) == sys.getrefcount(calm)
        assert raced == 257


def test_batches_on_threads_that_start_threads(small_tasks, started):
    enc = bpe.Encoding.from_definition(bpe.get_encoding("gpt2").definition)
    texts = ENGLISH[:20_000].splitlines()
    rows = tiktoken.get_encoding("gpt2").encode_ordinary_batch(texts)

    def work(_):
        for _ in range(3):
            assert enc.encode_batch(texts) == rows
            gc.collect(0)  # while the other threads' lists are half made
            assert enc.count_batch(texts) == list(map(len, rows))

    race(work, 3)


def test_the_collector_sees_a_batch_only_when_it_is_done(engine):
    enc = bytes_plus("ab", "cd", engine=engine)
    assert all(map(gc.is_tracked, enc.encode_batch(["ab", "", "cd"])))
    rows = compiled.make_engine(enc.definition).encode_all(["cdcdabcd"])
    seen = [row for row in gc.get_objects() if type(row) is list and len(row) == 4]
    [row] = rows
    assert row == [257, 257, 256, 257] and gc.is_tracked(row)
    assert not any(row is other for other in seen)


@pytest.mark.parametrize("special", [[], [300], [True]], ids=["ordinary", "special", "bool"])
def test_a_list_that_changes_while_it_is_decoded(special, engine):
    enc = bytes_plus("ab", "cd", special_tokens={"<e>": 300}, engine=engine)
    ids = []

    def change():
        ids.clear()
        for _ in range(5):
            ids.extend([*map(int, ["257"] * 4000), *special])  # new ints, which `clear` frees

    with meanwhile(change):
        decoded = 0
        while decoded < (3_000_000 if engine == "cython" else 100_000):
            text = enc.decode(ids)
            assert not text.replace("cd", "").replace("<e>", "").replace("\x01", "")
            decoded += len(text)


def test_a_list_that_changes_during_a_batch(engine, small_tasks):
    enc, texts = bytes_plus("ab", engine=engine), []

    def change():
        texts.clear()
        for length in range(1, 60):
            texts.append("ab" * length)

    with meanwhile(change):
        encoded = 0
        while encoded < 2000:
            rows, counts = enc.encode_batch(texts), enc.count_batch(texts)
            assert rows == [[256] * length for length in range(1, len(rows) + 1)]
            assert counts == list(range(1, len(counts) + 1))
            encoded += len(rows)


@pytest.mark.parametrize("pattern", ["cl100k", r"\w+|\W"])
def test_training_runs_side_by_side(pattern, engine, started, monkeypatch):
    texts = [*ENGLISH[:20_000].splitlines(), MIXED]
    expected = bpe.train(texts, 400, pattern, engine="python")._mergeable_ranks
    monkeypatch.setattr(training.pieces, "TASK_CHARACTERS", 300)
    trained = race(lambda _: bpe.train(texts, 400, pattern, engine=engine)._mergeable_ranks, 4)
    assert trained == [expected] * 4


@pytest.mark.posix
def test_a_fork_while_other_threads_work(python):
    script = """
        import os, signal, threading, bpe
        from bpe.engines import compiled
        from tests.support.samples import ENGLISH
        enc, text = bpe.get_encoding("gpt2"), ENGLISH * 2
        engine = compiled.make_engine(enc.definition, cache_entries=2)
        # A tuple, since Python's own lock on a list that threads share may not survive a fork.
        count, ids, done = enc.count(text), tuple(enc.encode(text[:200])), threading.Event()
        checks = [
            lambda: enc.count(text) == count,
            lambda: enc.decode(ids) == enc.decode([*ids]) == text[:200],
            lambda: engine.encode(text[:200]) == [*ids],
            lambda: enc.encode_batch([text[:200]] * 9) == [[*ids]] * 9,
        ]

        def repeat(check):
            while not done.is_set():
                check()

        for check in checks * 2:
            threading.Thread(target=repeat, args=[check]).start()
        for _ in range(20):
            if not (child := os.fork()):
                signal.alarm(30)  # a child that hangs must not outlive the test
                os._exit(not all(check() for check in checks))
            print(os.waitpid(child, 0)[1], end="")
        done.set()
    """
    assert python(script) == "0" * 20
