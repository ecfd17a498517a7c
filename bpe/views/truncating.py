"""The start or the end of a text, as much as fits in a number of tokens."""

from collections.abc import Iterable

from bpe.runtime.pipeline import Pipeline
from bpe.text.characters import as_plain_str
from bpe.text.graphemes import grapheme_start
from bpe.views.fitting import Chunk, Fitter, Tape, check_max_tokens, is_short_and_fits, last_that

LONGEST_LINE = 256  # characters: up to here, setting up a `Fitter` takes longer than encoding all


def truncate(pipeline: Pipeline, text: str, max_tokens: int, keep: str) -> str:
    text = as_plain_str(text)
    check_max_tokens(max_tokens)
    if keep not in KEEP:
        raise ValueError(f"keep must be 'start' or 'end', not {keep!r}")
    if len(text) <= LONGEST_LINE and (kept := _of_a_line(pipeline, text, max_tokens, keep)):
        return kept
    if is_short_and_fits(pipeline, text, max_tokens):
        return text
    return KEEP[keep](pipeline, [text], max_tokens).text


def _of_a_line(pipeline: Pipeline, text: str, limit: int, keep: str) -> str:
    """Return what a `Fitter` would, or nothing if it takes one."""
    ids, decode = pipeline.encode(text), pipeline.engine.decode
    if len(ids) <= limit:
        return text
    spelled = decode(ids, "ignore")
    if spelled not in (text, " " + text):  # only spans can tell what a normalizer has moved
        return ""

    def take(size: int) -> str:
        if keep == "start":
            return text[: grapheme_start(text, size)]
        return text[grapheme_start(text, len(text) - size) :]

    if keep == "start":
        guess = len(decode(ids[:limit], "ignore")) - (len(spelled) - len(text))
    else:
        guess = len(decode(ids[-limit:], "ignore"))
    return take(last_that(lambda size: pipeline.count(take(size)) <= limit, guess, len(text)))


def keep_start(pipeline: Pipeline, blocks: Iterable[str], max_tokens: int) -> Chunk:
    """Read only as many blocks as are needed."""
    tape = Tape(blocks)
    fitter = Fitter(pipeline, tape)
    for snap in (tape.grapheme_start, tape.code_point_start):
        kept = fitter.fill(0, max_tokens, snap)
        if kept.text or kept.is_last:
            return kept
    raise fitter.refusal(0, max_tokens)


def keep_end(pipeline: Pipeline, blocks: Iterable[str], max_tokens: int) -> Chunk:
    """Read every block, and hold only those that may be kept."""
    tail, start, long_enough = "", 0, 0
    for block in blocks:
        if len(tail) > long_enough:
            tape = Tape([tail])
            fitter = Fitter(pipeline, tape)
            plenty = 2 * max_tokens + fitter.margin  # later text may change the last few tokens
            needed = fitter.fill_backwards(0, len(tail), plenty, tape.code_point_start).start
            dropped = tape.grapheme_start(needed)
            tail, start = tail[dropped:], start + dropped
            long_enough = 2 * len(tail)
        tail += block
    tape, end = Tape([tail], start), start + len(tail)
    fitter = Fitter(pipeline, tape)
    for snap in (tape.grapheme_start, tape.code_point_start):
        kept = fitter.fill_backwards(start, end, max_tokens, snap)
        if kept.text or not end:
            return kept
    raise fitter.refusal(end - 1, max_tokens)


KEEP = {"start": keep_start, "end": keep_end}
