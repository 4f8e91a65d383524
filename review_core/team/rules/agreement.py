"""How far reviewers agree with each other, and with the checks."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from typing import NamedTuple

from review_core.checks.standing import concerns
from review_core.model.decision import Decision


def krippendorff_alpha(units: Iterable[Collection[Hashable]]) -> float | None:
    """Return alpha for nominal values, or None if only one was used. A unit is all that its observers said."""
    pairable = [Counter(unit) for unit in units if len(unit) > 1]
    overall: Counter[Hashable] = sum(pairable, Counter())
    if len(overall) < 2:
        return None
    return 1 - sum(map(_mismatch, pairable)) / _mismatch(overall)


def _mismatch(values: Counter[Hashable]) -> float:
    total = values.total()
    return (total**2 - sum(number**2 for number in values.values())) / (total - 1)


class Overrides(NamedTuple):
    """Of the decided cases on which one check failed, or doubted."""

    check: str
    status: str
    decided: int
    overridden: int
    in_batches: int


class OverrideCounts:
    """How often each fail or doubt was overridden, by the decisions added so far."""

    def __init__(self) -> None:
        self._decided: Counter[tuple[str, str]] = Counter()
        self._overridden: Counter[tuple[str, str]] = Counter()
        self._in_batches: Counter[tuple[str, str]] = Counter()

    def add(self, decision: Decision) -> None:
        """Count the decision that gives one case its verdict."""
        for concern in concerns(decision.findings).items():
            self._decided[concern] += 1
            self._overridden[concern] += decision.verdict is not decision.provisional
            self._in_batches[concern] += bool(decision.batch)

    def by_check(self) -> list[Overrides]:
        """Return the counts, in the order of the checks' names."""
        return [
            Overrides(*concern, decided, self._overridden[concern], self._in_batches[concern])
            for concern, decided in sorted(self._decided.items())
        ]
