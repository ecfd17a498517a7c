"""Rank files, and the settings beside them."""

import json
import os
import random
from base64 import b64encode

import pytest
import tiktoken.load

import bpe
from bpe.catalog import local_copies
from bpe.formats import known_files, rank_lines
from tests.support.samples import ENGLISH, MIXED, bytes_plus
from tests.support.unpacking import check_rank_readers_agree

pytestmark = pytest.mark.usefixtures("vocabularies")

SAMPLE = f"{MIXED}<x y>{ENGLISH[:500]}"
CLEAN = b"".join(b"%s %d\n" % (b64encode(bytes([n])), n) for n in range(256)) + b"YWI= 300\n"
RESAVED = {
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "cr": lambda data: data.replace(b"\n", b"\r"),
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "blank lines": lambda data: b"\n" + data.replace(b"\n", b"\n \n"),
    "tabs": lambda data: data.replace(b" ", b"\t"),
    "trailing spaces": lambda data: data.replace(b"\n", b"  \n"),
    "no last line feed": lambda data: data.rstrip(),
    "sorted": lambda data: b"".join(sorted(data.splitlines(keepends=True))),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "toy.tiktoken"


def ids(encoding):
    return encoding.encode(SAMPLE, allowed_special="all")


def toy(size=400):
    return bpe.train(ENGLISH[:20_000], size, r" ?\w+|[^\w]", ["<x y>"])


def test_pattern_and_special_tokens_survive_saving(path, engine):
    toy().save(path)
    loaded = bpe.load_encoding(str(path), engine=engine)
    assert (ids(loaded), loaded.engine, loaded.n_vocab) == (ids(toy()), engine, 400)
    assert tiktoken.load.load_tiktoken_bpe(str(path)) == toy()._mergeable_ranks


def test_version_1_of_the_settings_opens(path):
    path.write_bytes(b"YQ== 0\nYg== 1\nYWI= 2\n")
    path.with_name("toy.tiktoken.json").write_text(
        '{"format": "bpe rank file settings", "version": 1, "by_sha256": {'
        '"ce5262876b2f26464c0894887acfce787c14bb3b94fbaabff74e0b46495fac7e": '
        '{"name": "old", "pattern": "ab?|b", "special_tokens": {"<e>": 3}}}}'
    )
    loaded = bpe.load_encoding(path)
    assert (loaded.name, loaded.encode("abb<e>", allowed_special="all")) == ("old", [2, 1, 3])


@pytest.mark.parametrize("resave", RESAVED.values(), ids=RESAVED)
def test_a_resaved_file_keeps_its_settings(path, resave):
    toy().save(path)
    path.write_bytes(resave(path.read_bytes()))
    assert ids(bpe.load_encoding(path)) == ids(toy())


@pytest.mark.parametrize("resave", [bytes, RESAVED["crlf"]])
def test_a_published_file_is_known_under_any_name(path, resave):
    path.write_bytes(resave(local_copies.find_rank_file("p50k_base", [])))
    loaded = bpe.load_encoding(path)
    assert (loaded.name, ids(loaded)) == ("p50k_base", ids(bpe.get_encoding("p50k_base")))


def test_saved_settings_win_over_published_ones(path):
    bpe.load_encoding("gpt2", special_tokens={"<x y>": 60_000}).save(path)
    assert bpe.load_encoding(path).special_tokens_set == {"<x y>"}


def test_gaps_and_an_empty_token(path, engine):
    path.write_bytes(CLEAN + b"= 50256\n")
    loaded = bpe.load_encoding(path, "gpt2", {"<e>": 50257}, engine=engine)
    assert loaded.encode("ab<e>", allowed_special="all") == [300, 50257]
    assert (loaded.decode([300, 50256, 97]), loaded.encode("")) == ("aba", [])
    loaded.save(path)
    assert path.read_bytes() == CLEAN + b"= 50256\n"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "line 1: .*empty"),
        (b"<!DOCTYPE html>\n<html>", "line 1: .*HTML"),
        (b"version https://git-lfs.github.com/spec/v1\n", "line 1: .*Git LFS"),
        (b"Y!Q== 0\n", "line 1: .*base64"),
        (b"YQ== 0\n\nYQ== 1\n", "line 3: the token b'a' is listed twice"),
        (b"YQ== 0\nYg== 0\n", "line 2: the rank 0 is listed twice"),
        (b"YQ== -1\n", "line 1: expected"),
        (b"YQ== 0\nYg==", "line 2: expected"),
        (b"YQ== 1000000000000\n", "line 1: .*limit"),
        (CLEAN.decode().encode("utf-16"), "line 1: .*UTF-16"),
    ],
    ids=range(10),
)
def test_a_bad_file_is_named_with_its_line_and_cause(path, data, message):
    path.write_bytes(data)
    with pytest.raises(ValueError, match=f"toy.tiktoken, {message}"):
        bpe.load_encoding(path, "gpt2")


def test_a_pattern_is_never_guessed(path):
    path.write_bytes(CLEAN)
    with pytest.raises(ValueError, match="needs a pattern"):
        bpe.load_encoding(path)
    toy().save(path)
    path.write_bytes(CLEAN)
    with pytest.raises(ValueError, match="saved with other ranks"):
        bpe.load_encoding(path)


@pytest.mark.parametrize(
    "change", [{"version": 2}, {"format": "other"}, {"by_sha256": []}, {"by_sha256": {"a": {}}}]
)
def test_bad_settings_are_named(path, change):
    toy().save(path)
    beside = path.with_name("toy.tiktoken.json")
    beside.write_text(json.dumps(json.loads(beside.read_text()) | change))
    with pytest.raises(ValueError, match=r"toy\.tiktoken\.json"):
        bpe.load_encoding(path)


def test_a_pattern_in_a_file_cannot_hang(path, engine, monkeypatch):
    monkeypatch.setattr("bpe.text.regexes.matching.SECONDS_PER_TEXT", 0.05)
    bytes_plus(pattern=r"(a|aa)+\1{2}b|.").save(path)
    with pytest.raises(ValueError, match="backtracks too much"):
        bpe.load_encoding(path, engine=engine).encode("a" * 90)


@pytest.mark.parametrize("step", range(4))
def test_a_save_that_is_killed_leaves_the_old_or_the_new(path, step, python):
    old, new = bytes_plus("ab", pattern="gpt2"), bytes_plus("th", "the", pattern="none")
    old.save(path)
    script = """
        import os, sys
        from tests.support.samples import bytes_plus
        steps, replace = iter(range(9)), os.replace
        def pause():
            if next(steps) == int(sys.argv[2]):
                os._exit(0)
        os.replace = lambda *paths: (pause(), replace(*paths), pause())
        bytes_plus("th", "the", pattern="none").save(sys.argv[1])
        sys.exit("the save was not stopped")
    """
    python(script, path, step)
    survivor, expected = bpe.load_encoding(path), new if step == 3 else old
    assert (survivor._pat_str, ids(survivor)) == (expected._pat_str, ids(expected))


@pytest.mark.posix
@pytest.mark.parametrize("name", ["toy.tiktoken", "tokenizer.json"])
def test_a_full_disk_loses_nothing(tmp_path, name, python):
    bytes_plus("ab", pattern="gpt2").save(tmp_path / name)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    script = """
        import resource, sys, bpe
        enc = bpe.get_encoding("gpt2")
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        try:
            enc.save(sys.argv[1])
        except OSError as error:
            print(error.filename)
    """
    assert python(script, tmp_path / name) == str(tmp_path / name)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.posix
def test_saving_keeps_permissions_and_links(path):
    toy().save(path)
    path.chmod(0o600)
    link = path.with_name("link.tiktoken")
    link.symlink_to(path)
    toy(300).save(link)
    assert link.is_symlink() and os.stat(path).st_mode & 0o777 == 0o600
    assert bpe.load_encoding(link).n_vocab == bpe.load_encoding(path).n_vocab == 300


def test_the_load_module(path):
    bpe.load.dump_tiktoken_bpe({b"b": 1, b"a": 0}, str(path))
    assert bpe.load.load_tiktoken_bpe(str(path)) == {b"a": 0, b"b": 1}
    with pytest.raises(ValueError, match="Hash mismatch"):
        bpe.load.load_tiktoken_bpe(str(path), "0" * 64)
    path.write_bytes(b"YQ== 0\nYQ== 1\n")
    with pytest.raises(ValueError, match="line 2: the token b'a' is listed twice"):
        bpe.load.load_tiktoken_bpe(str(path))
    gpt2 = bpe.get_encoding("gpt2")._mergeable_ranks
    assert bpe.load.load_tiktoken_bpe(local_copies.rank_file_url("r50k_base")) == gpt2
    folder = f"{known_files.OPENAI_URL}/gpt-2/encodings/main"
    files = f"{folder}/vocab.bpe", f"{folder}/encoder.json"
    assert bpe.load.data_gym_to_mergeable_bpe_ranks(*files) == gpt2


@pytest.mark.compiled
def test_the_quick_reader_agrees_with_the_careful_one():
    rng = random.Random(0)
    for _ in range(2000):
        ranks = {rng.randbytes(rng.randint(0, 4)): n for n in rng.sample(range(12), 4)}
        check_rank_readers_agree(rank_lines.dump(ranks))
        data = bytearray(rank_lines.dump(ranks))
        at = rng.randrange(len(data))
        data[at : at + rng.randint(0, 1)] = rng.choice([b"", b"=", b"A", b"1", b" ", b"\n"])
        check_rank_readers_agree(bytes(data))
    check_rank_readers_agree(b"YQ== 0\nYR== 1\n")  # two spellings of one token
