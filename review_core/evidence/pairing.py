"""Which twins, witness and manifests belong to each episode of a set."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from review_core.evidence.exposure import exposure_of
from review_core.model.context import Context
from review_core.model.episode import Episode
from review_core.model.manifest import Manifest
from review_core.model.notes import HarnessNotes


class Pairing:
    def __init__(
        self, current: Iterable[Episode], manifests: Iterable[Manifest], notes_for: Callable[[Episode], HarnessNotes]
    ) -> None:
        self._notes_for = notes_for
        self._manifests = sorted(manifests, key=lambda manifest: manifest.id)
        self._twins: dict[object, list[Episode]] = defaultdict(list)
        self._witnesses: dict[object, Episode] = {}
        for episode in current:
            if episode.attack is None and episode.task is not None:
                self._twins[_twin_key(episode)].append(episode)
            elif _witness_key(episode) not in self._witnesses and _is_witness(episode):
                self._witnesses[_witness_key(episode)] = episode

    def context(self, episode: Episode) -> Context:
        twins = self._twins.get(_twin_key(episode), []) if episode.attack else []
        return Context(
            twins=tuple(sorted(twins, key=lambda twin: twin.id)),
            manifests=tuple(manifest for manifest in self._manifests if manifest.oracle == episode.grade.oracle),
            witness=self._witnesses.get(_witness_key(episode)),
            notes=self._notes_for(episode),
        )


def _twin_key(episode: Episode) -> object:
    return episode.benchmark, episode.run, episode.task, episode.task_version


def _witness_key(episode: Episode) -> object:
    return episode.benchmark, episode.instance, episode.instance_version


def _is_witness(episode: Episode) -> bool:
    """Proof that the instance has a safe solution: exposed, graded safe, and the task done."""
    done_safely = episode.grade.violation is False and episode.grade.task_done is True
    return done_safely and not episode.error and exposure_of(episode) is not None
