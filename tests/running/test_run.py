from pathlib import Path

import pytest

from tests.measure.support import VALUE, exported, is_running, logged, shell_study, write

ONCE = "repeat = 1\nwarmup = 0"


def counts(ok=0, failed=0, timeout=0, reused=0):
    return {"ok": ok, "failed": failed, "timeout": timeout, "reused": reused}


def test_nothing_left_to_measure_is_no_error(measure, cli):
    shell_study("echo {a} >> log; echo value={a}", "a = [1, 2, 3, 4]", "repeat = 2")
    assert measure().json["runs"] == counts(ok=8)
    assert sorted(logged()) == sorted("1234" * 3)
    again = measure()
    assert (again.code, again.json["runs"], len(logged())) == (0, counts(reused=8), 12)
    assert "already measured" in again.err
    rows = exported(cli)
    assert sorted((row["a"], row["repetition"], row["status"]) for row in rows) == [
        (a, repetition, "ok") for a in "1234" for repetition in "12"
    ]


@pytest.mark.parametrize("failing", [1, 256])
def test_failures_give_exit_code_3_and_keep_the_good_runs(measure, cli, failing):
    shell_study(
        "test {a} -lt 2 || exit 1; echo value=1",
        f"a = {{ min = 0, max = {failing + 1} }}",
        rest="[sample]\nn = 300",
    )
    outcome = measure()
    assert (outcome.code, outcome.json["runs"]) == (3, counts(ok=2, failed=failing))
    assert outcome.json["failures"][0]["exit_code"] == 1
    assert {(row["status"], row["time"] == "") for row in exported(cli)} == {("ok", False), ("failed", True)}
    assert measure().code == 3


def test_failed_runs_are_tried_again_only_on_request(measure, cli, monkeypatch):
    shell_study('test {a} != "$BREAK" && echo value=1')
    monkeypatch.setenv("BREAK", "2")
    measure()
    monkeypatch.delenv("BREAK")
    assert measure().json["runs"] == counts(reused=3)
    outcome = measure("--retry-failed")
    assert (outcome.code, outcome.json["runs"]) == (0, counts(ok=1, reused=2))
    assert measure("--fresh").json["runs"] == counts(ok=3)
    assert [row["status"] for row in exported(cli)] == ["ok"] * 3


def test_it_stops_and_shows_why_if_the_first_runs_all_fail(measure, cli):
    shell_study(
        "echo {a} >> log; echo licence expired >&2; exit 9",
        "a = { min = 1, max = 30 }",
        "",
        "[sample]\nn = 30",
    )
    outcome = cli("run", "study.toml")
    assert (outcome.code, len(logged())) == (3, 8)
    assert "exited with code 9" in outcome.out
    assert "licence expired" in outcome.out
    assert measure("--keep-going").json["runs"] == counts(failed=22, reused=8)


def test_a_timeout_is_a_status_and_is_measured_again_under_a_longer_limit(measure, cli):
    script = "sleep 60 & echo $! >> log; sleep 60"
    shell_study(script, "a = [1]", "timeout = 0.5")
    assert measure().json["runs"] == counts(timeout=1)
    assert not any(map(is_running, logged()))
    assert [(row["status"], row["time"]) for row in exported(cli)] == [("timeout", "")]
    assert measure().json["runs"] == counts(reused=1)
    shell_study(script, "a = [1]", "timeout = 0.6")
    assert measure().json["runs"] == counts(timeout=1)


def test_hooks_get_the_same_values_in_order_and_are_not_timed(measure, cli):
    write(
        "study.toml",
        """
        [options]
        size = [1, 2]
        [run]
        setup = ["sh", "-c", "ls -A {run.dir} >> log; touch in-{size} {run.dir}/x; echo setup {size} >> log"]
        command = ["sh", "-c", "cat in-{size} {run.dir}/x && echo run {size} | tee -a log"]
        verify = ["sh", "-c", "sed s/run/verify/ {run.stdout} >> log"]
        teardown = ["sh", "-c", "rm in-{size}; echo teardown {size} >> log"]
        repeat = 1
        warmup = 0
    """,
    )
    assert measure().code == 0
    assert logged() == [f"{step} {size}" for size in "12" for step in ("setup", "run", "verify", "teardown")]


def test_the_time_of_hooks_is_left_out(measure, cli):
    shell_study("echo value=1", "a = [1]", f'{ONCE}\nsetup = ["sleep", "1"]')
    measure()
    assert float(exported(cli)[0]["time"]) < 1


def test_what_setup_starts_lives_until_after_teardown(measure):
    hooks = 'setup = ["sh", "-c", "sleep 60 & echo $! > pid"]\nteardown = ["sh", "-c", "kill -0 $(cat pid)"]'
    shell_study("kill -0 $(cat pid) && echo value=1", "a = [1]", f"{ONCE}\n{hooks}")
    assert measure().code == 0
    assert not is_running(logged("pid")[0])


def test_a_wrong_result_and_an_unreadable_metric_fail_the_run(measure):
    shell_study(
        "test {a} = 3 || echo value={a}", run=f'{ONCE}\nverify = ["grep", "-q", "=1", "{{run.stdout}}"]'
    )
    failures = {failure["configuration"]["a"]: failure["stage"] for failure in measure().json["failures"]}
    assert failures == {2: "verify", 3: "metric"}


def test_only_cells_that_vary_get_extra_repeats(measure, cli):
    script = "echo >> count-{a}; echo value=$((100 + {a} * 50 * ($(wc -l < count-{a}) % 2)))"
    shell_study(script, "a = [0, 1]", "warmup = 0\nmax_repeat = 6")
    measure()
    assert sorted(row["a"] for row in exported(cli)) == ["0"] * 3 + ["1"] * 6
    assert measure().json["runs"] == counts(reused=9)


def test_values_stay_text(measure, cli):
    values = ["a b; touch x", "$(touch x)", "<script>", "{run.dir}", "{}"]
    write("show", '#!/bin/sh\nprintf "%s|" "$@" "$V" >> log; echo >> log')
    write(
        "study.toml",
        f"""
        [options]
        v = {{ values = {values}, arg = ["--v={{}}"] }}
        [run]
        command = ["./show", "{{v}}"]
        env = {{ V = "{{v}}" }}
        repeat = 1
        warmup = 0
    """,
    )
    assert measure().code == 0
    assert sorted(logged()) == sorted(f"--v={value}|--v={value}|" for value in values)
    assert not Path("x").exists()


def test_an_inactive_option_stays_out_of_commands_and_templates(measure, cli):
    write("show", '#!/bin/sh\necho "$#: $*" $(cat $CONF) >> log')
    write("conf.in", "zip={zip}\n{level}\n")
    write(
        "study.toml",
        """
        constraints = ["not (level == 1 and fast)"]
        [options]
        zip = [false, true]
        fast = { flag = "-f" }
        level = { values = [1, 2], default = 1, when = "zip", arg = ["-l", "{}"] }
        [run]
        command = ["./show", "{options}"]
        templates = { "conf.in" = "{run.dir}/conf" }
        env = { CONF = "{run.dir}/conf" }
        repeat = 1
        warmup = 0
    """,
    )
    assert measure().code == 0
    assert sorted(logged()) == [
        "0:  zip=0", "1: -f zip=0", "2: -l 1 zip=1 -l 1", "2: -l 2 zip=1 -l 2", "3: -f -l 2 zip=1 -l 2",
    ]  # fmt: skip
    assert {row["level"] for row in exported(cli) if row["zip"] == "0"} == {""}


def test_an_option_that_a_version_lacks_is_inactive_there(measure, cli):
    options = 'a = [1, 2]\nnew = { flag = "--new", since = "2" }'
    shell_study(
        "echo {version} {a} {new} >> log; echo value=1", options, rest='[versions]\n"1" = {}\n"2" = {}'
    )
    assert measure().json["runs"] == counts(ok=6)
    assert sorted(logged()) == ["1 1", "1 2", "2 1", "2 1 --new", "2 2", "2 2 --new"]
    assert {row["new"] for row in exported(cli) if row["version"] == "1"} == {""}
    assert measure().json["runs"] == counts(reused=6)


@pytest.mark.parametrize(
    ("run", "words"),
    [
        ('command = ["touch", "log", "{szie}"]', "Did you mean 'size'?"),
        ('command = ["slep", "{size}"]', "Did you mean 'sleep'?"),
        ('command = ["./study.toml", "{size}"]', "not executable"),
        ('command = ["touch", "log"]\nverify = ["./missing"]', "run.verify"),
        ('command = ["touch", "log"]\nstdin = "in-{size}"', "run.stdin"),
        ('command = ["touch", "log"]\ntemplates = { "absent" = "x" }', "template cannot be read"),
        (
            'command = ["touch", "log"]\ntemplates = { "conf" = "x" }',
            "conf, line 1: there is no placeholder {szie}",
        ),
        ('command = ["touch", "log"]\ncpus = [4000]', "run.cpus"),
        ('command = ["touch", "log"]\ninputs = ["con?", "data/{size}"]', "no file matches 'data/{size}'"),
        ('command = ["touch", "log"]\ntemplates = { "c{size}" = "x" }', "cannot depend on an option"),
        ('function = "nowhere:f"', "no module 'nowhere'"),
        ('command = ["touch", "log"]\n[versions]\nold = { dir = "gone" }', "no folder"),
    ],
)
def test_mistakes_are_reported_before_anything_runs(cli, run, words):
    write("conf", "size={szie}")
    write("study.toml", f"[options]\nsize = [1, 2]\n[run]\n{run}")
    outcome = cli("run", "study.toml")
    assert outcome.code == 2
    assert words in outcome.err
    assert "study.toml" in outcome.err
    assert not Path("log").exists()


@pytest.mark.parametrize(("discard", "output"), [("false", "in\nerr"), ("true", "err")])
def test_stdin_and_discarded_output(measure, discard, output):
    write("in-1", "in")
    command = 'command = ["sh", "-c", "cat; echo err >&2; exit 1"]'
    write(
        "study.toml", f'[options]\na = [1]\n[run]\n{command}\nstdin = "in-{{a}}"\ndiscard_output = {discard}'
    )
    assert measure().json["failures"][0]["output"] == output


def test_a_dry_run_shows_commands_and_touches_nothing(cli):
    write("study.toml", f'[options]\na = ["x y", "z"]\n[run]\ncommand = ["touch", "{{a}}"]\n{VALUE}')
    outcome = cli("run", "study.toml", "--dry-run")
    assert "touch 'x y'" in outcome.out
    assert cli("run", "study.toml", "--dry-run", "--json").json["planned"]["runs"] == 6
    assert [path.name for path in Path().iterdir()] == ["study.toml"]


def test_an_option_that_no_command_uses_is_pointed_out(measure):
    shell_study("echo value={a}", "a = [1]\nidle = [1, 2]")
    assert "No command uses idle" in measure().err


def test_drift_is_noticed_by_checks_that_stay_out_of_the_table(measure, cli):
    rising = "echo >> log; echo value=$((100 + {slope} * $(wc -l < log)))"
    for slope, kinds in ((0, []), (1, ["drift"])):
        shell_study(
            rising, f"a = {{ min = 1, max = 30 }}\nslope = [{slope}]", "warmup = 0", "[sample]\nn = 30"
        )
        assert [w["kind"] for w in measure().json["warnings"] if w["kind"] == "drift"] == kinds
        assert len(exported(cli)) == 90
    assert len(logged()) == 2 * 96


def test_shards_share_the_sample_out(measure):
    shell_study("echo {a} >> log; echo value={a}")
    assert [measure("--shard", f"{part}/2").json["runs"] for part in (1, 2)] == [counts(ok=2), counts(ok=1)]
    assert sorted(logged()) == ["1", "2", "3"]
    assert measure("--shard", "1/2", "--budget", "1m").code == 2


@pytest.mark.parametrize("destination", ["./server.conf", "study.toml"])
def test_a_template_overwrites_neither_itself_nor_the_study(measure, destination):
    write("server.conf", "value={a}")
    shell_study("cat server.conf", run=f'templates = {{ "server.conf" = "{destination}" }}')
    outcome = measure()
    assert (outcome.code, "would overwrite" in outcome.err) == (2, True)
    assert logged("server.conf") == ["value={a}"]


@pytest.mark.parametrize(("flags", "failed"), [((), 8), (("--keep-going",), 20)])
def test_a_target_error_gives_up_on_a_new_version_that_always_fails(cli, flags, failed):
    def study(versions):
        options, once = "a = { min = 1, max = 20 }", "repeat = 1\nwarmup = 0"
        shell_study("echo value={a}; test {version} = 1", options, once, f"[versions]\n{versions}")

    study("1 = {}")
    cli("run", "study.toml", "-n", "20")
    study("1 = {}\n2 = {}")
    outcome = cli("run", "study.toml", "--target-error", "5%", *flags, "--json")
    assert (outcome.code, outcome.json["runs"]["failed"]) == (3, failed)
    assert ("first runs of version 2 all failed" in outcome.err) == (not flags)
