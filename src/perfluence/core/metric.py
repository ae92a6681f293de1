"""What is measured."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Metric:
    name: str
    unit: str = ""  # empty: unknown
    higher_is_better: bool = False

    def is_worse(self, difference: float) -> bool:
        """Whether new minus old is a change for the worse."""
        return bool(difference < 0 if self.higher_is_better else difference > 0)


TIME = Metric("time", "s")
CPU = Metric("cpu", "s")
MEMORY = Metric("memory", "B")
BUILT_IN_METRICS = (TIME, CPU, MEMORY)
