"""A study: what to run, in which versions and on which workloads, and what to read off each run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from perfluence.core.errors import require_known
from perfluence.core.metric import BUILT_IN_METRICS, INSTRUCTIONS, TIME, Metric
from perfluence.spaces.constraints.expression import Expr
from perfluence.spaces.space import Space

# An argument list whose items may hold placeholders. It sees no shell.
Command: TypeAlias = tuple[str, ...]

CURRENT = "current"
# The folder beside a study that holds its runs, builds and checkouts.
HOME = ".perfluence"


def in_workload(workload: str | None, benchmark: str) -> str:
    """The name of a suite's benchmark, where the suite runs once on each of the study's own workloads."""
    return f"{workload}/{benchmark}" if workload else benchmark


@dataclass(frozen=True)
class Version:
    name: str
    folder: Path | None = None  # with no `git` either: the study's folder
    git: str | None = None
    keys: Mapping[str, str] = field(default_factory=dict)  # for {version.KEY}


@dataclass(frozen=True)
class Workload:
    name: str
    keys: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Build:
    command: Command
    env: Mapping[str, str] = field(default_factory=dict)
    timeout: float | None = None


@dataclass(frozen=True)
class Service:
    command: Command
    ready: Command = ()  # empty: ready once {port} accepts a connection
    setup: Command = ()  # before it starts, not timed
    env: Mapping[str, str] = field(default_factory=dict)
    templates: Mapping[str, str] = field(default_factory=dict)
    timeout: float = 60.0  # to become ready


@dataclass(frozen=True)
class RunSettings:
    command: Command = ()
    function: str | Callable[..., object] | None = None  # "package.module:name", or from Python the function
    env: Mapping[str, str] = field(default_factory=dict)
    stdin: str | None = None  # a file
    templates: Mapping[str, str] = field(default_factory=dict)  # source → destination
    results: str | None = None  # the file or folder in which a whole suite leaves its benchmarks
    setup: Command = ()
    teardown: Command = ()
    verify: Command = ()
    repeat: int = 3
    max_repeat: int | None = None  # None: the default, which gives very short runs no extra repeats
    warmup: int = 1
    timeout: float | None = None
    cpus: tuple[int, ...] = ()  # pin the program to these
    memory_limit: int | None = None  # bytes
    inputs: tuple[str, ...] = ()  # further files, folders or patterns whose change makes stored runs stale
    discard_output: bool = False  # send stdout to the null device instead of keeping its end
    timeout_penalty: float | None = None  # learn from a timeout as this many times the limit


@dataclass(frozen=True)
class MetricSource:
    """A metric of the user's: read by `regex` or `json` from `file` or the output, or a file's `size`."""

    metric: Metric
    regex: str | None = None
    json: str | None = None
    size: str | None = None
    file: str | None = None
    reduce: str = "last"
    decimal: str | None = None
    may_predate: bool = False  # the file may come from a build or a service, or be an input


@dataclass(frozen=True)
class SampleSettings:
    strategy: str = "auto"
    n: int | None = None
    seed: int = 0
    t: int | None = None
    numeric: str | None = None


@dataclass(frozen=True)
class Accepted:
    """A known regression that does not fail the gate."""

    reason: str
    when: Expr | None = None  # None: in every configuration
    metric: str | None = None
    workload: str | None = None
    up_to: float | None = None  # the share by which the metric may get worse; None: any, and failures too


@dataclass(frozen=True)
class CheckSettings:
    thresholds: Mapping[str, float] = field(default_factory=dict)  # shares; empty: the main metric's default
    fail_on_unknown: bool = True
    accepted: tuple[Accepted, ...] = ()


PROFILER_NAMES = ("callgrind", "perf", "python")
PROFILE_FILE = "profile"  # the placeholder


@dataclass(frozen=True)
class ProfileSettings:
    profiler: str | None = None  # None: the best one for the command
    command: Command = ()  # goes before the run's, and writes folded stacks to {profile}


@dataclass(frozen=True)
class SlurmSettings:
    partition: str | None = None
    constraint: str | None = None
    account: str | None = None
    qos: str | None = None
    time: float | None = None  # seconds for each task
    tasks: int | None = None  # how many tasks may run at once
    extra: Mapping[str, str] = field(default_factory=dict)  # further sbatch options


@dataclass(frozen=True)
class Study:
    space: Space
    run: RunSettings
    folder: Path  # absolute; paths are relative to it, and commands run in it
    path: Path | None = None  # None: built in Python
    kept_in: Path | None = None  # where its .perfluence folder is, if not in `folder`
    text: str = ""  # the file as written, for the report
    metric: str = "time"
    sources: tuple[MetricSource, ...] = ()
    versions: tuple[Version, ...] = ()  # oldest first; empty: only CURRENT
    workloads: tuple[Workload, ...] = ()
    build: Build | None = None
    service: Service | None = None
    sample: SampleSettings = SampleSettings()
    check: CheckSettings = field(default_factory=CheckSettings)
    slurm: SlurmSettings = field(default_factory=SlurmSettings)
    profile: ProfileSettings = ProfileSettings()
    history: str | None = None  # the folder that `track` adds to, relative to `folder`
    title: str = ""  # of its report

    @property
    def name(self) -> str:
        """For messages."""
        return self.path.name if self.path else "study"

    @property
    def home(self) -> Path:
        return (self.kept_in or self.folder) / HOME

    @property
    def store_path(self) -> Path:
        return self.home / f"{Path(self.name).stem}.sqlite"

    @property
    def metrics(self) -> tuple[Metric, ...]:
        """The main metric first. One of the user's replaces a built-in one of the same name."""
        by_name = {metric.name: metric for metric in self.possible_metrics}
        if self.is_suite:  # only its results tell which metrics there are
            by_name.setdefault(self.metric, Metric(self.metric))
        require_known("metric", self.metric, by_name)
        if self.can_count and not self.counts:
            del by_name[INSTRUCTIONS.name]
        return (by_name.pop(self.metric), *by_name.values())

    @property
    def possible_metrics(self) -> tuple[Metric, ...]:
        """With the one that is measured only when it is asked for."""
        own = (source.metric for source in self.sources)
        return tuple(
            {m.name: m for m in (*BUILT_IN_METRICS, *own, *[INSTRUCTIONS] * self.can_count)}.values()
        )

    @property
    def can_count(self) -> bool:
        """False for a suite, and where the user has given that metric's name to something of their own."""
        taken = (*self.space.names, *(source.metric.name for source in self.sources))
        return not self.is_suite and INSTRUCTIONS.name not in taken

    @property
    def is_suite(self) -> bool:
        return self.run.results is not None

    @property
    def suite_metric(self) -> str | None:
        """The metric that counts in a suite's benchmarks; None: each one's main metric, be that a throughput."""
        return None if self.metric == TIME.name else self.metric

    def workload_of(self, name: str | None) -> str | None:
        """The study's own workload that a run of this workload, or benchmark, is made on."""
        if name is None or not self.is_suite:
            return name
        own = (each.name for each in self.workloads if f"{name}/".startswith(in_workload(each.name, "")))
        return max(own, key=len, default=name if self.workloads else None)

    @property
    def counts(self) -> bool:
        """Whether its runs count instructions, unless a trial says otherwise."""
        return self.can_count and self.metric == INSTRUCTIONS.name

    @property
    def built_in_metric(self) -> str | None:
        """The main metric's name if perfluence measures it itself; None if the user or a suite does."""
        is_own = self.is_suite or any(source.metric.name == self.metric for source in self.sources)
        return None if is_own else self.metric
