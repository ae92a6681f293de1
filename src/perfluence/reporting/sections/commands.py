"""What static/command.js needs to write the command of any configuration."""

from perfluence.core.types import Json
from perfluence.measure.python_call import around_keyword
from perfluence.reporting.analysis.result import Analysis, Commands


def commands_to_json(analysis: Analysis, commands: Commands) -> Json:
    return {
        "script": commands.script,
        "arguments": commands.arguments,
        "keywords": list(map(around_keyword, analysis.space.names)) if commands.function else [],
        "note": where_to_run(analysis),
    }


def where_to_run(analysis: Analysis) -> str:
    study = analysis.study
    if not (study and callable(study.run.function)):
        return "Run it in a shell in the study's folder."
    needs_more = study.build or study.service or study.run.setup or study.run.env or study.run.templates
    return "Run it in the Python that has the function." + " It needs the study's setup and env." * bool(
        needs_more
    )
