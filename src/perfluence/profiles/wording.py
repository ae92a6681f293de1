"""Where the cost of each option lies, in words."""

from collections.abc import Iterator, Sequence

from perfluence.core import words
from perfluence.core.errors import listed, shortened
from perfluence.data.run import Run
from perfluence.data.study import CURRENT
from perfluence.learning.explanation import Explanation, Term
from perfluence.pages.blocks import Sized
from perfluence.profiles.analysis import Breakdown, FunctionCost
from perfluence.profiles.costs import amount, place_of, short_name, what_costs_are, with_unit
from perfluence.profiles.locating import LocatedEffect

_AMOUNTS = ((0.9, "nearly all of it"), (0.6, "most of it"))
_EFFECTS_SHOWN, _TERMS_SHOWN, _PARTS_SHOWN, _CAUSES_SHOWN = 8, 3, 3, 3
_OUTPUT_LINES_SHOWN, _OUTPUT_WIDTH = 8, 200
# With fewer configurations a model is rough, and with fewer samples a profile is.
_FEW_CONFIGURATIONS, _FEW_SAMPLES = 10, 200
# Terms that explain less than this share of the held-out variation get a warning.
_WEAK = 0.25
# A profile whose cost the effects miss by more gets a warning. Costs that are timed or sampled vary anyway.
_MISSED_IF_EXACT, _MISSED = 0.1, 0.3


def subject(found: Breakdown) -> str:
    parts = [words.counted(len(found.profiles), "profiled configuration")]
    parts += [f"version {found.version}"] if found.version not in (None, CURRENT) else []
    return ", ".join(parts + ([f"workload {found.workload}"] if found.workload else []))


def effect_sentences(found: Breakdown) -> Iterator[str | Sized]:
    if (whole := found.whole) is None:
        if found.unfinished:
            yield "The budget ran out before the options' costs were learned."
        else:
            yield "These are too few configurations to tell what an option costs."
        return
    effects = [one for one in found.told if one.is_notable][:_EFFECTS_SHOWN]
    if not effects:
        yield "No option's effect on the whole cost stands out in this sample."
    for effect in effects:
        term = effect.term
        # A term that takes back others may exceed the base, and no cost falls by over 100 %.
        if whole.relative or (
            _is_of_base(found, whole) and effect.start is None and term.effect > -whole.base
        ):
            base = 1.0 if whole.relative else whole.base
            size = _percent(term, base)
        else:
            size = term_size(term, whole, found.unit)
        start = f" rather than {effect.start.describe(whole.space)}" if effect.start else ""
        when = f"When {_when(term, whole)}{start}, the cost changes by"
        yield Sized(when, f"{size},", f"{_where(effect)}.", term.effect > 0)
    if (more := len(found.told) - len(effects)) > 0:
        yield f"`explain --json` has {words.counted(more, 'smaller effect')} too."
    yield from _unexplained(found)


def _unexplained(found: Breakdown) -> Iterator[str]:
    """The learner takes a large effect that only a few profiles show for outliers."""
    is_exact = found.least_exact.is_exact
    least = _MISSED_IF_EXACT if is_exact else _MISSED
    if missed := sum(miss > least for miss in found.misses):
        yield (
            f"The profiles differ in a way that the effects do not explain: they miss the cost of {missed} of "
            f"{len(found.profiles)} by over {words.percent(least)}. "
            f"{'A' if is_exact else 'Unless that is noise, a'} larger sample may show what is missing."
        )


def _is_of_base(found: Breakdown, whole: Explanation) -> bool:
    """Whether the base is a cost that a configuration has, so that per cents of it mean something."""
    return whole.base >= min(profile.total for profile in found.profiles) / 2


def _when(term: Term, model: Explanation) -> str:
    text = term.condition.describe(model.space)
    return f"{text} (or else: {term.alternatives[0].describe(model.space)})" if term.alternatives else text


def _where(effect: LocatedEffect) -> str:
    along = [part for part in effect.parts if part.share > 0]
    if not along:
        return "and no one function is shown to hold a tenth of it"
    most = next((text for least, text in _AMOUNTS if along[0].share >= least), None)
    places = [f"{most or f'{words.percent(along[0].share)} of it'} in {short_name(along[0].function)}"]
    places += [
        f"{words.percent(part.share)} in {short_name(part.function)}" for part in along[1:_PARTS_SHOWN]
    ]
    against = [short_name(part.function) for part in reversed(effect.parts) if part.share < 0]
    other_way = "less" if effect.term.effect > 0 else "more"
    return ", ".join(places) + (f"; {other_way} is spent in {listed(against, 2)}" if against else "")


def trust(found: Breakdown) -> Iterator[str]:
    if found.unfinished and found.whole:
        yield "The budget ran out before every function had a model, so one without effects may have some."
    if (whole := found.whole) and whole.terms:
        how = "multiply" if whole.relative else "add up"
        yield (
            f"The effects {how}, from a base of {with_unit(whole.base, found.unit)}, and have 95 % intervals. "
            f"On held-out configurations they are off by {error_of(whole)}; always guessing the median is off "
            f"by {words.percent(whole.baseline_error.value / 100)}."
        )
        if whole.explained < _WEAK:
            yield "So they describe the profiled configurations, and say little about others."
    if whole and whole.omitted:
        yield f"These have an effect too: {listed(whole.omitted)}."
    if whole and whole.unknown:
        yield f"There is too little evidence either way on {listed(whole.unknown)}."
    yield what_costs_are(found.least_exact)


def error_of(model: Explanation) -> str:
    error = model.error
    return words.percent_with_interval(error.value / 100, error.low / 100, error.high / 100).removeprefix("+")


def term_size(term: Term, model: Explanation, unit: str) -> str:
    if model.relative:
        return _percent(term, 1.0)
    return amount(term.effect, unit, term.low, term.high, signed=True)


def _percent(term: Term, base: float) -> str:
    return words.percent_with_interval(term.effect / base, term.low / base, term.high / base)


def term_phrase(term: Term, model: Explanation, unit: str) -> str:
    return f"{_when(term, model)}: {term_size(term, model, unit)}"


def remainder(found: Breakdown) -> str:
    others = len({function for profile in found.profiles for function in profile.functions}) - len(
        found.functions
    )
    share = words.percent(max(1 - sum(one.share for one in found.functions), 0.0))
    return f"{words.counted(others, 'other function')} cost {share} in all." if others else ""


def lines(found: Breakdown) -> Iterator[str]:
    yield from map(str, effect_sentences(found))
    yield ""
    yield f"Each function's own cost, in {subject(found)}:"
    for one in found.functions:
        place = f"  ({place_of(one.function)})" if one.file else ""
        yield f"{words.percent(one.share):>8}  {short_name(one.function, 100)}{place}"
        yield from (f"{'':12}{line}" for line in _function_lines(found, one))
    yield from filter(None, [remainder(found)])
    yield ""
    yield from trust(found)


def _function_lines(found: Breakdown, one: FunctionCost) -> Iterator[str]:
    facts = [f"{with_unit(one.mean, found.unit)} on average"]
    facts += [f"seen in {one.seen} of {len(found.profiles)}"] * (one.seen < len(found.profiles))
    terms = one.notable_terms
    if model := one.model:
        explained = f"these effects explain {words.percent(model.explained)} of its held-out variation:"
        facts.append(explained if terms else "no option's effect stands out")
    yield "; ".join(facts)
    if model:
        yield from (f"  {term_phrase(term, model, found.unit)}" for term in terms[:_TERMS_SHOWN])
        yield from [f"  and {len(terms) - _TERMS_SHOWN} more"] * (len(terms) > _TERMS_SHOWN)


def notes(found: Breakdown) -> Iterator[str]:
    profiles = found.profiles
    yield from dict.fromkeys(note for profile in profiles for note in profile.notes)
    if found.whole and len(profiles) < _FEW_CONFIGURATIONS:
        yield f"With only {len(profiles)} configurations, the models and their errors are rough."
    thin = sum(one.unit == "samples" and not one.is_exact and one.total < _FEW_SAMPLES for one in profiles)
    if thin:
        yield (
            f"{thin} of {len(profiles)} profiles have fewer than {_FEW_SAMPLES} samples, so their shares are "
            "rough. A longer workload or a higher sampling rate gives more."
        )


def left_out(runs: Sequence[Run], *, quoting: bool = False) -> Iterator[str]:
    """Runs that gave no costs, by cause. With `quoting`, the end of an example's output follows each."""
    by_cause: dict[str, list[Run]] = {}
    for run in runs:
        empty = "the profile is empty, perhaps because the run is too short for the profiler"
        by_cause.setdefault(empty if run.profile else run.cause, []).append(run)
    for cause, alike in list(by_cause.items())[:_CAUSES_SHOWN]:
        example = f"{'such as ' * (len(alike) > 1)}{alike[0].trial.configuration}"
        yield f"Left out {words.counted(len(alike), 'configuration')} ({example}): {cause.rstrip('.')}."
        # A compiler's or an interpreter's last line often says only that it gave up.
        if len(output := alike[0].output.strip().splitlines()) > 1 and quoting:
            yield from (f"  | {shortened(line, _OUTPUT_WIDTH)}" for line in output[-_OUTPUT_LINES_SHOWN:])
    if rest := sum(map(len, list(by_cause.values())[_CAUSES_SHOWN:])):
        yield f"Left out {rest} more, for other causes; --json lists them."
