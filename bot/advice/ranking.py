"""All advice that a history supports, the largest saving first."""

from bot.advice import failing_jobs, long_waits, needless_runs, slow_steps
from bot.advice.history import History
from bot.advice.model import Advice

# Less than this, in all or for each commit that it would have changed, is not worth anybody's time.
MIN_SECONDS, MIN_SECONDS_A_COMMIT = 300, 15

FINDERS = [
    needless_runs.find_superseded_runs,
    needless_runs.find_duplicate_runs,
    long_waits.find_uneven_shards,
    long_waits.find_long_test_jobs,
    long_waits.find_long_queues,
    slow_steps.find_cache_misses,
    slow_steps.find_grown_steps,
    failing_jobs.find_flaky_causes,
    failing_jobs.find_hung_jobs,
]


def advise(history: History) -> list[Advice]:
    found = (advice for find in FINDERS for advice in find(history))
    worthwhile = (one for one in found if one.seconds >= max(MIN_SECONDS, MIN_SECONDS_A_COMMIT * len(one.evidence)))
    return sorted(worthwhile, key=lambda advice: (-advice.seconds, advice.id))
