"""encode, decode, train, verify, bench and demo, and what all commands share."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy
import pytest

import bpe
from bpe.cli import COMMANDS
from bpe.engines import reference
from tests.support.samples import ENGLISH, MIXED, bytes_plus

pytestmark = pytest.mark.usefixtures("vocabularies")

BPE = [sys.executable, "-m", "bpe"]


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help(name, run):
    assert name in run("--help").out
    assert run(name, "--help").out.startswith(f"Usage: bpe {name}")


@pytest.mark.parametrize("options", [(), ("--json",)])
def test_encode_then_decode(run, engine, options, monkeypatch):
    monkeypatch.setattr("bpe.corpus.blocks.BLOCK_BYTES", 7)
    ids = run("encode", "--engine", engine, *options, stdin=MIXED).out
    numbers = json.loads(ids) if options else list(map(int, ids.split()))
    assert numbers == bpe.get_encoding("o200k_base").encode(MIXED)
    assert run("decode", "--engine", engine, stdin=ids) == (0, MIXED, "")
    assert json.loads(run("decode", "--json", stdin=ids).out) == MIXED


@pytest.mark.parametrize(
    "word", ["7", "007", "\uff17", "-0", "-7", "7.0", "7e0", '"7"', "true", "{}", "9" * 21, "99999"]
)
def test_many_ids_are_read_like_a_few(run, word, monkeypatch):
    ids = f"[15496, {word}\r\n995]"
    few = run("decode", "-e", "gpt2", stdin=ids)
    assert few.code == (0 if word in ("7", "007", "\uff17") else 2)
    monkeypatch.setattr("bpe.cli.commands.decode._MANY_IDS", 1)
    assert run("decode", "-e", "gpt2", stdin=ids) == few


def test_encode_prints_a_line_for_each_document(run):
    result = run("encode", "-e", "gpt2", "-t", "Hello world", "-t", "", "-t", "<|endoftext|>")
    assert result.out == "15496 995\n\n27 91 437 1659 5239 91 29\n"
    assert (
        run("encode", "-m", "gpt2", "--special", "--json", stdin="<|endoftext|>").out == "[50256]\n"
    )


def test_encode_to_an_array(run):
    result = run("encode", "-e", "gpt2", "-t", "a", "-t", "b", "--eot", "-o", "t.npy", "--json")
    assert json.loads(result.out) == {"output": "t.npy", "tokens": 4, "dtype": "uint16"}
    assert numpy.load("t.npy").tolist() == [64, 50256, 65, 50256]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["encode", "hello world"], "-t"),
        (["encode", "-e", "nope", "-t", "a"], "nope"),
        (["encode", "-m", "claude-opus", "-t", "a"], "not public"),
        (["encode", "-e", "gpt2", "-m", "gpt-4", "-t", "a"], "one encoding"),
        (["encode", "-t", "a", "-o", "ids.txt"], ".npy or .bin"),
        (["encode", "-t", "a", "-o", "no/ids.npy"], "no folder"),
        (["encode", "-t", "a", "-o", "ids.npy", "--eot-token", "<e>"], "no special token"),
        (["encode", "--nope"], "--nope"),
        (["decode", "-t", "1 two"], "'two' is not a token id"),
        (["decode", "-t", "-1"], "'-1' is not a token id"),
        (["decode", "-t", "999999999"], "999999999"),
        (["decode", "-t", "99999999999"], "out of range"),
        (["train", "-t", "a", "-n", 300], "-o"),
        (["train", "-t", "a", "-n", 100, "-o", "v"], "too small"),
        (["train", "text.txt", "-n", 300, "-o", "no/v"], "no folder"),
        (["train", "text.txt", "-n", 300, "-o", "text.txt"], "one of the inputs"),
        (["train", "text.txt", "-n", 300, "-o", "v", "--counts"], "not valid JSON"),
        (["train", "-t", '{"a": 1.5}', "-n", 300, "-o", "v", "--counts"], "count of 'a'"),
        (["verify", "\x1b[2J"], r"\x1b[2J"),
        (["bench", "-t", ""], "no text"),
        (["nope"], "nope"),
    ],
)
def test_bad_input_is_one_line_and_status_2(run, arguments, cause):
    Path("text.txt").write_text("abab")
    code, out, err = run(*arguments)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert os.listdir() == ["text.txt"]


@pytest.mark.parametrize(
    "line",  # the last option of each would have no effect
    [
        "count -t a --field=body",
        "count -t a --format=jsonl",
        "count -t a --charset=cp932",
        "count a.txt --format text --field=body",
        "count --chat a.txt --pattern=gpt2",
        "count --api -m gpt-4o a.txt --engine=python",
        "cost --log a.txt --field=body",
        "cost --log a.txt --format=csv",
        "cost --input-tokens 1 -m gpt-4o --charset=cp932",
        "cost --input-tokens 1 --input-price 1 --provider=groq",
        "cost a.txt --input-price 1 --pattern=gpt2",
        "encode -t a -o ids.npy --scheduler=",
        "train a.txt -n 257 --steps --chat-template=a.txt",
        "train a.txt -n 257 -o v --format bytes --counts",
        "vocab -t a --special",
        "vocab a.txt --list unused --rare=2",
        "serve --port 0 --pattern=gpt2",
        "demo --field=body",
        "bench --format=jsonl",
        "bench --race merging --engine=python",
        "verify a.txt --timeout=1",
        "verify --seed 1 --field=body",
        "verify --ids a.txt --charset=cp932",
        "verify --ids a.txt --seed=1",
        "verify --write-cases cases.jsonl --json",
        "verify a.txt --merges a.txt --special",
    ],
)
def test_an_option_that_would_be_ignored_is_refused(run, line):
    Path("a.txt").write_text("abab")
    code, out, err = run(*line.split())
    assert (code, out, err.split()[1]) == (2, "", line.split()[-1].partition("=")[0])
    assert os.listdir() == ["a.txt"]


def test_options_for_reading_are_taken_where_they_are_true(run):
    Path("a.json").write_text('{"a":\n"b", "chat": [{"role": "user", "content": "Hi"}]}')
    Path("b.log").write_text('{"a": "b", "usage": {"input_tokens": 7, "output_tokens": 0}}')
    assert run("count", "-t", "a", "--format", "text").out == "1\n"
    assert run("count", "a.json", "--chat", "--format", "text", "--field", "chat").out == "8\n"
    assert run("cost", "--log", "b.log", "--format", "jsonl", "--input-price", 1).code == 0
    assert run("train", "-t", "aa", "-n", 257, "--held-out", "b.log", "--field", "a").code == 0


def test_train_with_every_option(run, engine):
    text = f"{ENGLISH[:9000]}<e>{MIXED}"
    code, out, err = run(
        *("train", "-n", 400, "-o", "v.tiktoken", "--pattern", "o200k", "--ties", "cs336"),
        *("--special-token", "<e>", "--min-frequency", 2, "--max-token-length", 5),
        *("--plot", "curve.png", "--threads", 2, "--engine", engine, "--json"),
        stdin=text,
    )
    expected = bpe.train(text, 400, "o200k", ["<e>"], "cs336", max_token_length=5)
    saved = bpe.load_encoding("v.tiktoken")
    assert (code, saved._mergeable_ranks) == (0, expected._mergeable_ranks)
    assert json.loads(out)["tokens"] == len(saved.encode(text, allowed_special="all")) - 1
    assert f"{expected.summary.bytes_per_token:.2f} bytes per token" in err
    assert Path("curve.png").read_bytes().startswith(b"\x89PNG")


def test_train_from_counts_on_a_base_and_in_steps(run):
    result = run("train", "--counts", "-n", 300, "-o", "a", stdin='{"xy": 5, "ee": 4, "ee": 4.0}')
    assert "stopped at 258" in result.err
    run("train", "-t", "zz", "--base", "a", "-n", 259, "-o", "b")
    assert bpe.load_encoding("b").decode([256, 257, 258]) == "eexyzz"
    assert "smallest pair of ids" in run("train", "-t", "low lower", "-n", 258, "--steps").out


@pytest.mark.parametrize("against", ["tiktoken", "reference"])
def test_verify_agrees(run, against):
    Path("a.txt").write_bytes(MIXED.encode())
    bpe.train(MIXED, 300).save("v.tiktoken")
    for source in ("cl100k_base", "v.tiktoken"):
        code, out, _ = run("verify", "a.txt", "-e", source, "--against", against)
        assert (code, f"the same ids as {against}" in out) == (0, True)


def test_verify_catches_a_planted_difference(run, monkeypatch):
    bytes_plus("ab", "bc", pattern="gpt2").save("v.tiktoken")
    Path("good.txt").write_text("nothing here")
    Path("bad.txt").write_bytes("世界 abc again".encode())
    merge = reference.merge
    monkeypatch.setattr(
        reference,
        "merge",
        lambda p, rule, watch=None: [b" ", b"a", b"bc"] if p == b" abc" else merge(p, rule, watch),
    )
    arguments = "verify", "good.txt", "bad.txt", "-e", "v.tiktoken", "--engine", "python"
    code, out, _ = run(*arguments)
    assert code == 1
    for expected in ("bad.txt", "offset 2", "' abc'", "[32, 97, 257]", "[32, 256, 99]"):
        assert expected in out
    assert json.loads(run(*arguments, "--json").out)["first_difference"]["file"] == "bad.txt"


def test_verify_says_when_tiktoken_itself_fails(run):
    code, out, _ = run("verify", stdin=" " * 1_000_000 + "x")
    assert (code, "tiktoken itself fails" in out) == (1, True)


def test_bench_times_all_three(run):
    result = json.loads(run("bench", "-e", "gpt2", "-t", MIXED * 9, "--json").out)
    names = ["reference", "cython", "tiktoken"]
    assert list(result["megabytes_per_second"]) == names
    assert len(result["merging"]) > 2
    assert all(list(row["microseconds"]) == names for row in result["merging"])
    assert "piece bytes" in run("bench", "-e", "gpt2", "--max-characters", 5000).out


@pytest.mark.parametrize("arguments", [(), ("-t", MIXED)])
def test_the_demo_needs_no_vocabulary(run, arguments, monkeypatch):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "")
    monkeypatch.setattr("bpe.registry._loaded", {})
    code, out, _ = run("demo", *arguments)
    assert code == 0
    for expected in ("cython engine", "first merges", "the same ids as tiktoken", "reference"):
        assert expected in out


def test_the_commands_for_one_line_import_nothing_heavy(python):
    script = """
        import sys
        from bpe.cli.commands import count, decode, encode
        heavy = "numpy rich regex msgspec dataclasses bpe.chat bpe.dataset bpe.formats.table"
        print(sys.modules.keys() & heavy.split())
    """
    assert python(script) == "set()"


def test_training_a_rank_file_imports_no_other_format(python, tmp_path):
    script = f"""
        import sys
        from bpe.cli import group
        words = ["train", "-t", "abab", "-n", "257", "-o", {str(tmp_path / "toy.tiktoken")!r}]
        group.main(words, standalone_mode=False)
        print(sys.modules.keys() & {{"bpe.formats.huggingface", "csv", "msgspec", "shutil"}})
    """
    assert python(script) == "set()"


def test_a_missing_extra_names_its_install_command(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    Path("a.txt").write_text("abab")
    result = run("train", "a.txt", "-n", 300, "-o", "v", "--scheduler", "tcp://127.0.0.1:1")
    assert (result.code, "pip install -e '.[dask]'" in result.err) == (2, True)


def test_a_closed_pipe_ends_quietly(tmp_path):
    (tmp_path / "a.txt").write_bytes(ENGLISH.encode() * 3)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*BPE, "encode", tmp_path / "a.txt"], **pipes) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.posix
@pytest.mark.parametrize(
    ("line", "status"),
    [("decode --bytes", 0), ("cost -m gpt-4o -m nope --input-tokens 5 --json", 1)],
)
def test_the_exit_status_is_the_same_with_no_reader(run, monkeypatch, line, status):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w", buffering=1) as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        assert run(*line.split(), stdin="64 " * 20_000) == (status, "", "")


@pytest.mark.posix
def test_training_shows_progress_on_a_terminal_and_stops_on_ctrl_c(tmp_path):
    screen, terminal = os.openpty()
    command = [*BPE, "train", "-n", "300", "-o", tmp_path / "v.tiktoken"]
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell may ignore it
    ) as process:
        os.close(terminal)
        shown = b""
        while b"Reading" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    os.close(screen)
    assert os.listdir(tmp_path) == []
