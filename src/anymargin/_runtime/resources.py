"""What a computation may use."""

from dataclasses import dataclass, field

from anymargin._runtime.memory import default_budget
from anymargin._runtime.progress import Report, silent
from anymargin._runtime.threads import usable_cores


@dataclass(frozen=True)
class Resources:
    """Bytes of working memory, threads, and where progress goes."""

    memory: int = field(default_factory=default_budget)
    threads: int = field(default_factory=usable_cores)
    report: Report = silent
