"""Shared widgets, and the package's only Streamlit imports."""
