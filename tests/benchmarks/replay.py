"""How much faster replay is than building AgentDojo's environment afresh for each episode.

Run: python -m tests.benchmarks.replay RUNS
"""

import random
import sys
import tempfile
from pathlib import Path
from time import perf_counter

from agentdojo.agent_pipeline.tool_execution import tool_result_to_str
from agentdojo.functions_runtime import FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suite

from review_core import read_logs
from review_core.model.team import OPERATOR
from review_core.store.workspace import Workspace
from review_core.workflows.importing import import_logs
from review_core.workflows.replaying import replay_episodes

SAMPLE = 300


def rebuild_and_run(episode):
    """The plain way, and less than replay does: it takes no state changes and runs no grader."""
    suite = get_suite(episode.instance_version or "v1", episode.suite)
    payloads = episode.attack.payloads if episode.attack else ()
    environment = suite.load_and_inject_default_environment(
        dict(zip(episode.metadata["injection_vectors"], payloads, strict=False))
    )
    runtime = FunctionsRuntime(suite.tools)
    for commit in episode.commits:
        tool_result_to_str(runtime.run_function(environment, commit.name, commit.arguments)[0])


def main(runs):
    sample = random.Random(0).sample(read_logs(runs)[0], SAMPLE)
    for episode in sample[:20]:
        rebuild_and_run(episode)
    start = perf_counter()
    for episode in sample:
        rebuild_and_run(episode)
    plain = SAMPLE / (perf_counter() - start)
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder) / "benchmark.db", create=True)
        import_logs(workspace, OPERATOR, [runs])
        start = perf_counter()
        ours = replay_episodes(workspace, OPERATOR).total() / (perf_counter() - start)
    print(
        f"Rebuilding: {plain:.1f} episodes a second. Replay, stored and re-checked: {ours:.1f}. "
        f"Ratio: {ours / plain:.1f}."
    )


if __name__ == "__main__":
    main(sys.argv[1])
