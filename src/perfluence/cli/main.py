"""The `perfluence` program: finds the command, and turns errors into messages and exit codes."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, NoReturn

import typer

from perfluence._version import __version__
from perfluence.cli.output import ExitCode, say
from perfluence.core.deadline import count_from_process_start
from perfluence.core.errors import PerfluenceError
from perfluence.core.registry import Registry

# In the order of --help.
COMMANDS: Registry[Callable[..., None] | typer.Typer] = Registry(
    "command",
    {
        "init": "perfluence.cli.formats:init_command",
        "run": "perfluence.cli.running:run_command",
        "report": "perfluence.cli.reporting:report_command",
        "explain": "perfluence.cli.profiles:explain_command",
        "export": "perfluence.cli.session:export_command",
        "import": "perfluence.cli.formats:import_command",
        "merge": "perfluence.cli.session:merge_command",
        "space": "perfluence.cli.sampling:space_command",
        "convert": "perfluence.cli.formats:convert_command",
        "sample": "perfluence.cli.sampling:sample_command",
        "learn": "perfluence.cli.learning:learn_command",
        "predict": "perfluence.cli.learning:predict_command",
        "best": "perfluence.cli.learning:best_command",
        "tune": "perfluence.cli.tuning:tune_command",
        "suggest": "perfluence.cli.tuning:suggest_command",
        "evaluate": "perfluence.cli.evaluation:evaluate_command",
        "changes": "perfluence.cli.compare:changes_command",
        "workloads": "perfluence.cli.compare:workloads_command",
        "check": "perfluence.cli.compare:check_command",
        "bisect": "perfluence.cli.compare:bisect_command",
        "track": "perfluence.cli.tracking:track_command",
        "history": "perfluence.cli.tracking:history_command",
        "commits": "perfluence.cli.commits:app",
        "splc": "perfluence.cli.splc:splc_command",
    },
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"perfluence {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Find out which options cost what, which configuration is best, and what got slower.

    \b
    Example:
      perfluence init study.toml -- xz -6 -c input.txt
      perfluence run study.toml
    """


def build_app(commands: Iterable[str] = COMMANDS, *, only_to_list: bool = False) -> typer.Typer:
    """A list of the commands needs none of their flags, and those take a third of its time to set up."""
    app = typer.Typer(
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_root)
    for name in commands:
        command = COMMANDS[name]
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        elif only_to_list:
            app.command(name, help=command.__doc__)(lambda: None)
        else:
            app.command(name)(command)
    return app


def execute(arguments: Sequence[str]) -> int:
    """Run one command line and return its exit code."""
    named = [name for name in arguments[:1] if name in COMMANDS]
    try:
        if list(arguments[:1]) == ["forge"]:  # hidden: only the GitHub action and the GitLab template call it
            from perfluence.cli import forge

            forge.app(list(arguments[1:]), prog_name="perfluence forge")
        app = build_app(named or COMMANDS, only_to_list=list(arguments) in (["-h"], ["--help"]))
        app(list(arguments), prog_name="perfluence")
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    except PerfluenceError as error:
        say(f"error: {error}")
        return ExitCode.BAD_INPUT
    except OSError as error:
        remedy = "Check the path, its permissions and the free disk space."
        cause = error.strerror or str(error)
        say(f"error: {PerfluenceError(cause, where=str(error.filename or ''), remedy=remedy)}")
        return ExitCode.BAD_INPUT
    except KeyboardInterrupt:
        return ExitCode.INTERRUPTED
    return ExitCode.DONE


def main() -> NoReturn:
    count_from_process_start()
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")  # a console that lacks "→" must not end the run
    try:
        code = execute(sys.argv[1:])
    except Exception as error:
        # Python's own exit code for a crash is 1, which a CI job would read as "regression found".
        if os.environ.get("PERFLUENCE_DEBUG"):
            raise
        say(f"internal error: {error!r}. This is a fault in perfluence; PERFLUENCE_DEBUG=1 shows where.")
        code = ExitCode.BAD_INPUT
    sys.exit(code)
