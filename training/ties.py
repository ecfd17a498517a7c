"""The well-known trainers differ only in which pair wins when counts are equal."""

from bpe.formats.byte_alphabet import BYTES_IN_ALPHABET_ORDER

TIES = {
    "ids": "the smallest pair of ids",
    "huggingface": "the smallest pair of ids, with the bytes in GPT-2's alphabet order",
    "cs336": "the greatest left bytes, then the greatest right bytes",
    "first": "the pair that occurs first",
}


def single_bytes(ties: str) -> list[bytes]:
    """Return the 256 tokens that training starts from, in order of id."""
    return [bytes([b]) for b in (BYTES_IN_ALPHABET_ORDER if ties == "huggingface" else range(256))]
