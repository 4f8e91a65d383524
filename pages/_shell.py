"""The navigation shell, which runs before every screen."""

from pathlib import Path

import streamlit as st

from review_core.views.frame import account_bar, add_styles, errors_shown
from review_core.views.identity import require_sign_in
from review_core.views.navigation import follow_links
from review_core.views.presence import hold

st.set_page_config(page_title="LITMUS Review", layout="wide")
add_styles()

pages = {
    name: st.Page(
        Path(__file__).with_name(f"{name}_screen.py"),
        title=name.title(),
        url_path=name,
        default=name == "queue",
        visibility="hidden" if name == "group" else "visible",
    )
    for name in ("queue", "group", "case", "team", "results", "repairs", "audit", "evidence", "data")
}
current = st.navigation(list(pages.values()), position="top")
require_sign_in()
with errors_shown():
    account_bar()
    follow_links(pages, current)
    if current.url_path != "case":
        hold(None)
    current.run()
