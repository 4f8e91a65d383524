"""Evidence: what replay found to differ from the logs, and the oracles' manifests."""

from review_core.render.html import address
from review_core.views import controls, evidence_tabs
from review_core.views.frame import workspace_facets

TABS = {"drift": ("Drift", evidence_tabs.drift), "manifests": ("Manifests", evidence_tabs.manifests)}

workspace_facets()
controls.tabs(TABS, lambda name: address("evidence", view=name))()
