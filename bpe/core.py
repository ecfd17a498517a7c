"""`Encoding`, the one public class. It has tiktoken's methods, and a few more."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Literal, Self, Unpack

from bpe.base.lazy import LazyModule, cached_property
from bpe.base.real_tiktoken import real_encoding
from bpe.base.threads import check_threads
from bpe.engines import choose_engine
from bpe.runtime.routing import ALL, NONE, Allowed, Disallowed, Router
from bpe.spec.added_tokens import check_added_tokens, specials
from bpe.spec.definition import Definition
from bpe.spec.model_settings import Changes
from bpe.spec.vocabulary import Vocabulary
from bpe.text.splitting import Pattern

if TYPE_CHECKING:
    import numpy
    import numpy.typing as numpy_types
    import tiktoken

    from bpe.display import notebook
    from bpe.runtime import sampling
    from bpe.views import chunking, decoding, ends, spans, truncating, unstable
    from bpe.views import tokens as token_views
else:
    numpy, numpy_types = LazyModule("numpy"), LazyModule("numpy.typing")
    tiktoken, ends = LazyModule("tiktoken"), LazyModule("bpe.views.ends")
    notebook, decoding = LazyModule("bpe.display.notebook"), LazyModule("bpe.views.decoding")
    spans, token_views = LazyModule("bpe.views.spans"), LazyModule("bpe.views.tokens")
    sampling, unstable = LazyModule("bpe.runtime.sampling"), LazyModule("bpe.views.unstable")
    chunking, truncating = LazyModule("bpe.views.chunking"), LazyModule("bpe.views.truncating")


class Encoding(Router):
    """A vocabulary with its pattern and special tokens. Many threads can share one.

    >>> ranks = {b"a": 0, b"b": 1, b" ": 2, b"ab": 3}
    >>> enc = Encoding("toy", pat_str=r" ?[ab]+", mergeable_ranks=ranks, special_tokens={"<e>": 4})
    >>> enc.encode("ab ba<e>", allowed_special="all")
    [3, 2, 1, 0, 4]
    """

    # How another process can find this encoding, so that a pickle need not carry it.
    _reopen: Callable[[], Encoding] | None = None

    def __init__(
        self,
        name: str,
        *,
        pat_str: str,
        mergeable_ranks: dict[bytes, int],
        special_tokens: dict[str, int],
        explicit_n_vocab: int | None = None,
        engine: str | None = None,
    ) -> None:
        vocabulary = Vocabulary.from_ids(mergeable_ranks)
        self._start(
            Definition(name, vocabulary, Pattern.from_pat_str(pat_str), specials(special_tokens)),
            engine,
        )
        size = len(mergeable_ranks) + len(special_tokens)
        if explicit_n_vocab and not explicit_n_vocab == size == self.n_vocab:
            raise AssertionError(
                f"explicit_n_vocab is {explicit_n_vocab}, but there are {size} tokens "
                f"and the largest id is {self.max_token_value}"
            )

    @classmethod
    def from_definition(cls, definition: Definition, engine: str | None = None) -> Self:
        encoding = cls.__new__(cls)
        encoding._start(definition, engine)
        return encoding

    def _start(self, definition: Definition, engine: str | None) -> None:
        check_added_tokens(definition.added_tokens)
        self.name = definition.name
        self.engine = choose_engine(engine)
        self.max_token_value = definition.max_id
        self._special_tokens = dict(definition.special_tokens)
        self._special_token_values = set(self._special_tokens.values())
        Router.__init__(self, definition, self.engine)
        self._only_joins = not (
            definition.after_decoding or definition.vocabulary.alphabet.byte_ids
        )

    def __repr__(self) -> str:
        return f"<Encoding {self.name!r}>"

    def __reduce__(self) -> tuple[object, ...]:
        if self._reopen:
            return self._reopen, ()
        # The default engine is chosen anew, since the other side may have no compiled one.
        engine = "python" if self.engine == "python" else None
        return type(self).from_definition, (self.definition, engine), {"name": self.name}

    # Encoding

    def encode_ordinary(self, text: str) -> list[int]:
        """Encode text. What looks like a special token is ordinary text."""
        if self._gate.is_plain(text):
            return self._engine.encode(text)
        return self._ordinary.encode(text)

    def encode(
        self,
        text: str,
        *,
        allowed_special: Allowed = NONE,
        disallowed_special: Disallowed = ALL,
        add_special_tokens: bool = False,
    ) -> list[int]:
        """Encode text, and raise ValueError if it spells a special token.

        Those in `allowed_special` become their ids instead. Those in neither argument are ordinary
        text, so `disallowed_special=()` turns the check off. `add_special_tokens` applies the
        model's own rule, such as a leading <s>.
        """
        if add_special_tokens:
            ids = self.encode(
                text, allowed_special=allowed_special, disallowed_special=disallowed_special
            )
            return self.definition.model.put_around(ids)
        is_default = allowed_special is NONE and disallowed_special is ALL
        if is_default and self._gate_of_specials.is_plain(text):
            return self._engine.encode(text)  # without one more call
        if self._needs_only_the_engine(text, allowed_special, disallowed_special):
            return self._engine.encode(text)
        return self._pipeline(allowed_special, disallowed_special).encode(text)

    def encode_to_numpy(
        self,
        text: str,
        *,
        allowed_special: Allowed = NONE,
        disallowed_special: Disallowed = ALL,
        add_special_tokens: bool = False,
    ) -> numpy_types.NDArray[numpy.uint32]:
        """Like `encode`, but return an array."""
        if add_special_tokens:
            ids = self.encode_to_numpy(
                text, allowed_special=allowed_special, disallowed_special=disallowed_special
            )
            return ends.around_ids(self.definition.model, ids)
        if self._needs_only_the_engine(text, allowed_special, disallowed_special):
            return self._engine.array(text)
        return self._pipeline(allowed_special, disallowed_special).array(text)

    def encode_with_offsets(
        self, text: str, *, allowed_special: Allowed = NONE, add_special_tokens: bool = False
    ) -> tuple[numpy_types.NDArray[numpy.uint32], numpy_types.NDArray[numpy.int64]]:
        """Return n ids, and n × 2 offsets: each token came from `text[start:end]`.

        A token that holds part of a character spans that character. Special tokens that are not
        allowed are ordinary text.
        """
        ids, offsets = self._locator(allowed_special).arrays(text)
        if not add_special_tokens:
            return ids, offsets
        model = self.definition.model
        return ends.around_ids(model, ids), ends.around_offsets(model, offsets, len(text))

    def _locator(self, allowed: Allowed) -> spans.Locator:
        if allowed is NONE or (type(allowed) is set and not allowed):
            return self._ordinary_locator
        return spans.Locator(self._pipeline(allowed, NONE))

    @cached_property
    def _ordinary_locator(self) -> spans.Locator:
        return spans.Locator(self._ordinary)

    def encode_ordinary_batch(self, text: list[str], *, num_threads: int = 8) -> list[list[int]]:
        return self._ordinary.encode_batch(text, num_threads)

    def encode_batch(
        self,
        text: list[str],
        *,
        num_threads: int = 8,
        allowed_special: Allowed = NONE,
        disallowed_special: Disallowed = ALL,
        add_special_tokens: bool = False,
    ) -> list[list[int]]:
        batch = self._pipeline(allowed_special, disallowed_special).encode_batch(text, num_threads)
        return list(map(self.definition.model.put_around, batch)) if add_special_tokens else batch

    def encode_with_unstable(
        self, text: str, *, allowed_special: Allowed = NONE, disallowed_special: Disallowed = ALL
    ) -> tuple[list[int], list[list[int]]]:
        """Return the ids that more text would not change, and each way the rest could go on."""
        pipeline = self._pipeline(allowed_special, disallowed_special)
        return unstable.encode_with_unstable(pipeline, text)

    def encode_bytes(self, data: bytes | bytearray | memoryview) -> list[int]:
        """Encode any bytes, so that `decode_bytes` gives them back. No normalizer runs."""
        if isinstance(data, str):
            raise TypeError("encode_bytes takes bytes; for a str, call encode")
        return self._of_bytes.encode(str(data, "utf-8", "surrogateescape"))

    def sample(
        self, text: str, dropout: float, seed: int | None = None, *, allowed_special: Allowed = NONE
    ) -> list[int]:
        """Encode under BPE-dropout: at each step, each merge is skipped with this probability."""
        split = self._split_words if self.definition.splits_by_tokens else self._engine.split
        is_ordinary = allowed_special is NONE
        pipeline = self._ordinary if is_ordinary else self._pipeline(allowed_special, NONE)
        return sampling.sample(pipeline, split, text, dropout, seed)

    @cached_property
    def _split_words(self) -> sampling.Split:
        return sampling.word_splitter(self.definition, self.engine)

    def encode_single_token(self, text_or_bytes: str | bytes) -> int:
        """Return the id of exactly this token, special or not, or raise KeyError."""
        token = text_or_bytes.encode() if isinstance(text_or_bytes, str) else text_or_bytes
        return self.definition.all_ids[token]

    def count(
        self, text: str, *, allowed_special: Allowed = NONE, add_special_tokens: bool = False
    ) -> int:
        """Count the ids without a list. A special token that is not allowed is ordinary text."""
        if add_special_tokens:
            return (
                self.count(text, allowed_special=allowed_special) + self.definition.model.overhead
            )
        if allowed_special is NONE and self._gate.is_plain(text):
            return self._engine.count(text)  # without one more call
        if self._needs_only_the_engine(text, allowed_special, NONE):
            return self._engine.count(text)
        return self._pipeline(allowed_special, NONE).count(text)

    def count_batch(
        self,
        texts: Sequence[str],
        *,
        num_threads: int = 8,
        allowed_special: Allowed = NONE,
        add_special_tokens: bool = False,
    ) -> list[int]:
        if isinstance(texts, str):
            raise TypeError("count_batch takes a list of texts; for one text, call count")
        counts = self._pipeline(allowed_special, NONE).count_batch(texts, num_threads)
        overhead = self.definition.model.overhead if add_special_tokens else 0
        return [count + overhead for count in counts] if overhead else counts

    # Looking inside

    def split(self, text: str) -> list[str]:
        """Return the pieces that the pattern makes, before any merging."""
        if self._gate.is_plain(text):
            return self._engine.split(text)
        return [
            piece if isinstance(piece, str) else self._engine.decode([piece], "replace")
            for piece in self._ordinary.pieces(text)
        ]

    def tokenize(self, text: str, *, allowed_special: Allowed = NONE) -> notebook.Tokens:
        """Return each token with its id, its bytes, and its byte and character spans."""
        return notebook.Tokens(token_views.tokenize(self._locator(allowed_special), text))

    def explain(self, text: str, *, allowed_special: Allowed = NONE) -> notebook.Explanation:
        """Return every merge step of every piece, as the reference engine takes them."""
        from bpe.views.explanation import explain

        return notebook.Explanation(explain(self._pipeline(allowed_special, NONE), text))

    # Cutting

    def truncate(self, text: str, max_tokens: int, keep: Literal["start", "end"] = "start") -> str:
        """Return the start or the end of the text that fits, in whole characters."""
        return truncating.truncate(self._ordinary, text, max_tokens, keep)

    def chunks(
        self,
        text: str,
        max_tokens: int,
        overlap: int = 0,
        at: Literal["sentence", "character"] = "sentence",
    ) -> Iterator[str]:
        """Yield slices of the text that each fit in `max_tokens`.

        They end where a reader would end them or, with `at="character"`, only when they are full.
        """
        return chunking.chunks(self._ordinary, text, max_tokens, overlap, at)

    # Decoding

    def decode_bytes(self, tokens: Sequence[int]) -> bytes:
        return self._engine.decode_bytes(tokens)

    def decode(self, tokens: Sequence[int], errors: str = "replace") -> str:
        """Decode ids. By default, bytes that are no whole character become U+FFFD."""
        if self._only_joins:
            return self._engine.decode(tokens, errors)
        return self._decoder.decode(tokens, errors)

    @cached_property
    def _decoder(self) -> decoding.TextDecoder:
        return decoding.TextDecoder(self.definition, self._engine)

    def decode_single_token_bytes(self, token: int) -> bytes:
        return self._engine.decode_token(token)

    def decode_tokens_bytes(self, tokens: Sequence[int]) -> list[bytes]:
        return list(map(self._engine.decode_token, tokens))

    def decode_with_offsets(self, tokens: Sequence[int]) -> tuple[str, list[int]]:
        """Return the text, and the index of the character in which each token starts."""
        return self._decoder.decode_with_offsets(tokens)

    def decode_batch(
        self, batch: Sequence[Sequence[int]], *, errors: str = "replace", num_threads: int = 8
    ) -> list[str]:
        # Reading the lists and making the strings needs the GIL, so threads would gain nothing.
        check_threads(num_threads)
        decode = self._engine.decode if self._only_joins else self._decoder.decode
        return [decode(tokens, errors) for tokens in batch]

    def decode_bytes_batch(
        self, batch: Sequence[Sequence[int]], *, num_threads: int = 8
    ) -> list[bytes]:
        check_threads(num_threads)
        return list(map(self._engine.decode_bytes, batch))

    def stream_decoder(self, errors: str = "replace") -> decoding.StreamDecoder:
        """Return a decoder for ids that arrive a few at a time."""
        return decoding.StreamDecoder(self._decoder, errors)

    # The vocabulary

    def token_byte_values(self) -> list[bytes]:
        """Return the bytes of every ordinary token, sorted."""
        return list(self.definition.vocabulary.sorted_tokens)

    def merges(self) -> list[tuple[bytes, bytes]]:
        """Return the pairs that merge, the first merge first. For ranks, they are worked out."""
        from bpe.formats.conversion import as_merge_list

        return as_merge_list(self.definition.vocabulary)[0]

    @property
    def eot_token(self) -> int:
        return self._special_tokens["<|endoftext|>"]

    @cached_property
    def special_tokens_set(self) -> set[str]:
        return set(self._special_tokens)

    def is_special_token(self, token: int) -> bool:
        assert isinstance(token, int)
        return token in self._special_token_values

    @property
    def n_vocab(self) -> int:
        """The largest id plus one. Ids may have gaps."""
        return self.max_token_value + 1

    # The model

    @property
    def bos_token_id(self) -> int | None:
        return self.definition.model.bos_token_id

    @property
    def eos_token_id(self) -> int | None:
        return self.definition.model.eos_token_id

    @property
    def chat_template(self) -> str | None:
        """The model's Jinja template. If it has several, this is the one named "default"."""
        return self.definition.model.chat_template

    def with_settings(self, **changes: Unpack[Changes]) -> Encoding:
        """Return a copy with a `bos_token`, `eos_token`, `pad_token` or `chat_template`.

        `add_bos_token` and `add_eos_token` say what `add_special_tokens` adds. Without them, a
        new `bos_token` leads each text, and nothing new closes it.
        """
        return Encoding.from_definition(self.definition.with_settings(**changes), self.engine)

    # Saving

    def save(self, path: str | PathLike[str]) -> None:
        """Write what the name means: a folder for transformers, a `.json`, or a rank file."""
        from bpe.formats.saving import Destination

        Destination(path).save(self.definition)

    def to_tiktoken(self) -> tiktoken.Encoding:
        """Return the same encoding as an object of tiktoken's own."""
        from bpe.formats.conversion import check_ranks_can_express

        check_ranks_can_express(self.definition)
        ranks, special = self.definition.vocabulary.ids, self.definition.special_tokens
        return real_encoding(self.name, self._pat_str, dict(ranks), dict(special))

    # tiktoken's private names, which its own README and many programs use

    @property
    def _pat_str(self) -> str:
        return self.definition.pattern.for_tiktoken()

    @cached_property
    def _mergeable_ranks(self) -> dict[bytes, int]:
        return dict(self.definition.vocabulary.ids)  # a copy, since programs add to it

    def _encode_single_piece(self, text_or_bytes: str | bytes) -> list[int]:
        piece = text_or_bytes.encode() if isinstance(text_or_bytes, str) else text_or_bytes
        return self._engine.encode_piece(piece)

    def _encode_only_native_bpe(self, text: str) -> list[int]:
        return self.encode_ordinary(text)

    def _encode_bytes(self, text: bytes) -> list[int]:
        try:
            return self.encode_ordinary(str(text, "utf-8"))
        except UnicodeDecodeError as error:
            return unstable.encode_invalid_utf8(self._ordinary, text, error.start)
