"""Compression against vocabulary size, to help pick a size."""

import re
from pathlib import Path

from bpe.base.claims import AnyPath
from bpe.base.extras import needs_extra
from bpe.base.writing import check_output, replacing
from bpe.training.summary import Summary

with needs_extra("plot", "Plotting"):
    from matplotlib.backend_bases import FigureCanvasBase
    from matplotlib.figure import Figure
    from matplotlib.font_manager import fontManager

_CJK_FONT = re.compile("CJK|Hiragino Sans|Yu Gothic|YaHei|WenQuanYi|IPA.*Gothic")


def check_plot_path(name: AnyPath) -> Path:
    path = check_output(name)
    # pgf needs LaTeX, whose absence would show only after the training.
    if path.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes().keys() - {"pgf"}:
        raise ValueError(f"cannot tell the picture format of {path}; end it in .png, .svg or .pdf")
    return path


def draw(summary: Summary, path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    texts = [("training text", summary), *summary.held_out.items()]
    for _, text in texts:
        style = "k:" if text is summary and summary.held_out else "-"
        axes.plot(text.sizes, [text.text_bytes / tokens for tokens in text.curve], style)
    legend = axes.legend(axes.lines, [name for name, _ in texts], prop={"family": _fonts()})
    for label in legend.get_texts():
        label.set_parse_math(False)  # a file's name may hold a $
    axes.set(xlabel="vocabulary size", ylabel="bytes per token")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.grid(alpha=0.3)
    save(figure, path)


def _fonts() -> list[str]:
    """Matplotlib's own font has no Japanese or Chinese, so the system's come after it."""
    names = {font.name for font in fontManager.ttflist}
    return ["sans-serif", *sorted(filter(_CJK_FONT.search, names))]


def save(figure: Figure, path: Path) -> None:
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=150)
