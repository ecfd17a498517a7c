"""How each library does each job. `compare.py` runs every one of these in a new process."""

import json
from itertools import pairwise
from pathlib import Path


def bpe_calls(source, file):
    import bpe

    enc = bpe.load_encoding(file) if source == file else bpe.get_encoding(source)
    return {**tiktoken_style(enc), "count": enc.count}


def tiktoken_calls(source, file):
    import tiktoken

    return tiktoken_style(tiktoken.get_encoding(source))


def tiktoken_style(enc):
    return {
        "list": enc.encode_ordinary,
        "array": lambda text: enc.encode_to_numpy(text, disallowed_special=()),
        "batch": enc.encode_ordinary_batch,
        "decode": enc.decode,
    }


def fastokens_calls(source, file):
    from fastokens import Tokenizer

    tok = (
        Tokenizer.from_file(file)
        if source == file
        else Tokenizer.from_tiktoken(file, encoding=source)
    )
    return {
        "list": lambda text: tok.encode_ordinary(text).ids,
        "count": lambda text: len(tok.encode_ordinary(text)),
        "array": lambda text: tok.encode_batch_flat([text])[0],
        "batch": lambda texts: [row.ids for row in tok.encode_batch(texts)],
        "decode": tok.decode,
    }


def gigatoken_calls(source, file):
    from gigatoken import Tokenizer

    tok = Tokenizer(file) if source == file else Tokenizer.from_tiktoken(file)
    to_array = tok.backend.encode
    return {
        "list": lambda text: to_array(text).tolist(),
        "count": lambda text: to_array(text).size,
        "array": to_array,
        "batch": tok.encode_batch_list,
        "decode": lambda ids: str(tok.decode(ids), "utf-8"),
    }


def toktok_calls(source, file):
    import toktok

    enc = toktok._encoding(source)

    def batch(texts):
        ids, offsets = enc.encode_batch_to_numpy(texts)
        return [ids[start:end].tolist() for start, end in pairwise(offsets)]

    calls = {"list": enc.encode_ordinary, "array": enc.encode_to_numpy, "count": enc.count}
    return {**calls, "batch": batch, "decode": enc.decode}


def tokenizers_calls(source, file):
    from tokenizers import Tokenizer

    tok = Tokenizer.from_file(file)
    tok = tok.compile() if hasattr(tok, "compile") else tok
    return {
        "list": lambda text: tok.encode(text, add_special_tokens=False).ids,
        "batch": lambda texts: [r.ids for r in tok.encode_batch(texts, add_special_tokens=False)],
        "decode": tok.decode,
    }


def bpe_train(file, size, pattern, from_iterator):
    import bpe

    if from_iterator:
        bpe.train(documents(file), size, pattern)
    else:
        bpe.train_files([file], size, pattern)


def rustbpe_train(file, size, pattern, from_iterator):
    import rustbpe

    rustbpe.Tokenizer().train_from_iterator(documents(file), size, pattern=pattern)


def gigabpe_train(file, size, pattern, from_iterator):
    import gigabpe

    gigabpe.train_bpe([file], vocab_size=size, pretokenizer="bytelevel")


def documents(file):
    """The documents of a text that `compare.py` has laid out."""
    with open(Path(file).with_suffix(".jsonl"), encoding="utf-8") as lines:
        yield from map(json.loads, lines)
