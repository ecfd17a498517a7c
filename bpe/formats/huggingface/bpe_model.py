"""A tokenizer.json's "model", to and from a `Vocabulary`."""

from array import array
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain

import msgspec

from bpe.formats.byte_alphabet import ALPHABET, NOT_IN_UTF8, is_spelled, unspell
from bpe.formats.conversion import as_merge_list
from bpe.formats.files import Json
from bpe.formats.huggingface import merge_list
from bpe.formats.huggingface.schema import Model, unsupported
from bpe.formats.token_listing import AS_THEY_ARE, list_tokens, spelled_tokens, with_names
from bpe.formats.token_table import END, TokenTable, bounds_of, check_is_text
from bpe.spec.added_tokens import AddedToken
from bpe.spec.alphabet import Alphabet
from bpe.spec.vocabulary import Numbers, Vocabulary


def read(
    model: Model, table: TokenTable, added: Sequence[AddedToken], plain: Alphabet, can_slip: bool
) -> Vocabulary:
    """`plain` says what merging starts from, and which space mark is folded.

    With `can_slip`, an added token's text can slip past the search for it and reach the model.
    """
    merges = table.read_merges(merge_list.read_parts(model.merges))
    alphabet, whole_pieces = _with_fallback(plain, model, table), model.ignore_merges
    only_added = {
        token.text
        for token in added
        if table.is_unmerged(token.text)
        and not _is_from_the_model(token, alphabet, whole_pieces, can_slip)
    }
    if alphabet.by_characters:
        vocabulary = table.as_characters(alphabet, merges, whole_pieces, only_added)
    else:
        vocabulary = table.as_bytes(merges, whole_pieces, only_added).replace(alphabet=alphabet)
    for token in added:
        is_new = token.text not in only_added and token.text not in table  # the set is quicker
        if is_new and vocabulary.token(token.id) is not None:
            raise ValueError(f"the added token {token.text[:40]!r} gets {token.id}, a taken id")
    return vocabulary


def _with_fallback(alphabet: Alphabet, model: Model, table: TokenTable) -> Alphabet:
    if not alphabet.by_characters:
        if all(character in table for character in ALPHABET):
            return alphabet
        if model.byte_fallback and table.byte_ids():
            return alphabet  # Hugging Face would give the bytes of the spelling. It stays an error
    elif model.byte_fallback and (byte_ids := table.byte_ids()):
        _check_never_merged([f"<0x{byte:02X}>" for byte in range(256)], table)
        return alphabet._replace(byte_ids=byte_ids)
    if model.unk_token is None:
        return alphabet._replace(drops_unknown=True)
    if (unknown_id := table.id_of(model.unk_token)) is None:
        return alphabet  # Hugging Face too fails only on a text that needs it
    if not alphabet.by_characters and table.is_merged(model.unk_token):
        return alphabet
    _check_never_merged([model.unk_token], table)
    return alphabet._replace(unknown_id=unknown_id, fuses_unknown=model.fuse_unk)


def _check_never_merged(tokens: list[str], table: TokenTable) -> None:
    for token in filter(table.is_merged, tokens):
        raise unsupported(f"a merge with {token[:40]!r}, which stands for unknown text,")


def _is_from_the_model(
    token: AddedToken, alphabet: Alphabet, whole_pieces: bool, can_slip: bool
) -> bool:
    """Most files list added tokens in the model too, where ranks would make them ordinary ones."""
    text = token.text
    if alphabet.by_characters:
        is_byte = text.startswith("<0x") and token.id in alphabet.byte_ids
        return len(text) == 1 or is_byte or whole_pieces
    if len(text) == 1 and is_spelled(text):
        return True
    piece = _piece_spelled_by(text) if whole_pieces else None
    return piece is not None and (can_slip or piece != text)


def _piece_spelled_by(key: str) -> str | None:
    """Return the text that a byte-level model would look up under this key, if there is any."""
    with suppress(UnicodeError):
        return unspell(key).decode()
    return None


def write(vocabulary: Vocabulary, added: list[AddedToken]) -> Json:
    """The vocab and the merges are JSON already, so that no object is made for each token."""
    alphabet = vocabulary.alphabet
    pairs, whole_pieces = _merge_ids(vocabulary)
    joined, ids = with_names(
        spelled_tokens(vocabulary), vocabulary.id_list, _names_aside(vocabulary, added)
    )
    table = TokenTable(joined, ids)
    if table.twins:
        raise ValueError("two of its tokens have one spelling")
    joined, ids = with_names(joined, ids, _added_in_model(table, vocabulary, added, whole_pieces))
    check_is_text(joined)
    names = Vocabulary(joined.translate(None, END), bounds_of(joined), ids)
    unknown = None if alphabet.unknown_id is None else names.token(alphabet.unknown_id)
    escapes = [msgspec.json.encode(chr(byte))[1:-1] for byte in range(128)] + AS_THEY_ARE[128:]
    return {
        "type": "BPE",
        "dropout": None,
        "unk_token": None if unknown is None else unknown.decode(),
        "continuing_subword_prefix": None,
        "end_of_word_suffix": None,
        "fuse_unk": alphabet.fuses_unknown,
        "byte_fallback": bool(alphabet.byte_ids),
        "ignore_merges": whole_pieces,
        "vocab": msgspec.Raw(b"{%s}" % list_tokens(names, ids, b'"s":n,', escapes)[:-1]),
        "merges": msgspec.Raw(b"[%s]" % list_tokens(names, pairs, b'["s","s"],', escapes)[:-1]),
    }


def _merge_ids(vocabulary: Vocabulary) -> tuple[Numbers, bool]:
    """Return the left and the right id of each merge, and the whole-piece rule."""
    if vocabulary.merges is not None:
        ids = vocabulary.merges[:]
        del ids[2::3]
        return ids, vocabulary.whole_pieces
    pairs, whole_pieces = as_merge_list(vocabulary)
    return array("I", map(vocabulary.ids.__getitem__, chain.from_iterable(pairs))), whole_pieces


def _names_aside(vocabulary: Vocabulary, added: list[AddedToken]) -> dict[int, str]:
    """Return the tokens that the file does not name by what they decode to, such as <0x41>."""
    alphabet = vocabulary.alphabet
    if not alphabet.by_characters:
        return {}
    known = {token.id: token.text for token in added}
    known |= {n: f"<0x{byte:02X}>" for byte, n in enumerate(alphabet.byte_ids) if n is not None}
    return {n: known.get(n) or (vocabulary.token(n) or b"").decode() for n in alphabet.aside}


def _added_in_model(
    table: TokenTable, vocabulary: Vocabulary, added: list[AddedToken], whole_pieces: bool
) -> dict[int, str]:
    """Added tokens are numbered on from the model's size, so only the model can fix other ids."""
    outside = []
    for token in added:
        token_id = table.id_of(token.text)
        if token_id is None and vocabulary.token(token.id) is None:
            outside.append(token)
        elif token_id != token.id:
            raise ValueError(
                f"the token {token.text[:40]!r} has the id or spelling of an ordinary one"
            )
    ids, alphabet = [token.id for token in outside], vocabulary.alphabet
    if ids == list(range(len(table), len(table) + len(ids))) and alphabet.unknown_id not in ids:
        return {}
    for token in outside:
        is_shadowed = _is_from_the_model(token, alphabet, whole_pieces, can_slip=False)
        if is_shadowed and (alphabet.by_characters or token.text not in NOT_IN_UTF8):
            raise ValueError(f"the token {token.text[:40]!r} spells other bytes in the model")
    return {token.id: token.text for token in outside}
