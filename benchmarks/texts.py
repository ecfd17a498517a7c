"""Kinds of text to time on, made from a seed."""

import base64
import json
import random
from pydoc_data.topics import topics


def _words(rng, alphabet, lengths, count):
    """Words whose frequencies fall off as they do in a language."""
    words = ["".join(rng.choices(alphabet, k=rng.randint(*lengths))) for _ in range(20_000)]
    return rng.choices(words, [1 / n for n in range(1, len(words) + 1)], k=count)


def _letters(first, last, step=1):
    return list(map(chr, range(first, last, step)))


def kinds_of_text(size=400_000):
    rng = random.Random(0)
    names = _words(rng, "abcdefghijklmnopqrstuvwxyz", (3, 9), size // 30)
    records = [{"id": rng.getrandbits(40), "name": name, "x": rng.random()} for name in names]
    lines = (
        f"2027-01-02T10:{n // 60 % 60:02}:{n % 60:02}Z GET /{name} {rng.getrandbits(64):016x} 200\n"
        for n, name in enumerate(names)
    )
    texts = {
        "english": "\n".join(topics.values()),
        "json": json.dumps(records),
        "logs": "".join(lines),
        "base64": base64.b64encode(rng.randbytes(size)).decode(),
        "japanese": "、".join(_words(rng, _letters(0x3042, 0x3094), (4, 20), size // 8)),
        "korean": " ".join(_words(rng, _letters(0xAC00, 0xD7A4, 28), (1, 5), size // 3)),
        "thai": "".join(_words(rng, [*_letters(0xE01, 0xE3A), " "], (2, 7), size // 4)),
        "emoji": " ".join(_words(rng, _letters(0x1F300, 0x1F650), (1, 4), size // 3)),
    }
    return {name: text[:size] for name, text in texts.items()}
