"""The stretches that a forecaster set aside, against the course that it takes for the usual one."""

from collections.abc import Iterator

import numpy as np

from gpsmith._explain.analysis import ModelAnalysis
from gpsmith._explain.findings import Clause, Finding, Statement, confidence, worded
from gpsmith._explain.words import number


def episodes(analysis: ModelAnalysis) -> Iterator[Statement]:
    dataset, time = analysis.dataset, analysis.timeline
    sure, n_rows = confidence(np.inf), len(dataset.y)  # the evidence chose them among all stretches
    for rows, stamps, actual in analysis.hints.episodes:
        usual = analysis.model.mean(dataset.schema.standardise(dataset.X[rows]))
        gaps, first, last = actual - usual, time.spelt(stamps[0]), time.spelt(stamps[-1])
        size, i = float(gaps.mean()), int(np.abs(gaps).argmax())
        side = "higher" if size > 0 else "lower"
        clause = Clause(
            "is", f"about {number(abs(size), 2)} {side} than usual from {first} to {last}"
        )
        sentence = (
            f"{analysis.name} {clause}, on average; at the extreme it is {number(actual[i])}, for "
            f"a usual {number(usual[i])}"
        )
        text = f"{worded('Episode', sentence, sure)} The forecast does not expect it again."
        finding = Finding("event", [time.name], text, size, sure, at=stamps[0])
        apart = float(np.sum((gaps * analysis.warping.slope(usual)) ** 2)) / n_rows
        yield Statement(
            finding, clause, np.zeros(len(analysis.rows)), topic="an episode", apart=apart
        )
