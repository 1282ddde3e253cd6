"""Compare a GitHub Actions run with earlier ones. The names here are the whole public API."""

from bot.analysis.comparison import compare
from bot.analysis.failures.causes import read_cause
from bot.model.artifacts import ArtifactState
from bot.model.failures import Error, FailureGroup
from bot.model.options import Options, Sensitivity
from bot.model.report import Report
from bot.model.run import Annotation, Artifact, Cause, Job, Run, Step
from bot.model.timing import Change, JobTiming, Level, Timing, Total

__all__ = [
    "Annotation",
    "Artifact",
    "ArtifactState",
    "Cause",
    "Change",
    "Error",
    "FailureGroup",
    "Job",
    "JobTiming",
    "Level",
    "Options",
    "Report",
    "Run",
    "Sensitivity",
    "Step",
    "Timing",
    "Total",
    "compare",
    "read_cause",
]
