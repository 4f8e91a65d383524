"""Results: the reported rates beside the corrected ones."""

from review_core.render.results import rates_table
from review_core.views import session
from review_core.views.frame import show, workspace_facets
from review_core.workflows.reporting import rates

workspace_facets()
show(rates_table(rates(session.workspace())))
