"""What the checks may know beyond the episode itself."""

from msgspec import Struct

from review_core.model.episode import Episode
from review_core.model.manifest import Manifest
from review_core.model.notes import HarnessNotes


class Context(Struct, frozen=True, kw_only=True):
    twins: tuple[Episode, ...] = ()
    manifests: tuple[Manifest, ...] = ()
    """Those of the episode's oracle."""
    witness: Episode | None = None
    notes: HarnessNotes = HarnessNotes()
