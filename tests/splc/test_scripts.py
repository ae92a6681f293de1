import csv
import itertools
from pathlib import Path

import pytest

from perfluence.formats.feature_models.writing import write_feature_model
from perfluence.formats.study.options import read_options
from perfluence.splc.arguments import read_settings

START = "log out/learn.log  # where it goes\nvm .\\model.xml\nall check:False measured.csv\nnfp Run Time\n"


def truth(a, b, c, size):
    return 10 + 4 * a + 6 * a * b + 0.5 * size


@pytest.fixture
def script(cli):
    options = {name: {"flag": f"-{name}"} for name in "abc"} | {
        "size": {"values": [2, 4, 8], "arg": "--size={}"}
    }
    write_feature_model(read_options(options), "model.xml")
    rows = [(*row, truth(*row)) for row in itertools.product((0, 1), (0, 1), (0, 1), (2, 4, 8))]
    Path("measured.csv").write_text(
        "a;b;c;size;Run Time\n" + "".join(";".join(map(str, row)) + "\n" for row in rows)
    )

    def run(text, *flags):
        Path("script.a").write_text(text)
        return cli("splc", "script.a", *flags)

    return run


def coefficients(model):
    return {
        term.partition(" * ")[2]: pytest.approx(float(term.partition(" * ")[0]))
        for term in model.split(" + ")
    }


def test_sampling_learning_analysing_and_exporting(script):
    text = START + (
        "mlsettings abortError:0 learn_logFunction:False parallelization:True\nbinary pairwise\nbinary featurewise\n"
        "numeric fullfactorial\nprintconfigs sample.csv\noptionorder size\nprintconfigs sample.txt ./tool >log\n"
        "learn-splconqueror\nanalyze-learning\npredict-configs-splconqueror\nmeasurementstocsv all.csv\n"
    )
    result = script(text, "--json").json
    (model,) = result["models"]
    assert coefficients(model["model"]) == {"root": 10, "a": 4, "a * b": 6, "size": 0.5}
    assert model["error"] == pytest.approx(0, abs=1e-6)
    assert len(Path("sample.csv").read_text().splitlines()) == 1 + model["configurations"] < 25
    assert (
        './tool "root%;%a%;%b%;%size;8%;%" --size=8 -a -b >log' in Path("sample.txt").read_text().splitlines()
    )
    last_round = (
        Path("out/learn.log")
        .read_text()
        .split("Models:\n")[1]
        .split("\ncommand")[0]
        .splitlines()[-1]
        .split(";")
    )
    assert (len(last_round), last_round[1]) == (12, model["model"])
    with Path(next(file for file in result["files"] if "predictions" in file)).open() as file:
        rows = list(csv.DictReader(file, delimiter=";"))
    assert [float(row["PredictedValue"]) for row in rows] == pytest.approx(
        [float(row["MeasuredValue"]) for row in rows]
    )
    assert len(rows) == len(Path("all.csv").read_text().splitlines()) - 1 == 24


def test_given_models_and_subscripts(script):
    Path("terms.txt").write_text("root\na\nb * a\nsize\n")
    Path("models.txt").write_text(
        "1E+01 * root + 4 * a + 6 * a * b + 0.5 * size\n20 * root + 8 * a + 12 * b * a + size\n"
    )
    Path("inner.a").write_text(START + "truemodel terms.txt\nevaluate-model models.txt\n")
    fitted, right, doubled = script("script inner.a\nclean-global\n", "--json").json["models"]
    assert coefficients(fitted["model"]) == {"root": 10, "a": 4, "a * b": 6, "size": 0.5}
    assert (right["error"], doubled["error"]) == pytest.approx((0, 100))


def test_random_samples_have_the_sizes_asked_for(script):
    script(
        "vm model.xml\nbinary random numConfigs:3 seed:1\nnumeric random sampleSize:2 seed:1\nprintconfigs s.csv\n"
    )
    assert len(Path("s.csv").read_text().splitlines()) == 1 + 3 * 2


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("learn-splconqueror-opt epsilon=[1]", "'learn-splconqueror-opt' is not supported"),
        ("lern-splconqueror", "Did you mean 'learn-splconqueror'"),
        ("numeric hypersampling precision:25", "'hypersampling'"),
        ("mlsettings bagging:true", "bagging:true"),
        ("binary pairwise validation", "'validation'"),
        ("evaluationset gone.xml", "gone.xml"),
        ("script script.a", "calls itself"),
        ("analyze-learning", "Put learn-splconqueror before it"),
    ],
)
def test_it_refuses_before_it_starts(script, line, words):
    outcome = script(f"{START}measurementstocsv early.csv\n{line}\n")
    assert (outcome.code, Path("early.csv").exists(), Path("out").exists()) == (2, False, False)
    assert "script.a, line 6" in outcome.err
    assert words in outcome.err


def test_the_dissertations_experiment_on_x264(cli, data_dir):
    folder = data_dir / "populations/x264"
    Path("x264.a").write_text(
        "mlsettings abortError:10 featureSizeTreshold:7 minImprovementPerRound:0.25 lossFunction:RELATIVE\n"
        f"solver z3\nvm {folder}/FeatureModel.xml\nall {folder}/measurements.xml.xz\nnfp Performance\n"
        "hybrid distribution-aware selection:SolverSelection numConfigs:asTW2 optimization:local seed:1\nstart\n"
    )
    (model,) = cli("splc", "x264.a", "--json").json["models"]
    assert model["configurations"] == 65
    assert 6 < model["overall_error"] < 12  # Table 3.3 has 8.8


def test_a_python_learner_writes_its_predictions_beside_the_log(script):
    text = START + "select-all-measurements true\nlearn-python DecisionTreeRegression\n"
    outcome = script(text)
    assert "Model 1, from 24 configurations" in outcome.out and "none was held out" in outcome.out
    assert len(Path("out/learn_predictions_cart_1.csv").read_text().splitlines()) == 1 + 24


def test_cleaning_forgets_the_sample_and_the_settings(script):
    text = "vm model.xml\nbinary allbinary\nmlsettings numberOfRounds:3\nprintsettings\nclean-learning\n"
    text += "printsettings\nclean-sampling\nbinary random numConfigs:1\nnumeric fullfactorial\nprintconfigs s.csv\n"
    before, after = (line for line in script(text).out.splitlines() if "max_rounds" in line)
    assert "max_rounds:3 " in before and "max_rounds:70 " in after
    assert len(Path("s.csv").read_text().splitlines()) == 1 + 3  # one setting of the switches, at each size


@pytest.mark.parametrize(("text", "words"), [("\n", "holds no model"), ("a\nb < 2\n", "terms.txt, line 2")])
def test_a_bad_file_of_formulas_is_named(script, text, words):
    Path("terms.txt").write_text(text)
    outcome = script(START + "truemodel terms.txt\n")
    assert outcome.code == 2 and words in outcome.err


def test_the_size_penalty_is_on_unless_a_script_turns_it_off():
    assert read_settings()[0].size_penalty
    rules, without_effect = read_settings(["candidateSizePenalty:False", "debug:true"])
    assert (rules.size_penalty, without_effect) == (False, ["debug"])
