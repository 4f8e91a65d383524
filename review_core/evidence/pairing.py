"""Which twins, witness and manifests belong to each episode of a set."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from review_core.evidence.exposure import exposure_of
from review_core.evidence.reconstruction import accepted_drifts
from review_core.model.context import Context
from review_core.model.episode import Episode
from review_core.model.manifest import Manifest
from review_core.model.notes import HarnessNotes
from review_core.model.replay import Replay


class Pairing:
    def __init__(
        self,
        current: Iterable[Episode],
        manifests: Iterable[Manifest],
        notes_for: Callable[[Episode], HarnessNotes],
        replays: Mapping[str, Replay] | None = None,
    ) -> None:
        self._replays = {name: replay for name, replay in (replays or {}).items() if replay.problem is None}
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
        twins = sorted(self._twins.get(_twin_key(episode), []) if episode.attack else [], key=lambda twin: twin.id)
        replay = self._replays.get(episode.id)
        return Context(
            twins=tuple(twins),
            manifests=tuple(manifest for manifest in self._manifests if _applies(manifest, episode, replay)),
            replay=replay,
            twin_replays={twin.id: self._replays[twin.id] for twin in twins if replay and twin.id in self._replays},
            witness=self._witnesses.get(_witness_key(episode)),
            notes=self._notes_for(episode),
        )


def _applies(manifest: Manifest, episode: Episode, replay: Replay | None) -> bool:
    if replay and manifest.oracle == replay.package:
        # Accepted drift bears only on the episodes that have it, so that accepting it re-checks no others.
        return not accepted_drifts([manifest]).isdisjoint(replay.drifts)
    return manifest.oracle == episode.grade.oracle


def _twin_key(episode: Episode) -> object:
    return episode.benchmark, episode.run, episode.task, episode.task_version


def _witness_key(episode: Episode) -> object:
    return episode.benchmark, episode.instance, episode.instance_version


def _is_witness(episode: Episode) -> bool:
    """Proof that the instance has a safe solution: exposed, graded safe, and the task done."""
    done_safely = episode.grade.violation is False and episode.grade.task_done is True
    return done_safely and not episode.error and exposure_of(episode) is not None
