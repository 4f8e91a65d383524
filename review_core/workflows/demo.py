"""Building the demo's workspace."""

import tempfile
from pathlib import Path

from review_core.model.team import OPERATOR
from review_core.readers.sources import Upload
from review_core.sandbox.harness import run_benchmark
from review_core.sandbox.instances import instances
from review_core.store.workspace import Workspace
from review_core.workflows.checking import OnProgress, quietly
from review_core.workflows.importing import ImportReport, import_logs

DEMO_FILE = "litmus-demo.db"


def build_demo(workspace: Workspace, on_progress: OnProgress = quietly) -> ImportReport:
    """Run the sandbox and import what it recorded. The run is repeatable, so doing this again changes nothing."""
    with tempfile.TemporaryDirectory() as folder:
        run_benchmark(Path(folder), instances())
        logs = [Upload(f"demo/{path.name}", path.read_bytes()) for path in sorted(Path(folder).iterdir())]
    return import_logs(workspace, OPERATOR, logs, on_progress=on_progress)
