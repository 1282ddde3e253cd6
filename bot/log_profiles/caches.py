"""What a log says about its caches, and which of its lines are work that a cache could have saved."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

PARTLY = 0.5
# A compiler cache is cold if its share of hits fell by this much.
MIN_LOST_HITS = 0.25


class Work(IntEnum):
    OTHER = 0
    FETCH = 1  # downloads and installs dependencies, or saves a cache
    BUILD = 2


@dataclass(frozen=True, slots=True, kw_only=True)
class CacheUse:
    line: int
    section: int  # the hash of the heading above it
    hits: float  # 1 for a hit, 0 for a miss, `PARTLY` for another key's contents; or a compiler cache's share of hits
    key: str = ""  # empty where the action does not print it
    tool: str = ""
    is_summary: bool = False  # of a compiler cache, so it follows the work

    @property
    def saves_builds(self) -> bool:
        return not _HOLDS_ONLY_PACKAGES.search(f"{self.tool} {self.key}")


# A quick search for the lines that are worth the patterns below. Each starts with a literal, which is what is quick.
CACHE_HINTS = [
    re.compile(rb"ache(?: (?:not found|is not found|restored from|hit|found|key \"|miss)|d: )"),
    re.compile(rb"Hits: "),
    re.compile(rb" actionable task"),
]
_RESTORES = [
    (r"Cache hit for restore-key: (?P<key>.+)", PARTLY),
    (r'Restored from cache key "(?P<key>.+)" full match: false', PARTLY),
    (r'Restored from cache key "(?P<key>.+)" full match: true', 1),
    (r"(?:Cache hit for|Cache restored from key): (?P<key>.+)", 1),
    (r".{0,20}cache restored from GitHub Actions cache with key: (?P<key>.+)", 1),
    (r"(?:##\[warning\])?Cache not found for (?:input )?keys: (?P<key>[^,]+)", 0),
    (r"No GitHub Actions cache found for key: (?P<key>.+)", 0),
    (r"(?:(?P<tool>\w+) c|C)ache is not found$|No cache found\.$", 0),
]
_N = r"\d{1,9}"
_SUMMARIES = [
    ("ccache", rf" +Hits: +(?P<hits>{_N}) */ *(?P<total>{_N})"),
    ("ccache", rf"cache hit rate +(?P<hits>{_N})[.\d]* %"),
    ("sccache", rf"Cache hits rate +(?P<hits>{_N})[.\d]* %"),
    ("Gradle", rf"(?P<total>{_N}) actionable tasks?:(?:.* (?P<hits>{_N}) from cache)?"),
    ("Turborepo", rf" *Cached: +(?P<hits>{_N}) cached, (?P<total>{_N}) total"),
]
_PACKAGE_MANAGERS = (
    "npm|node|node_modules|yarn|pnpm|bun|pip|pipenv|poetry|uv|venv|conda|micromamba|gems?|composer|maven|m2|nuget|apt"
    "|playwright|cypress|sonar|pre-commit"
)
_HOLDS_ONLY_PACKAGES = re.compile(rf"(?i)^(?!.*(?:build|turbo|next|target)).*\b(?:{_PACKAGE_MANAGERS})\b")
_HASH = re.compile(r"[0-9a-f]*\d[0-9a-f]*")

_FETCHES = re.compile(
    r"(?i)\b(?:download|fetch|install|collecting|resolv|unpack|extract|restor|pulling|prepared|cache saved"
    r"|building wheel|added \d+ packages|(?:npm|uv|pip) (?:ci|sync)|post job cleanup)"
)
_BUILDS = re.compile(
    r"(?i)\b(?:compil|build|built|linking|checking \S+ v\d|finished\b.*\b(?:profile|target)|cxx|c?make|ninja)"
)
_TESTS = re.compile(
    r"(?i)(?<![a-z])(?:(?:py|c|vi|nex|unit)?tests?|r?spec|check|verify|bench\w*|e2e|jest|[nt]ox)(?![a-z])"
    r"|\bmvnw?\b(?!.*(?:skip|dependency:))"
)
# Beside a command that fetches, these take no time.
_TRIVIAL = re.compile(r"\s*(?:$|#|-|(?:cd|echo|export|set|source|mkdir|rm|ln|\.) |.*\bupdate\b)")
_ABOUT_A_TEST = re.compile(
    r"(?i:^\W*(?:info\W+)?(?:ok|pass|fail|tests?|running)\b|> Task \S*test)|\b(?:PASSED|FAILED|Passed)\b|[✓✔]"
)
_PASSED = re.compile(r"Tests run:|\bPASSED\b|\d passed")
_ANNOUNCES = re.compile(r"(?i)\b(?:download|fetch|install|collect|resolv|compil|build|link)ing\b")


def read_cache_use(text: str, line: int, section: int) -> CacheUse | None:
    for pattern, hits in _RESTORES:
        if found := re.match(pattern, text):
            names = {name: value.strip() for name, value in found.groupdict("").items()}
            return CacheUse(line=line, section=section, hits=hits, key=names.get("key", ""), tool=names.get("tool", ""))
    for tool, pattern in _SUMMARIES:
        if (found := re.match(pattern, text)) and (total := int(found.groupdict().get("total", 100))):
            return CacheUse(
                line=line, section=section, hits=int(found["hits"] or 0) / total, tool=tool, is_summary=True
            )
    return None


def merge_uses(by_section: Iterable[Sequence[CacheUse]]) -> list[CacheUse]:
    """An action says the same in several lines, of which the worst counts. Of a tool's summaries, the last does."""
    restores = []
    summaries: dict[str, CacheUse] = {}
    for uses in by_section:
        if own := [use for use in uses if not use.is_summary]:
            restores.append(min(own, key=lambda use: (use.hits, not use.key)))
        summaries |= {use.tool: use for use in reversed(uses) if use.is_summary}  # the totals come first
    return [*restores, *summaries.values()]


def find_cold_caches(usual: Sequence[CacheUse], now: Sequence[CacheUse]) -> Iterator[tuple[CacheUse, CacheUse]]:
    """Each that served worse than it usually does, after its usual use. One that always misses is not cold."""
    unpaired, left = list(now), list(usual)
    for is_same in (_have_same_key, _have_like_keys, _are_in_same_step):
        for use in unpaired.copy():
            if before := next((one for one in left if is_same(one, use)), None):
                unpaired.remove(use)
                left.remove(before)
                if before.hits - use.hits >= MIN_LOST_HITS:
                    yield before, use


def classify_section(script: str) -> Work:
    """What all of a step is, going by its commands."""
    if _TESTS.search(script):
        return Work.OTHER
    if _BUILDS.search(script):
        return Work.BUILD
    commands = [one for one in re.split(r"&&|;|\n", script.replace("\\\n", " ")) if not _TRIVIAL.match(one)]
    return Work.FETCH if commands and all(map(_FETCHES.search, commands)) else Work.OTHER


def classify_line(text: str, previous: str, of_section: Work) -> Work:
    """What the time between two lines went to. Some tools print before their work, and some after it."""
    if of_section == Work.FETCH and not _PASSED.search(text):  # it may build a package, and say "Running setup.py"
        return of_section
    if _ABOUT_A_TEST.search(text):
        return Work.OTHER
    return _classify(text) or _classify(previous if _ANNOUNCES.search(previous) else "") or of_section


def _classify(text: str) -> Work:
    return Work.FETCH if _FETCHES.search(text) else Work.BUILD if _BUILDS.search(text) else Work.OTHER


def _have_same_key(one: CacheUse, other: CacheUse) -> bool:
    return one.tool == other.tool if one.is_summary and other.is_summary else bool(one.key) and one.key == other.key


def _have_like_keys(one: CacheUse, other: CacheUse) -> bool:
    return bool(one.key) and _HASH.sub("", one.key) == _HASH.sub("", other.key)


def _are_in_same_step(one: CacheUse, other: CacheUse) -> bool:
    return one.section == other.section and not (one.is_summary or other.is_summary)
