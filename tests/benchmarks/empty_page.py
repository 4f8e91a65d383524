"""The baseline for the screens: a Streamlit page with nothing but a button, and a number to show that it has rerun."""

import streamlit as st

st.session_state["reruns"] = st.session_state.get("reruns", 0) + 1
st.button("Again")
st.text(st.session_state["reruns"])
