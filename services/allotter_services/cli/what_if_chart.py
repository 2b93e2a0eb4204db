"""Use and waiting over time in each run of a what-if: as lines of text, and as SVG."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from rich.cells import cell_len, set_cell_size

from allotter.times import format_time, parse_time
from allotter_services.cli.terminal import plain

Row = dict[str, Any]

_BLOCKS = "_▁▂▃▄▅▆▇█"  # the first is for none at all
_COLUMNS = 48
_MOST_TYPES = 3
_COLOURS = ("#555555", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")  # safe for the colour-blind
_LEFT, _WIDTH, _HEIGHT, _GAP, _LINE = 60, 720, 130, 60, 18


@dataclass(frozen=True)
class _Panel:
    title: str
    top: float
    unit: str
    lines: list[list[float]]  # one for each run


def _panels(runs: list[Row]) -> list[_Panel]:
    """The most used types, and the jobs that wait."""
    timelines = [run["timeline"] for run in runs]
    steps, used = len(timelines[0]["waiting"]), []
    for name in sorted({name for timeline in timelines for name in timeline["allocated_percent"]}):
        lines = [[value or 0 for value in it["allocated_percent"].get(name, [0] * steps)] for it in timelines]
        used.append(_Panel(f"{plain(name)} allocated", 100, "%", lines))
    used.sort(key=lambda panel: -max(map(sum, panel.lines)))
    waiting = [timeline["waiting"] for timeline in timelines]
    shown = [panel for panel in used[:_MOST_TYPES] if any(map(any, panel.lines))]
    return [*shown, _Panel("jobs waiting", max(1, -(-max(map(max, waiting)) // 1)), "", waiting)]


def _label(run: Row) -> str:
    return plain(run["name"]) + (f" (drops {run['dropped']:,})" if run["dropped"] else "")


def chart_lines(runs: list[Row]) -> Iterator[str]:
    labels = list(map(_label, runs))
    width = min(max(map(cell_len, labels)), 76 - _COLUMNS)
    for panel in _panels(runs):
        yield f"{panel.title}, 0 to {panel.top:,.0f}{panel.unit}"
        for label, line in zip(labels, panel.lines, strict=True):
            step = len(line) // _COLUMNS
            heights = (fmean(line[at : at + step]) / panel.top for at in range(0, len(line), step))
            blocks = "".join(_BLOCKS[min(max(round(8 * height), height > 0), 8)] for height in heights)
            yield f"  {set_cell_size(label, width)}  {blocks}"
    start, end = (runs[0]["timeline"][edge][:16] for edge in ("start", "end"))
    yield f"  {'':{width}}  {start}{end:>{_COLUMNS - len(start)}}"


def chart_svg(runs: list[Row]) -> bytes:
    panels, legend = _panels(runs), _LINE * (len(runs) + 1)
    size = {"width": str(_LEFT + _WIDTH + 70), "height": str(legend + len(panels) * (_HEIGHT + _GAP))}
    svg = Element("svg", size, xmlns="http://www.w3.org/2000/svg", style="font: 12px sans-serif")
    SubElement(svg, "title").text = "Use and waiting over time, in UTC"
    SubElement(svg, "rect", size, fill="white")
    colours = [_COLOURS[at % len(_COLOURS)] for at in range(len(runs))]
    for at, (run, colour) in enumerate(zip(runs, colours, strict=True), 1):
        _line(svg, [(_LEFT, at * _LINE - 4), (_LEFT + 20, at * _LINE - 4)], colour, 3)
        _text(svg, _LEFT + 26, at * _LINE, _label(run))
    start, end = (parse_time(runs[0]["timeline"][edge]) for edge in ("start", "end"))
    for at, panel in enumerate(panels):
        bottom = legend + at * (_HEIGHT + _GAP) + _HEIGHT + 24
        _text(svg, _LEFT, bottom - _HEIGHT - 8, panel.title).set("font-weight", "bold")
        for part in (0, 0.5, 1):
            y = bottom - part * _HEIGHT
            _line(svg, [(_LEFT, y), (_LEFT + _WIDTH, y)], "#dddddd", 1)
            _text(svg, _LEFT - 6, y + 4, f"{part * panel.top:,g}{panel.unit}", "end")
        for quarter in range(5):
            time = format_time(start + (end - start) * quarter // 4)
            _text(svg, _LEFT + _WIDTH * quarter / 4, bottom + 16, time[:16].replace("T", " "), "middle")
        for values, colour in zip(panel.lines, colours, strict=True):
            step, heights = _WIDTH / len(values), (bottom - _HEIGHT * min(value / panel.top, 1) for value in values)
            _line(svg, [(_LEFT + step * (number + 0.5), y) for number, y in enumerate(heights)], colour, 1.5)
    return bytes(tostring(svg, encoding="utf-8"))


def _line(svg: Element, points: list[tuple[float, float]], colour: str, width: float) -> None:
    written = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    SubElement(svg, "polyline", {"stroke-width": str(width)}, points=written, stroke=colour, fill="none")


def _text(svg: Element, x: float, y: float, text: str, anchor: str = "start") -> Element:
    element = SubElement(svg, "text", {"text-anchor": anchor}, x=f"{x:.1f}", y=f"{y:.1f}")
    element.text = text
    return element
