"""Queue: what needs judgement, borderline first; case by case, or in groups."""

import streamlit as st
from msgspec.structs import replace

from review_core.model.case import Filter
from review_core.render.badges import muted, notice
from review_core.render.html import link, tag
from review_core.render.plain import counted
from review_core.render.queue import groups_table, progress_view, queue_table
from review_core.views import controls, identity, navigation, session
from review_core.views.assign_form import assign_form
from review_core.views.decision_form import start_reviewing
from review_core.views.filters import chosen_filter, filter_widgets, other_filters, queue_address
from review_core.views.frame import show, workspace_facets
from review_core.workflows import reviewing, teamwork

facets = workspace_facets()
workspace, actor, chosen = session.workspace(), identity.actor(), chosen_filter()
filter_widgets(chosen, facets, teamwork.assignees(workspace))
number = navigation.number_in_address("page", 1)
page = reviewing.queue_page(workspace, actor, chosen, number)

with st.container(horizontal=True, vertical_alignment="center"):
    st.button(
        "Start reviewing `S`",
        key="start",
        type="primary",
        disabled=not page.rows,
        on_click=start_reviewing,
    )
    assign_form("Assign", lambda: [row.id for row in reviewing.all_cases(workspace, actor, chosen)])
    reset = link(queue_address(Filter()), "Reset the filters", selector="a.cite") if chosen != Filter() else None
    show(tag("b", counted(page.matching, "case")), other_filters(chosen), reset)
    show(progress_view(page.tally))

if chosen.by and chosen.group is None:
    groups = reviewing.groups(workspace, actor, chosen)
    listed, more = controls.paged(groups)
    held = f"{counted(len(groups), 'group')} hold {sum(group.cases for group in groups):,} of these cases."
    show(
        tag("p", muted(f"{held} Open one to read a few, and decide the rest with them.")),
        groups_table(listed, lambda name: queue_address(replace(chosen, group=name), "group")),
        more,
    )
elif page.narrowed and not page.rows:
    show(notice("Reviews are blind, so these filters list only cases that you have decided yourself."))
elif page.rows:
    show(queue_table(page.rows), controls.page_links(page.number, page.pages))
elif page.tally.total and chosen.status == "undecided":
    decided = link(queue_address(chosen, status="decided"), "See the decisions", selector="a.cite")
    show(notice("No case under these filters is left for you to decide.", decided, tone="pass"))
else:
    wider = link(queue_address(chosen, show="all", status="any"), "Look among all episodes", selector="a.cite")
    show(notice("No case matches these filters.", wider))
