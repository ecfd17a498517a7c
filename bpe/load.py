"""The functions of `tiktoken.load`, for programs that build their own `Encoding`."""

import json
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from bpe.base.writing import write_file
from bpe.catalog import local_copies
from bpe.catalog.download import download
from bpe.formats import rank_lines
from bpe.formats.byte_alphabet import BYTES_IN_ALPHABET_ORDER, unspell
from bpe.formats.files import read_vocabulary_file
from bpe.formats.known_files import RANK_FILE_SHA256


def read_file(blobpath: str) -> bytes:
    """Read a file, a web address, or (with the blobfile package) a cloud storage path."""
    blobpath = str(blobpath)
    if blobpath.startswith(("http://", "https://")):
        return download(blobpath, None)
    if "://" in blobpath:
        import blobfile

        return bytes(blobfile.read_bytes(blobpath))
    return read_vocabulary_file(Path(blobpath))


def check_hash(data: bytes, expected_hash: str) -> bool:
    return sha256(data).hexdigest() == expected_hash


def read_file_cached(blobpath: str, expected_hash: str | None = None) -> bytes:
    """Like `read_file`, but keep downloads in tiktoken's cache.

    tiktoken caches local files too, and so goes on reading the old content of one that changed.
    """
    blobpath = str(blobpath)
    pins = {local_copies.rank_file_url(name): pin for name, pin in RANK_FILE_SHA256.items()}
    expected_hash = expected_hash or pins.get(blobpath)
    copy = None
    if "://" in blobpath:
        if expected_hash and (data := local_copies.find(blobpath, expected_hash, [])) is not None:
            return data
        if folder := local_copies.tiktoken_cache():
            copy = Path(folder, local_copies.tiktoken_cache_name(blobpath))
        if copy and copy.exists() and not expected_hash:
            return read_vocabulary_file(copy)
    data = read_file(blobpath)
    if expected_hash and not check_hash(data, expected_hash):
        raise ValueError(f"Hash mismatch: {blobpath} does not have the SHA-256 {expected_hash}")
    if copy:
        with suppress(OSError):  # the caller has what it asked for
            copy.parent.mkdir(parents=True, exist_ok=True)
            write_file(copy, data)
    return data


def load_tiktoken_bpe(tiktoken_bpe_file: str, expected_hash: str | None = None) -> dict[bytes, int]:
    data = read_file_cached(tiktoken_bpe_file, expected_hash)
    return rank_lines.parse_quickly(data, tiktoken_bpe_file)


def dump_tiktoken_bpe(bpe_ranks: dict[bytes, int], tiktoken_bpe_file: str) -> None:
    if "://" in str(tiktoken_bpe_file):
        import blobfile

        blobfile.write_bytes(tiktoken_bpe_file, rank_lines.dump(bpe_ranks))
    else:
        write_file(Path(tiktoken_bpe_file), rank_lines.dump(bpe_ranks))


def data_gym_to_mergeable_bpe_ranks(
    vocab_bpe_file: str,
    encoder_json_file: str,
    vocab_bpe_hash: str | None = None,
    encoder_json_hash: str | None = None,
    clobber_one_byte_tokens: bool = False,
) -> dict[bytes, int]:
    """Read GPT-2's two files as ranks, if their ids follow the order of their merges."""
    spelled = json.loads(read_file_cached(encoder_json_file, encoder_json_hash))
    markers = ("<|endoftext|>", "<|startoftext|>")
    ranks = {unspell(token): rank for token, rank in spelled.items() if token not in markers}

    _, *merges = read_file_cached(vocab_bpe_file, vocab_bpe_hash).decode().splitlines()
    in_order = [bytes([byte]) for byte in BYTES_IN_ALPHABET_ORDER]
    in_order += [unspell(line.replace(" ", "")) for line in merges if line]
    expected = {token: rank for rank, token in enumerate(in_order)}
    if clobber_one_byte_tokens:
        expected |= {token: rank for token, rank in ranks.items() if len(token) == 1}
    if ranks != expected:
        raise AssertionError(f"the ids in {encoder_json_file} do not follow {vocab_bpe_file}")
    return ranks
