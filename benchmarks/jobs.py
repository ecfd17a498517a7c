"""What `breadth.py` times: each job, and how each library does it.

A job's title starts with the public name that it times. A test holds that no name lacks a job.
"""

import json
import pickle
from collections import Counter
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from operator import attrgetter, methodcaller
from pathlib import Path
from pydoc_data.topics import topics

import bpe
from bpe import load, lookup
from bpe.chat import encode_chat, estimate_chat, trim_chat
from bpe.patterns import ALL_NAMES

PAGES = list(topics.values())
CHAT = [
    {"role": ("user", "assistant")[n % 2], "content": p[:500]} for n, p in enumerate(PAGES[:51])
]
WORDS = Counter(" ".join(PAGES).split())
USAGE = {"prompt_tokens": 1000, "completion_tokens": 200}
PATTERN = ALL_NAMES["cl100k"]


def libraries(source):
    """For each library that reads this vocabulary, a function that returns a new object of it.

    A peer that needs no vocabulary is its module.
    """
    definition = bpe.load_encoding(source).definition
    modules = filter(find_spec, ["rustbpe", "tokenizers.trainers", "genai_prices"])
    found = {name: partial(import_module, name) for name in modules}
    found["bpe"] = partial(bpe.Encoding.from_definition, definition)
    if source.endswith(".json"):
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(source)

        def with_empty_cache():
            tokenizer.model._clear_cache()
            return tokenizer

        @cache
        def with_chat_template():
            return import_module("transformers").AutoTokenizer.from_pretrained(Path(source).parent)

        found["tokenizers"] = with_empty_cache
        if definition.model.chat_template and find_spec("transformers"):
            found["transformers"] = with_chat_template
    elif source in bpe.list_encoding_names():
        theirs = found["bpe"]().to_tiktoken()
        found["tiktoken"] = lambda: theirs  # it has no cache
    else:
        from sentencepiece import SentencePieceProcessor

        found["sentencepiece"] = partial(SentencePieceProcessor, source)
    return found


def arguments(kind, texts, encoding):
    if kind in ("lines", "rows"):
        batches = [[text[n : n + 200] for n in range(0, len(text), 200)] for text in texts[:500]]
        return batches if kind == "lines" else list(map(encoding.encode_ordinary_batch, batches))
    if kind in ("ids", "id", "token"):
        rows = encoding.encode_ordinary_batch(texts)
        ids = [n for row in rows for n in row][:30_000]
        return {"ids": rows, "id": ids, "token": encoding.decode_tokens_bytes(ids)}[kind]
    return {"text": texts, "prompt": texts[:3], "bytes": [text.encode() for text in texts]}[kind]


def named(ours, tiktoken=True, **others):
    """Each value takes a library's object, and returns the function to time."""
    calls = {"bpe": ours, **({"tiktoken": ours} if tiktoken is True else {"tiktoken": tiktoken})}
    calls = {who: call for who, call in (calls | others).items() if call}
    return {who: attrgetter(c) if isinstance(c, str) else c for who, c in calls.items()}


def plain(tokenizer):
    return partial(tokenizer.encode, add_special_tokens=False)


def with_dropout(tokenizer):
    def sample(text):
        tokenizer.model.dropout = 0.1
        ids = plain(tokenizer)(text).ids
        tokenizer.model.dropout = None
        return ids

    return sample


def streamed(encoding):
    def decode(ids):
        feed = encoding.stream_decoder().feed
        return [feed([n]) for n in ids]

    return decode


def streamed_by_tokenizers(tokenizer):
    from tokenizers.decoders import DecodeStream

    def decode(ids):
        step = DecodeStream(skip_special_tokens=False).step
        return [step(tokenizer, n) for n in ids]

    return decode


def chunker(encoding):
    return lambda text: list(encoding.chunks(text, 256))


def semchunk_on(encoding):
    import semchunk

    return semchunk.chunkerify(lambda text: len(encoding.encode_ordinary(text)), 256)


def half(text):
    return len(text) // 8 + 4


_LIST = {"tokenizers": lambda t: lambda text: plain(t)(text).ids, "sentencepiece": "encode"}
_BATCH = {
    "tokenizers": lambda t: lambda texts: [row.ids for row in t.encode_batch_fast(texts)],
    "sentencepiece": "encode",
}
_OFFSETS = {
    "tiktoken": lambda t: lambda text: t.decode_with_offsets(t.encode_ordinary(text)),
    "tokenizers": lambda t: lambda text: plain(t)(text).offsets,
}
# job: the kind of its argument, and its calls
METHODS = {
    "encode": ("text", named("encode", **_LIST)),
    "encode_ordinary": ("text", named("encode_ordinary", **_LIST)),
    "encode_to_numpy": ("text", named("encode_to_numpy", **_LIST)),
    "count": ("text", named("count", "encode_ordinary", **_LIST)),
    "encode_batch": ("lines", named("encode_batch", **_BATCH)),
    "encode_ordinary_batch": ("lines", named("encode_ordinary_batch", **_BATCH)),
    "count_batch": ("lines", named("count_batch", "encode_ordinary_batch", **_BATCH)),
    "encode_bytes": ("bytes", named("encode_bytes", "_encode_bytes")),
    "encode_with_offsets": ("text", named("encode_with_offsets", **_OFFSETS)),
    "tokenize": ("text", named("tokenize", **_OFFSETS)),
    "encode_with_unstable": ("prompt", named("encode_with_unstable")),
    "encode_single_token": ("token", named("encode_single_token")),
    "sample": (
        "text",
        named(
            lambda e: partial(e.sample, dropout=0.1),
            None,
            tokenizers=with_dropout,
            sentencepiece=lambda s: partial(s.encode, enable_sampling=True, alpha=0.1),
        ),
    ),
    "split": ("text", named("split", None)),
    "truncate": (
        "text",
        named(
            lambda e: lambda text: e.truncate(text, half(text)),
            lambda t: lambda text: t.decode(t.encode_ordinary(text)[: half(text)]),
            tokenizers=lambda t: lambda text: t.decode(plain(t)(text).ids[: half(text)]),
            sentencepiece=lambda s: lambda text: s.decode(s.encode(text)[: half(text)]),
        ),
    ),
    "chunks": ("text", named(chunker, find_spec("semchunk") and semchunk_on)),
    "decode": ("ids", named("decode", tokenizers="decode", sentencepiece="decode")),
    "decode_bytes": ("ids", named("decode_bytes")),
    "decode_batch": (
        "rows",
        named("decode_batch", tokenizers="decode_batch", sentencepiece="decode"),
    ),
    "decode_bytes_batch": ("rows", named("decode_bytes_batch")),
    "decode_tokens_bytes": ("ids", named("decode_tokens_bytes", sentencepiece="id_to_piece")),
    "decode_with_offsets": ("ids", named("decode_with_offsets")),
    "decode_single_token_bytes": (
        "id",
        named("decode_single_token_bytes", tokenizers="id_to_token", sentencepiece="id_to_piece"),
    ),
    "is_special_token": ("id", named("is_special_token", sentencepiece="is_control")),
    "stream_decoder": ("ids", named(streamed, None, tokenizers=streamed_by_tokenizers)),
}


def pickled(tokenizer):
    return pickle.loads(pickle.dumps(tokenizer))


def rows_of(file):
    return map(json.loads, Path(file).read_bytes().splitlines())


def trainers(ours, texts, size):
    """All three split by one pattern. `texts` is a function, so that reading is timed too."""

    def with_rustbpe(rustbpe):
        rustbpe.Tokenizer().train_from_iterator(texts(), size, pattern=PATTERN)

    def with_tokenizers(trainers):
        from tokenizers import Regex, Tokenizer, models
        from tokenizers.pre_tokenizers import ByteLevel, Sequence, Split

        new = Tokenizer(models.BPE())
        steps = [Split(Regex(PATTERN), "isolated"), ByteLevel(False, use_regex=False)]
        new.pre_tokenizer = Sequence(steps)
        rules = {"initial_alphabet": ByteLevel.alphabet(), "show_progress": False}
        new.train_from_iterator(texts(), trainers.BpeTrainer(vocab_size=size, **rules))

    return {"bpe": ours, "rustbpe": with_rustbpe, "tokenizers.trainers": with_tokenizers}


def price_of_tokens(prices):
    return prices.calc_price(prices.Usage(input_tokens=1000, output_tokens=200), "gpt-4o")


def price_of_log(prices):
    extract = partial(prices.extract_usage, provider_id="openai", api_flavor="chat")
    return sum(extract(row).calc_price().total_price for row in rows_of("large.log"))


def repeated(**calls):
    """For calls that are too quick to time one by one."""
    return {who: lambda it, f=f: [f(it) for _ in range(1000)] for who, f in calls.items()}


def in_both(function, *arguments):
    """Call a function of bpe's, and the one that has the same name in tiktoken."""
    module, _, name = f".{function}".rpartition(".")

    def call(who, _):
        return getattr(import_module(who + module), name)(*arguments)

    return {who: partial(call, who) for who in ("bpe", "tiktoken")}


def rebuilt(e):
    return type(e)(
        "copy", pat_str=e._pat_str, mergeable_ranks=e._mergeable_ranks, special_tokens={}
    )


PRICING = {"output_tokens": 200, "requests_per_day": 500}
TOOLS = {
    "pickle": dict.fromkeys(["bpe", "tiktoken", "tokenizers", "sentencepiece"], pickled),
    "Encoding": dict.fromkeys(["bpe", "tiktoken"], rebuilt),
    "list_encoding_names": repeated(**in_both("list_encoding_names")),
    "encoding_for_model": repeated(**in_both("encoding_for_model", "gpt-4-0613")),
    "encoding_name_for_model": repeated(**in_both("encoding_name_for_model", "gpt-4o-2024-08-06")),
    "load_tiktoken_bpe": in_both("load.load_tiktoken_bpe", "ranks.tiktoken"),
    "token_byte_values": {
        **dict.fromkeys(["bpe", "tiktoken"], methodcaller("token_byte_values")),
        "tokenizers": methodcaller("get_vocab"),
    },
    "save a tokenizer.json": dict.fromkeys(["bpe", "tokenizers"], lambda e: e.save("saved.json")),
    "save a rank file": {"bpe": lambda e: e.save("saved.tiktoken")},
    "train": trainers(lambda _: bpe.train(PAGES, 2000), lambda: iter(PAGES), 2000),
    "train_files": trainers(
        lambda _: bpe.train_files("large.jsonl", 4000),
        lambda: (row["text"] for row in rows_of("large.jsonl")),
        4000,
    ),
    "encode_chat": {
        "bpe": lambda e: encode_chat(e, CHAT),
        "transformers": lambda t: t.apply_chat_template(CHAT),
    },
    "price_tokens": repeated(
        bpe=lambda _: bpe.pricing.price_tokens("gpt-4o", 1000, 200), genai_prices=price_of_tokens
    ),
    "price_log": {
        "bpe": lambda _: bpe.pricing.price_log(["large.log"]),
        "genai_prices": price_of_log,
    },
    "context_window": repeated(bpe=lambda _: bpe.windows.context_window("gpt-4o")),
    "input_limit": repeated(bpe=lambda _: bpe.windows.input_limit("groq/qwen/qwen3-32b")),
    "by_id": repeated(bpe=lambda e: lookup.by_id(e, 500)),
    "by_bytes": repeated(bpe=lambda e: lookup.by_bytes(e, b"the")),
}
_WITHOUT_A_PEER = {
    "dump_tiktoken_bpe": lambda e: load.dump_tiktoken_bpe(e._mergeable_ranks, "dumped"),
    "merges": methodcaller("merges"),
    "to_tiktoken": methodcaller("to_tiktoken"),
    "with_settings": lambda e: e.with_settings(chat_template="{{ messages }}").encode("Ready?"),
    "explain": lambda e: e.explain(PAGES[0][:2000]),
    "train on a base": lambda e: bpe.train(PAGES, base=e, add=500),
    "train_from_counts": lambda _: bpe.train_from_counts(WORDS, 2000),
    "shrink": lambda e: bpe.shrink(e, 16_000, PAGES),
    "id_map": lambda e: bpe.id_map(e, bpe.train(PAGES, 2000)),
    "audit": lambda e: bpe.trimming.audit(e, PAGES),
    "compare": lambda e: bpe.comparing.compare(topics, {"one": e}),
    "summary": lookup.summary,
    "search": lambda e: lookup.search(e, b"ing"),
    "longest": lambda e: lookup.longest(e, 10),
    "tokens_per_script": lookup.tokens_per_script,
    "count_files": lambda e: bpe.counting.count_files(e, "large.jsonl"),
    "encode_files": lambda e: bpe.dataset.encode_files(e, "large.jsonl", "ids.npy"),
    "hard_cases": lambda e: bpe.hard_cases(e),
    "verify": lambda e: bpe.verify(e, PAGES),
    "verify_merges": lambda _: bpe.verify_merges(bpe.train(PAGES, 1000), PAGES),
    "estimate_chat": lambda e: estimate_chat(e, CHAT),
    "trim_chat": lambda e: trim_chat(e, CHAT, 2000),
    "read_prompts": lambda _: list(bpe.pricing.read_prompts(["large.jsonl"])),
    "price_samples": lambda e: bpe.pricing.price_samples(["gpt-4o"], WORDS, encoding=e, **PRICING),
    "price_requests": lambda e: bpe.pricing.price_requests(
        ["gpt-4o"], [{"messages": [turn]} for turn in CHAT] * 20, encoding=e, **PRICING
    ),
}
TOOLS |= {job: {"bpe": call} for job, call in _WITHOUT_A_PEER.items()}


def write_inputs(texts, encoding):
    """Write the files that the jobs read. large.jsonl holds the texts."""
    response = json.dumps({"model": "gpt-4o", "usage": USAGE})
    for size, documents in {"small": ["Hello, world"], "large": texts}.items():
        files = {
            "jsonl": [json.dumps({"text": text}, ensure_ascii=False) for text in documents],
            "ids": [" ".join(map(str, row)) for row in encoding.encode_ordinary_batch(documents)],
            "log": [response] * len(documents),
            "txt": [text[:500] for text in documents[::240]],  # a few pages, for people to read
        }
        for ending, lines in files.items():
            Path(f"{size}.{ending}").write_text("\n".join(lines) + "\n", "utf-8")
    bpe.train(PAGES, 5000).save("ranks.tiktoken")


def commands(source):
    """For each job in a new process: our command or script, and the script of each peer's user.

    SIZE stands for "small" and for "large", and SOURCE for the vocabulary.
    """
    if source.endswith(".json"):
        who, load = "tokenizers", f"tokenizers.Tokenizer.from_file({source!r})"
        encode, decode = "[row.ids for row in t.encode_batch_fast(texts)]", "t.decode_batch"
        convert = "t.save('converted.json')"
    elif source in bpe.list_encoding_names():
        who, load = "tiktoken", f"tiktoken.get_encoding({source!r})"
        encode, decode = "t.encode_ordinary_batch(texts)", "t.decode_batch"
        convert = find_spec("blobfile") and _CONVERT_WITH_TRANSFORMERS
    else:
        who, load = "sentencepiece", f"sentencepiece.SentencePieceProcessor({source!r})"
        encode, decode, convert = "t.encode(texts)", "t.decode", None

    def peer(*lines):
        return {who: "; ".join([f"import json, {who}", f"t = {load}", *lines])}

    read = "texts = [json.loads(line)['text'] for line in open('SIZE.jsonl', 'rb')]"
    count = peer(read, f"print(sum(map(len, {encode})))")
    read_ids = "rows = [list(map(int, line.split())) for line in open('SIZE.ids')]"
    cut = f"[print(json.dumps(text)) for text in {decode}([row[:99] for row in {encode}])]"
    on_texts = {
        "count": count,
        "encode": peer(read, f"[print(' '.join(map(str, row))) for row in {encode}]"),
        "encode -o ids.npy": peer(
            read, "import numpy", f"numpy.save('ids', numpy.concatenate({encode}).astype('u4'))"
        ),
        "truncate -n 99 --json": peer(read, cut),
        **{job: {} for job in ("split -n 256 --json", "compare", "vocab", "verify")},
        "shrink -n 16000 -o shrunk.json": {},
    }
    jobs = {f"bpe {job} -e SOURCE SIZE.jsonl": peers for job, peers in on_texts.items()} | {
        "bpe decode -e SOURCE SIZE.ids": peer(read_ids, f"print(*{decode}(rows), sep='\\n')"),
        "bpe show -e SOURCE SIZE.txt": {},
        "bpe explain -e SOURCE SIZE.txt": {},
        "bpe convert SOURCE converted.json": peer(convert) if convert else {},
        "bpe cost -m gpt-4o --output-tokens 9 -e SOURCE SIZE.jsonl": {},
        "bpe cost --log SIZE.log": {"genai_prices": _PRICE_A_LOG},
        "bpe train -n 4000 -o trained.tiktoken SIZE.jsonl": {
            "rustbpe": f"import json, rustbpe; {read}; "
            "rustbpe.Tokenizer().train_from_iterator(iter(texts), 4000)"
        },
    }

    def loading(function):
        return f"import json, bpe; t = bpe.{function}({source!r}); {read}; t.count_batch(texts)"

    jobs["load_encoding and count SIZE.jsonl"] = {"bpe": loading("load_encoding"), **count}
    if who == "tiktoken":
        swapped = f"import bpe; bpe.replace_tiktoken(); {count[who]}"
        jobs["get_encoding and count SIZE.jsonl"] = {"bpe": loading("get_encoding"), **count}
        jobs["replace_tiktoken and count SIZE.jsonl"] = {"bpe": swapped, **count}
    return jobs


_CONVERT_WITH_TRANSFORMERS = (
    "import transformers.integrations.tiktoken as c; c.convert_tiktoken_to_fast(t, 'converted')"
)
_PRICE_A_LOG = """
import json, genai_prices
rows = map(json.loads, open('SIZE.log'))
usages = (genai_prices.extract_usage(row, provider_id='openai', api_flavor='chat') for row in rows)
print(sum(usage.calc_price().total_price for usage in usages))
"""
