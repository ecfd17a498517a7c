"""Drawing on a terminal. Where colour is missing, bars stand between the tokens."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain

import regex
from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style

from bpe.display import wording
from bpe.display.labels import SEPARATOR, Label, label, labels
from bpe.views.explanation import Node, Piece
from bpe.views.tokens import Token
from bpe.views.training_steps import LearnedToken

# Both colours are set, so tokens read the same on a light and on a dark terminal.
COLOURS = [Style.parse(f"color(16) on color({n})") for n in (153, 223, 157, 218, 183)]
FAINT_ON_COLOUR = Style(color="color(240)")
PLAIN, BOLD, DIM = Style(), Style(bold=True), Style(dim=True)
BAR = Segment(SEPARATOR, DIM)
# rich gives a skin tone no width, but one that has no emoji to join is drawn as a wide square.
LONE_SKIN_TONE = regex.compile(r"(?<!\p{Emoji_Modifier_Base})\p{Emoji_Modifier}")

Phrase = list[Segment]  # stays on one line


def print_tokens(console: Console, tokens: Sequence[Token], ids: bool = False) -> None:
    """Print tokens in turns of colour. With `ids`, each has its id below it."""
    coloured = _has_colour(console)
    gap = BAR if not coloured else Segment(" " if ids else "")
    line: list[Phrase] = []
    below: list[Phrase] = []
    used, room = 0, console.width  # rich asks the system each time

    def flush() -> None:
        _print(console, [_joined(row, gap) for row in (line, below) if row])
        line.clear()
        below.clear()

    for number, (token, name) in enumerate(
        zip(tokens, labels([token.bytes for token in tokens]), strict=True)
    ):
        style = COLOURS[number % len(COLOURS)] if coloured else PLAIN
        phrase = _phrase(name, style)
        width = max(_width(phrase), len(str(token.id)) if ids else 0)
        if used + width > room:
            flush()
            used = 0
        line.append(_padded(phrase, width, style))
        if ids:
            below.append([Segment(str(token.id).ljust(width))])
        used += width + len(gap.text)
        if token.bytes.endswith(b"\n"):
            used = room + 1
    flush()


def print_explanation(console: Console, pieces: Sequence[Piece]) -> None:
    """Print the pieces, then the steps and the merge trees of each distinct one."""
    all_pieces = _flow(console, _parts(console, [piece.text.encode() for piece in pieces]), gap="")
    _print(console, [[Segment(wording.totals(pieces), BOLD)], *all_pieces])
    first_numbers: dict[tuple[str, str], int] = {}
    for number, piece in enumerate(pieces, 1):
        heading = [Segment(f"Piece {number}  ", BOLD)]
        ids = [[Segment(f" {word}", BOLD)] for word in ["→", *piece.ids]]
        lines = [[], *_flow(console, [*_parts(console, piece.tokens), *ids], heading, gap="")]
        first = first_numbers.setdefault((piece.text, piece.rule), number)
        if first < number:
            lines += _sentence(console, f"The same as piece {first}.")
        else:
            lines += _sentence(console, wording.verdict(piece))
            lines += _step_lines(console, piece)
            if any(tree.children for tree in piece.token_trees):
                lines += [[], *_tree_lines(console, piece)]
        _print(console, lines)


def _step_lines(console: Console, piece: Piece) -> Iterator[Phrase]:
    views = [wording.view(piece, step) for step in piece.steps]
    highlight = _highlight(console)
    rows = [
        _barred([_phrase(name, highlight if won else PLAIN) for name, won in view.parts])
        for view in views
    ]
    column = max((_width(chain(*row)) for row in rows), default=0)
    fits_beside = column <= min(console.width, 100) // 3
    for number, (view, row) in enumerate(zip(views, rows, strict=True), 1):
        lead = [Segment(f"  step {number:<{len(str(len(views)))}}  ", DIM)]
        if fits_beside:  # the candidates go on the line of the parts
            lead += _padded(list(chain(*row)), column + 2)
        else:
            yield from _flow(console, row, lead, gap="")
            lead = [Segment(" " * _width(lead))]
        winner, *others = map(_pair, view.candidates)
        phrases = [_styled([*winner, Segment(" wins")], BOLD), *others]
        remark = [[Segment(view.remark, DIM)]] if view.remark else []
        yield from _flow(console, phrases + remark, lead)


def _tree_lines(console: Console, piece: Piece) -> Iterator[Phrase]:
    data = piece.data
    for number, tree in enumerate(piece.token_trees):
        root_style = _highlight(console, number)
        waiting: list[tuple[Node, str, str]] = [(tree, "  ", "  ")]
        while waiting:
            node, branch, trunk = waiting.pop()
            name = label(data, node.offset, node.offset + len(node.bytes))
            facts = "  no id" if node.id is None else f"  id {node.id}"
            facts += f", {origin}" if (origin := wording.origin(piece, node)) else ""
            style = root_style if node is tree else PLAIN
            yield [Segment(branch, DIM), *_phrase(name, style), Segment(facts, DIM)]
            for child in reversed(node.children):
                fork, below = ("└─ ", "   ") if child is node.children[-1] else ("├─ ", "│  ")
                waiting.append((child, trunk + fork, trunk + below))


def print_step(console: Console, step: LearnedToken) -> None:
    """Print one merge of training: the winner, the top pairs, any tie, and the text afterwards."""
    highlight = _highlight(console)
    pairs = wording.top_pairs(step)
    merged = _pair(pairs[0]._replace(score="→ "))
    heading = [Segment(f"Token {step.id}  ", BOLD)]
    lines = [[*heading, *merged, *_phrase(label(step.token), highlight)]]
    winner, *others = map(_pair, pairs)
    lines += _flow(console, [_styled(winner, BOLD), *others], [Segment("  pairs  ", DIM)])
    if step.tie:
        lines += _sentence(console, wording.tie(step.tie), indent=9)
    phrases: list[Phrase] = []
    for parts, count in step.pieces:
        styles = [highlight if part == step.token else PLAIN for part in parts]
        row = _barred(list(map(_phrase, labels(parts), styles)))
        row[-1].append(Segment(f" ×{count:,}  " if count > 1 else "  ", DIM))
        whole = list(chain(*row))
        phrases += [whole] if _width(whole) < console.width // 2 else row
    if step.has_more_pieces:
        phrases.append(_phrase(wording.ELLIPSIS))
    lines += _flow(console, phrases, [Segment("  text   ", DIM)], gap="")
    _print(console, [*lines, []])


def _has_colour(console: Console) -> bool:
    # With 16 colours, all of ours would come out as the same white.
    return console.color_system in ("256", "truecolor") and not console.no_color


def _highlight(console: Console, colour: int = 1) -> Style:
    return COLOURS[colour % len(COLOURS)] if _has_colour(console) else BOLD


def _phrase(name: Label, style: Style = PLAIN) -> Phrase:
    faint = style + FAINT_ON_COLOUR if style.bgcolor else style
    phrase = []
    for run in name:
        if run.character:
            phrase.append(Segment(run.character, style))
        text = str(run).removeprefix(run.character)
        phrase.append(Segment(text, style if run.kind == "text" else faint))
    return phrase


def _parts(console: Console, parts: Sequence[bytes]) -> list[Phrase]:
    if not _has_colour(console):
        return _barred([_phrase(name) for name in labels(parts)])
    return [_phrase(name, COLOURS[n % len(COLOURS)]) for n, name in enumerate(labels(parts))]


def _pair(pair: wording.PairView) -> Phrase:
    return [*_phrase(pair.left), Segment("+", DIM), *_phrase(pair.right), Segment(f" {pair.score}")]


def _barred(phrases: list[Phrase]) -> list[Phrase]:
    return [[*phrase, BAR] for phrase in phrases[:-1]] + phrases[-1:]


def _joined(phrases: list[Phrase], gap: Segment) -> Phrase:
    return [segment for phrase in phrases for segment in (gap, *phrase)][1:]


def _styled(phrase: Phrase, style: Style) -> Phrase:
    return list(Segment.apply_style(phrase, style))


def _padded(phrase: Phrase, width: int, style: Style = PLAIN) -> Phrase:
    return [*phrase, Segment(" " * (width - _width(phrase)), style)]


def _width(phrase: Iterable[Segment]) -> int:
    return sum(_cells(segment.text) for segment in phrase)


@lru_cache(2**14)
def _cells(text: str) -> int:
    return cell_len(LONE_SKIN_TONE.sub("  ", text))


def _sentence(console: Console, text: str, indent: int = 2) -> Iterator[Phrase]:
    return _flow(console, [[Segment(word)] for word in text.split()], [Segment(" " * indent)], " ")


def _flow(
    console: Console, phrases: Iterable[Phrase], lead: Sequence[Segment] = (), gap: str = "  "
) -> Iterator[Phrase]:
    """Yield lines of the phrases. `lead` starts the first, and the others are indented as far."""
    indent = used = _width(lead)
    line, room = list(lead), console.width
    for phrase in phrases:
        width = _width(phrase)
        if used > indent and used + len(gap) + width > room:
            yield line
            line, used = [Segment(" " * indent)], indent
        space = gap if used > indent else ""
        line += [Segment(space), *phrase]
        used += len(space) + width
    yield line


def _print(console: Console, lines: Iterable[Phrase]) -> None:
    """Give it many lines at once, since each call of rich is slow."""
    segments: list[Segment] = []
    for line in lines:
        line = list(Segment.simplify(segment for segment in line if segment.text))
        if line and not (line[-1].style and line[-1].style.bgcolor):
            line[-1] = Segment(line[-1].text.rstrip(" "), line[-1].style)
        segments += [*line, Segment.line()]
    console.print(Segments(segments), crop=False)
