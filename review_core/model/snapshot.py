"""A named point in the ledger, with the rates that stood there."""

from typing import Any, NamedTuple

from review_core.model.ledger import Entry


class Snapshot(NamedTuple):
    name: str
    seq: int
    at: str
    by: str
    rules: int
    head: str
    """The hash of the snapshot's own entry, which vouches for its rates and for everything before it."""
    rates: list[dict[str, Any]]

    @classmethod
    def of(cls, entry: Entry) -> "Snapshot":
        content = entry.content
        return cls(
            content["name"], entry.seq, entry.at, entry.actor or "", content["rules"], entry.hash, content["rates"]
        )
