"""Llama's tokenizer.model files. They hold only ranks, so the rest is here, by their SHA-256."""

from bpe import patterns
from bpe.definition import Definition, specials
from bpe.registry import unpack_trusted

RANK_FILE_SHA256 = {
    "llama-3": "82e9d31979e92ab929cd544440f129d9ecd797b69e327f80f17e1c50d5551b55",
    "llama-4": "d0bdbaf59b0762c8c807617e2d8ea51420eb1b1de266df2495be755c8e0ed6ed",
}

# The special tokens follow the ranks. Each run is the kind of its reserved tokens and its names,
# among which a number, or a range of numbers, stands for reserved ones.
_SPECIAL_TOKENS = {
    "llama-3": [
        (
            "",
            "begin_of_text end_of_text 0-1 finetune_right_pad_id step_id start_header_id "
            "end_header_id eom_id eot_id python_tag image 2-245",
        )
    ],
    "llama-4": [
        ("", "begin_of_text end_of_text fim_prefix fim_middle fim_suffix"),
        (
            "text_post_train_",
            "header_start header_end eom eot step 0-5 "
            "python_start python_end finetune_right_pad 8-68",
        ),
        (
            "vision_",
            "image_start image_end 0-1 tile_x_separator tile_y_separator 2-5 image 6 patch 7-1047",
        ),
        ("reasoning_", "0-7 reasoning_thinking_start reasoning_thinking_end"),
        ("", "0-903"),
    ],
}
_PATTERNS = {"llama-3": patterns.LLAMA3, "llama-4": patterns.O200K}


def definition(name: str, data: bytes) -> Definition:
    """Define an encoding from its rank file, whose hash the caller has checked."""
    vocabulary = unpack_trusted(data)
    words = []
    for kind, run in _SPECIAL_TOKENS[name]:
        for word in run.split():
            if word[0].isdigit():
                ends = word.split("-")
                numbers = range(int(ends[0]), int(ends[-1]) + 1)
                words += [f"{kind}reserved_special_token_{number}" for number in numbers]
            else:
                words.append(word)
    ids = {f"<|{word}|>": token_id for token_id, word in enumerate(words, len(vocabulary))}
    return Definition(name, vocabulary, patterns.Pattern(_PATTERNS[name]), specials(ids))
