"""Says why a job is slower, by comparing its log with that of a usual run. docs/why-slower.md is the manual."""
