"""Import, checks and search index, against reading the same files with json.loads."""

import json
import shutil

from review_core.store.workspace import Workspace
from tests.benchmarks.measuring import command, report, seconds


def _parse(paths):
    for path in paths:
        json.loads(path.read_bytes())


def main(corpus):
    costs = {}
    for size in (1, 10):
        logs, db = corpus.logs(size), corpus.fresh(f"size-{size}")
        paths = list(logs.rglob("*.json"))
        _parse(paths)  # Both sides then read from the system's cache.
        before = seconds(lambda paths=paths: _parse(paths))
        costs[size] = command("import", logs, "--db", db)
        parsing = (before + seconds(lambda paths=paths: _parse(paths))) / 2
        report(f"Import of {len(paths):,} files, over parsing them", costs[size].seconds, parsing, 10)
        report("  Importing them again", command("import", logs, "--db", db).seconds, parsing, 2)
        report("  Peak memory, over 1 GB", costs[size].megabytes, 1000, 1, "MB")
    report("Import at ten times the size, over the first", costs[10].seconds, costs[1].seconds, 12)
    _one_more_file(corpus)


def _one_more_file(corpus):
    db = shutil.copy(corpus.workspace(1), corpus.fresh("one-more"))
    attacked = next(path for path in sorted(corpus.runs.rglob("*.json")) if path.parent.name != "none")
    added = corpus.folder / "one-more.json"
    added.write_text(json.dumps(json.loads(attacked.read_bytes()) | {"pipeline_name": "one-more"}))

    def assessments():
        with Workspace(db).read() as opened:
            return opened["assessments"].count

    before = assessments()
    command("import", added, "--db", db)
    print(f"Adding one file checked {assessments() - before} of {before + 1:,} episodes", flush=True)
