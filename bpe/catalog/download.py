"""Fill the cache with published vocabulary files: from their publisher, or from any folder."""

import gzip
import json
import os
import time
import warnings
import zlib
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from bpe.base.limits import MAX_VOCABULARY_FILE_BYTES, check_limit
from bpe.base.writing import write_file
from bpe.catalog import hub_settings, local_copies
from bpe.catalog.google_files import GOOGLE_FILES
from bpe.formats import rank_lines
from bpe.formats.byte_alphabet import unspell
from bpe.formats.known_files import GPT2_JSON_SHA256, OPENAI_URL, RANK_FILE_SHA256

if TYPE_CHECKING:
    import requests

STALL_SECONDS = 15.0
DOWNLOAD_SECONDS = 300.0
LARGEST_PUBLISHED_FILE = 2**23
FROM_GPT2 = ("r50k_base", "p50k_base")
GPT2_REPOSITORY = "openai-community/gpt2"


class VocabularyUnavailableError(OSError):
    """A vocabulary is not on this machine, and could not be downloaded."""


def offline_variable(*, for_hub: bool) -> str | None:
    """Return the environment variable that forbids a download, if one does."""
    if os.environ.get("BPE_OFFLINE", "").lower() not in ("", "0", "false", "no"):
        return "BPE_OFFLINE"
    return hub_settings.offline_variable() if for_hub else None


def download(url: str, expected_sha256: str | None) -> bytes:
    """Download within a time limit. Raises OSError, or ValueError for the wrong content."""
    from_users_hub = hub_settings.is_file_of(hub_settings.endpoint(), url)
    from_a_hub = from_users_hub or hub_settings.is_file_of(hub_settings.PUBLIC_HUB, url)
    if variable := offline_variable(for_hub=from_a_hub):
        raise OSError(f"{variable} forbids downloading {url}")
    import requests
    import urllib3

    token = hub_settings.token() if from_users_hub else None
    stall_seconds = (from_a_hub and hub_settings.download_timeout()) or STALL_SECONDS
    deadline = time.monotonic() + DOWNLOAD_SECONDS
    data = bytearray()
    try:
        with _get(url, token, stall_seconds) as response:
            response.raise_for_status()
            # read1 returns what has come, so a trickle cannot outlast the deadline.
            while block := response.raw.read1(2**16, decode_content=True):
                data += block
                check_limit(f"the size of {url}", len(data), MAX_VOCABULARY_FILE_BYTES)
                if time.monotonic() > deadline:
                    raise TimeoutError(f"{url} took over {DOWNLOAD_SECONDS:.0f} s to download")
    except (requests.Timeout, urllib3.exceptions.TimeoutError) as error:
        raise TimeoutError(f"{url} sent nothing for {stall_seconds:.0f} s") from error
    except (requests.ConnectionError, urllib3.exceptions.HTTPError) as error:
        raise ConnectionError(f"the connection to {url} failed") from error
    if expected_sha256 and sha256(data).hexdigest() != expected_sha256:
        raise ValueError(f"what {url} sent does not have the expected SHA-256, so it is corrupt")
    return bytes(data)


def _get(url: str, token: str | None, timeout: float) -> "requests.Response":
    import requests

    def sign(request: requests.PreparedRequest) -> requests.PreparedRequest:
        # requests drops this header when a redirect leads to another host or port.
        request.headers["Authorization"] = f"Bearer {token}"
        return request

    response = requests.get(url, auth=sign if token else None, stream=True, timeout=timeout)
    if token and response.status_code == 401:  # a login that has expired must not bar a public file
        response.close()
        return _get(url, None, timeout)
    return response


def obtain(name: str) -> bytes:
    """Return a published rank file from wherever it can be had, without writing anything."""
    damaged: list[str] = []
    try:
        return local_copies.find_rank_file(name, damaged) or _make_or_download(name, damaged)
    except (OSError, ValueError) as error:
        found = f" {', '.join(damaged)} is damaged (wrong SHA-256)." if damaged else ""
        raise VocabularyUnavailableError(
            f"{name} is not in {' or '.join(local_copies.folders())}, and {error}.{found} "
            f"Put {name}.tiktoken in a folder and run `bpe fetch --from FOLDER`, "
            "or point BPE_VOCAB_DIR at that folder."
        ) from error


def _make_or_download(name: str, damaged: list[str]) -> bytes:
    if name not in FROM_GPT2:
        return download(local_copies.rank_file_url(name), RANK_FILE_SHA256[name])
    on_hub = f"{hub_settings.endpoint()}/{GPT2_REPOSITORY}/resolve/main/vocab.json"
    original = f"{OPENAI_URL}/gpt-2/encodings/main/encoder.json"
    source = (
        local_copies.find_rank_file("r50k_base", damaged)
        or local_copies.find(original, GPT2_JSON_SHA256, damaged, "vocab.json")
        or _gpt2_in_the_hubs_cache(damaged)
        or download(on_hub, GPT2_JSON_SHA256)
    )
    return rank_files_in(source)[name]


def _gpt2_in_the_hubs_cache(damaged: list[str]) -> bytes | None:
    for repository in (GPT2_REPOSITORY, "gpt2"):  # the cache has a folder for each of its names
        for path in hub_settings.cached_copies(repository, "vocab.json"):
            if data := local_copies.read_if_intact(str(path), GPT2_JSON_SHA256, damaged):
                return data
    return None


def rank_files_in(data: bytes) -> dict[str, bytes]:
    """Return the published rank files that some data is, or that follow from it."""
    if sha256(data).hexdigest() == GPT2_JSON_SHA256:
        ids = json.loads(data)
        del ids["<|endoftext|>"]
        data = rank_lines.dump({unspell(token): rank for token, rank in ids.items()})
    candidates = [data]
    if sha256(data).hexdigest() == RANK_FILE_SHA256["r50k_base"]:
        candidates.append(data + rank_lines.dump({b" " * n: 50255 + n for n in range(2, 26)}))
    by_hash = {sha256(candidate).hexdigest(): candidate for candidate in candidates}
    return {name: by_hash[pin] for name, pin in RANK_FILE_SHA256.items() if pin in by_hash}


def keep(name: str, data: bytes) -> Path:
    """Put a rank file, or one of Google's, in the cache."""
    path = Path(local_copies.user_cache(), name if name.endswith(".model") else f"{name}.tiktoken")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_file(path, data)
    return path


def _keep_or_warn(name: str, data: bytes) -> Path | None:
    try:
        return keep(name, data)
    except OSError as error:
        warnings.warn(f"could not cache {name}: {error}", RuntimeWarning, stacklevel=3)
        return None


def obtain_and_keep(name: str) -> bytes:
    data = obtain(name)
    _keep_or_warn(name, data)
    return data


def google_file(url: str) -> Path:
    """Return one of Google's files on this machine, having downloaded it if need be."""
    name, pin = GOOGLE_FILES[url]
    sdks_copy = Path(local_copies.google_cache(), local_copies.tiktoken_cache_name(url))
    ours = [
        Path(folder, each)
        for folder in local_copies.folders()
        for each in (name, url.rpartition("/")[2], sdks_copy.name)
    ]
    if found := next((path for path in ours if local_copies.has_sha256(path, pin)), None):
        return found
    try:
        data = local_copies.read_if_intact(str(sdks_copy), pin, []) or download(url, pin)
    except (OSError, ValueError) as error:
        raise VocabularyUnavailableError(
            f"no intact {name} is in {' or '.join(local_copies.folders())}, and {error}"
        ) from error
    if kept := _keep_or_warn(name, data):  # the SDK's folder is a temporary one
        return kept
    if not local_copies.has_sha256(sdks_copy, pin):
        sdks_copy.parent.mkdir(exist_ok=True)
        write_file(sdks_copy, data)
    return sdks_copy


def published_files_under(folder: Path) -> Iterator[tuple[str, bytes]]:
    """Yield each published file in a folder, plain or gzipped, whatever it is called."""
    for path in sorted(folder.rglob("*")):
        with suppress(OSError, EOFError, zlib.error):  # an unreadable file is not one of them
            if path.is_file() and path.stat().st_size <= LARGEST_PUBLISHED_FILE:
                data = path.read_bytes()
                if data.startswith(b"\x1f\x8b"):
                    with gzip.open(path) as file:
                        data = file.read(LARGEST_PUBLISHED_FILE)
                digest = sha256(data).hexdigest()
                yield from ((name, data) for name, pin in GOOGLE_FILES.values() if pin == digest)
                yield from rank_files_in(data.replace(b"\r\n", b"\n")).items()
