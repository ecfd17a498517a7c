"""A model's options for normalizing, as the steps before merging and after decoding."""

from contextlib import suppress
from typing import Literal

from bpe.base.limits import MAX_MAP_WORK, MAX_RULE_LENGTH
from bpe.engines import compiled
from bpe.formats.sentencepiece.contents import Contents
from bpe.spec.alphabet import SPACE_MARK
from bpe.text.blanks import ArrangeBlanks
from bpe.text.character_map import MapCharacters
from bpe.text.decoders import DropDummyPrefix
from bpe.text.double_array import Survey, Trie, survey
from bpe.text.prefixes import Prepend
from bpe.text.replacing import Replace
from bpe.text.steps import Step

Steps = tuple[Step, ...]


def before_split(contents: Contents, symbols: frozenset[str]) -> Steps:
    character_map, adds_dummy, squeezes, escapes = contents.normalizer
    end: Literal["prefix", "suffix"] = "suffix" if contents.treat_whitespace_as_suffix else "prefix"
    dummy = end if adds_dummy else None
    if not (character_map or squeezes or dummy == "suffix"):  # as in Llama 2, Mistral and Gemma
        return (Replace(SPACE_MARK, " "),) * escapes + (Prepend(" "),) * adds_dummy
    mark = SPACE_MARK if escapes else " "
    blanks = ArrangeBlanks(squeezes, dummy, mark, frozenset(s.replace(mark, " ") for s in symbols))
    steps: Steps = (blanks,)
    units = [text.encode() for text in symbols]
    if character_map:
        steps = MapCharacters(character_map, surveyed(character_map), symbols, squeezes), blanks
        units += Trie(character_map).replacements.split(b"\0")
    if squeezes and b"  " in b"\0".join(units):
        # sentencepiece never squeezes within a symbol or a replacement.
        text = min(unit for unit in units if b"  " in unit).decode(errors="replace")
        raise ValueError(
            f"remove_extra_whitespaces, with two blanks in a row in {text[:40]!r}, is not supported"
        )
    return steps


def surveyed(character_map: bytes) -> Survey:
    """The compiled twin gives up on a damaged map, and then the reference names the fault."""
    trie, limits = Trie(character_map), (MAX_MAP_WORK, MAX_RULE_LENGTH)
    if compiled.is_built():
        with suppress(UnicodeDecodeError):
            trie.replacements.decode()
            if found := compiled.native.survey_map(trie.units, trie.replacements, *limits):
                return Survey(*found)
    return survey(trie)


def after_decoding(contents: Contents) -> Steps:
    _, adds_dummy, squeezes, escapes = contents.normalizer
    steps: list[Step] = []
    if adds_dummy or squeezes:  # even if the dummy is a suffix, which stays
        steps.append(DropDummyPrefix(" " if escapes else SPACE_MARK, repeats=squeezes))
    if not escapes:
        steps.append(Replace(SPACE_MARK, " "))
    character_map, *options = contents.denormalizer
    if character_map:
        if any(options):
            raise ValueError("a denormalizer with options for whitespace is not supported")
        steps.append(MapCharacters(character_map, surveyed(character_map)))
    return tuple(steps)


def with_mark_as_bytes(contents: Contents, before: Steps, after: Steps) -> tuple[Steps, Steps]:
    """A model that never saw a blank spells the mark by its three bytes, and decodes them so."""
    if SPACE_MARK.encode() in contents.pieces:
        raise ValueError(
            f"pieces that hold {SPACE_MARK}, which is no piece itself, are not supported"
        )
    marking = (Replace(" ", SPACE_MARK),) * contents.normalizer.escape_whitespaces
    return (*before, *marking), tuple(step for step in after if step != Replace(SPACE_MARK, " "))
