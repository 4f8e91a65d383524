"""The rates of a workspace."""

from typing import Any

from review_core.scoring.rates import Group, Rates, rates_by_group
from review_core.store import cases
from review_core.store.workspace import Workspace


def rates(workspace: Workspace) -> dict[Group, Rates]:
    with workspace.read() as db:
        return rates_by_group(cases.outcomes(db))


def report_json(report: dict[Group, Rates]) -> list[dict[str, Any]]:
    return [group._asdict() | each.as_json() for group, each in report.items()]
