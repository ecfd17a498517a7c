"""From ids to text through a vocabulary's decoders, all at once or as a model sends them."""

import codecs
from array import array
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate
from operator import index
from typing import TYPE_CHECKING

from bpe.engines.interface import Engine
from bpe.spec.definition import Definition
from bpe.text.steps import rewrite

if TYPE_CHECKING:
    from bpe.text.decoders import DropDummyPrefix

# With byte fallback, each byte's token that is no part of a character becomes a U+FFFD of its own.
REPLACE_EACH_BYTE = "bpe.replace_each_byte"
codecs.register_error(REPLACE_EACH_BYTE, lambda error: ("\ufffd", error.start + 1))


class TextDecoder:
    def __init__(self, definition: Definition, engine: Engine) -> None:
        self.steps = definition.after_decoding
        self._engine, self._vocabulary = engine, definition.vocabulary
        self.decode_bytes = engine.decode_bytes
        self._is_spaced, self._trimmed = False, b""
        self._dummy: DropDummyPrefix | None = None
        if self.steps:  # most vocabularies have none, and need not wait for their import
            self._find_steps_on_tokens()

    def _find_steps_on_tokens(self) -> None:
        from bpe.text.decoders import DropDummyPrefix, SpaceBetweenTokens, TrimFirstToken

        self._is_spaced = SpaceBetweenTokens() in self.steps
        trims = (step.character for step in self.steps if isinstance(step, TrimFirstToken))
        self._trimmed = next(trims, "").encode()
        self._dummy = next((step for step in self.steps if isinstance(step, DropDummyPrefix)), None)

    def handler(self, errors: str) -> str:
        has_byte_tokens = self._vocabulary.alphabet.byte_ids
        return REPLACE_EACH_BYTE if has_byte_tokens and errors == "replace" else errors

    def decode(self, ids: Sequence[int], errors: str) -> str:
        if self._is_spaced or self._trimmed or self._dummy:
            text = self.spell(ids, True)[0].decode("utf-8", self.handler(errors))
        else:
            text = self._engine.decode(ids, self.handler(errors))
        return rewrite(self.steps, text) if self.steps else text

    def decode_with_offsets(self, tokens: Sequence[int]) -> tuple[str, list[int]]:
        ids = _as_list(tokens)
        spelled = self._engine.decode(ids, "strict")
        text = self.decode(ids, "strict") if self.steps else spelled
        if not spelled.endswith(text):  # the decoders did more than strip the start
            feed = StreamDecoder(self, "strict").feed
            ends = accumulate(len(feed([token_id])) for token_id in ids[:-1])
            return text, [0, *ends]
        spans = self._engine.locate(bytearray(array("I", ids)), len(text) - len(spelled))
        starts = memoryview(spans).cast("q")[::2].tolist()
        stripped = bisect_left(starts, 0)
        starts[:stripped] = [0] * stripped
        return text, starts

    def spell(self, ids: Sequence[int], starts_text: bool) -> tuple[bytes, bool]:
        """Join the tokens' bytes, as the steps that work on tokens want them.

        Also tell whether the next token would still start the text.
        """
        ids = _as_list(ids)
        if self._is_spaced:
            tokens = map(self._engine.decode_token, ids)
            return b" ".join(tokens if starts_text else [b"", *tokens]), starts_text and not ids
        data = self._engine.decode_bytes(ids)
        if self._dummy and starts_text:
            return self._without_dummy(self._dummy, ids, data)
        if self._trimmed and starts_text and ids:
            first = self._vocabulary.token(ids[0])
            if first and ids[0] not in self._vocabulary.alphabet.aside:
                return first.replace(self._trimmed, b"") + data[len(first) :], False
        return data, starts_text and not ids

    def _without_dummy(
        self, step: "DropDummyPrefix", ids: Sequence[int], data: bytes
    ) -> tuple[bytes, bool]:
        blank, dropped = step.blank.encode(), 0
        for token_id in map(index, ids):
            token = self._engine.decode_token(token_id)
            has_blank = token.startswith(blank) and token_id not in self._vocabulary.alphabet.aside
            dropped += len(blank) * has_blank
            if token and not (step.repeats and has_blank and token == blank):
                return data[dropped:], False
        return b"", True


class StreamDecoder:
    """Holds back what later ids could still change, such as an unfinished character."""

    def __init__(self, decoder: TextDecoder, errors: str) -> None:
        self._decoder = decoder
        self._utf8 = codecs.getincrementaldecoder("utf-8")(decoder.handler(errors))
        self._start()

    def _start(self) -> None:
        self._is_at_start = True
        self._steps = list(self._decoder.steps)
        self._held = [""] * len(self._steps)

    def feed(self, ids: Sequence[int]) -> str:
        """Return the text that these ids complete."""
        if not self._steps:
            return self._utf8.decode(self._decoder.decode_bytes(ids))
        data, self._is_at_start = self._decoder.spell(ids, self._is_at_start)
        text = self._utf8.decode(data)
        for n, step in enumerate(self._steps):
            text, self._held[n], self._steps[n] = step.feed(self._held[n] + text)
        return text

    def flush(self) -> str:
        """End the stream, and return what was held back."""
        text = self._utf8.decode(b"", final=True)
        for step, held in zip(self._steps, self._held, strict=True):
            text = rewrite([step], held + text)
        self._start()
        return text


def _as_list(ids: Sequence[int]) -> list[int]:
    if isinstance(ids, list):
        return ids
    return ids.tolist() if hasattr(ids, "tolist") else list(ids)
