"""What a .model file holds. The numbers of the fields are those of sentencepiece_model.proto."""

import sys
from array import array
from typing import NamedTuple

from bpe.base.limits import MAX_VOCABULARY_SIZE, check_limit
from bpe.engines import compiled
from bpe.formats.sentencepiece.wire import CUT_OFF, Message, fields
from bpe.formats.token_table import END

NORMAL, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE = range(1, 7)  # the kinds of piece
PIECE, TRAINER, NORMALIZER, DENORMALIZER = 1, 2, 3, 5  # the fields of the file
MODEL_TYPES = {1: "Unigram", 2: "BPE", 3: "word", 4: "char"}
MAX_PIECE_BYTES = 7999  # as in sentencepiece
MOST_FIELDS = MAX_VOCABULARY_SIZE + 1000  # the settings list the control and user-defined pieces


class Normalizer(NamedTuple):
    character_map: bytes
    add_dummy_prefix: bool
    remove_extra_whitespaces: bool
    escape_whitespaces: bool


class Contents(NamedTuple):
    pieces: bytes  # joined as in token_table.py. A piece's place is its id
    scores: "array[float]"
    kinds: bytes
    model_type: str
    treat_whitespace_as_suffix: bool
    byte_fallback: bool
    unk_surface: str  # what the unknown token decodes to
    bos_piece: str
    eos_piece: str
    normalizer: Normalizer
    denormalizer: Normalizer


def read_contents(data: bytes) -> Contents:
    # The compiled twin reads on for as long as it meets pieces in their usual form.
    is_built = compiled.is_built()
    *columns, at = compiled.native.unpack_pieces(data) if is_built else (b"", b"", b"", 0)
    pieces, scores, kinds = map(bytearray, columns)
    settings: dict[int, bytearray] = {}
    for number, value in fields(data, MOST_FIELDS, at):
        if number not in (PIECE, TRAINER, NORMALIZER, DENORMALIZER):
            continue
        if isinstance(value, int):
            raise ValueError(f"{CUT_OFF}: field {number} has the wrong form")
        if number == PIECE:
            piece, score, kind = _read_piece(value)
            pieces += piece + END
            scores += score
            kinds.append(kind)
        else:  # a message that comes twice is merged, as if its fields were in one row
            settings.setdefault(number, bytearray()).extend(value)
    check_limit("the number of tokens", len(kinds), MAX_VOCABULARY_SIZE)
    if TRAINER not in settings or NORMALIZER not in settings:
        raise ValueError(f"{CUT_OFF}: its settings are missing")
    numbers = array("f", scores)
    if sys.byteorder == "big":
        numbers.byteswap()
    trainer, normalizer, denormalizer = (
        Message(bytes(settings.get(number, b"")), MOST_FIELDS)
        for number in (TRAINER, NORMALIZER, DENORMALIZER)
    )
    return Contents(
        bytes(pieces),
        numbers,
        bytes(kinds),
        model_type=MODEL_TYPES.get(trainer.get(3, 1), "of an unknown type"),
        treat_whitespace_as_suffix=bool(trainer.get(24, 0)),
        byte_fallback=bool(trainer.get(35, 0)),
        unk_surface=trainer.get(44, " ⁇ ".encode()).decode(),
        bos_piece=trainer.get(46, b"").decode() or "<s>",
        eos_piece=trainer.get(47, b"").decode() or "</s>",
        normalizer=_read_normalizer(normalizer),
        denormalizer=_read_normalizer(denormalizer),
    )


def _read_piece(data: bytes) -> tuple[bytes, bytes, int]:
    message = Message(data, most_fields=8)
    piece, score, kind = message.get(1, b""), message.get(2, bytes(4)), message.get(3, NORMAL)
    check_limit("the length of a piece", len(piece), MAX_PIECE_BYTES)
    if not piece or END in piece or len(score) != 4 or not NORMAL <= kind <= BYTE:
        raise ValueError(f"{CUT_OFF}: a piece has no valid text, score or kind")
    return piece, score, kind


def _read_normalizer(message: Message) -> Normalizer:
    return Normalizer(message.get(2, b""), *(bool(message.get(number, 1)) for number in (3, 4, 5)))
