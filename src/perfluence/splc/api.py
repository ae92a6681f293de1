"""Executing a script's steps."""

import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from perfluence.core.errors import InputError, listed, located
from perfluence.core.metric import Metric
from perfluence.core.types import Floats
from perfluence.data.dataset import Dataset
from perfluence.formats.files import PathLike, read_text, write_text
from perfluence.formats.spaces import read_space
from perfluence.regression.forward_selection import InfluenceModel, Product, Rules, fit_terms, learn_influence
from perfluence.session.api.load import load
from perfluence.splc import wording
from perfluence.splc.arguments import DesignRequest, StrategyRequest
from perfluence.splc.experiment import Experiment, Means
from perfluence.splc.result import ScriptModel, ScriptResult, judge
from perfluence.splc.script import check_order, read_formula, read_script


def splc(script: PathLike) -> ScriptResult:
    """Run an SPL Conqueror script. A command that is not supported is refused before the first one runs."""
    steps = read_script(Path(script))
    check_order(steps)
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
        self._now = Experiment(self.notes)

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
        self._now.space, self._now.model_file = read_space(path), path
        self.notes += self._now.space.notes

    def do_all(self, path: Path) -> None:
        self._now.measurements = path

    def do_evaluationset(self, path: Path) -> None:
        self._now.evaluation = path

    def do_nfp(self, name: str) -> None:
        self._now.metric = name

    def do_solver(self) -> None:
        self.notes.append("`solver` and `define-python-path` have no effect: perfluence brings its own.")

    do_define_python_path = do_solver

    def do_mlsettings(self, rules: Rules, without_effect: Sequence[str]) -> None:
        self._now.rules = rules
        if without_effect:
            self.notes.append(f"These settings have no effect here: {listed(without_effect)}.")

    do_load_mlsettings = do_mlsettings

    def do_printsettings(self) -> None:
        self.say(" ".join(f"{name}:{value}" for name, value in asdict(self._now.rules).items()))

    def do_select_all_measurements(self, chosen: bool) -> None:
        self._now.use_all = chosen

    def do_binary(self, strategy: StrategyRequest) -> None:
        self._now.strategies.append(strategy)

    do_hybrid = do_binary

    def do_numeric(self, design: DesignRequest) -> None:
        self._now.designs.append(design)
        if design.ignored:
            self.notes.append(
                f"The {design.name} design has a size of its own here, whatever {listed(design.ignored)} say."
            )

    def do_clean_sampling(self) -> None:
        self._now.strategies, self._now.designs = [], []

    def do_clean_learning(self) -> None:
        self._now.model, self._now.rules = None, Experiment([]).rules

    def do_clean_global(self) -> None:
        self._now = Experiment(self.notes)

    def do_optionorder(self, *names: str) -> None:
        self._now.order = tuple(self._now.space[name].name for name in names)

    def do_printconfigs(self, path: Path, prefix: str, postfix: str) -> None:
        now = self._now
        codes = now.measured().codes if now.use_all and now.measurements else now.sample()
        names = list(dict.fromkeys((*now.order, *now.space.names)))
        if path.suffix.lower() == ".csv":
            self._write(path, wording.configuration_table(now.space, codes, names))
        else:
            self._write(path, wording.command_lines(now.space, codes, names, prefix, postfix))

    def do_measurementstocsv(self, path: Path) -> None:
        data = load(self._now.measurements or "", space=self._now.model_file)
        self._write(path, wording.measurement_table(data))

    def do_learn_splconqueror(self) -> None:
        now, started = self._now, time.monotonic()
        now.learned_from = training = now.training_set()
        now.model = learn_influence(now.space, training.codes, training.values, now.rules)
        self._seconds = time.monotonic() - started
        self._judge(str(now.model), training, now.model.predict(now.space, self._evaluation.codes), None)

    def do_analyze_learning(self) -> None:
        now = self._now
        assert now.model and now.learned_from  # check_order has seen to that
        for line in wording.rounds(now.space, now.model, now.learned_from, self._evaluation, self._seconds):
            self.say(line)

    def do_predict_configs_splconqueror(self) -> None:
        assert self._now.model
        self._write_predictions(
            self._beside_log("SPLConqueror"), self._now.model.predict(self._now.space, self._evaluation.codes)
        )

    def do_learn_python(self, learner: str) -> None:
        from perfluence.learning.model import fit

        now, training = self._now, self._now.training_set()
        data = Dataset.of(now.space, training.codes, {Metric(now.metric or ""): training.values})
        predicted = fit(data, learner=learner).predict(self._evaluation.codes).predicted
        self._judge(learner, training, predicted, self._beside_log(learner))

    def do_truemodel(self, source: Path, output: Path | None) -> None:
        now = self._now
        training = now.training_set() if now.strategies else now.measured()
        terms = tuple(dict.fromkeys(term for formula in self._formulas(source) for _, term in formula))
        model = fit_terms(now.space, training.codes, training.values, terms)
        self._judge(str(model), training, model.predict(now.space, self._evaluation.codes), output)

    def do_evaluate_model(self, source: Path, output: Path | None) -> None:
        formulas, test = self._formulas(source), self._evaluation
        for number, formula in enumerate(formulas, 1):
            coefficients, terms = zip(*formula, strict=True)
            model = InfluenceModel(terms, coefficients, 0.0)
            path = output.with_stem(f"{output.stem}_{number}") if output and len(formulas) > 1 else output
            self._judge(
                str(model),
                test.take(np.zeros(len(test.codes), bool)),
                model.predict(self._now.space, test.codes),
                path,
            )

    def _formulas(self, source: Path) -> list[list[tuple[float, Product]]]:
        formulas = []
        for number, line in enumerate(read_text(source).split("\n"), 1):
            if line.strip():
                with located(f"{source}, line {number}"):
                    formulas.append(read_formula(line, self._now.space))
        if not formulas:
            raise InputError(
                "the file holds no model", where=str(source), remedy="Write a formula on each line."
            )
        return formulas

    @property
    def _evaluation(self) -> Means:
        return self._now.measured(self._now.evaluation)

    def _beside_log(self, learner: str) -> Path:
        anchor = self._log or self._script
        return anchor.with_name(f"{anchor.stem}_predictions_{learner}_{len(self.files) + 1}.csv")

    def _judge(self, model: str, training: Means, predicted: Floats, output: Path | None) -> None:
        test = self._evaluation
        learned = judge(model, training, test, predicted)
        self.models.append(learned)
        self.say(f"Model: {model}")
        self.say(f"Error on all {len(test.codes)} configurations: {learned.overall_error}")
        if output is not None:
            self._write_predictions(output, predicted)

    def _write_predictions(self, path: Path, predicted: Floats) -> None:
        self._write(path, wording.prediction_table(self._now.space, self._evaluation, predicted))
