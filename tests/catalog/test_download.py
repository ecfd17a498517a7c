"""Where vocabularies come from. Every download here is from a server on loopback."""

import gzip
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

import bpe
from bpe import registry
from bpe.catalog import download, local_copies
from bpe.load import load_tiktoken_bpe, read_file
from tests.support.vocabularies import HUB_VARIABLES, from_hub

pytestmark = pytest.mark.usefixtures("vocabularies")

HELLO = [15339]
GPT2 = "/openai-community/gpt2/resolve/main/vocab.json"


@pytest.fixture
def world(tmp_path, monkeypatch):
    """Empty caches, and a publisher whose behaviour a test can set."""
    world = SimpleNamespace(requests=[], send=None, cache=tmp_path / "cache")
    world.cl100k = local_copies.find_rank_file("cl100k_base", [])
    world.tokens, world.redirects, world.expired = [], {}, None
    world.files = {
        "/encodings/cl100k_base.tiktoken": world.cl100k,
        GPT2: from_hub("openai-community/gpt2", "vocab.json").read_bytes(),
    }

    class Publisher(BaseHTTPRequestHandler):
        def do_GET(self):
            world.requests.append(self.path)
            world.tokens.append(self.headers["Authorization"])
            data = world.files.get(self.path, b"")
            if self.path in world.redirects:
                self.send_response(302)
                self.send_header("Location", world.redirects[self.path])
            elif world.expired and self.headers["Authorization"] == world.expired:
                self.send_response(401)
            else:
                self.send_response(200 if data else 404)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            with suppress(OSError):
                world.send(self.wfile, data) if world.send else self.wfile.write(data)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Publisher) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        world.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(local_copies, "OPENAI_URL", world.url)
        monkeypatch.setattr(registry, "_loaded", {})
        for variable in HUB_VARIABLES:
            monkeypatch.delenv(variable, raising=False)
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
        monkeypatch.setenv("HF_ENDPOINT", world.url)
        monkeypatch.setenv("BPE_CACHE_DIR", str(world.cache))
        monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path / "tiktoken"))
        monkeypatch.delenv("BPE_OFFLINE")
        world.handler = Publisher
        yield world
        server.shutdown()


def hello():
    registry._loaded.clear()
    return bpe.get_encoding("cl100k_base").encode("hello")


def test_one_download_serves_later_runs(world):
    assert hello() == hello() == HELLO
    assert len(world.requests) == 1


def test_gpt2_and_p50k_come_from_the_hub(world):
    assert bpe.get_encoding("gpt2").encode("hello") == [31373]
    assert bpe.get_encoding("p50k_base").encode("    x") == [50258, 2124]
    assert world.requests == [GPT2]


def gpt2_hello():
    return bpe.get_encoding("gpt2").encode("hello")


@pytest.mark.parametrize("variable", ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"])
def test_the_hubs_offline_mode_holds_for_the_hub_alone(world, variable, monkeypatch, run):
    monkeypatch.setenv(variable, "1")
    for attempt in (gpt2_hello, lambda: read_file(world.url + GPT2)):
        with pytest.raises(OSError, match=f"{variable} forbids"):
            attempt()
    assert f"{variable} forbids" in run("fetch", "p50k_base").err
    assert world.requests == []
    assert hello() == HELLO


@pytest.mark.parametrize(
    ("variable", "folder"),
    [
        ("HF_HOME", "hub/models--openai-community--gpt2"),
        ("HF_HUB_CACHE", "models--gpt2"),
        ("XDG_CACHE_HOME", "huggingface/hub/models--gpt2"),
    ],
)
def test_gpt2_comes_from_the_hubs_cache(world, variable, folder, tmp_path, monkeypatch):
    for revision, data in [("1", b"{}"), ("2", world.files[GPT2])]:
        (tmp_path / folder / "snapshots" / revision).mkdir(parents=True)
        (tmp_path / folder / "snapshots" / revision / "vocab.json").write_bytes(data)
    monkeypatch.delenv("HF_HOME")
    monkeypatch.setenv(variable, str(tmp_path))
    assert (gpt2_hello(), world.requests) == ([31373], [])


@pytest.mark.parametrize(
    ("settings", "sent"),
    [
        ({}, "Bearer stored"),
        ({"HF_TOKEN": "given\n"}, "Bearer given"),
        ({"HF_TOKEN": "given", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}, None),
    ],
)
def test_the_token_goes_with_hub_files_alone(world, settings, sent, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)  # as without the `hub` extra
    (tmp_path / "hf").mkdir()
    (tmp_path / "hf" / "token").write_text("stored\n")
    for variable, value in settings.items():
        monkeypatch.setenv(variable, value)
    assert (gpt2_hello(), hello()) == ([31373], HELLO)
    assert world.tokens == [sent, None]


def test_the_token_does_not_leave_the_hub(world, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "given")
    with ThreadingHTTPServer(("127.0.0.1", 0), world.handler) as other:
        threading.Thread(target=other.serve_forever, args=[0.01], daemon=True).start()
        elsewhere = f"http://127.0.0.1:{other.server_port}/a/b/resolve/main/c"
        world.files["/a/b/resolve/main/c"] = world.files[GPT2]
        world.redirects = {GPT2: "/moved", "/moved": elsewhere}
        assert gpt2_hello() == [31373]
        read_file(elsewhere)
        other.shutdown()
    assert world.tokens == ["Bearer given", "Bearer given", None, None]


def test_an_expired_login_does_not_bar_gpt2(world, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "old")
    world.expired = "Bearer old"
    assert (gpt2_hello(), world.tokens) == ([31373], ["Bearer old", None])


@pytest.mark.parametrize("token", ["hf_secret", "hf_secret\x01", "hf_secret…"])
def test_an_error_never_shows_the_token(world, token, monkeypatch, run):
    monkeypatch.setenv("HF_TOKEN", token)
    del world.files[GPT2]
    code, out, err = run("count", "-e", "gpt2", "-t", "a")
    assert code == 2 and "secret" not in out + err
    assert ("404" if token == "hf_secret" else "invalid character") in err


def test_the_cache_serves_a_large_file(world, monkeypatch):
    data = world.files["/large"] = b"YWFh" * (2**21 + 1) + b" 0\n"
    arguments = f"{world.url}/large", sha256(data).hexdigest()
    assert load_tiktoken_bpe(*arguments) == load_tiktoken_bpe(*arguments)
    monkeypatch.setenv("BPE_OFFLINE", "1")
    assert load_tiktoken_bpe(*arguments) == {b"aaa" * (2**21 + 1): 0}
    assert world.requests == ["/large"]


@pytest.mark.parametrize("variable", ["BPE_VOCAB_DIR", "TIKTOKEN_CACHE_DIR"])
def test_a_local_copy_needs_no_download(world, variable, tmp_path, monkeypatch):
    (tmp_path / "cl100k_base.tiktoken").write_bytes(world.cl100k)
    monkeypatch.setenv(variable, str(tmp_path))
    assert (hello(), world.requests) == (HELLO, [])


def test_offline_says_where_it_looked_and_what_to_do(world, monkeypatch):
    monkeypatch.setenv("BPE_OFFLINE", "1")
    with pytest.raises(OSError, match=r"not in .*cache or .*BPE_OFFLINE.*bpe fetch --from"):
        hello()
    assert world.requests == []


def trickle(out, data):
    for n in range(100):
        out.write(data[n : n + 1])
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("send", "cause"),
    [
        (lambda out, data: out.write(data[::-1]), "corrupt"),
        (lambda out, data: out.write(data[:1000]), "connection .* failed"),
        (lambda out, data: time.sleep(1.5), "sent nothing"),
        (trickle, "took over"),
    ],
)
def test_a_bad_download_is_named_and_not_kept(world, send, cause, monkeypatch):
    monkeypatch.setattr(download, "STALL_SECONDS", 0.7)
    monkeypatch.setattr(download, "DOWNLOAD_SECONDS", 0.3 if send is trickle else 60)
    world.send = send
    with pytest.raises(OSError, match=cause):
        hello()
    assert not world.cache.exists()


def test_a_missing_file_is_named(world):
    with pytest.raises(OSError, match="404"):
        bpe.get_encoding("o200k_base")


def test_a_damaged_cache_is_named_offline_and_mended_online(world, monkeypatch):
    hello()
    file = world.cache / "cl100k_base.tiktoken"
    file.write_bytes(world.cl100k[:5000])
    with monkeypatch.context() as offline, pytest.raises(OSError, match="is damaged"):
        offline.setenv("BPE_OFFLINE", "1")
        hello()
    assert (hello(), file.read_bytes()) == (HELLO, world.cl100k)


def test_a_cache_that_cannot_be_written_does_not_stop_the_work(world):
    world.cache.write_text("a file in the way")
    with pytest.warns(RuntimeWarning, match="could not cache"):
        assert hello() == HELLO


def test_processes_can_fill_the_cache_at_once(world, python):
    script = """
        import sys, bpe.catalog.local_copies
        bpe.catalog.local_copies.OPENAI_URL = sys.argv[1]
        print(bpe.get_encoding("cl100k_base").encode("hello"))
    """
    together = threading.Barrier(3, timeout=60)
    world.send = lambda out, data: (together.wait(), out.write(data))
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(python, [script] * 3, [world.url] * 3)) == [str(HELLO)] * 3
    assert [file.read_bytes() for file in world.cache.iterdir()] == [world.cl100k]


def test_fetch_by_name(world, run):
    assert run("fetch", "cl100k_base").out.strip() == str(world.cache / "cl100k_base.tiktoken")
    assert run("fetch").code == run("fetch", "nope").code == 2


def test_fetch_from_a_folder_knows_files_by_hash(world, run, tmp_path):
    folder = tmp_path / "stick" / "deep"
    folder.mkdir(parents=True)
    (folder / "broken.gz").write_bytes(gzip.compress(world.cl100k)[:999])
    assert "holds no copy" in run("fetch", "--from", folder.parent).err
    (folder / "whatever").write_bytes(gzip.compress(world.cl100k, 1))
    assert "no copy of o200k_base" in run("fetch", "o200k_base", "--from", folder).err
    assert run("fetch", "--from", folder.parent).code == 0
    assert (hello(), world.requests) == (HELLO, [])
