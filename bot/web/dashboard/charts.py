"""The dashboard's own charts: a value for each day, a timeline, and where a slower job's time went."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from bot.model.explanation import Explanation
from bot.model.period import Period
from bot.render.figures import duration
from bot.render.html import safe_url
from bot.render.html.charts import (
    DAY_MILLISECONDS,
    Chart,
    Json,
    Unit,
    choose_time_unit,
    escape_label,
    format_time,
    lay_out_axes,
    legend_entry,
)
from bot.render.text import plain, shortened
from bot.web.dashboard.tables import format_dollars, format_share

PALETTE = ("blue", "amber", "teal", "purple", "pink", "green", "grey")
ROW_LABEL_LIMIT = 26
LEGEND_LIMIT = 40
DOLLARS, PERCENT = Unit(prefix="$", describe=format_dollars), Unit(0.01, suffix="%", describe=format_share)


@dataclass(frozen=True, slots=True)
class DailySeries:
    name: str
    values: Mapping[date, float]
    colour: str = ""  # one of the stylesheet's; by default the next of the palette


def chart_days(
    title: str,
    series: Sequence[DailySeries],
    period: Period,
    unit: Unit,
    *,
    stacked: bool = False,
    note: str = "",
) -> Chart:
    """A value for each day, as stacked bars or as lines."""
    traces = []
    for index, one in enumerate(one for one in series if one.values):
        colour, days = f"var(--{one.colour or PALETTE[index % len(PALETTE)]})", sorted(one.values)
        lines = {"mode": "lines+markers", "line": {"color": colour, "width": 1.5}, "marker": {"size": 3.5}}
        bars = {
            "type": "bar",
            "marker": {"color": colour, "opacity": 0.85, "line": {"width": 0}},
            "width": 0.78 * DAY_MILLISECONDS,
        }
        name = shortened(plain(one.name), LEGEND_LIMIT)
        traces.append(
            (bars if stacked else lines)
            | {
                "x": [day.isoformat() for day in days],
                "y": [round(one.values[day] / unit.size, 3) for day in days],
                "hovertext": [f"{escape_label(name)}: {unit.describe(one.values[day])}" for day in days],
                "hovertemplate": "%{hovertext}<extra></extra>",
                "meta": legend_entry(name, colour, "bars" if stacked else "lines"),
            }
        )
    x_range = [format_time(time - timedelta(hours=12)) for time in (period.start, period.end)]  # days are centred
    y_axis = unit.axis() | {"rangemode": "tozero"}
    layout = lay_out_axes(x_range, y_axis, "x unified")
    return Chart(title, traces, layout | {"barmode": "stack"}, note)


def chart_stacked_time(
    title: str, parts: Mapping[str, Mapping[date, float]], period: Period, *, note: str = ""
) -> Chart:
    """Seconds by name and day. The parts with the most keep their order and get a colour; the rest are summed."""
    ranked = sorted(parts, key=lambda name: -sum(parts[name].values()))
    named = ranked if len(ranked) <= len(PALETTE) else ranked[: len(PALETTE) - 1]
    rest: dict[date, float] = {}
    for name in ranked[len(named) :]:
        for day, seconds in parts[name].items():
            rest[day] = rest.get(day, 0) + seconds
    colours = dict(zip(named, PALETTE, strict=False))
    series = [DailySeries(name, values, colours[name]) for name, values in parts.items() if name in colours]
    series.append(DailySeries(f"{len(ranked) - len(named)} others", rest, "grey"))
    longest = max((seconds for one in series for seconds in one.values.values()), default=0)
    return chart_days(title, series, period, choose_time_unit(longest), stacked=True, note=note)


def chart_explanation(found: Explanation) -> Chart:
    """Two bars, the usual run's and the slower one's, with a part for each step."""
    unit = choose_time_unit(sum(step.seconds for step in found.steps))
    ranked = sorted(found.steps, key=lambda step: -max(step.seconds, step.usual_seconds))
    colours = {step.name: colour for step, colour in zip(ranked, PALETTE[:-1], strict=False)}
    traces = []
    for step in (step for step in found.steps if step.seconds or step.usual_seconds):
        name, colour = (
            shortened(plain(step.name or found.job), LEGEND_LIMIT),
            f"var(--{colours.get(step.name, 'grey')})",
        )
        seconds = [step.seconds, step.usual_seconds]
        bar = {
            "type": "bar",
            "orientation": "h",
            "y": ["now", "usual"],
            "x": [round(each / unit.size, 3) for each in seconds],
            "text": list(map(duration, seconds)),
            "textposition": "inside",
            "insidetextanchor": "middle",
            "marker": {"color": colour, "opacity": 0.85},
            "hovertext": [f"{escape_label(name)}: {duration(each)}" for each in seconds],
            "hoverinfo": "text",
        }
        traces.append(bar | ({"meta": legend_entry(name, colour)} if step.name in colours else {}))
    layout = _lay_out_rows(unit, {}) | {"barmode": "stack", "uniformtext": {"mode": "hide", "minsize": 11}}
    return Chart(f"Where the time went in {shortened(plain(found.job), 2 * LEGEND_LIMIT)}", traces, layout)


@dataclass(frozen=True, slots=True)
class TimelineBar:
    label: str
    start: float  # seconds since the push
    queued: float
    running: float
    url: str = ""
    is_critical: bool = True


def chart_timeline(title: str, bars: Sequence[TimelineBar], note: str = "") -> Chart:
    """A row for each bar, from the top."""
    unit = choose_time_unit(max((bar.start + bar.queued + bar.running for bar in bars), default=0))
    kinds = {
        ("queued", "amber"): [(n, bar.start, bar.queued) for n, bar in enumerate(bars)],
        ("running", "blue"): [(n, b.start + b.queued, b.running) for n, b in enumerate(bars) if b.is_critical],
        ("ended sooner", "grey"): [(n, b.start + b.queued, b.running) for n, b in enumerate(bars) if not b.is_critical],
    }
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "y": [row for row, _, _ in parts],
            "base": [round(start / unit.size, 3) for _, start, _ in parts],
            "x": [round(seconds / unit.size, 3) for _, _, seconds in parts],
            "customdata": [safe_url(bars[row].url) for row, _, _ in parts],
            "hovertext": [f"{escape_label(bars[row].label)}<br>{name}: {duration(took)}" for row, _, took in parts],
            "hoverinfo": "text",
            "marker": {"color": f"var(--{colour})"},
            "meta": legend_entry(name, f"var(--{colour})"),
        }
        for (name, colour), parts in kinds.items()
        if parts
    ]
    labels = [escape_label(shortened(plain(bar.label), ROW_LABEL_LIMIT)) for bar in bars]
    rows = {"tickvals": list(range(len(bars))), "ticktext": labels, "range": [max(len(bars), 3) - 0.5, -0.5]}
    return Chart(title, traces, _lay_out_rows(unit, rows) | {"barmode": "overlay"}, note, is_tall=len(bars) > 8)


def _lay_out_rows(unit: Unit, rows: Json) -> Json:
    """For horizontal bars."""
    layout = lay_out_axes([], unit.axis(), "closest")
    y_axis = {"automargin": True, "fixedrange": True, "showgrid": False, "zeroline": False, "ticklabelstandoff": 6}
    return layout | {"xaxis": layout["yaxis"] | {"rangemode": "tozero"}, "yaxis": y_axis | rows}
