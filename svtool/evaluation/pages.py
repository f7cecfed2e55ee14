"""The parts of a self-contained HTML page. Every text that they are given is escaped."""

import base64
from collections.abc import Callable, Iterable, Sequence
from html import escape

from matplotlib.axes import Axes

from svtool.evaluation.plotting import encoded, new_figure

STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem; }
table { border-collapse: collapse; margin-bottom: 1rem; }
th, td { border-bottom: 1px solid #ccc; padding: .25rem .8rem .25rem 0; text-align: left; vertical-align: top; }
td, p { overflow-wrap: anywhere; }
td:first-child { overflow-wrap: normal; }
.grid { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(24rem, 100%), 1fr)); gap: 1rem 2rem; }
figure { margin: 0; } img { max-width: 100%; } figcaption { color: #444; }
figure, table { break-inside: avoid; } h2, h3 { break-after: avoid; }
"""
USELESS_CLLR = 1  # that of a system which always answers with a ratio of 1


def document(title: str, parts: Iterable[str]) -> str:
    """A whole page, from the HTML of its parts. It can run no script and load nothing."""
    body = "\n".join(parts)
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{escape(title)}</title><style>{STYLE}</style></head><body>
<h1>{escape(title)}</h1>
{body}
</body></html>
"""


def heading(text: str, level: int = 2) -> str:
    return f"<h{level}>{escape(text)}</h{level}>"


def paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def notice(text: str) -> str:
    """A paragraph that must not be missed."""
    return f"<p><strong>{escape(text)}</strong></p>"


def cllr_notices(cllr: float) -> list[str]:
    """A notice if the ratios do worse than none."""
    if cllr <= USELESS_CLLR:
        return []
    return [
        notice(
            f"Cllr is {cllr:.2f}, which is above 1: as likelihood ratios, these scores mislead more "
            "than they inform. Calibrate them in these conditions before reporting one."
        )
    ]


def grid(cells: Iterable[str]) -> str:
    """Some HTML, side by side where the page is wide enough."""
    return '<div class="grid">' + "".join(f"<div>{cell}</div>" for cell in cells) + "</div>"


def figure(title: str, explanation: str, draw: Callable[[Axes], None]) -> str:
    """A captioned plot. Its image is embedded, so that the page needs no other file."""
    plot = new_figure(height=4.6)
    draw(plot.axes[0])
    png = base64.b64encode(encoded(plot, "png")).decode()
    image = f'<img alt="{escape(title)}" src="data:image/png;base64,{png}">'
    return f"<figure>{image}<figcaption>{escape(f'{title}. {explanation}')}</figcaption></figure>"


def table(rows: Iterable[Sequence[object]], titles: Sequence[str] = ()) -> str:
    lines = [_table_row("td", row) for row in rows]
    if titles:
        lines.insert(0, _table_row("th", titles))
    return "<table>" + "".join(lines) + "</table>"


def _table_row(tag: str, cells: Sequence[object]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"
