"""From a GGUF's header to the `Definition` that gives llama.cpp's ids."""

import re
from array import array
from io import BytesIO
from itertools import compress

from bpe.base.claims import claim_input
from bpe.formats.byte_alphabet import ALPHABET, NOT_IN_UTF8
from bpe.formats.files import VocabularyFile, naming_in_errors
from bpe.formats.gguf import merges
from bpe.formats.gguf.header import Header, Strings, read_header
from bpe.formats.gguf.pre_tokenizers import PRE_TOKENIZERS, PreTokenizer
from bpe.formats.gguf.token_types import added_tokens, token_id
from bpe.formats.scores import ranked_by_scores
from bpe.formats.signs import first_shard
from bpe.formats.token_table import END, TokenTable
from bpe.patterns import NO_SPLITTING
from bpe.spec.added_tokens import AddedToken
from bpe.spec.alphabet import SPACE_MARK, Alphabet
from bpe.spec.definition import Definition
from bpe.spec.model_settings import ModelSettings
from bpe.spec.vocabulary import Vocabulary
from bpe.text.decoders import Strip
from bpe.text.prefixes import Prepend
from bpe.text.replacing import Replace
from bpe.text.splitting import Pattern

_NOT_BPE = {"bert": "WordPiece", "t5": "Unigram", "plamo2": "Unigram", "rwkv": "RWKV's"}
_WANTED = re.compile(
    r"tokenizer\.(ggml\.|chat_template).*|general\.(name|architecture)|.*\.context_length"
)
_NAMED_TEMPLATE = "tokenizer.chat_template."
_OTHER_ROLES = {"unk_token": "unknown", "pad_token": "padding", "mask_token": "mask"}
_SENTENCEPIECE = PreTokenizer(Pattern.of(NO_SPLITTING), adds_bos=True, by_characters=True)


def read(file: VocabularyFile) -> Definition:
    path = first_shard(file.path)
    claim_input(path)
    with open(path, "rb") if path.is_file() else BytesIO(file.data) as data, naming_in_errors(path):
        header = read_header(data, lambda key: bool(_WANTED.fullmatch(key)))
        try:
            return from_header(header)._replace(name=file.name or "", origin=str(path.absolute()))
        except UnicodeDecodeError:
            raise ValueError("one of its tokens or merges is not UTF-8") from None


def from_header(header: Header) -> Definition:
    pre = _pre_tokenizer(header)
    tokens = _with_empty_tokens_named(header.required("tokenizer.ggml.tokens", Strings))
    table = TokenTable(tokens.joined, array("I", range(tokens.size)))
    added = added_tokens(header, table)
    if pre is _SENTENCEPIECE:
        definition = _by_scores(header, table, added)
    elif pre.by_characters:
        definition = _by_merges_of_characters(header, table, added, pre, tokens)
    else:
        definition = _by_merges_of_bytes(header, table, added, pre)
    return definition.replace(added_tokens=tuple(added), model=_settings(header, pre, len(table)))


def _pre_tokenizer(header: Header) -> PreTokenizer:
    model = header.optional("tokenizer.ggml.model", str)
    if model in (None, "no_vocab", "none"):
        is_later_shard = header.optional("split.no", int)
        raise ValueError("it holds no vocabulary" + "; the first shard does" * bool(is_later_shard))
    if model in _NOT_BPE:
        raise ValueError(f"its tokenizer is {_NOT_BPE[model]} ({model}), not BPE")
    for key in header:
        if key.endswith("prepend_scheme") and header[key] != "never":
            raise ValueError(f"{key[:60]} is not supported")
    if model == "llama":
        return _SENTENCEPIECE
    if model not in ("gpt2", "gemma4"):
        raise ValueError(f"the tokenizer {str(model)[:40]!r} is not supported")
    name = model if model == "gemma4" else header.optional("tokenizer.ggml.pre", str)
    if not name:
        raise ValueError(
            "it has no tokenizer.ggml.pre, so its pattern is unknown; "
            "convert the model again, or use the model's tokenizer.json"
        )
    if name not in PRE_TOKENIZERS:
        raise ValueError(
            f"the pre-tokenizer {name[:40]!r} is not supported; use the model's tokenizer.json"
        )
    return PRE_TOKENIZERS[name]


def _with_empty_tokens_named(tokens: Strings) -> Strings:
    """llama.cpp gives them a name. It reads a token as a string of C, which ends at a NUL."""
    joined = END + tokens.joined
    if END + END not in joined and b"\0" not in joined:
        return tokens
    named = (
        token if token[:1].strip(b"\0") else b"[EMPTY_%d]" % n
        for n, token in enumerate(tokens.joined.split(END)[:-1])
    )
    return tokens._replace(joined=END.join([*named, b""]))


def _by_scores(header: Header, table: TokenTable, added: list[AddedToken]) -> Definition:
    # Spaces can merge into a user-defined token that spells them with the mark.
    left_out = [t for t in added if len(t.text) > 1 and (t.special or SPACE_MARK not in t.text)]
    vocabulary = table.as_characters(_characters(table), left_out={t.text for t in left_out})
    scores = header.for_each_token("tokenizer.ggml.scores", len(table), "fi")
    is_kept = bytearray([True]) * len(table)
    for token in left_out:
        is_kept[token.id] = False
    kept_scores = list(compress(scores or bytes(len(table)), is_kept))
    definition = _with_marks_as_spaces(ranked_by_scores(vocabulary, kept_scores), _SENTENCEPIECE)
    if not header.flag("tokenizer.ggml.add_space_prefix", True):
        return definition
    before = (*definition.before_split, Prepend(" "))
    return definition.replace(before_split=before, after_decoding=(Strip(" ", 1, 0),))


def _by_merges_of_characters(
    header: Header, table: TokenTable, added: list[AddedToken], pre: PreTokenizer, tokens: Strings
) -> Definition:
    lines = header.required("tokenizer.ggml.merges", Strings)
    listed = merges.read_merges(lines, table)
    vocabulary = table.as_characters(_characters(table), listed, left_out=_only_added(table, added))
    if pre is PRE_TOKENIZERS["gemma4"]:
        vocabulary = merges.with_whole_line_breaks(vocabulary, tokens, lines)
    needs_pattern = vocabulary.whole_pieces or merges.mixes_line_breaks(tokens)
    return _with_marks_as_spaces(vocabulary, pre if needs_pattern else _SENTENCEPIECE)


def _characters(table: TokenTable) -> Alphabet:
    if SPACE_MARK not in table:
        raise ValueError(f"it has no token {SPACE_MARK}, which stands for a space")
    return Alphabet(by_characters=True, byte_ids=table.byte_ids(), space_mark=SPACE_MARK)


def _with_marks_as_spaces(vocabulary: Vocabulary, pre: PreTokenizer) -> Definition:
    return Definition("", vocabulary, pre.pattern, before_split=(Replace(SPACE_MARK, " "),))


def _by_merges_of_bytes(
    header: Header, table: TokenTable, added: list[AddedToken], pre: PreTokenizer
) -> Definition:
    listed = merges.read_merges(header.required("tokenizer.ggml.merges", Strings), table)
    # DeepSeek's first models add such letters as tokens, and those decode to the letters.
    letters = {t.text for t in added if t.text in NOT_IN_UTF8 and not table.is_merged(t.text)}
    vocabulary = table.as_bytes(listed, pre.whole_pieces, _only_added(table, added) | letters)
    if all(character in table for character in ALPHABET):
        return Definition("", vocabulary, pre.pattern)
    vocabulary = vocabulary.replace(alphabet=vocabulary.alphabet._replace(drops_unknown=True))
    return Definition("", vocabulary, merges.with_cuts_at_missing_bytes(pre.pattern, table))


def _only_added(table: TokenTable, added: list[AddedToken]) -> set[str]:
    """Return the added tokens that merging neither starts from nor makes."""
    return {t.text for t in added if len(t.text) > 1 and not table.is_merged(t.text)}


def _settings(header: Header, pre: PreTokenizer, count: int) -> ModelSettings:
    bos, eos = token_id(header, "bos", count), token_id(header, "eos", count)
    if pre is _SENTENCEPIECE and count > 2:
        bos, eos = 1 if bos is None else bos, 2 if eos is None else eos
    adds_bos = header.flag("tokenizer.ggml.add_bos_token", pre.adds_bos)
    adds_bos |= pre is PRE_TOKENIZERS["gemma4"]  # its first files wrongly said no
    adds_eos = header.flag("tokenizer.ggml.add_eos_token", False)
    architecture = header.optional("general.architecture", str)
    model = ModelSettings(
        bos_token_id=bos,
        eos_token_id=eos,
        chat_template=header.optional("tokenizer.chat_template", str),
        context_length=header.optional(f"{architecture}.context_length", int) or None,
    )
    roles = {role: token_id(header, name, count) for role, name in _OTHER_ROLES.items()}
    named = [key for key in header if key.startswith(_NAMED_TEMPLATE)]
    templates = {key.removeprefix(_NAMED_TEMPLATE): header.required(key, str) for key in named}
    model = model.with_ends(adds_bos, adds_eos)
    return model.with_roles(roles).with_templates(templates | model.templates)
