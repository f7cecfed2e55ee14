"""What all plots share."""

import io

from matplotlib.figure import Figure

DOTS_PER_INCH = 110
ZERO_WIDTH_SPACE = "\u200b"


def new_figure(columns: int = 1, width: float = 5.2, height: float = 4.0) -> Figure:
    """A figure with a row of `columns` gridded axes, each `width` by `height` inches."""
    figure = Figure((width * columns, height), layout="constrained")
    figure.subplots(1, columns)
    for axes in figure.axes:
        axes.grid(alpha=0.3)
    return figure


def literal(text: str) -> str:
    """A user's text, escaped so that Matplotlib shows it as it is written."""
    if text.startswith("_"):  # a legend would leave it out
        text = ZERO_WIDTH_SPACE + text
    return text.replace("$", r"\$")  # a dollar would start mathematics


def encoded(figure: Figure, file_format: str, creator: str = "svtool") -> bytes:
    """The figure as the bytes of a file. `file_format` is `png`, `pdf` or `svg`."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format=file_format, dpi=DOTS_PER_INCH, metadata={"Creator": creator})
    return buffer.getvalue()
