"""Compare a GitHub Actions run with earlier ones. The names here are the whole public API."""

from bot.analysis.comparison import compare
from bot.model.annotation import Annotation
from bot.model.failures import Error
from bot.model.options import Options, Sensitivity
from bot.model.report import ArtifactState, Report
from bot.model.run import Artifact, Job, Run
from bot.model.timing import Change, JobTiming, Level, Timing, Total

__all__ = [
    "Annotation",
    "Artifact",
    "ArtifactState",
    "Change",
    "Error",
    "Job",
    "JobTiming",
    "Level",
    "Options",
    "Report",
    "Run",
    "Sensitivity",
    "Timing",
    "Total",
    "compare",
]
