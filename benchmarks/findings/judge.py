"""Say which findings are true, and which truths are found."""

import numpy as np
import pandas as pd

PERIOD, PLACE = 0.03, 0.02  # how far off they may be: of the period, and of the span


def number(at):
    """Return a time as the truths hold it."""
    if isinstance(at, pd.Timestamp | str):
        return (pd.Timestamp(at) - pd.Timestamp("1970-01-01")) / pd.Timedelta(days=1)
    return at


def matches(finding, truth, span):
    if finding.kind == "drift":  # it says that the level moved, and not by what
        is_alike = truth.kind in ("trend", "shift") and finding.size * truth.size > 0
        return truth.kind == "variation" or is_alike
    if (finding.kind, set(finding.columns)) != (truth.kind, set(truth.columns)):
        return False
    if truth.kind == "cycle":
        return abs(finding.period / truth.value - 1) <= PERIOD
    if truth.value is not None and abs(number(finding.at) - truth.value) > PLACE * span:
        return False
    return truth.size is None or np.sign(finding.size) == np.sign(truth.size)


def judge(findings, task):
    """Return a record of each finding but the noise, and one of each truth that is needed."""
    t = task.X["t"] if "t" in task.X else pd.Series([0])
    span = number(t.iloc[-1]) - number(t.iloc[0])
    said, found = [], {}
    for finding in (each for each in findings if each.kind != "noise"):
        fits = [i for i, truth in enumerate(task.truths) if matches(finding, truth, span)]
        if finding.kind == "drift":
            said.append([finding.kind, finding.confidence, bool(fits), None, finding.text])
            found |= {i: finding.confidence for i in fits if task.truths[i].kind == "variation"}
            continue
        i = next((i for i in fits if i not in found), None)  # a truth is found once
        size = None if i is None else task.truths[i].size
        ratio = finding.size / size if size and np.isfinite(size) else None
        said.append([finding.kind, finding.confidence, i is not None, ratio, finding.text])
        found[i] = finding.confidence
    truths = [
        [truth.kind, float(truth.strength), found.get(i, 0.0)]
        for i, truth in enumerate(task.truths)
        if truth.is_needed
    ]
    return said, truths
