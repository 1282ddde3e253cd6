"""Compare a GitHub Actions run with earlier ones. The names here are the whole public API."""

from bot.analysis.comparison import compare
from bot.analysis.model import Annotation, Artifact, Job, Run
from bot.analysis.options import Options, Sensitivity
from bot.analysis.report import ArtifactState, Change, Error, JobTiming, Level, Report, Timing, Total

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
