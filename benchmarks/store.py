"""Results: kept as lines of JSON, so that a benchmark resumes, and printed as Markdown."""

import json
import os
from pathlib import Path

RESULTS = Path(os.environ.get("GPSMITH_RESULTS") or Path(__file__).parent / "results")


class Store:
    def __init__(self, name):
        self.path = RESULTS / f"{name}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        lines = self.path.read_text().split("\n")[:-1] if self.path.exists() else []
        self.records = dict(map(json.loads, lines))

    def find(self, key):
        return self.records.get(_text(key))

    def get(self, key, compute):
        """Return the record under `key`, computing and keeping it if it is new."""
        key = _text(key)
        if key not in self.records:
            self.records[key] = compute()
            with self.path.open("a") as file:
                file.write(json.dumps([key, self.records[key]]) + "\n")
        return self.records[key]


def _text(key):
    return " ".join(map(str, key)) if isinstance(key, tuple) else key


def markdown(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(map(str, line)) + " |\n" for line in lines)
