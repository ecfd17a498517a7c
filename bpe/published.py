"""The encodings that OpenAI publishes, as data."""

from bpe import patterns

OPENAI_URL = "https://openaipublic.blob.core.windows.net"

RANK_FILE_SHA256 = {
    "r50k_base": "306cd27f03c1a714eca7108e03d66b7dc042abe8c258b44c199a7ed9838dd930",
    "p50k_base": "94b5ca7dff4d00767bc256fdd1b27e5b17361d7b8a5f968547f9f23eb70d2069",
    "cl100k_base": "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7",
    "o200k_base": "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d",
}
# GPT-2's encoder.json, which the Hugging Face hub calls vocab.json, holds r50k's tokens.
GPT2_JSON_SHA256 = "196139668be63f3b5d6574427317ae82f612a97c5d1cdaf36ed2256dbf636783"

# name: (rank file, pattern)
ENCODINGS = {
    "gpt2": ("r50k_base", patterns.GPT2),
    "r50k_base": ("r50k_base", patterns.GPT2),
    "p50k_base": ("p50k_base", patterns.GPT2),
    "p50k_edit": ("p50k_base", patterns.GPT2),
    "cl100k_base": ("cl100k_base", patterns.CL100K),
    "o200k_base": ("o200k_base", patterns.O200K),
    "o200k_harmony": ("o200k_base", patterns.O200K),
}


def special_tokens(name: str) -> dict[str, int]:
    if name == "cl100k_base":
        ids = {"endoftext": 100257, **_fill_in_the_middle(100258), "endofprompt": 100276}
    elif name.startswith("o200k"):
        ids = {"endoftext": 199999, "endofprompt": 200018}
    else:
        ids = {"endoftext": 50256}
    if name == "p50k_edit":
        ids |= _fill_in_the_middle(50281)
    if name == "o200k_harmony":
        named = {2: "return", 3: "constrain", 5: "channel", 6: "start", 7: "end", 8: "message"}
        named[12] = "call"
        ids["startoftext"] = 199998
        ids |= {named.get(n - 200000, f"reserved_{n}"): n for n in range(200000, 201088)}
    return {f"<|{word}|>": token_id for word, token_id in ids.items()}


def _fill_in_the_middle(first_id: int) -> dict[str, int]:
    return {"fim_prefix": first_id, "fim_middle": first_id + 1, "fim_suffix": first_id + 2}
