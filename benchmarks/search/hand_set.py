"""The control: the same openings and edits, ranked by the first release's hand-set odds.

As in that release, the results of a search keep correcting the odds.
"""

import math
from collections import Counter

import numpy as np

from gpsmith._kernels.expression import length
from gpsmith._search.moves import all_edits
from gpsmith._search.openings import openings
from gpsmith._search.trials import Proposal

MOVE_ODDS = {
    "prune": 2.5,
    "cycle": 0.8,
    "map": 0.8,
    "add": 0.6,
    "drop": 0.6,
    "remove": 0.4,
    "shift": 0.3,
    "effect": 0.3,
    "untie": 0.3,
    "swap": 0.2,
    "interaction": 0.2,
    "widen": -0.5,
    "replace": -0.7,
    "scale": -0.8,
    "split": -0.8,
    "confine": -0.8,
}
FACTOR_ODDS = {"RQ": -0.2, "MAT52": -0.6, "C": -1.5}
PERIODIC_IN_TABLES = -1.2
N_LEADERS, RANK_COST = 5, 1.6
REPEAT_BONUS, REPEAT_COST = 1.5, 0.9  # for an edit that helped or failed on another expression
CROWDING = 0.35  # for each edit of the same kind already in the batch
MATERIAL = 0.04  # the least gain that counts, as a part of the best score's lead over the median


def hand_set(context):
    seen, agenda = context.seen, Agenda(context)
    yield [Proposal(kernel) for kernel in openings(context.grammar)]
    while True:
        scores = np.array([trial.score for trial in seen.values() if not trial.failed])
        margin = MATERIAL * (scores.max() - np.median(scores))

        def merit(trial, margin=margin):
            return trial.score - margin * length(trial.kernel)

        if not (chosen := agenda.choose(merit)):
            return
        yield [Proposal(edit.kernel, parent.kernel, may_stop=True) for edit, parent in chosen]
        for edit, parent in chosen:
            agenda.learn(edit, merit(seen[edit.kernel]) > merit(parent))


def kind(edit):
    return edit.move, edit.new and edit.new[0].name


class Agenda:
    def __init__(self, context):
        self.context, self.edits, self.history = context, {}, {}
        self.tries, self.wins = Counter(), Counter()

    def choose(self, merit):
        options = [
            (self.odds(edit) - RANK_COST * math.log(1 + rank), edit, leader)
            for rank, leader in enumerate(self.leaders(merit))
            for edit in self.edits[leader.kernel]
        ]
        chosen = []
        while options and len(chosen) < self.context.batch_size:
            _, edit, leader = max(options, key=lambda option: option[0])
            chosen.append((edit, leader))
            options = [
                (odds - CROWDING * (e.move == edit.move) - 2 * (e[1:] == edit[1:]), e, t)
                for odds, e, t in options
                if e.kernel != edit.kernel
            ]
        return chosen

    def odds(self, edit):
        grammar, (move, name) = self.context.grammar, kind(edit)
        is_table = len(grammar.columns) - len(grammar.categorical) > 1
        odds = MOVE_ODDS.get(move, 0.0)
        if move not in ("interaction", "narrow", "widen", "tie", "untie"):
            odds += FACTOR_ODDS.get(name, 0.0)
        odds += PERIODIC_IN_TABLES * (is_table and name == "PER" and not edit.new[0].columns)
        rate = (1 + 4 * self.wins[move, name]) / (1 + 0.6 * self.tries[move, name])
        return odds + self.history.get(edit[1:], 0.0) + 0.5 * math.log(rate)

    def learn(self, edit, helped):
        if edit.move != "prune":
            earlier = min(self.history.get(edit[1:], 0.0), 0.0)
            self.history[edit[1:]] = REPEAT_BONUS if helped else earlier - REPEAT_COST
        self.tries[kind(edit)] += 1
        self.wins[kind(edit)] += helped

    def leaders(self, merit):
        seen, leaders = self.context.seen, []
        for trial in sorted(seen.values(), key=lambda t: (-merit(t), length(t.kernel))):
            if trial.kernel not in self.edits:
                self.edits[trial.kernel] = all_edits(trial, self.context.grammar, ())
            self.edits[trial.kernel] = [e for e in self.edits[trial.kernel] if e.kernel not in seen]
            leaders += [trial] if self.edits[trial.kernel] else []
            if len(leaders) == N_LEADERS:
                break
        return leaders
