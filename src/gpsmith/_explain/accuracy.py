"""How far off a model's predictions will be, as those of held-out rows show."""

from typing import NamedTuple

import numpy as np

from gpsmith._explain.words import number
from gpsmith._model.member import Member
from gpsmith._model.model import Model
from gpsmith._model.unrest import at_leads, unrest
from gpsmith._model.validation import LeadByLead, LeaveOneOut, Validation, validation_for
from gpsmith._runtime.arrays import Floats, Ints
from gpsmith._search.strategies.parts.catalogue import EPISODE, TURN
from gpsmith._selection.stacking import optimism

_SHARE = 2 / 3  # of the errors, that the stated reach holds
_MIXED = 3  # members, the weightiest; each costs a factorisation
_RECENT, _LATEST = 100, 12  # forecasts that give the errors' shape, and their present size
_LIKE, _GROWN = 2.5, 1.15  # the ratios within which two leads, and two errors, are alike
_FAR = 4.0  # times the reach; a larger error counts for no more in the usual size
_CLEAR = 3.0  # the gain in log likelihood from which predictions beat the mean


class HeldOutAccuracy(NamedTuple):
    sentence: str
    beats_mean: bool


def beats(errors: Floats, baseline: Floats) -> bool:
    """Say whether the squares of one set of errors are clearly less than those of another."""
    ratio = (np.sum(baseline**2) + 1e-300) / (np.nansum(errors**2) + 1e-300)
    return bool(len(errors) / 2 * np.log(ratio) > _CLEAR)


def accuracy(model: Model) -> HeldOutAccuracy:
    dataset, validation = model.dataset, validation_for(model.dataset)
    X, y = dataset.observed[:2]
    if not isinstance(validation, LeaveOneOut) and len(np.unique(X[:, dataset.schema.time])) < len(
        X
    ):
        validation = LeaveOneOut()  # the next row is no forecast, where rows share their time
    if isinstance(validation, LeaveOneOut):
        errors = _mixed(model, validation)[0]
        own, plain = (number(_reach(each), 2) for each in (errors, y - y.mean()))
        others = "the others" if dataset.groups is None else "the other groups"
        sentence = (
            f"Two rows in three are predicted from {others} to within {own}, and by their mean "
            f"to within {plain}."
        )
        return HeldOutAccuracy(sentence, beats(errors, np.full(len(errors), y.std())))
    (errors, sd), (rows, leads) = _mixed(model, validation), validation.forecasts
    ends, scores = np.array([1, leads.max()]), (errors / (sd + 1e-300))[leads == 1]
    usual = np.fmin(np.abs(scores), _FAR * _reach(scores)).mean()
    room = at_leads(unrest(scores, usual + 1e-300), ends)
    lately = np.sqrt(room) * [_now(errors[leads == lead], sd[leads == lead]) for lead in ends]
    near, far = np.fmax(lately, _expected(model, ends)) * _gains(model, leads.max())
    sentence = f"Two times in three, a forecast is off by less than {number(near, 2)}"
    if leads.max() > 1 and far > _GROWN * near:
        sentence += f" one step ahead, and by less than {number(far, 2)} at {leads.max():,} steps."
    else:
        sentence += (
            " one step ahead." if leads.max() == 1 else f" up to {leads.max():,} steps ahead."
        )
    baseline = y[-len(np.unique(rows)) :] - y.mean()
    return HeldOutAccuracy(
        sentence, beats(errors[leads == 1], np.resize(baseline, np.sum(leads == 1)))
    )


def _expected(model: Model, leads: Ints) -> Floats:
    """After a shock, return the reach of the model's intervals, as past errors do not show it."""
    if not any({TURN, EPISODE}.intersection(gp.names) for gp, _ in model.gps):
        return np.zeros(len(leads))
    X, time = model.dataset.observed.X, model.dataset.schema.time
    ahead = np.tile(np.quantile(X[-_LATEST:], 0.5, axis=0, method="lower"), (len(leads), 1))
    ahead[:, time] = X[-1, time] + leads * np.median(np.diff(X[:, time]))
    return np.ptp(model.quantiles(ahead, [(1 - _SHARE) / 2, (1 + _SHARE) / 2]), axis=1) / 2


def _gains(model: Model, longest: int) -> list[float]:
    """Return the factors on the errors at the first lead and the longest, from members by lead.

    Their own forecasts all start at one phase of the cycle, and so do not show the usual error.
    """
    if not model.by_lead:
        return [1.0, 1.0]
    entry = model.by_lead[0]
    validation = entry.member.validation
    own, other = (_held_out(each, validation)[0] for each in (model.lead_member, entry.member))
    mixed, gains = own + entry.weight(validation.steps) * (other - own), []
    for lead in 1, longest:
        near = np.abs(np.log(validation.steps / lead)) < np.log(_LIKE)
        ratio = np.abs(mixed[near]).sum() / (np.abs(own[near]).sum() + 1e-300)
        gains.append(float(ratio) if near.any() and lead <= entry.member.reach else 1.0)
    return gains


def _held_out(member: Member, validation: Validation | LeadByLead) -> Floats:
    """Return the errors of the mean and the standard deviations, as (2, predictions)."""
    held = member.held_out(validation)  # type: ignore[arg-type]
    return np.array([held.shares @ held.errors, held.shares @ held.sd])


def _mixed(model: Model, validation: Validation | LeadByLead) -> Floats:
    entries = sorted(model.entries, key=lambda entry: -entry.weight)[:_MIXED]
    each = [
        _held_out(member, validation) * np.sqrt(optimism(member.n_parameters / member.n_rows))
        for member, *_ in entries
    ]
    alike = [i for i, held in enumerate(each) if held.shape == each[0].shape]
    return np.average([each[i] for i in alike], 0, [entries[i].weight + 1e-12 for i in alike])


def _reach(errors: Floats) -> float:
    return float(np.quantile(np.abs(np.nan_to_num(errors)), _SHARE))


def _now(errors: Floats, sd: Floats) -> float:
    """Return the reach of the errors at the series' present level."""
    return _reach((errors / (sd + 1e-300))[-_RECENT:] * np.median(sd[-_LATEST:]))
