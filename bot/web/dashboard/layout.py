"""A page of the dashboard as a list of blocks, and the navigation around it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple
from urllib.parse import quote, urlencode

from bot.model.period import Period
from bot.model.usage import PULL_REQUESTS_PARAMETER
from bot.render.html import render_template
from bot.render.html.charts import Chart
from bot.web.dashboard.tables import Cell, Table

DEFAULT_DAYS = 30
MAX_FILE_NAME = 200

PERIOD_CHOICES = {7: "7d", 30: "30d", 90: "90d", 365: "1y"}


class Tab(NamedTuple):
    path: str
    label: str
    spans_repositories: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Location:
    owner: str = ""
    repo: str = ""
    page: str = ""  # the rest of the path, such as "/shifts"
    days: int = DEFAULT_DAYS
    branch: str = ""  # as in the address: empty for all runs
    heat: str = ""  # what heat maps show, if not the default
    search: str = ""  # on a page with more to list than it can hold

    def url(self, *, csv: str = "") -> str:
        if self.repo:
            path = f"/repos/{self.owner}/{self.repo}{self.page}"
        else:
            path = f"/orgs/{self.owner}{self.page}" if self.owner else self.page or "/"
        query = dict(days=self.days, branch=self.branch, heat=self.heat, search=self.search, csv=csv)
        return f"{quote(path)}?{urlencode({name: value for name, value in query.items() if value}, safe=':/')}"

    def to_page(self, page: str) -> "Location":
        return replace(self, page=page, heat="", search="")

    def to_owner(self, owner: str) -> "Location":
        return Location(owner=owner, days=self.days, branch=self.branch)

    def to_repository(self, full_name: str) -> "Location":
        owner, _, repo = full_name.partition("/")
        return replace(self.to_owner(owner), repo=repo)

    def job_url(self, series: int) -> str:
        return self.to_page(f"/jobs/{series}").url()

    def pull_url(self, number: int) -> str:
        return self.to_page(f"/pulls/{number}").url()


@dataclass(frozen=True, slots=True)
class Link:
    label: str
    url: str
    is_current: bool = False


@dataclass(frozen=True, slots=True)
class Figure:
    label: str
    value: str
    change: Cell | None = None
    note: str = ""


@dataclass(frozen=True, slots=True)
class Figures:
    macro: ClassVar[str] = "figures"
    figures: Sequence[Figure]


@dataclass(frozen=True, slots=True)
class Notice:
    macro: ClassVar[str] = "notice"
    text: str


@dataclass(frozen=True, slots=True)
class Prose:
    macro: ClassVar[str] = "prose"
    name: str
    markdown: str  # in which a stranger's text has gone through render/text.py


@dataclass(frozen=True, slots=True)
class Search:
    """It asks the server, unlike a table's own search."""

    macro: ClassVar[str] = "search"
    label: str


@dataclass(frozen=True, slots=True)
class Message:
    """It stands alone on its page, in place of data."""

    macro: ClassVar[str] = "message"
    title: str
    text: str
    link: tuple[str, str] | None = None


@dataclass(frozen=True, slots=True)
class HeatMap:
    name: str  # in the address, while it is open
    title: str
    columns: Sequence[str]
    rows: Sequence[tuple[str, Sequence[Cell | None]]]  # a cell's `bar` is the depth of its colour


@dataclass(frozen=True, slots=True)
class HeatMaps:
    macro: ClassVar[str] = "heat_maps"
    maps: Sequence[HeatMap]
    measures: Sequence[Link]


@dataclass(frozen=True, slots=True)
class SideBySide:
    macro: ClassVar[str] = "side_by_side"
    blocks: Sequence["Block"]


Block = Figures | Notice | Prose | Search | Message | HeatMaps | SideBySide | Chart | Table[Any]


@dataclass(frozen=True, slots=True)
class Page:
    title: str
    blocks: Sequence[Block]
    subtitle: str = ""
    link: Link | None = None  # to the same thing on GitHub
    has_period: bool = True
    has_branch: bool = True

    def list_blocks(self) -> list[Block]:
        return [one for block in self.blocks for one in (block.blocks if isinstance(block, SideBySide) else [block])]

    def find_table(self, name: str) -> Table[Any] | None:
        return next((block for block in self.list_blocks() if isinstance(block, Table) and block.name == name), None)


def name_csv_file(page: Page, table: Table[Any], at: Location, period: Period) -> str:
    """Such as "acme-engine-jobs-main-2026-12-01-to-2026-12-30", in characters that any header and disk take."""
    subject = at.page if at.page.count("/") > 1 else ""  # one job, pull request or cause
    branch = at.branch if page.has_period and page.has_branch else ""
    days = f"{period.first_day}-to-{period.last_day}" if page.has_period else ""
    words = re.findall(r"[\w.]+", f"{at.owner or 'all'} {at.repo} {subject} {table.name} {branch}", re.ASCII)
    return "-".join(filter(None, ["-".join(words)[:MAX_FILE_NAME], days]))


def render_page(page: Page, at: Location, login: str, tabs: Sequence[Tab], branches: Sequence[str] = ()) -> str:
    has_charts = any(isinstance(block, Chart) and block.traces for block in page.list_blocks())
    return render_template(
        "page.html",
        __package__,
        page=page,
        at=at,
        login=login,
        scripts=["private.js", "tables.js", *(["plotly.min.js", "charts.js"] if has_charts else [])],
        home=at.to_owner("").url(),
        breadcrumbs=_list_breadcrumbs(at),
        tabs=_list_tabs(at, tabs),
        periods=[
            Link(label, replace(at, days=days).url(), is_current=days == at.days)
            for days, label in sorted(({at.days: f"{at.days}d"} | PERIOD_CHOICES).items())
        ],
        branches=_list_branch_choices(at, branches),
    )


def _list_breadcrumbs(at: Location) -> list[Link]:
    crumbs = [Link(at.owner, at.to_owner(at.owner).url()), Link(at.repo, at.to_page("").url())]
    return [crumb for crumb in crumbs if crumb.label]


def _list_tabs(at: Location, tabs: Sequence[Tab]) -> list[Link]:
    labels = {"": "Overview" if at.repo else "Repositories"}
    labels |= {tab.path: tab.label for tab in tabs if at.repo or tab.spans_repositories}
    return [
        Link(label, at.to_page(path).url(), is_current=at.page.split("/")[1:2] == path.split("/")[1:])
        for path, label in labels.items()
    ]


def _list_branch_choices(at: Location, branches: Sequence[str]) -> list[Link]:
    choices = {"": "All runs", PULL_REQUESTS_PARAMETER: "Pull requests"}
    choices |= {branch: branch for branch in [*branches, at.branch] if branch not in choices}
    return [Link(label, replace(at, branch=value).url(), value == at.branch) for value, label in choices.items()]
