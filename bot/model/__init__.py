"""The data that every other part speaks in: runs, jobs, their identity, options and reports."""
