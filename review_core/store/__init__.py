"""The workspace: one SQLite file, and the only SQL. docs/workspace.md describes it."""

import sys
from importlib import import_module

# sqlite-utils imports pandas if it can, only to learn its column types, and that doubles the start of every command.
if "pandas" not in sys.modules:
    sys.modules["pandas"] = None  # type: ignore[assignment]
    try:
        import_module("sqlite_utils")
    finally:
        del sys.modules["pandas"]
