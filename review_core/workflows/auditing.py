"""Verifying a workspace."""

from typing import NamedTuple

from review_core.store import integrity, ledger
from review_core.store.workspace import Workspace


class Verification(NamedTuple):
    problems: list[str]
    entries: int
    head: str


def verify(workspace: Workspace) -> Verification:
    with workspace.read() as db:
        return Verification(list(integrity.problems(db)), *ledger.head(db))
