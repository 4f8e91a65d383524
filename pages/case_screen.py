"""Case: one episode's evidence, beside the form that decides it."""

import streamlit as st

from review_core.model.team import Role
from review_core.render.badges import notice, verdict_legend
from review_core.render.case import case_view, checks_view
from review_core.render.focus import focus_of
from review_core.render.html import address, link, with_parameters
from review_core.views import identity, navigation, session
from review_core.views.assign_form import assign_form
from review_core.views.decision_form import decision_form
from review_core.views.frame import show, workspace_facets
from review_core.views.presence import hold
from review_core.views.replay_job import replay_button
from review_core.workflows.exporting import episode_json
from review_core.workflows.reviewing import next_case, open_case
from review_core.workflows.snapshots import case_at

workspace, actor, asked = session.workspace(), identity.actor(), st.query_params.to_dict()
if "id" not in asked:
    first = next_case(workspace, actor, session.queue_filter())
    if first is None:
        workspace_facets()
        why = "No case is waiting for you: any left under your filters are open elsewhere, or assigned to others. "
        show(notice(why, link(address("queue"), "Go to the queue")))
        st.stop()
    asked = {"id": first}
    navigation.set_parameters(asked)

snapshot = asked.get("snapshot")
case = (
    case_at(workspace, actor, snapshot, asked["id"])
    if snapshot
    else open_case(workspace, actor, asked["id"], to_settle="settle" in asked)
)
focus = focus_of(case, asked)
kept: dict[str, str] = {name: asked[name] for name in ("snapshot", "settle") if name in asked}

evidence, decision = st.columns([2.75, 1])
with evidence:
    show(with_parameters(case_view(case, focus), kept, "case"))
with decision.container(gap="xsmall"):
    if snapshot:
        walk = address(
            "audit",
            snapshot=snapshot,
            benchmark=case.episode.benchmark,
            run=case.episode.run,
            attack=case.episode.attack and case.episode.attack.name,
        )
        show(notice(f"Read-only: this is the case as it stood in snapshot {snapshot}. ", link(walk, "Its walkthrough")))
    elif actor.role is Role.VIEWER:
        show(notice("Read-only: you have the viewer role."))
    else:
        decision_form(case, hold(case.episode.id))
    show(with_parameters(checks_view(case, focus), kept, "case"), verdict_legend())
    with st.container(horizontal=True, vertical_alignment="center", key="extras"):
        name = f"episode-{case.episode.id[:12]}.json"
        st.download_button("Download", lambda: episode_json(case), name, type="tertiary", on_click="ignore")
        if not snapshot and actor.role is Role.ADJUDICATOR:
            assign_form("Assign", lambda: [case.episode.id])
            replay_button(case)
