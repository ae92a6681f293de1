"""`perfluence commits`."""

import typer

from perfluence.cli.commits import forecasts, hook, record, sources

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="""Forecast what a pending commit will do to the test time.

    \b
    Example:
      perfluence commits record --last 20 -- pytest
      perfluence commits predict --staged
    """,
)
app.command()(record.record)
app.command()(forecasts.predict)
app.command()(forecasts.backtest)
app.command()(sources.features)
app.command()(sources.files)
app.add_typer(hook.app, name="hook")
