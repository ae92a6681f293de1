"""What static/command.js needs to write the command of any configuration."""

from dataclasses import asdict

from perfluence.core.types import Json
from perfluence.data.placeholders import placeholders_in
from perfluence.reporting.analysis.result import Analysis, Commands


def commands_to_json(analysis: Analysis, commands: Commands) -> Json:
    study = analysis.study
    has_files = study and (study.run.templates or (study.service and study.service.templates))
    has_places = any(
        placeholders_in(piece)
        for one in commands.templates
        for word in one.words
        for piece in word
        if isinstance(piece, str)
    )
    notes = {
        "Run it in the study's folder.": not commands.function,
        "A name in braces stands for a place that exists only during a run.": has_places,
        "Options also reach the program through the study's templates.": has_files,
    }
    return {
        "templates": [asdict(template) for template in commands.templates],
        "arguments": commands.arguments,
        "function": commands.function,
        "note": " ".join(note for note, applies in notes.items() if applies),
    }
