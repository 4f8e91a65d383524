"""The navigation shell, which runs before every screen."""

from pathlib import Path

import streamlit as st

from review_core.views.frame import add_styles, errors_shown
from review_core.views.navigation import follow_links

st.set_page_config(page_title="LITMUS Review", layout="wide")
add_styles()

pages = {
    name: st.Page(
        Path(__file__).with_name(f"{name}_screen.py"), title=name.title(), url_path=name, default=name == "queue"
    )
    for name in ("queue", "case", "results", "data")
}
current = st.navigation(list(pages.values()), position="top")
with errors_shown():
    follow_links(pages, current)
    current.run()
