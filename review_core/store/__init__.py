"""The workspace: one SQLite file, and the only SQL. docs/workspace.md describes it."""
