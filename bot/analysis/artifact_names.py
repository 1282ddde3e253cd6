"""Recognises an artifact in another run, although its name says when, where or by what it was made."""

import re
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Mapping

from bot.model.names import BLANK, stable_names
from bot.model.run import Artifact, Run

_VERSION = re.compile(r"(?<![\d.])\d++(?:\.\d++)++(?:[-.]?(?:a|b|rc|dev|post|alpha|beta)\.?\d++)*+")
_WORD = re.compile(r"\d++(?:\.\d++)++|[^\W_]++")
_WORD_WITH_DIGIT = re.compile(r"(?<![a-z\d])[a-z]*+\d[a-z\d]*+", re.IGNORECASE)
_TIMESTAMP = re.compile(
    r"(?<!\d)(?:(?:20\d\d(?:[-._]?\d\d){2}|(?:\d\d[-._]){2}20\d\d)"
    r"[T_ .-]?\d\d[-._h]?\d\d(?:[-._m]?\d\d(?:\.\d{3,9})?)?Z?"
    r"|\d{10,}+)(?![^\W_])"
)
_ID = re.compile(r"(?<![^\W_])\d{4,}+(?![^\W_])")
_ATTEMPT = re.compile(r"(?:(?<=attempt)|(?<=attempt[-_. ]))\d\d?(?!\d)|(?<=#[-_.])\d\d?(?![^\W_])", re.IGNORECASE)
_LAST_NUMBER = re.compile(r"(?<=[-_])\d\d?$")
_PULL = re.compile(r"(?<![^\W_])(?:(?:refs[-_.])?(?:pr|pull)[-_.#]?\d++(?:[-_.]merge)?|\d++[-_.]merge)(?![^\W_])", re.I)


def artifact_keys(names: Iterable[str], run: Run) -> dict[str, str]:
    """Each name's stable name, which holds no job's id, timestamp or attempt either."""
    return _keys({name: name for name in names}, run)


def named_attempt(name: str, run: Run) -> int:
    """The attempt that a name gives after that word or after the run's id, or else 0."""
    found = re.search(rf"(?i)(?:attempt[-_. ]?|(?<!\d){run.id}[-_.])(\d\d?)(?![^\W_])", name)
    return int(found[1]) if found and int(found[1]) <= run.attempt else 0


def pair_artifacts(run: Run, other: Run) -> dict[str, Artifact]:
    """The other run's copy of each of the run's artifacts, by its name here. Each copy serves once."""
    ours, theirs = {one.name for one in run.artifacts}, {one.name: one for one in other.artifacts}
    our_names, their_names = set(ours), set(theirs)
    pairs = {name: theirs.pop(name) for name in ours & their_names}
    ours -= pairs.keys()
    if not (ours and theirs):
        return pairs
    shared_versions = _versions(our_names) & _versions(their_names)
    for our_keys, their_keys in _ever_looser_keys(run, ours, other, theirs, shared_versions):
        candidates = _unambiguous(their_keys)
        for key, name in _unambiguous(our_keys).items():
            if key in candidates:
                pairs[name] = theirs.pop(candidates[key])
                ours.remove(name)
        if not (ours and theirs):
            break
    return pairs


def may_be_renamed(artifact: Artifact, past: Run, strangers: Collection[str]) -> bool:
    """Whether one of these names, which no other run has, could be what `past` called this artifact."""
    named_after_branch = bool(past.branch) and past.branch.replace("/", "-") in artifact.name
    alike = _WORD_WITH_DIGIT.sub(BLANK, artifact.name)
    return any(named_after_branch or _WORD_WITH_DIGIT.sub(BLANK, name) == alike for name in strangers)


def without_versions(name: str, keep: Container[str] = ()) -> str:
    return _VERSION.sub(lambda version: version[0] if version[0] in keep else BLANK, name)


def _ever_looser_keys(
    run: Run, ours: Collection[str], other: Run, theirs: Collection[str], shared_versions: Container[str]
) -> Iterator[list[dict[str, str]]]:
    """Keys for the names of both runs. The caller takes paired names out of `ours` and `theirs` on the way."""
    sides = ((ours, run), (theirs, other))

    def unpaired(keys: list[dict[str, str]]) -> list[dict[str, str]]:
        return [{name: side[name] for name in names} for side, (names, _) in zip(keys, sides, strict=True)]

    yield [stable_names(names, home) for names, home in sides]
    for without_ref in (False, True):
        keys = [
            _keys({name: _without_ref(name, home) if without_ref else name for name in names}, home)
            for names, home in sides
        ]
        yield keys
        keys = [{name: without_versions(key, shared_versions) for name, key in side.items()} for side in unpaired(keys)]
        yield keys
        yield [
            {name: _without_attempt(key, home, _LAST_NUMBER) for name, key in side.items()}
            for side, (_, home) in zip(unpaired(keys), sides, strict=True)
        ]
        yield _without_differing_numbers(unpaired(keys))


def _keys(spellings: Mapping[str, str], run: Run) -> dict[str, str]:
    # A job's id gives way to its name, which tells the uploads of a matrix apart.
    jobs = {str(job.id): job.name for job in (*run.superseded_jobs, *run.jobs)}
    plain = {
        name: _TIMESTAMP.sub(BLANK, _ID.sub(lambda number: jobs.get(number[0], number[0]), spelling))
        for name, spelling in spellings.items()
    }
    stable = stable_names(plain.values(), run)
    return {name: _without_attempt(stable[spelling], run, _ATTEMPT) for name, spelling in plain.items()}


def _without_attempt(key: str, run: Run, place: re.Pattern[str]) -> str:
    """A job that was not run again leaves an upload that bears an earlier attempt."""
    return place.sub(lambda number: BLANK if 1 <= int(number[0]) <= run.attempt else number[0], key)


def _without_ref(name: str, run: Run) -> str:
    """Without a pull request's number, and without the branch, however its slashes were replaced."""
    name = _PULL.sub(BLANK, name)
    if not (words := re.findall(r"[^\W_]+", run.branch)):
        return name
    branch = r"[\W_]*".join(words)
    return re.sub(rf"(?i)^(.*)(?<![^\W_]){branch}(?![^\W_])", rf"\1{BLANK}", name).replace(f"refs-heads-{BLANK}", BLANK)


def _without_differing_numbers(sides: list[dict[str, str]]) -> list[dict[str, str]]:
    """Only the words, so that `site-12` is the `site-main` or the plain `site` of a push."""
    words = [{name: _WORD.findall(key) for name, key in side.items()} for side in sides]
    shared = set.intersection(*({word for found in side.values() for word in found} for side in words))
    return [
        {name: " ".join(word for word in found if word in shared or not word.isdigit()) for name, found in side.items()}
        for side in words
    ]


def _versions(names: Iterable[str]) -> set[str]:
    return set(_VERSION.findall(" ".join(names)))


def _unambiguous(keys: Mapping[str, str]) -> dict[str, str]:
    """Names by their key. A key that fits two artifacts of a run stands for neither."""
    groups = defaultdict(list)
    for name, key in keys.items():
        groups[key].append(name)
    return {key: group[0] for key, group in groups.items() if len(group) == 1}
