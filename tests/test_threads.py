"""Long texts and batches go to threads, and nothing about the result may show it."""

import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import tiktoken

import bpe
from bpe import pipeline, threads
from bpe.engines import compiled
from tests.samples import ENGLISH, MIXED, bytes_plus, random_text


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


@pytest.mark.posix
def test_a_fork_while_other_threads_encode(python):
    script = """
        import os, threading, bpe
        from tests.samples import ENGLISH
        enc, text = bpe.get_encoding("gpt2"), ENGLISH * 3
        expected = enc.count(text)
        busy = threading.Thread(target=lambda: [enc.count(text) for _ in range(20)])
        busy.start()
        for _ in range(5):
            if not (child := os.fork()):
                os._exit(enc.count(text) != expected)
            print(os.waitpid(child, 0)[1], end="")
    """
    assert python(script) == "00000"
