"""Charts, as the JSON of a Plotly figure that `charts.js` draws."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from html import escape
from itertools import pairwise
from typing import Any, ClassVar, Literal

from bot.render.figures import date_and_time, duration
from bot.render.html import safe_url
from bot.render.text import plain

Json = dict[str, Any]
# From this time until the next one's: the least and the most seconds, if they are known.
UsualRange = tuple[datetime, tuple[float, float] | None]
RunKind = Literal["branch", "pull request", "failed", "cancelled", "flagged"]

RUN_MARKERS: dict[RunKind, Json] = {
    "pull request": {"color": "var(--grey)", "size": 5},
    "cancelled": {"color": "var(--grey)", "size": 6, "symbol": "circle-open"},
    "branch": {"color": "var(--blue)", "size": 6},
    "failed": {"color": "var(--red)", "size": 7, "symbol": "x"},
    "flagged": {"color": "var(--red)", "size": 9, "symbol": "diamond"},
}
DAY_MILLISECONDS = 86_400_000


@dataclass(frozen=True, slots=True)
class Chart:
    macro: ClassVar[str] = "chart"
    title: str
    traces: Sequence[Json]
    layout: Json
    note: str = ""
    is_tall: bool = False

    @property
    def figure(self) -> Json:
        return {"data": self.traces, "layout": self.layout}

    @property
    def legend(self) -> list[Json]:
        """It is written in HTML, which wraps on a phone where Plotly's would cover the chart."""
        return [trace["meta"] for trace in self.traces if "meta" in trace]


@dataclass(frozen=True, slots=True, kw_only=True)
class RunPoint:
    time: datetime
    seconds: float
    kind: RunKind
    url: str
    label: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class ShiftMark:
    time: datetime
    label: str
    url: str = ""
    slower: bool = True


@dataclass(frozen=True, slots=True)
class Unit:
    """On the axis, values are divided by `size` and stand between a prefix and a suffix."""

    size: float = 1
    prefix: str = ""
    suffix: str = ""
    describe: Callable[[float], str] = duration  # under the pointer

    def axis(self) -> Json:
        return {"tickprefix": self.prefix, "ticksuffix": self.suffix}


def choose_time_unit(longest_seconds: float) -> Unit:
    if longest_seconds >= 3 * 3600:
        return Unit(3600, suffix="h")
    return Unit(60, suffix="m") if longest_seconds >= 180 else Unit(suffix="s")


def chart_runs(
    title: str,
    points: Sequence[RunPoint],
    span: tuple[datetime, datetime],
    *,
    usual_ranges: Sequence[UsualRange] = (),
    thresholds: Sequence[tuple[datetime, float]] = (),
    shifts: Sequence[ShiftMark] = (),
    note: str = "",
    is_tall: bool = False,
) -> Chart:
    """Each run as a point that links to GitHub. A range or a threshold holds from its time until the next one's."""
    longest = max((point.seconds for point in points), default=0)
    unit = choose_time_unit(longest)

    traces = []
    if any(usual for _, usual in usual_ranges):
        traces.append(_trace_ranges(usual_ranges, span[1], unit))
    if thresholds:
        traces.append(_trace_thresholds([*thresholds, (span[1], thresholds[-1][1])], unit))
    for kind in RUN_MARKERS:
        if chosen := [point for point in points if point.kind == kind]:
            traces.append(_trace_points(kind, chosen, unit))

    margin = (span[1] - span[0]) / 100
    y_axis = unit.axis() | {"autorangeoptions": {"include": longest / 2 / unit.size}}  # so that noise looks small
    layout = lay_out_axes([format_time(span[0] - margin), format_time(span[1] + margin)], y_axis, "closest")
    return Chart(title, traces, layout | _mark_shifts(shifts), note, is_tall)


def _trace_ranges(ranges: Sequence[UsualRange], end: datetime, unit: Unit) -> Json:
    """One rectangle for each range, so that the band has a gap where none is known."""
    xs: list[str | None] = []
    ys: list[float | None] = []
    for (since, usual), (until, _) in pairwise([*ranges, (end, None)]):
        if usual:
            low, high = (round(seconds / unit.size, 3) for seconds in usual)
            xs += [*map(format_time, (since, until, until, since)), None]
            ys += [low, low, high, high, None]
    band = {"mode": "none", "fill": "toself", "fillcolor": "var(--band)", "hoverinfo": "skip"}
    return band | {"x": xs, "y": ys, "meta": legend_entry("usual range", "var(--band)")}


def _trace_thresholds(thresholds: Sequence[tuple[datetime, float]], unit: Unit) -> Json:
    return {
        "x": [format_time(time) for time, _ in thresholds],
        "y": [round(seconds / unit.size, 3) for _, seconds in thresholds],
        "mode": "lines",
        "line": {"shape": "hv", "width": 1, "dash": "dot", "color": "var(--red)"},
        "hoverinfo": "skip",
        "meta": legend_entry("threshold", "var(--red)", "lines"),
    }


def _trace_points(kind: RunKind, points: Sequence[RunPoint], unit: Unit) -> Json:
    return {
        "x": [format_time(point.time) for point in points],
        "y": [round(point.seconds / unit.size, 3) for point in points],
        "customdata": [safe_url(point.url) for point in points],
        "text": [
            f"<b>{duration(point.seconds)}</b> {escape_label(point.label)}<br>{date_and_time(point.time)}"
            for point in points
        ],
        "hoverinfo": "text",
        "mode": "markers",
        "marker": RUN_MARKERS[kind],
        "meta": legend_entry(kind, RUN_MARKERS[kind]["color"], RUN_MARKERS[kind].get("symbol", "circle")),
    }


def _mark_shifts(shifts: Sequence[ShiftMark]) -> Json:
    shapes, annotations = [], []
    for shift in shifts:
        time, colour = format_time(shift.time), "var(--red)" if shift.slower else "var(--green)"
        label, url = escape_label(shift.label), escape(safe_url(shift.url))
        line = {"color": colour, "width": 1, "dash": "dash"}
        shapes.append({"type": "line", "x0": time, "x1": time, "yref": "paper", "y0": 0, "y1": 1, "line": line})
        annotations.append(
            {
                "text": f'<a href="{url}" target="_self" style="fill:inherit">{label}</a>' if url else label,
                "x": time,
                "yref": "paper",
                "y": 1,
                "yanchor": "bottom",
                "showarrow": False,
                "font": {"color": colour, "size": 12},
            }
        )
    return {"shapes": shapes, "annotations": annotations}


def lay_out_axes(x_range: Sequence[str], y_axis: Json, hover_mode: str) -> Json:
    axis = {"automargin": True, "zeroline": False, "gridcolor": "var(--grid)", "ticklabelstandoff": 6}
    day_labels = [{"dtickrange": [DAY_MILLISECONDS, "M1"], "value": "%-d %b"}]
    x_axis = {"type": "date", "range": x_range, "showgrid": False, "tickangle": 0}
    return {
        "margin": {"l": 8, "r": 8, "t": 20, "b": 8},
        "paper_bgcolor": "var(--panel)",
        "plot_bgcolor": "var(--panel)",
        "font": {"color": "var(--muted)", "size": 11},
        "showlegend": False,
        "hovermode": hover_mode,
        "hoverlabel": {"bgcolor": "var(--panel)", "bordercolor": "var(--line)", "font": {"color": "var(--text)"}},
        "xaxis": axis | x_axis | {"tickformatstops": day_labels, "hoverformat": "%a %-d %b %Y", "showspikes": False},
        "yaxis": axis | y_axis | {"nticks": 6, "fixedrange": True},
    }


def legend_entry(name: str, colour: str, shape: str = "bars") -> Json:
    return {"name": name, "colour": colour, "shape": shape}


def escape_label(untrusted: str) -> str:
    """Plotly reads some HTML in its labels, links included."""
    return escape(plain(untrusted), quote=False)


def format_time(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S}"
