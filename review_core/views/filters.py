"""The queue's filters. The address holds them, and the widgets only reflect it."""

from collections.abc import Iterable, Mapping

import msgspec
import streamlit as st
from msgspec.structs import replace

from review_core.checks.verdict import CHECKS
from review_core.model.case import SCOPES, STATUSES, Facet, Filter
from review_core.model.finding import Tag
from review_core.model.verdict import Verdict
from review_core.render.html import address
from review_core.render.plain import visible
from review_core.views import navigation, session


def parameters_of(chosen: Filter) -> dict[str, str]:
    parameters: dict[str, str] = msgspec.to_builtins(chosen)
    return parameters


def queue_address(chosen: Filter, **more: object) -> str:
    # An address with no parameters means "as I left it", so the defaults must be spelled out.
    return address("queue", **{**(parameters_of(chosen) or {"show": chosen.show}), **more})


def chosen_filter() -> Filter:
    """The filter in the address, or else the one that this tab last used."""
    given = {name: value for name in Filter.__struct_fields__ if (value := st.query_params.get(name))}
    if given:
        session.remember("filter", Filter(**given))
    elif remembered := parameters_of(session.queue_filter()):
        navigation.set_parameters(remembered)
    return session.queue_filter()


def page_number() -> int:
    text = st.query_params.get("page", "")
    return int(text) if text.isascii() and text.isdigit() and len(text) < 10 else 1


def _changed(name: str) -> None:
    value = st.session_state[f"filter-{name}"]
    navigation.go(queue_address(replace(session.queue_filter(), **{name: value})))


def _select(chosen: Filter, name: str, options: Iterable[str | None], names: Mapping[str, str] | None = None) -> None:
    value = st.session_state[f"filter-{name}"] = getattr(chosen, name)
    optional = getattr(Filter(), name) is None
    st.selectbox(
        name.capitalize(),
        list(dict.fromkeys(option for option in (*options, value) if option is not None)),
        index=None if optional else 0,
        format_func=lambda option: visible((names or {}).get(option, option)),
        placeholder="Any",
        key=f"filter-{name}",
        on_change=_changed,
        args=(name,),
    )


def filter_widgets(chosen: Filter, facets: list[Facet]) -> None:
    within = [facet for facet in facets if chosen.benchmark in (None, facet.benchmark)]
    search, scope, status, verdict, check = st.columns([2.2, 1.6, 1, 1, 1.3])
    with search:
        st.session_state["filter-q"] = chosen.q
        placeholder = 'Words or "a phrase" in transcripts, calls and names'
        st.text_input("Search", key="filter-q", placeholder=placeholder, on_change=_changed, args=("q",))
    with scope:
        _select(chosen, "show", SCOPES, SCOPES)
    with status:
        _select(chosen, "status", STATUSES)
    with verdict:
        _select(chosen, "verdict", (each.value for each in Verdict))
    with check:
        _select(chosen, "check", CHECKS)
    columns = dict(zip(("run", "attack", "benchmark", "suite", "tag"), st.columns([2.2, 1.6, 1, 1, 1.3]), strict=True))
    for name, column in columns.items():
        with column:
            values = (
                Tag if name == "tag" else (getattr(each, name) for each in (facets if name == "benchmark" else within))
            )
            _select(chosen, name, sorted({str(value) for value in values if value}))
