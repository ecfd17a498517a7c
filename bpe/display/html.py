"""Drawing as HTML, for notebooks and for the page of `bpe serve`. tokens.css gives the looks."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from html import escape
from importlib.resources import files
from itertools import groupby, pairwise

from bpe.display import wording
from bpe.display.direction import is_right_to_left, placings
from bpe.display.labels import Label, label, labels
from bpe.views.explanation import Node, Piece
from bpe.views.tokens import Token
from bpe.views.training_steps import LearnedToken

COLOURS = 5
NOTEBOOK_TOKENS = 5_000
NOTEBOOK_PIECES = 50
OPEN_PIECES = 5
SHOWN_STEPS = 200
FEW_STEPS = 20  # a piece with more shows only those of the chosen token


def style_sheet() -> str:
    return files("bpe.display").joinpath("tokens.css").read_text("utf-8")


def for_notebook(body: str) -> str:
    # The two "ignore" classes keep Jupyter from reading dollar signs as mathematics.
    return (
        f'<style>{style_sheet()}</style><div class="bpe tex2jax_ignore mathjax_ignore">{body}</div>'
    )


def token_spans(ids: Sequence[int], parts: Sequence[bytes]) -> Iterator[str]:
    """Yield an element for each token, with a line break after one that ends a line."""
    return _in_reading_order(parts, [f' data-id="{token_id}"' for token_id in ids], "<br>")


def _in_reading_order(
    parts: Sequence[bytes], attributes: Sequence[str], line_break: str
) -> Iterator[str]:
    names = list(labels(parts))
    ends = [n for n, part in enumerate(parts, 1) if line_break and part.endswith(b"\n")]
    for start, end in pairwise([0, *ends, len(parts)]):
        for n, (before, after, is_reversed) in enumerate(placings(names[start:end]), start):
            yield (
                f'{before}<span class="token c{n % COLOURS}"{attributes[n]}{_dir(is_reversed)}>'
                f"{_spell(names[n])}</span>{after}"
            ) + (line_break if parts[n].endswith(b"\n") else "")


def tokens(tokens: Sequence[Token]) -> str:
    shown = tokens[:NOTEBOOK_TOKENS]
    spans = token_spans([token.id for token in shown], [token.bytes for token in shown])
    total = wording.counted(len(tokens), "token")
    total += f"; the first {len(shown):,} are shown" if len(shown) < len(tokens) else ""
    return f'<div class="tokens with-ids">{"".join(spans)}</div>{_remark(total)}'


def explanation(pieces: Sequence[Piece]) -> str:
    distinct = list({(each.text, each.rule): each for each in pieces}.values())
    body = _remark(wording.totals(pieces))
    body += f'<div class="tokens">{_coloured([each.text.encode() for each in pieces])}</div>'
    for number, each in enumerate(distinct[:NOTEBOOK_PIECES]):
        body += (
            f"<details{' open' if number < OPEN_PIECES else ''}><summary>"
            f"<bdi>{_coloured(each.tokens)}</bdi> → {' '.join(map(str, each.ids))}"
            f"</summary>{piece(each)}</details>"
        )
    if len(distinct) > NOTEBOOK_PIECES:
        body += _remark(f"The first {NOTEBOOK_PIECES} of {len(distinct):,} distinct pieces.")
    return body


def piece(piece: Piece, chosen: int | None = None, first_colour: int = 0) -> str:
    """Draw the verdict, the trees and the steps. Those of the token at `chosen` stand out."""
    trees = piece.token_trees
    looks = [f"c{(first_colour + n) % COLOURS}" for n in range(len(trees))]
    if chosen is not None:
        looks[chosen] += " chosen"
    body = f"<p>{wording.verdict(piece)}</p>{_trees(piece, trees, looks)}"
    if not piece.merges:
        return body
    if chosen is None or len(trees) == 1:
        return body + _steps(piece)
    start = trees[chosen].offset
    return body + _steps(piece, range(start, start + len(trees[chosen].bytes)), looks[chosen])


def _trees(piece: Piece, trees: list[Node], looks: list[str]) -> str:
    """Draw the trees as a table with a column for each byte, so a node lies over its children."""
    levels = [list(zip(trees, looks, strict=True))]
    while below := [(child, look) for node, look in levels[-1] for child in node.children]:
        levels.append(below)

    def cell(node: Node, look: str, depth: int) -> str:
        height = 1 if node.children else len(levels) - depth
        name = label(piece.data, node.offset, node.offset + len(node.bytes))
        facts = ["no id" if node.id is None else str(node.id), wording.origin(piece, node)]
        if depth and trees[0].step is None and piece.rule == "whole":
            look += " unused"
        return (
            f'<td class="{look}" colspan="{len(node.bytes)}" rowspan="{height}">{_token(name)}'
            f"<small>{' · '.join(filter(None, facts))}</small></td>"
        )

    rows = [
        f"<tr>{''.join(cell(*each, depth) for each in level)}</tr>"
        for depth, level in enumerate(levels)
    ]
    return _table("tree", "Merge tree", rows, is_right_to_left(label(piece.data)))


def _steps(piece: Piece, chosen_bytes: range = range(0), look: str = "") -> str:
    """List the steps, and give that look to those within `chosen_bytes`."""
    steps = piece.steps
    own = {n for n, merge in enumerate(piece.merges) if merge.offset in chosen_bytes}
    if chosen_bytes and len(steps) > FEW_STEPS:
        shown, whose = own, "of other tokens"
    else:
        shown, whose = set(range(SHOWN_STEPS)), "which bpe explain lists"
    direction = _dir(is_right_to_left(label(piece.data)))
    rows = ["<tr><th>Step</th><th>Parts</th><th>Candidate pairs and their ranks</th></tr>"]
    for is_shown, numbers in groupby(range(len(steps)), shown.__contains__):
        if not is_shown:
            rows.append(f'<tr><td colspan="3"><i>… {len([*numbers])} more, {whose}</i></td></tr>')
            continue
        for n in numbers:
            view = wording.view(piece, steps[n])
            parts = "".join(_token(name, "part won" if won else "part") for name, won in view.parts)
            rows.append(
                f'<tr><td class="{look if n in own else ""}">{n + 1}</td>'
                f'<td><span class="parts"{direction}>{parts}</span></td>'
                f"<td>{_pairs(view.candidates)}<small>{view.remark}</small></td></tr>"
            )
    key = _remark("The marked steps make the chosen token.") if own else ""
    return key + _table("steps", "Steps", rows)


def training_step(step: LearnedToken) -> str:
    text = ""
    for parts, count in step.pieces:
        looks = ["part won" if part == step.token else "part" for part in parts]
        row = "".join(map(_token, labels(parts), looks))
        direction = _dir(is_right_to_left(label(b"".join(parts))))
        times = f"<small>×{count:,}</small>" if count > 1 else ""
        text += f'<span class="piece"><span class="parts"{direction}>{row}</span>{times}</span>'
    tie = f"<small>{wording.tie(step.tie)}</small>" if step.tie else ""
    rows = [
        f"<tr><th>Token {step.id}</th><td>{_merge(step)}</td></tr>",
        f"<tr><th>Top pairs</th><td>{_pairs(wording.top_pairs(step))}{tie}</td></tr>",
        f"<tr><th>Text</th><td>{text}{'…' if step.has_more_pieces else ''}</td></tr>",
    ]
    return _table("steps", "Training step", rows)


def contest(step: LearnedToken, saved: int) -> str:
    """Draw the pairs that led the count, and say what the counts alone do not."""
    remarks = [wording.tie(step.tie)] if step.tie else []
    if saved < step.winner.occurrences:
        remarks.append(wording.overlap(step, saved))
    return f"<p>{_pairs(wording.top_pairs(step))}</p>{_remark(' '.join(remarks))}"


def merges(steps: Iterable[LearnedToken]) -> str:
    rows = [
        f"<tr><td>{step.id}</td><td>{_merge(step)}</td>"
        f"<td>{'<small>a tie</small> ' if step.tie else ''}{step.winner.occurrences:,}</td></tr>"
        for step in steps
    ]
    heading = "<tr><th>Id</th><th>Pair and new token</th><th>Count</th></tr>"
    return _table("steps", "Merges", [heading, *rows])


def _merge(step: LearnedToken) -> str:
    halves = _halves(label(step.winner.left), label(step.winner.right), "part")
    return f"{halves} → {_token(label(step.token), 'part won')}"


def _pairs(pairs: Iterable[wording.PairView]) -> str:
    """Draw pairs with a number each. The first is the winner."""
    return "".join(
        f'<span class="pair{"" if place else " won"}">{_halves(left, right)} '
        f"<small>{score}</small></span>"
        for place, (left, right, score) in enumerate(pairs)
    )


def _halves(left: Label, right: Label, look: str = "") -> str:
    direction = _dir(is_right_to_left(left + right))
    halves = f"{_token(left, look)}<i>+</i>{_token(right, look)}"
    return f'<span class="parts"{direction}>{halves}</span>'


def _coloured(parts: Sequence[bytes]) -> str:
    return "".join(_in_reading_order(parts, [""] * len(parts), line_break=""))


def _token(name: Label, look: str = "") -> str:
    return f'<span class="token {look}"{_dir(is_right_to_left(name))}>{_spell(name)}</span>'


def _dir(is_reversed: bool) -> str:
    return ' dir="rtl"' if is_reversed else ""


@lru_cache(2**14)
def _spell(name: Label) -> str:
    """Users' text enters the HTML here and nowhere else."""
    forms = {"text": "{}", "mark": "<i>{}</i>", "code": "<u>{}</u>"}
    spelled = ""
    for kind, text, character in name:
        if character:
            spelled += f"{escape(character)}<sub>{text}</sub>"
        else:
            spelled += forms[kind].format(escape(text))
    return spelled


def _table(look: str, name: str, rows: Iterable[str], is_reversed: bool = False) -> str:
    table = f'<table class="{look}" aria-label="{name}"{_dir(is_reversed)}>{"".join(rows)}</table>'
    return f'<div class="wide">{table}</div>'


def _remark(text: str) -> str:
    return f"<p><small>{text}</small></p>"
