"""Gathers the symptoms that several authors shared into incidents."""

import hashlib
from collections.abc import Iterable, Sequence
from datetime import timedelta

from bot.model.symptom import Incident, StoredSymptom

# An outage that lets some runs pass is still one incident, unless it stays away for this long.
MIN_PAUSE = timedelta(hours=3)
# Without any run to tell that it ended, this long a silence parts two incidents.
MAX_SILENCE = timedelta(days=3)


def group_incidents(shared: Iterable[StoredSymptom]) -> list[Incident]:
    """Newest first."""
    groups: list[list[StoredSymptom]] = []
    for one in sorted(shared, key=lambda one: (one.symptom.key, one.symptom.seen)):
        if groups and _continues(groups[-1][-1], one):
            groups[-1].append(one)
        else:
            groups.append([one])
    return sorted(map(_describe, groups), key=lambda incident: incident.began, reverse=True)


def _continues(last: StoredSymptom, following: StoredSymptom) -> bool:
    was_cleared = last.cleared and last.cleared < following.symptom.seen
    pause = following.symptom.seen - last.symptom.seen
    return last.symptom.key == following.symptom.key and pause < (MIN_PAUSE if was_cleared else MAX_SILENCE)


def _describe(oldest_first: Sequence[StoredSymptom]) -> Incident:
    first = oldest_first[0].symptom
    counted = len({(one.repository, one.pull) for one in oldest_first})
    return Incident(
        id=hashlib.sha256(f"{first.key} {first.seen.timestamp()}".encode()).hexdigest()[:16],
        cause=first.text,
        # A run that was fetched as history counts as evidence, but has no symptoms of its own.
        pulls=max([counted, *(1 + one.elsewhere.pulls for one in oldest_first if one.elsewhere)]),
        repositories=sorted({one.repository for one in oldest_first}),
        began=first.seen,
        ended=oldest_first[-1].cleared,
    )
