"""What `/metrics` shows. Counters are this process's; the task gauges are the whole database's."""

from prometheus_client import Counter, Gauge, Histogram

TASKS_PENDING = Gauge("ci_compare_tasks_pending", "Tasks that are queued, running or waiting for a retry")
TASKS_OLDEST = Gauge("ci_compare_tasks_oldest_seconds", "Age of the oldest pending task")
TASKS_GIVEN_UP = Gauge("ci_compare_tasks_given_up", "Tasks that `ci-compare tasks` lists")
TRIES = Counter("ci_compare_task_attempts", "Tries at a task", ["kind", "outcome"])
WEBHOOKS = Counter("ci_compare_webhooks", "Webhooks by the status of our answer", ["status"])
TIME_TO_COMMENT = Histogram(
    "ci_compare_time_to_comment_seconds",
    "From a webhook's arrival to the comment that it caused",
    buckets=[0.5, 1, 2, 5, 10, 30, 60, 300, 900, 3600],
)
REQUESTS = Counter("ci_compare_github_requests", "Requests to GitHub; status 0 is no answer", ["api", "status"])
ALLOWANCE = Gauge("ci_compare_github_remaining", "REST requests left in the hour, as last seen", ["installation"])
