"""A dot chart as SVG: a line for each group, and on it a dot for each series."""

import math
from collections.abc import Callable, Iterator
from html import escape

_WIDTH, _LEFT, _RIGHT, _TOP, _LINE_HEIGHT = 760, 120, 720, 76, 46
_COLOURS = ("#8c959f", "#d97706", "#0969da")
_LEGEND_SPACING = 190


def dot_chart(title: str, series: dict[str, dict[str, float]], credit: str) -> str:
    """`series` maps each of up to three names to its value for each group."""
    values = [value for by_group in series.values() for value in by_group.values()]
    low, high = math.floor(min(values) - 0.5), math.ceil(max(values) + 0.5)
    groups = list(next(iter(series.values())))
    bottom = _TOP + _LINE_HEIGHT * len(groups)
    lines = {group: _TOP + _LINE_HEIGHT * (at + 0.5) for at, group in enumerate(groups)}

    def x_of(value: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * (value - low) / (high - low), 1)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {bottom + 56}" width="{_WIDTH}" role="img"'
        ' font-family="sans-serif" font-size="13" fill="#1f2328">',
        f"<title>{escape(title)}</title>",
        '<rect width="100%" height="100%" fill="white"/>',
        _text(16, 28, title, 'font-size="16" font-weight="bold"'),
        _text(16, bottom + 44, credit, 'font-size="11"'),
    ]
    for tick in range(low, high + 1):
        parts.append(f'<path d="M{x_of(tick)} {_TOP}V{bottom}" stroke="#eaeef2"/>')
        parts.append(_text(x_of(tick), bottom + 18, str(tick), 'text-anchor="middle"'))
    for group, y in lines.items():
        parts += [_text(16, y + 4, group), f'<path d="M{_LEFT} {y}H{_RIGHT}" stroke="#d0d7de"/>']
    for at, (name, by_group) in enumerate(series.items()):
        parts += _series(at, name, by_group, x_of, lines)
    return "\n".join([*parts, "</svg>", ""])


def _series(
    at: int, name: str, by_group: dict[str, float], x_of: Callable[[float], float], lines: dict[str, float]
) -> Iterator[str]:
    colour, legend = _COLOURS[at], _LEFT + at * _LEGEND_SPACING
    yield _dot(legend, 54, colour) + _text(legend + 12, 58, name)
    for group, value in by_group.items():
        x, y = x_of(value), lines[group]
        # Neighbouring series may be close, so their labels take turns above and below the line.
        label = _text(
            x, y + (18 if at % 2 else -10), f"{value:.2f}", f'text-anchor="middle" font-size="11" fill="{colour}"'
        )
        yield _dot(x, y, colour) + label


def _dot(x: float, y: float, colour: str) -> str:
    return f'<circle cx="{x}" cy="{y}" r="6" fill="{colour}"/>'


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x}" y="{y}" {attributes}>{escape(text, quote=False)}</text>'
