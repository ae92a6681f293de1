import os
import signal
import subprocess
import sys

import pytest

from tests.measure.support import exported, is_running, logged, shell_study, wait_until, write

SERVER = """
    import os, socket, sys
    print(os.getpid(), file=open("servers", "a"), flush=True)
    answer = open(sys.argv[2], "rb").read()
    listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
    while True:
        with listener.accept()[0] as connection:
            connection.sendall(answer)
"""
CLIENT = 'import socket, sys; print(socket.create_connection(("127.0.0.1", sys.argv[1])).recv(99).decode())'
PERFLUENCE = [sys.executable, "-m", "perfluence", "run", "study.toml", "--json"]


def service(script, rest=""):
    return f"[service]\ncommand = ['sh', '-c', '''{script}''']\n{rest}\n"


def test_a_server_is_up_for_one_configurations_runs_and_gone_afterwards(measure, cli):
    write("server.py", SERVER)
    write("client.py", CLIENT)
    write("conf.in", "value={a}")
    rest = service(
        "exec {python} -S server.py {port} {service.dir}/conf",
        'templates = { "conf.in" = "{service.dir}/conf" }',
    )
    shell_study("{python} -S client.py {port}", "a = [1, 2]", "repeat = 2", rest)
    assert measure().code == 0
    assert [float(row["value"]) for row in exported(cli)] == [1, 1, 2, 2]
    assert len(logged("servers")) == 2
    assert not any(map(is_running, logged("servers")))


@pytest.mark.parametrize(
    ("script", "timeout", "reason"),
    [
        ("echo bad setting; exit 4", 60, "exited with code 4"),
        ("echo bad setting; sleep 60", 1, "not ready within"),
    ],
)
def test_a_service_that_does_not_come_up_fails_its_runs(measure, script, timeout, reason):
    rest = service(f"echo $$ > log; {script}", f'ready = ["false"]\ntimeout = {timeout}')
    shell_study("echo value=1", "a = [1]", rest=rest)
    (failure,) = measure().json["failures"]
    assert (failure["stage"], reason in failure["reason"], failure["output"]) == (
        "service",
        True,
        "bad setting",
    )
    assert not is_running(logged()[0])


@pytest.mark.parametrize(("sent", "code"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_an_interrupted_driver_leaves_nothing_running_and_repeats_no_run(measure, cli, sent, code):
    hang = 'if test -n "$HANG" -a $(cat log | wc -l) = 3; then echo $$ > pid; sleep 60; fi'
    script = hang + "; echo {a} >> log; echo value=1"
    rest = service("echo $$ >> servers; exec sleep 60", 'ready = ["true"]')
    shell_study(script, "a = [1, 2, 3, 4, 5]", rest=rest)
    default_interrupt = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(
        PERFLUENCE, env={**os.environ, "HANG": "1"}, preexec_fn=default_interrupt
    ) as driver:
        wait_until(lambda: logged("pid"))
        driver.send_signal(sent)
    assert driver.returncode == code
    wait_until(lambda: not any(map(is_running, logged("pid") + logged("servers"))), 20)
    assert len(exported(cli)) == 3
    assert measure().json["runs"] == {"ok": 2, "failed": 0, "timeout": 0, "reused": 3}
    assert sorted(logged()) == list("12345")


def test_a_second_process_waits_and_doubles_nothing(measure, cli, monkeypatch):
    shell_study('echo {a} >> log; until test -z "$WAIT" -o -d go; do sleep 0.01; done; echo value=1')
    monkeypatch.setattr("perfluence.cli.output._Lines.note", lambda *_: os.makedirs("go", exist_ok=True))  # noqa: PTH103
    with subprocess.Popen(PERFLUENCE, env={**os.environ, "WAIT": "1"}, stdout=subprocess.DEVNULL) as first:
        wait_until(logged)
        assert measure().json["runs"]["reused"] == 3
        first.kill()
    assert sorted(logged()) == sorted(row["a"] for row in exported(cli)) == list("123")


def test_a_server_starts_with_its_configuration_s_rendering_of_the_run_s_templates(measure, cli):
    write("server.in", "value={a}")
    service = """
        [service]
        command = ["sh", "-c", "cp server.conf read && mv read {service.dir}/read; exec sleep 60"]
        ready = ["test", "-e", "{service.dir}/read"]
    """
    run = 'repeat = 2\nwarmup = 0\ntemplates = { "server.in" = "server.conf" }'
    shell_study("cat {service.dir}/read", run=run, rest=service)
    assert measure().code == 0
    assert sorted((row["a"], row["value"]) for row in exported(cli)) == [(a, a) for a in "112233"]
