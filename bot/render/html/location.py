"""The addresses of the dashboard's pages. Each keeps the period and the branch."""

from dataclasses import dataclass, replace
from urllib.parse import quote, urlencode

DEFAULT_DAYS = 30


@dataclass(frozen=True, slots=True, kw_only=True)
class Location:
    owner: str = ""
    repo: str = ""
    page: str = ""  # the rest of the path, such as "/shifts"
    days: int = DEFAULT_DAYS
    branch: str = ""  # as in the address: empty for all runs
    heat: str = ""  # what heat maps show, if not the default

    def url(self, *, csv: str = "") -> str:
        if self.repo:
            path = f"/repos/{self.owner}/{self.repo}{self.page}"
        else:
            path = f"/orgs/{self.owner}{self.page}" if self.owner else self.page or "/"
        query = dict(days=self.days, branch=self.branch, heat=self.heat, csv=csv)
        return f"{quote(path)}?{urlencode({name: value for name, value in query.items() if value}, safe=':/')}"

    def to_page(self, page: str) -> "Location":
        return replace(self, page=page, heat="")

    def to_owner(self, owner: str) -> "Location":
        return Location(owner=owner, days=self.days, branch=self.branch)

    def to_repository(self, full_name: str) -> "Location":
        owner, _, repo = full_name.partition("/")
        return replace(self.to_owner(owner), repo=repo)

    def job_url(self, series: int) -> str:
        return self.to_page(f"/jobs/{series}").url()

    def pull_url(self, number: int) -> str:
        return self.to_page(f"/pulls/{number}").url()
