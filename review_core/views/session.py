"""What one browser tab remembers: its workspace, its reviewer, the queue's filter and the cases behind it."""

from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import streamlit as st

from review_core.model.case import Filter
from review_core.store.workspace import Workspace
from review_core.workflows.checking import catch_up
from review_core.workflows.demo import DEMO_FILE
from review_core.workflows.location import configured_path

REVIEWER_COOKIE = "litmus_reviewer"
_LONGEST_TRAIL = 200


@st.cache_resource(show_spinner="Opening the workspace…")
def _opened(path: Path) -> Workspace:
    opened = Workspace(path, create=True)
    catch_up(opened)
    return opened


def visiting_demo() -> bool:
    """Whether this tab has stepped aside from the served workspace into the demo's."""
    return bool(st.session_state.setdefault("demo", st.query_params.get("demo") == "1"))


def visit_demo(visiting: bool) -> None:
    st.session_state.update(demo=visiting, filter=Filter(), trail=[])
    st.query_params.clear()


def workspace() -> Workspace:
    return _opened(configured_path().with_name(DEMO_FILE) if visiting_demo() else configured_path())


def reviewer() -> str:
    return str(st.session_state.setdefault("reviewer", unquote(st.context.cookies.get(REVIEWER_COOKIE, ""))))


def reviewer_cookie() -> dict[str, str]:
    return {"cookie": REVIEWER_COOKIE, "reviewer": quote(reviewer(), safe="", errors="replace")}


def remember(name: str, value: Any) -> None:
    st.session_state[name] = value


def queue_filter() -> Filter:
    chosen: Filter = st.session_state.setdefault("filter", Filter())
    return chosen


def trail() -> list[str]:
    """The cases that this tab has moved on from, the latest last."""
    behind: list[str] = st.session_state.setdefault("trail", [])
    del behind[:-_LONGEST_TRAIL]
    return behind
