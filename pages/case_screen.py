"""Case: one episode's evidence, beside the form that decides it."""

import streamlit as st

from review_core.render.badges import notice
from review_core.render.case import case_view, checks_view
from review_core.render.focus import focus_of
from review_core.render.html import address, link
from review_core.views import navigation, session
from review_core.views.decision_form import decision_form
from review_core.views.frame import show, workspace_facets
from review_core.workflows.exporting import episode_json
from review_core.workflows.reviewing import next_case, open_case

workspace = session.workspace()
if "id" not in st.query_params:
    workspace_facets()
    first = next_case(workspace, session.queue_filter())
    if first is None:
        show(notice("No case is waiting under your filters. ", link(address("queue"), "Go to the queue")))
        st.stop()
    navigation.set_parameters({"id": first})
    st.rerun()

case = open_case(workspace, st.query_params["id"])
focus = focus_of(case, st.query_params.to_dict())

evidence, decision = st.columns([2.75, 1])
with evidence:
    show(case_view(case, focus))
with decision.container(gap="xsmall"):
    decision_form(case)
    show(checks_view(case, focus))
    st.download_button(
        "Download the episode",
        lambda: episode_json(case),
        file_name=f"episode-{case.episode.id[:12]}.json",
        mime="application/json",
        type="tertiary",
        on_click="ignore",
    )
