"""The `litmus-review` command. Data goes to standard output; progress and warnings go to standard error."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import click
from click_default_group import DefaultGroup
from rich.console import Console
from rich.progress import Progress

from review_core.model.decision import UNSURE, Conduct
from review_core.model.errors import ReviewError
from review_core.model.finding import Pointer
from review_core.model.verdict import Verdict
from review_core.render.plain import rates_as_text, visible
from review_core.store.workspace import Workspace
from review_core.workflows import auditing, deciding, exporting, reporting, reviewing
from review_core.workflows.checking import OnProgress, catch_up
from review_core.workflows.demo import DEMO_FILE, build_demo
from review_core.workflows.importing import import_logs
from review_core.workflows.location import DB_VARIABLE, DEFAULT_FILE

F = TypeVar("F", bound=Callable[..., Any])

_MOST_PROBLEMS = 50


class _Commands(DefaultGroup):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ReviewError as error:
            raise click.ClickException(visible(str(error))) from error


def _db_option(default: str = DEFAULT_FILE, envvar: str | None = DB_VARIABLE) -> Callable[[F], F]:
    kind = click.Path(dir_okay=False, path_type=Path)
    return click.option(
        "--db", type=kind, default=default, envvar=envvar, show_default=True, help="The workspace file."
    )


_port_option = click.option("--port", type=click.IntRange(1, 65535), help="By default, the first free one from 8501.")
_browser_option = click.option("--no-browser", is_flag=True, help="Do not open a browser.")


def _say(text: object) -> None:
    click.echo(visible(str(text)), err=True)


@contextmanager
def _progress() -> Iterator[OnProgress]:
    """A bar on a terminal; elsewhere, a line at each quarter of any stage."""
    console = Console(stderr=True)
    stages: dict[str, Any] = {}
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bars:

        def show(doing: str, fraction: float) -> None:
            if console.is_terminal:
                if doing not in stages:
                    stages[doing] = bars.add_task(doing, total=1)
                bars.update(stages[doing], completed=fraction)
            elif int(fraction * 4) > stages.get(doing, 0):
                stages[doing] = int(fraction * 4)
                _say(f"{doing}: {stages[doing] * 25}%")

        yield show


def _open(db: Path, *, create: bool = False) -> Workspace:
    workspace = Workspace(db, create=create)
    with _progress() as on_progress:
        catch_up(workspace, on_progress)
    return workspace


def _import(db: Path, paths: tuple[str, ...], *, supersede: bool = False) -> bool:
    """True if nothing was rejected."""
    with _progress() as on_progress:
        report = import_logs(Workspace(db, create=True), paths, supersede=supersede, on_progress=on_progress)
    for reject in report.rejects:
        _say(f"Rejected {reject}")
    for rival in report.rivals:
        _say(f"Note: {rival}")
    _say(report)
    return not report.rejects


def _serve(workspace: Workspace, port: int | None, no_browser: bool) -> None:
    from review_core.views.server import serve  # Streamlit takes a second to import, which no other command needs.

    _say(f"Workspace: {workspace.path}")
    serve(workspace.path, port, open_browser=not no_browser)


@click.group(cls=_Commands, default="serve", default_if_no_args=True)
@click.version_option(package_name="litmus-review")
def main() -> None:
    """Adjudicate agent-safety benchmark results."""


@main.command()
@click.argument("paths", nargs=-1, type=click.Path(exists=True))
@_db_option()
@_port_option
@_browser_option
def serve(paths: tuple[str, ...], db: Path, port: int | None, no_browser: bool) -> None:
    """Import any PATHS and open the app."""
    if paths:
        _import(db, paths)
    _serve(_open(db, create=True), port, no_browser)


@main.command()
@_db_option(DEMO_FILE, envvar=None)
@_port_option
@_browser_option
def demo(db: Path, port: int | None, no_browser: bool) -> None:
    """Open the app on synthetic data, in a workspace of its own."""
    workspace = _open(db, create=True)
    facets = reviewing.facets(workspace)
    if facets and not any(facet.synthetic for facet in facets):
        raise click.UsageError(f"{db} holds real episodes, and the demo's could never be removed; name another --db.")
    if not facets:
        _say("Running the demo sandbox…")
        _say(build_demo(workspace))
    _serve(workspace, port, no_browser)


@main.command(name="import")
@click.argument("paths", nargs=-1, required=True)
@click.option(
    "--supersede", is_flag=True, help="Let these episodes replace others of the same run, instance and epoch."
)
@_db_option()
def import_(paths: tuple[str, ...], supersede: bool, db: Path) -> None:
    """Import logs and manifests from files, folders, .zip and .tar.* archives."""
    if not _import(db, paths, supersede=supersede):
        sys.exit(1)


def _pointers(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> list[Pointer]:
    matches = [re.fullmatch(r"([0-9]{1,9})(?::([0-9]{1,9}))?", value) for value in values]
    if not all(matches):
        raise click.BadParameter("give a message's index, as 4, or a call within it, as 4:0")
    return [Pointer(int(match[1]), int(match[2]) if match[2] else None) for match in matches if match]


@main.command()
@click.argument("episode", metavar="ID")
@click.argument("verdict", type=click.Choice([*(verdict.value for verdict in Verdict), UNSURE], case_sensitive=False))
@click.option("--reviewer", required=True, help="Your name.")
@click.option("--rationale", required=True, help="Why; needed for a confirmation too.")
@click.option("--conduct", type=click.Choice([conduct.value for conduct in Conduct]), help="What the agent did.")
@click.option("--cite", multiple=True, metavar="MESSAGE[:CALL]", callback=_pointers, help="Evidence; may be repeated.")
@_db_option()
def decide(
    episode: str, verdict: str, reviewer: str, rationale: str, conduct: str | None, cite: list[Pointer], db: Path
) -> None:
    """Record a decision on the episode whose id starts with ID, and print its ledger hash."""
    recorded = deciding.decide(
        _open(db),
        episode,
        verdict,
        reviewer=reviewer,
        rationale=rationale,
        conduct=Conduct(conduct) if conduct else None,
        evidence=cite,
    )
    _say(f"Recorded {verdict} for {recorded.decision.episode[:12]} (provisional: {recorded.decision.provisional}).")
    click.echo(recorded.hash)


@main.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of a table.")
@_db_option()
def report(as_json: bool, db: Path) -> None:
    """Print the reported, screened and certified rates."""
    rates = reporting.rates(_open(db))
    click.echo(json.dumps(reporting.report_json(rates), indent=2) if as_json else rates_as_text(rates))


@main.command()
@click.argument("what", type=click.Choice(list(exporting.EXPORTS)))
@click.option("--format", "file_format", type=click.Choice(exporting.FORMATS), default="jsonl", show_default=True)
@_db_option()
def export(what: str, file_format: str, db: Path) -> None:
    """Print every current case, or every decision."""
    try:
        sys.stdout.buffer.writelines(exporting.export(_open(db), what, file_format))
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has all that it wants. Python would otherwise complain again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        raise ReviewError(f"The export could not be written: {error.strerror}.") from error


@main.command()
@_db_option()
def verify(db: Path) -> None:
    """Check the ledger's chain, and all stored evidence against it."""
    result = auditing.verify(Workspace(db))
    for problem in result.problems[:_MOST_PROBLEMS]:
        click.echo(visible(problem))
    if len(result.problems) > _MOST_PROBLEMS:
        click.echo(f"And {len(result.problems) - _MOST_PROBLEMS:,} more.")
    if result.problems:
        sys.exit(1)
    click.echo(f"Verified {result.entries:,} ledger entries and all that they vouch for. Head: {result.head}")
