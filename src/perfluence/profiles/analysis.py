"""From the profiles of a sample to a short model of the whole cost, and one of each costly function."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from perfluence.core.deadline import unless_late
from perfluence.core.metric import Metric
from perfluence.core.progress import SILENT, Progress
from perfluence.core.types import Codes, Floats
from perfluence.data.profile import Function, Profile
from perfluence.learning.examples import LEAST_EXAMPLES, Examples
from perfluence.learning.explanation import Explanation, Term, explanation_of
from perfluence.learning.model import one_thread
from perfluence.profiles.locating import ROUNDING, LocatedEffect, Locator, is_notable, without_redundant_terms
from perfluence.spaces.space import Space

# A function is costly with this share of the sample's cost, or with that share of one configuration's.
_LEAST_SHARE, _LEAST_PEAK = 0.01, 0.05
MOST_FUNCTIONS = 12
# A cost that is timed or sampled is taken to vary by at least this share, and by the chance of its samples.
_LEAST_NOISE, _SECONDS_OF_SAMPLE = 0.15, 0.001
# With fewer terms than its default, the learner does not look for an exact formula.
_MOST_NOISY_TERMS = 8


@dataclass(frozen=True, eq=False)
class FunctionCost:
    """A function's own cost, without that of its callees."""

    function: Function
    share: float  # of the cost of all profiled configurations together
    peak: float  # its largest share of one configuration's cost
    mean: float
    seen: int  # in how many configurations it cost anything
    model: Explanation | None  # None: there are too few configurations

    @property
    def name(self) -> str:
        return self.function.name

    @property
    def file(self) -> str:
        return self.function.file

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.model.terms if self.model else ()

    @property
    def notable_terms(self) -> list[Term]:
        return [term for term in self.terms if self.model and is_notable(term, self.model, self.mean)]


@dataclass(frozen=True, eq=False)
class Breakdown:
    """Of one version on one workload."""

    space: Space
    version: str | None
    workload: str | None
    profiles: tuple[Profile, ...]  # one for each configuration, by one profiler
    whole: Explanation | None  # None: there are too few configurations
    effects: tuple[LocatedEffect, ...]  # one for each term of `whole`
    options: tuple[LocatedEffect, ...]  # from end to end, for those that take several terms
    functions: tuple[FunctionCost, ...]  # the costliest first
    misses: tuple[float, ...]  # for each profile, the share by which `whole` misses its cost
    unfinished: bool = False  # the deadline left the whole, or some functions, without a model

    @property
    def unit(self) -> str:
        return self.profiles[0].unit

    @property
    def told(self) -> list[LocatedEffect]:
        """The effects, with whole options in place of their steps."""
        steps = [step for option in self.options for step in option.steps]
        own = [*self.options, *(one for one in self.effects if one.term not in steps)]
        return sorted(own, key=lambda one: -one.term.share)

    @property
    def least_exact(self) -> Profile:
        """A profiler may count one run and have to time another."""
        return min(self.profiles, key=lambda profile: profile.is_exact)


def break_down(
    space: Space,
    codes: Codes,
    profiles: Sequence[Profile],
    version: str | None = None,
    workload: str | None = None,
    *,
    seed: int = 0,
    progress: Progress = SILENT,
) -> Breakdown:
    """`codes` has a distinct row for each profile, and no profile is empty."""
    functions = list(dict.fromkeys(function for profile in profiles for function in profile.functions))
    column = {function: at for at, function in enumerate(functions)}
    costs = np.zeros((len(profiles), len(functions)))
    for row, profile in zip(costs, profiles, strict=True):
        row[[column[function] for function in profile.functions]] = profile.own
    totals = costs.sum(axis=1)
    shares, peaks = costs.sum(axis=0) / totals.sum(), (costs / totals[:, None]).max(axis=0)

    unit, is_exact = profiles[0].unit, all(profile.is_exact for profile in profiles)
    late: list[bool] = []

    def model_of(values: Floats, scale: str | None = None) -> Explanation | None:
        if len(values) < LEAST_EXAMPLES:
            return None
        model = unless_late(lambda: learned(values, scale))
        late.append(model is None)
        return model

    def learned(values: Floats, scale: str | None) -> Explanation:
        # With a zero among the values, the learner adds effects up and does not multiply them.
        examples = Examples(space, Metric("cost", unit), codes, values, None, bool(values.min() > 0))
        if is_exact or examples.positive:
            return explanation_of(examples, scale, seed=seed)
        # Zeros fit without any error, so the learner would take the noise of the other rows for effects.
        sample = _SECONDS_OF_SAMPLE if unit == "s" else 1.0
        noise = (_LEAST_NOISE * values) ** 2 + sample * np.maximum(values, values.mean())
        return explanation_of(replace(examples, noise=noise), scale, _MOST_NOISY_TERMS, seed)

    with one_thread():
        whole = model_of(totals)
        # Functions add up. A product that only mimics their sum has terms that lie in no function.
        if whole and whole.relative and (added := model_of(totals, "linear")):
            whole = added if added.error.value + ROUNDING < whole.error.value else whole
        whole = whole and without_redundant_terms(whole, codes)
        locator = Locator(whole, codes, costs, functions) if whole else None
        effects, options = (tuple(locator.terms()), tuple(locator.options())) if locator else ((), ())
        named = [
            column[part.function]
            for effect in effects + options
            if effect.is_notable
            for part in effect.parts[:1]
        ]
        weight = np.maximum(shares / _LEAST_SHARE, peaks / _LEAST_PEAK)
        costly = [
            at for at in np.argsort(-weight, kind="stable").tolist() if weight[at] >= min(1, weight.max())
        ]
        chosen = sorted({*costly[:MOST_FUNCTIONS], *named}, key=lambda at: (-shares[at], at))
        found = []
        for done, at in enumerate(chosen):
            progress.update(done, len(chosen), "Learning")
            own = costs[:, at]
            sizes = float(shares[at]), float(peaks[at]), float(own.mean()), int(np.count_nonzero(own))
            found.append(FunctionCost(functions[at], *sizes, model_of(own)))
    misses = _misses(whole.predict(codes), totals) if whole else ()
    return Breakdown(
        space, version, workload, tuple(profiles), whole, effects, options, tuple(found), misses, any(late)
    )


def _misses(predicted: Floats, totals: Floats) -> tuple[float, ...]:
    """As shares of the smaller of the two, so that too high and too low count alike."""
    return tuple((np.abs(predicted - totals) / predicted.clip(totals.min(), totals)).tolist())
