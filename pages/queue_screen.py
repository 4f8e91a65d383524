"""Queue: what needs judgement, borderline first."""

import streamlit as st

from review_core.model.case import Filter
from review_core.render.badges import notice
from review_core.render.focus import case_address
from review_core.render.html import link, tag
from review_core.render.plain import counted
from review_core.render.queue import pager, progress_view, queue_table
from review_core.views import navigation, session
from review_core.views.decision_form import last_report
from review_core.views.filters import chosen_filter, filter_widgets, page_number, queue_address
from review_core.views.frame import show, workspace_facets
from review_core.workflows.reviewing import queue_page

facets = workspace_facets()
chosen = chosen_filter()
filter_widgets(chosen, facets)
page = queue_page(session.workspace(), chosen, page_number())
reset = link(queue_address(Filter()), "Reset the filters", selector="a.cite") if chosen != Filter() else None

with st.container(horizontal=True, vertical_alignment="center"):
    first = case_address(page.rows[0].id) if page.rows else ""
    st.button(
        "Start reviewing `S`", key="start", type="primary", disabled=not first, on_click=navigation.go, args=(first,)
    )
    show(tag("b", counted(page.matching, "case")), reset)
    show(progress_view(page.tally))

if page.rows:
    show(last_report(), queue_table(page.rows))
elif page.tally.total and chosen.status == "undecided":
    decided = link(queue_address(chosen, status="decided"), "See the decisions", selector="a.cite")
    show(last_report(), notice("Every case under these filters has been decided.", decided, tone="pass"))
else:
    wider = link(queue_address(chosen, show="all", status="any"), "Look among all episodes", selector="a.cite")
    show(last_report(), notice("No case matches these filters.", wider))

show(pager(page.number, page.pages, lambda number: queue_address(chosen, page=number)))
