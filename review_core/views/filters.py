"""The queue's filters."""

import msgspec
import streamlit as st
from msgspec.structs import replace

from review_core.checks.verdict import CHECKS
from review_core.model.case import GROUPINGS, SCOPES, STATUSES, Facet, Filter
from review_core.model.finding import Tag
from review_core.model.verdict import Verdict
from review_core.render.badges import label
from review_core.render.html import Child, address, link
from review_core.scoring.counts import describe
from review_core.views import controls, navigation, session


def parameters_of(chosen: Filter) -> dict[str, str]:
    """An address with no parameters means "as I left it", so one is always spelled out."""
    parameters: dict[str, str] = msgspec.to_builtins(chosen)
    return {"show": chosen.show} | parameters


def queue_address(chosen: Filter, screen: str = "queue", **more: object) -> str:
    return address(screen, **{**parameters_of(chosen), **more})


def chosen_filter() -> Filter:
    """The filter in the address, or else the one that this tab last used."""
    chosen = session.filter_of(st.query_params.to_dict()) or replace(session.queue_filter(), group=None)
    session.remember("filter", chosen)
    if "show" not in st.query_params and chosen != Filter():
        navigation.set_parameters(st.query_params.to_dict() | parameters_of(chosen))
    return chosen


def filter_widgets(chosen: Filter, facets: list[Facet], assignees: list[str]) -> None:
    within = [facet for facet in facets if chosen.benchmark in (None, facet.benchmark)]
    widths = [2, 1.5, 1.05, 1, 1.2, 1]
    search, scope, status, verdict, check, by = st.columns(widths)
    with search:
        controls.text("Search", "q", chosen.q, 'Words or "a phrase" in any transcript or name')
    with scope:
        controls.select("Show", "show", SCOPES, chosen.show, names=SCOPES, optional=False)
    with status:
        controls.select("Status", "status", STATUSES, chosen.status, optional=False)
    with verdict:
        controls.select("Verdict", "verdict", (each.value for each in Verdict), chosen.verdict)
    with check:
        controls.select("Check", "check", CHECKS, chosen.check)
    with by:
        controls.select(
            "Group by", "by", GROUPINGS, chosen.by, names=GROUPINGS, placeholder="Nothing", resets=["group"]
        )
    options = {name: {getattr(each, name) for each in within} for name in ("run", "attack", "benchmark", "suite")}
    options |= {"benchmark": {each.benchmark for each in facets}, "tag": set(Tag), "assignee": set(assignees)}
    for (name, values), column in zip(options.items(), st.columns(widths), strict=True):
        with column:
            controls.select(
                name.capitalize(), name, sorted(str(value) for value in values if value), getattr(chosen, name)
            )


def other_filters(chosen: Filter) -> Child:
    """Those that links set and no widget shows, each with a way to drop it."""
    view = [f"{chosen.off} off" if chosen.off else "", "on common instances" if chosen.common else ""]
    active = [
        (chosen.count and ", ".join(filter(None, [describe(chosen.count), *view])), ("count", "off", "common")),
        (chosen.sample and f"spot-check {chosen.sample}", ("sample",)),
        (chosen.group, ("group",)),
    ]
    return [
        link(
            navigation.here(**dict.fromkeys(names)),
            label(f"{text} ✕", "repair"),
            selector="a.cite",
            title="Drop this filter",
        )
        for text, names in active
        if text
    ]
