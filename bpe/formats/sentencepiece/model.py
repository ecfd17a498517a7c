"""From the contents of a .model file to a `Definition`."""

import re
from array import array
from contextlib import suppress
from itertools import compress
from math import copysign, ulp

from bpe.formats.files import VocabularyFile, naming_in_errors
from bpe.formats.scores import ranked_by_scores
from bpe.formats.sentencepiece import stages
from bpe.formats.sentencepiece.contents import (
    BYTE,
    CONTROL,
    NORMAL,
    UNKNOWN,
    UNUSED,
    USER_DEFINED,
    Contents,
    read_contents,
)
from bpe.formats.sentencepiece.wire import CUT_OFF
from bpe.formats.token_table import END, TokenTable, are_rising
from bpe.spec.added_tokens import AddedToken
from bpe.spec.alphabet import SPACE_MARK, Alphabet
from bpe.spec.definition import Definition
from bpe.spec.model_settings import ModelSettings
from bpe.spec.vocabulary import Vocabulary
from bpe.text.splitting import Pattern


def read(file: VocabularyFile) -> Definition:
    data = file.data
    with naming_in_errors(file.path):
        try:
            return _define(read_contents(data), file.name or "", str(file.path.absolute()))
        except UnicodeDecodeError:
            raise ValueError(f"{CUT_OFF}: a piece is not UTF-8") from None


def _define(contents: Contents, name: str, origin: str) -> Definition:
    if contents.model_type != "BPE":
        raise ValueError(f"its SentencePiece model is {contents.model_type}, not BPE")
    pieces = _Pieces(contents)
    mark = SPACE_MARK if contents.normalizer.escape_whitespaces else ""
    controls, symbols = pieces.of_kind(CONTROL), pieces.of_kind(USER_DEFINED)
    # Once the blanks of a text are marks, a symbol that holds a blank is never found.
    found = {text: n for text, n in symbols.items() if not (mark and " " in text)}
    added = [AddedToken(text, token_id) for text, token_id in controls.items()]
    added += [
        AddedToken(text.replace(mark or " ", " "), n, False, normalized=True, is_normal=True)
        for text, n in found.items()
    ]
    model = ModelSettings(
        bos_token_id=controls.get(contents.bos_piece), eos_token_id=controls.get(contents.eos_piece)
    )
    left_out = controls | {text: n for text, n in found.items() if len(text) > 1}
    vocabulary = _vocabulary(contents, pieces, mark, left_out)
    before = stages.before_split(contents, frozenset(symbols))
    after = stages.after_decoding(contents)
    if contents.byte_fallback and SPACE_MARK not in pieces.table:
        before, after = stages.with_mark_as_bytes(contents, before, after)
    pattern = Pattern.named("none")
    return Definition(name, vocabulary, pattern, tuple(added), before, after, origin, model)


class _Pieces:
    """Finds the few pieces that are not normal, and makes no Python object for the others."""

    def __init__(self, contents: Contents) -> None:
        self.table = TokenTable(contents.pieces, array("I", range(len(contents.kinds))))
        self._kinds = contents.kinds
        if twins := self.table.twins:
            raise ValueError(f"it has the piece {self.table.token_at(min(twins))[:40]!r} twice")

    def of_kind(self, kind: int) -> dict[str, int]:
        places = (found.start() for found in re.finditer(bytes([kind]), self._kinds))
        return {self.table.token_at(place): place for place in places}


def _vocabulary(
    contents: Contents, pieces: _Pieces, mark: str, left_out: dict[str, int]
) -> Vocabulary:
    table, unused, unknown = pieces.table, pieces.of_kind(UNUSED), pieces.of_kind(UNKNOWN)
    if len(unknown) != 1:
        raise ValueError(f"it needs one unknown piece, and has {len(unknown)}")
    if SPACE_MARK in contents.unk_surface:
        raise ValueError(f"an unk_surface that holds {SPACE_MARK} is not supported")
    _check_never_made(unused, table)
    alphabet = Alphabet(aside=frozenset([*unknown.values(), *unused.values()]), space_mark=mark)
    byte_ids = _byte_ids(contents, pieces)
    if byte_ids:
        alphabet = alphabet._replace(byte_ids=byte_ids)
    else:
        alphabet = alphabet._replace(unknown_id=max(unknown.values()), fuses_unknown=True)
        _check_characters_are_pieces(contents, table)
    shown_as = dict.fromkeys(unknown, contents.unk_surface)
    vocabulary = table.as_characters(alphabet, left_out=left_out, shown_as=shown_as)
    if _scores_fall(contents):
        return vocabulary  # the ids can serve as ranks
    return ranked_by_scores(vocabulary, _scores_without(contents, sorted(left_out.values())))


def _byte_ids(contents: Contents, pieces: _Pieces) -> tuple[int, ...]:
    ids = pieces.of_kind(BYTE)
    names = [f"<0x{byte:02X}>" for byte in range(256)] if contents.byte_fallback else []
    if ids.keys() != set(names):
        raise ValueError("it needs all 256 pieces of bytes with byte_fallback, and none without")
    return tuple(map(ids.__getitem__, names))


def _check_never_made(unused: dict[str, int], table: TokenTable) -> None:
    """sentencepiece merges into an unused piece like any other, and takes it apart in the end."""
    for text in unused:
        for left, right in ((text[:cut], text[cut:]) for cut in range(1, len(text))):
            if (len(left) == 1 or left in table) and (len(right) == 1 or right in table):
                raise ValueError(
                    f"an unused piece that merging can make, {text[:40]!r}, is not supported"
                )


def _check_characters_are_pieces(contents: Contents, table: TokenTable) -> None:
    """Offsets take any character that is no token for the unknown token."""
    normal = compress(contents.pieces.split(END), map(NORMAL.__eq__, contents.kinds))
    for character in sorted(set(b"".join(normal).decode()) - {" "}):
        token_id = table.id_of(character)
        if token_id is None or contents.kinds[token_id] not in (NORMAL, USER_DEFINED):
            raise ValueError(
                f"without byte_fallback, pieces that hold {character!r}, which is no piece itself, "
                "are not supported"
            )


def _scores_fall(contents: Contents) -> bool:
    """Is each normal piece's score negative, and below the last? A trained model's are."""
    scores = array("f")
    for run in re.finditer(bytes([NORMAL]) + b"+", contents.kinds):
        scores += contents.scores[slice(*run.span())]
    # As negative floats fall, their bits rise, from those of -0.0 to those of minus infinity.
    bits = array("I", scores.tobytes())
    return bool(bits) and bits[0] >= 0x80000000 and bits[-1] <= 0xFF800000 and are_rising(bits)


def _scores_without(contents: Contents, left_out: list[int]) -> list[float]:
    scores, start = contents.scores.tolist(), 0
    kept: list[float] = []
    for token_id in [*left_out, len(scores)]:
        kept += scores[start:token_id]
        start = token_id + 1
    # The first merge of a trained model has the score -0.0, which sentencepiece puts after 0.0.
    with suppress(ValueError):
        place = -1
        while True:
            place = kept.index(0.0, place + 1)
            kept[place] = copysign(ulp(0.0), kept[place])
    return kept
