"""What the terminal and the HTML both say, and how much of a long step they both show."""

from collections.abc import Sequence
from typing import NamedTuple

from bpe.display.labels import Label, label
from bpe.views.explanation import MergeStep, Node, Piece
from bpe.views.training_steps import LearnedToken

SHOWN_PARTS = 16
SHOWN_CANDIDATES = 12
ELLIPSIS = label("…".encode())


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def totals(pieces: Sequence[Piece]) -> str:
    tokens = sum(len(piece.ids) for piece in pieces)
    return f"{counted(len(pieces), 'piece')} → {counted(tokens, 'token')}"


def verdict(piece: Piece) -> str:
    """Say which rule gave a piece its ids."""
    if piece.rule == "added":
        return "A special or added token: it is found before splitting, and never merged."
    return _merging(piece) + _unknown_text(piece)


def _merging(piece: Piece) -> str:
    unit = "character" if piece.vocabulary.alphabet.by_characters else "byte"
    if len(piece.vocabulary.units(piece.data)) == 1:
        return f"A single {unit}: there is nothing to merge."
    if piece.rule == "whole":
        left = len(piece.trees)
        ending = "reach it too" if left == 1 else f"stop short, at {left} parts"
        return f"The whole-piece rule applied: this piece is a token. Merging would {ending}."
    if not piece.merges:
        return f"No pair of its {unit}s has a rank, so nothing merges."
    ending = "" if len(piece.ids) == 1 else " No pair that is left has a rank."
    return f"{counted(len(piece.merges), 'merge')}, lowest rank first.{ending}"


def _unknown_text(piece: Piece) -> str:
    if piece.data != piece.text.encode():
        return " What the vocabulary has no token for was left out first."
    if piece.rule == "whole" or all(tree.id is not None for tree in piece.trees):
        return ""
    if piece.vocabulary.alphabet.byte_ids:
        return " A character that is no token falls back to a token for each of its bytes."
    return " What the vocabulary lacks becomes the unknown token."


def origin(piece: Piece, node: Node) -> str:
    """Say what made a node of `token_trees`. Nothing made those that merging starts from."""
    if node.step:
        return f"step {node.step}"
    if node.children:
        return "whole piece"
    is_plain = piece.rule == "added" or node.id == piece.vocabulary.ids.get(node.bytes)
    return "" if is_plain else "fallback"


class PairView(NamedTuple):
    left: Label
    right: Label
    score: str


class StepView(NamedTuple):
    parts: list[tuple[Label, bool]]  # with whether each is half of the winner
    candidates: list[PairView]
    remark: str


def view(piece: Piece, step: MergeStep) -> StepView:
    """Choose the parts near the winner, and the best candidates."""
    data = piece.data
    first = max(min(step.position + 1 - SHOWN_PARTS // 2, len(step.parts) - SHOWN_PARTS), 0)
    stop = first + SHOWN_PARTS

    def name(offset: int, part: bytes) -> Label:
        return label(data, offset, offset + len(part))

    offset = step.winner.offset - sum(map(len, step.parts[first : step.position]))
    parts = [(ELLIPSIS, False)] if first else []
    for position, part in enumerate(step.parts[first:stop], first):
        parts.append((name(offset, part), position - step.position in (0, 1)))
        offset += len(part)
    if stop < len(step.parts):
        parts.append((ELLIPSIS, False))

    candidates = step.candidates
    pairs = [
        PairView(name(start, left), name(start + len(left), right), str(rank))
        for start, left, right, rank in candidates[:SHOWN_CANDIDATES]
    ]
    remarks = [f"and {len(candidates) - len(pairs)} more"] if len(pairs) < len(candidates) else []
    if step.ranks.count(step.winner.rank) > 1:
        remarks.append("(a tie: the leftmost wins)")
    return StepView(parts, pairs, " ".join(remarks))


def top_pairs(step: LearnedToken) -> list[PairView]:
    return [PairView(label(p.left), label(p.right), f"×{p.occurrences:,}") for p in step.top]


def tie(rule: str) -> str:
    return f"A tie, won by {rule}."


def overlap(step: LearnedToken, saved: int) -> str:
    """Say why a merge saved fewer tokens than its count, as that of two spaces does in code."""
    return (
        f"The pair occurs {step.winner.occurrences:,} times, but some of those overlap, "
        f"so merging it saves only {counted(saved, 'token')}."
    )
