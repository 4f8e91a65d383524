"""The address bar. Everything that a link can ask for lives in its parameters, so every view has a lasting link."""

from collections.abc import Mapping
from importlib.resources import files
from urllib.parse import parse_qsl, urlsplit

import streamlit as st
from streamlit.navigation.page import Page

from review_core.views import session

_SCRIPT = files(__package__).joinpath("browser.js").read_text(encoding="utf-8")


def go(href: str) -> None:
    """Follow a link within the app when the script next starts. Call it from a widget's callback."""
    st.session_state["destination"] = href


def set_parameters(parameters: Mapping[str, str]) -> None:
    wanted = dict(parameters) | ({"demo": "1"} if session.visiting_demo() else {})
    if wanted != st.query_params.to_dict():
        st.query_params.from_dict(wanted)


def follow_links(pages: Mapping[str, Page], current: Page) -> None:
    with st.container(key="browser"):
        browser = st.components.v2.component("litmus_browser", js=_SCRIPT, isolate_styles=False)
        clicked = browser(key="links", data=session.reviewer_cookie(), on_go_change=lambda: None).go
    href = st.session_state.pop("destination", None) or clicked
    if not isinstance(href, str):
        set_parameters(st.query_params.to_dict())
        return
    parts = urlsplit(href)
    page, parameters = pages.get(parts.path.removeprefix("./") or "queue"), dict(parse_qsl(parts.query))
    if page is None or page.url_path == current.url_path:
        set_parameters(parameters)
    else:
        st.switch_page(page, query_params=parameters | ({"demo": "1"} if session.visiting_demo() else {}))
