"""The function `splc`, and what each command of a script does."""

import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from perfluence.core.errors import listed, located
from perfluence.core.metric import Metric
from perfluence.core.types import Floats
from perfluence.data.dataset import Dataset
from perfluence.formats.files import PathLike, write_text
from perfluence.formats.spaces import read_space
from perfluence.regression.forward_selection import InfluenceModel, Rules, fit_terms, learn_influence
from perfluence.session.api.load import load
from perfluence.splc import wording
from perfluence.splc.arguments import DesignRequest, StrategyRequest
from perfluence.splc.experiment import DEFAULT_RULES, Experiment, Means
from perfluence.splc.result import ScriptModel, ScriptResult
from perfluence.splc.script import read_formulas, read_script


def splc(script: PathLike) -> ScriptResult:
    """Run an SPL Conqueror script. A command that is not supported is refused before the first one runs."""
    steps = read_script(Path(script))
    runner = _Runner(Path(script))
    try:
        for step in steps:
            with located(step.where):
                runner.say(f"command: {step.text}")
                getattr(runner, "do_" + step.command.replace("-", "_"))(*step.arguments)
    finally:
        runner.write_logs()
    notes = tuple(dict.fromkeys(runner.notes))
    return ScriptResult(
        tuple(runner.models), tuple(dict.fromkeys(runner.files)), tuple(runner.logs[None]), notes
    )


class _Runner:
    """Has a method do_NAME for each command."""

    def __init__(self, script: Path) -> None:
        self.notes: list[str] = []
        self.models: list[ScriptModel] = []
        self.files: list[Path] = []
        self.logs: dict[Path | None, list[str]] = {None: []}
        self._script, self._seconds = script, 0.0
        self._log: Path | None = None
        self._state = Experiment(self.notes)

    def say(self, line: str) -> None:
        self.logs[self._log].append(line)

    def write_logs(self) -> None:
        for path, lines in self.logs.items():
            if path is not None:
                self._write(path, "".join(f"{line}\n" for line in lines))

    def _write(self, path: Path, text: str) -> None:
        write_text(path, text)
        self.files.append(path)

    def do_log(self, path: Path) -> None:
        self._log, self.logs[path] = path, []

    def do_vm(self, path: Path) -> None:
        self._state.space, self._state.feature_model = read_space(path), path
        self.notes += self._state.space.notes

    def do_all(self, path: Path) -> None:
        self._state.measurements = path

    def do_evaluationset(self, path: Path) -> None:
        self._state.evaluation = path

    def do_nfp(self, name: str) -> None:
        self._state.metric = name

    def do_solver(self) -> None:
        self.notes.append("`solver` and `define-python-path` have no effect: perfluence brings its own.")

    do_define_python_path = do_solver

    def do_mlsettings(self, rules: Rules, without_effect: Sequence[str]) -> None:
        self._state.rules = rules
        if without_effect:
            self.notes.append(f"These settings have no effect here: {listed(without_effect)}.")

    do_load_mlsettings = do_mlsettings

    def do_printsettings(self) -> None:
        self.say(" ".join(f"{name}:{value}" for name, value in asdict(self._state.rules).items()))

    def do_select_all_measurements(self, chosen: bool) -> None:
        self._state.use_all = chosen

    def do_binary(self, strategy: StrategyRequest) -> None:
        self._state.strategies.append(strategy)

    do_hybrid = do_binary

    def do_numeric(self, design: DesignRequest) -> None:
        self._state.designs.append(design)
        if design.ignored:
            self.notes.append(
                f"The {design.name} design has a size of its own here, whatever {listed(design.ignored)} say."
            )

    def do_clean_sampling(self) -> None:
        self._state.strategies, self._state.designs = [], []

    def do_clean_learning(self) -> None:
        self._state.model, self._state.rules = None, DEFAULT_RULES

    def do_clean_global(self) -> None:
        self._state = Experiment(self.notes)

    def do_optionorder(self, *names: str) -> None:
        self._state.order = tuple(self._state.space[name].name for name in names)

    def do_printconfigs(self, path: Path, prefix: str, postfix: str) -> None:
        state = self._state
        codes = state.measured().codes if state.use_all and state.measurements else state.sample()
        names = list(dict.fromkeys((*state.order, *state.space.names)))
        if path.suffix.lower() == ".csv":
            self._write(path, wording.configuration_table(state.space, codes, names))
        else:
            self._write(path, wording.command_lines(state.space, codes, names, prefix, postfix))

    def do_measurementstocsv(self, path: Path) -> None:
        data = load(self._state.measurements or "", space=self._state.feature_model)
        self._write(path, wording.measurement_table(data))

    def do_learn_splconqueror(self) -> None:
        state, started = self._state, time.monotonic()
        state.learned_from = training = state.training_set()
        state.model = learn_influence(state.space, training.codes, training.values, state.rules)
        self._seconds = time.monotonic() - started
        self._score(str(state.model), training, state.predict(state.model), None)

    def do_analyze_learning(self) -> None:
        state = self._state
        assert state.model and state.learned_from  # read_script has checked the order
        for line in wording.rounds(
            state.space, state.model, state.learned_from, state.test_set(), self._seconds
        ):
            self.say(line)

    def do_predict_configs_splconqueror(self) -> None:
        assert self._state.model
        self._write_predictions(self._beside_log("SPLConqueror"), self._state.predict(self._state.model))

    def do_learn_python(self, learner: str) -> None:
        from perfluence.learning.model import fit

        state, training = self._state, self._state.training_set()
        data = Dataset.of(state.space, training.codes, {Metric(state.metric or ""): training.values})
        predicted = fit(data, learner=learner).predict(state.test_set().codes).predicted
        self._score(learner, training, predicted, self._beside_log(learner))

    def do_truemodel(self, source: Path, output: Path | None) -> None:
        state = self._state
        training = state.training_set() if state.strategies else state.measured()
        terms = dict.fromkeys(term for formula in read_formulas(source, state.space) for _, term in formula)
        model = fit_terms(state.space, training.codes, training.values, tuple(terms))
        self._score(str(model), training, state.predict(model), output)

    def do_evaluate_model(self, source: Path, output: Path | None) -> None:
        formulas, test = read_formulas(source, self._state.space), self._state.test_set()
        no_training = test.take(np.zeros(len(test.codes), bool))
        for number, formula in enumerate(formulas, 1):
            coefficients, terms = zip(*formula, strict=True)
            model = InfluenceModel(terms, coefficients, 0.0)
            path = output.with_stem(f"{output.stem}_{number}") if output and len(formulas) > 1 else output
            self._score(str(model), no_training, self._state.predict(model), path)

    def _beside_log(self, learner: str) -> Path:
        anchor = self._log or self._script
        return anchor.with_name(f"{anchor.stem}_predictions_{learner}_{len(self.files) + 1}.csv")

    def _score(self, model: str, training: Means, predicted: Floats, output: Path | None) -> None:
        """`predicted` is for the rows of the test set."""
        test, error, baseline = self._state.test_set(), None, None
        if (unseen := ~test.among(training.codes)).any():
            guess = np.full(unseen.sum(), np.median(training.values if len(training.values) else test.values))
            error, baseline = (test.take(unseen).error_of(each) for each in (predicted[unseen], guess))
        learned = ScriptModel(model, len(training.codes), error, baseline, test.error_of(predicted))
        self.models.append(learned)
        self.say(f"Model: {model}")
        self.say(f"Error on all {len(test.codes)} configurations: {learned.overall_error}")
        if output is not None:
            self._write_predictions(output, predicted)

    def _write_predictions(self, path: Path, predicted: Floats) -> None:
        self._write(path, wording.prediction_table(self._state.space, self._state.test_set(), predicted))
