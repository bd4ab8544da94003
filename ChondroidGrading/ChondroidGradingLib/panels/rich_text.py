"""The little HTML that Qt's labels can draw. Every function that takes text escapes it."""

import re
from collections.abc import Iterable
from html import escape

# Background and ink are set together, so that they read in Slicer's light and dark styles alike.
ALERT = ("#fde3e0", "#7a1810")
CAUTION = ("#fff2cc", "#5c4400")
CALM = ("#e1eefa", "#12395c")
GOOD = ("#e0f3e4", "#14501f")
# The track is translucent: a pale one would read as a full bar in the dark style.
_BAR, _FAINT_BAR, _TRACK = "#2a76b8", "#9db8cf", "#30808080"


def text(plain: str) -> str:
    return escape(plain).replace("\n", "<br>")


def message(plain: str) -> str:
    """Lines that are spaced into columns, as a summary's table is, keep their spacing."""
    spaced = '<tt style="white-space:pre-wrap">{}</tt>'
    lines = plain.split("\n")
    return "<br>".join(spaced.format(text(line)) if "  " in line else text(line) for line in lines)


def with_places_linked(html: str, ink: str) -> str:
    """Each R,A,S position becomes a link to itself."""
    return re.sub(r"(?:-?\d+\.\d,){2}-?\d+\.\d\b", rf'<a style="color:{ink}" href="\g<0>">\g<0></a>', html)


def bold(plain: str) -> str:
    return f"<b>{text(plain)}</b>"


def link(plain: str, target: str) -> str:
    return f'<a href="{escape(target)}">{text(plain)}</a>'


def paragraph(html: str) -> str:
    return f'<p style="margin-top:3px; margin-bottom:0">{html}</p>'


def paragraphs(lines: Iterable[str]) -> str:
    return "".join(paragraph(text(line)) for line in lines)


def heading(plain: str) -> str:
    return f'<p style="margin-top:10px; margin-bottom:0">{bold(plain)}</p>'


def small(plain: str) -> str:
    return paragraph(f"<small>{text(plain)}</small>")


def box(html: str, colours: tuple[str, str]) -> str:
    cell = f'<td bgcolor="{colours[0]}" style="color:{colours[1]}">{html}</td>'
    return (
        f'<table width="100%" cellspacing="0" cellpadding="6" style="margin-top:4px"><tr>{cell}</tr></table>'
    )


def boxes(lines: Iterable[str], colours: tuple[str, str]) -> str:
    return "".join(box(text(line), colours) for line in lines)


def table(rows: Iterable[Iterable[str]], widths: Iterable[int]) -> str:
    """Cells are HTML, and widths are percentages."""
    shares = list(widths)
    cells = (
        "".join(f'<td width="{share}%">{cell}</td>' for share, cell in zip(shares, row, strict=True))
        for row in rows
    )
    body = "".join(f"<tr>{row}</tr>" for row in cells)
    return f'<table width="100%" cellspacing="0" cellpadding="2" style="margin-top:3px">{body}</table>'


def bar(share: float, strong: bool) -> str:
    filled = min(max(round(100 * share), 1), 99)
    parts = ((filled, _BAR if strong else _FAINT_BAR), (100 - filled, _TRACK))
    cells = "".join(f'<td width="{width}%" bgcolor="{colour}"></td>' for width, colour in parts)
    return f'<table width="100%" cellspacing="0" cellpadding="0"><tr>{cells}</tr></table>'
