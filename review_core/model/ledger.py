"""An entry of the hash-chained ledger."""

import json
from enum import StrEnum
from typing import Any, NamedTuple

from review_core.model.hashing import canonical, sha256

GENESIS = "0" * 64


class Kind(StrEnum):
    IMPORT = "import"
    EVIDENCE = "evidence"
    ASSESSMENT = "assessment"
    SUPERSESSION = "supersession"
    DECISION = "decision"


class Entry(NamedTuple):
    seq: int
    kind: str
    at: str
    actor: str | None
    episode: str | None
    body: str
    previous: str
    hash: str

    def expected_hash(self) -> str:
        return sha256(canonical([self.seq, self.kind, self.at, self.actor, self.episode, self.body, self.previous]))

    @property
    def content(self) -> Any:
        return json.loads(self.body)
