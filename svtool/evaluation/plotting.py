"""What all plots share."""

import io

from matplotlib.figure import Figure


def new_figure(columns: int = 1, width: float = 5.2, height: float = 4.0) -> Figure:
    figure = Figure((width * columns, height), layout="constrained")
    for axes in figure.subplots(1, columns, squeeze=False)[0]:
        axes.grid(alpha=0.3)
    return figure


def literal(text: str) -> str:
    """A user's text, which Matplotlib must not read as mathematics or, in a legend, hide."""
    return ("\u200b" if text.startswith("_") else "") + text.replace("$", r"\$")


def encoded(figure: Figure, file_format: str) -> bytes:
    figure.savefig(buffer := io.BytesIO(), format=file_format, dpi=110)
    return buffer.getvalue()
