"""Decode ids as a model sends them."""

import codecs
from collections.abc import Callable, Sequence


class StreamDecoder:
    """Holds back the bytes of an unfinished character until the rest of it arrives."""

    def __init__(self, decode_bytes: Callable[[Sequence[int]], bytes], errors: str) -> None:
        self._decode_bytes = decode_bytes
        self._utf8 = codecs.getincrementaldecoder("utf-8")(errors)

    def feed(self, ids: Sequence[int]) -> str:
        """Return the text that these ids complete."""
        return self._utf8.decode(self._decode_bytes(ids))

    def flush(self) -> str:
        """End the stream, and return what was held back."""
        return self._utf8.decode(b"", final=True)
