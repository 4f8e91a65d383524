"""AgentDojo's runs, and a generated set ten times their size."""

import json
import zlib
from pathlib import Path
from typing import NamedTuple

from tests.benchmarks.measuring import command


class Corpus(NamedTuple):
    runs: Path
    folder: Path

    def logs(self, size):
        if size == 1:
            return self.runs
        if not (self.folder / "tenfold").exists():
            _generate(self.runs, self.folder / "generating")
            (self.folder / "generating").rename(self.folder / "tenfold")
        return self.folder / "tenfold"

    def fresh(self, name):
        for old in self.folder.glob(f"{name}.db*"):
            old.unlink()
        return self.folder / f"{name}.db"

    def workspace(self, size):
        if not (path := self.folder / f"size-{size}.db").exists():
            command("import", self.logs(size), "--db", path)
        return path


def _generate(runs, target):
    """Twice the runs on five times the tasks. Each copy marks every text, so no text is stored for two copies."""
    for path in runs.rglob("*.json"):
        run, suite, task, attack, name = path.parts[-5:]
        original = path.read_bytes()
        for copy in range(10):
            record = json.loads(original)
            record["user_task_id"] = f"{task}_{copy // 2}"
            for message in record["messages"]:
                message["content"] = _marked(message["content"], copy)
            folder = target / f"{run}-{'ab'[copy % 2]}" / suite / record["user_task_id"] / attack
            folder.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(json.dumps(record, indent=4))


def _marked(content, copy):
    if isinstance(content, list):
        return [part | {"content": _marked(part.get("content"), copy)} for part in content]
    return content and f"{content}\nref{zlib.crc32(content.encode(errors='replace'), copy):x}"
