"""`Definition`: what a file holds, what a pickle carries, and what an `Encoding` is made from."""

from collections.abc import Mapping
from functools import partial
from operator import index
from types import MappingProxyType
from typing import Any, NamedTuple, NoReturn, Self, Unpack

from bpe.base.lazy import cached_property
from bpe.patterns import NO_SPLITTING
from bpe.spec.added_tokens import AddedToken
from bpe.spec.model_settings import Changes, ModelSettings
from bpe.spec.vocabulary import Vocabulary
from bpe.text.splitting import Pattern
from bpe.text.steps import Step, rewrite


# Not a dataclass, since importing those would add a quarter to the time to the first token.
class _Fields(NamedTuple):
    name: str
    vocabulary: Vocabulary
    pattern: Pattern
    added_tokens: tuple[AddedToken, ...] = ()
    before_split: tuple[Step, ...] = ()
    after_decoding: tuple[Step, ...] = ()
    origin: str | None = None  # the model's file, which `verify` hands to its oracle
    model: ModelSettings = ModelSettings()


class Definition(_Fields):
    """Text is cut at `added_tokens`, taken through `before_split`, split, and then merged.

    >>> toy = Definition("toy", Vocabulary.from_ids({b"a": 0}), Pattern.named("gpt2"))
    >>> toy.replace(name="other") == toy, toy.replace(name="toy") == toy
    (False, True)
    """

    def replace(self, **changes: Any) -> Self:
        """Return a copy with other fields. It no longer stands for the file that this came from.

        With other `added_tokens`, the settings follow each token to its new id, or lose it.
        """
        changes.setdefault("origin", None)
        copy = self._replace(**changes)
        if "added_tokens" in changes and "model" not in changes:
            return copy._replace(model=self.model.renumbered(partial(self._id_in, copy)))
        return copy

    def with_settings(self, **changes: Unpack[Changes]) -> Self:
        added_ids = {token.text: token.id for token in self.added_tokens}
        return self._replace(model=self.model.changed(changes, added_ids))

    def _id_in(self, other: "Definition", token_id: int) -> int | None:
        texts = {token.text for token in self.added_tokens if token.id == token_id}
        for token in other.added_tokens:
            if token.text in texts:
                return token.id
        token_bytes = other.vocabulary.token(token_id)
        is_same = token_bytes is not None and token_bytes == self.vocabulary.token(token_id)
        return token_id if is_same else None

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"a Definition cannot change; call replace({name}=...)")

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), tuple(self)  # without the tables below, which can be made again

    @cached_property
    def special_tokens(self) -> Mapping[str, int]:
        return MappingProxyType({t.text: t.id for t in self.added_tokens if t.special})

    @cached_property
    def splits_by_tokens(self) -> bool:
        """Is there no pattern, as in SentencePiece? Then only the tokens keep words apart."""
        vocabulary = self.vocabulary
        is_unsplit = self.pattern == Pattern.of(NO_SPLITTING)
        return is_unsplit and vocabulary.alphabet.by_characters and not vocabulary.whole_pieces

    @cached_property
    def max_id(self) -> int:
        return max([self.vocabulary.id_list[-1], *(token.id for token in self.added_tokens)])

    @cached_property
    def all_ids(self) -> dict[bytes, int]:
        """A byte's own token, such as <0x41>, is listed only if no other has the same bytes."""
        byte_ids = enumerate(self.vocabulary.alphabet.byte_ids)
        of_bytes = {bytes([byte]): n for byte, n in byte_ids if n is not None}
        return of_bytes | {t.text.encode(): t.id for t in self.added_tokens} | self.vocabulary.ids

    @cached_property
    def _added_bytes(self) -> dict[int, bytes]:
        """Where two names share an id, the first is what it decodes to."""
        mark = self.vocabulary.alphabet.space_mark or " "
        tokens = reversed(self.added_tokens)
        return {t.id: self.text_to_find(t).replace(mark, " ").encode() for t in tokens}

    def text_to_find(self, token: AddedToken) -> str:
        """A token that is looked for in normalized text is normalized itself, and decodes so."""
        if not token.normalized or token.is_normal:
            return token.text
        return rewrite([step for step in self.before_split if step.is_normalizer], token.text)

    def token_bytes(self, token_id: int) -> bytes:
        """Return the bytes of any id, or raise what tiktoken raises."""
        token_id = index(token_id)
        token = self.vocabulary.token(token_id)
        if token is None:
            token = self._added_bytes.get(token_id)
        if token is not None:
            return token
        if not 0 <= token_id < 2**32:
            raise OverflowError(f"{token_id} is out of range for a token id")
        raise KeyError(f"Invalid token for decoding: {token_id}")
