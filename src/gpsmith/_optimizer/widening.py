"""Give a study more choices, wider ranges or more candidates, and keep its trials."""

from collections.abc import Mapping
from typing import Any

from gpsmith._bayesopt.spaces.candidates import (
    MAX_CANDIDATES,
    Columns,
    check_size,
    read_candidates,
)
from gpsmith._bayesopt.spaces.reading import read_variables
from gpsmith._bayesopt.spaces.variables import Choices, Variable, is_number, spelt
from gpsmith._optimizer.events import Widened
from gpsmith._optimizer.study import Study
from gpsmith._runtime.checks import suggestion

Fields = dict[str, Any]


def widening(study: Study, space: Any, candidates: Any) -> Widened | None:
    """Return the event that widens the study, or None if it is that wide already."""
    if space is None and candidates is None:
        raise ValueError("Give the wider variables, or more candidates.")
    old = study.space.to_data()
    data = old | ({} if space is None else _changed(study, space))
    rows = None if candidates is None else _more_rows(study, candidates, data)
    if rows is not None:
        data = {name: _covering(fields, rows[name]) for name, fields in data.items()}
    variables = read_variables(data, MAX_CANDIDATES)[0]
    for name, variable in zip(study.space.names, study.space.variables, strict=True):
        _check_wider(name, variable, variables[name])
    wider = study.widened(data, rows).to_data()
    if wider == old and rows in (None, study.space.candidates):
        return None
    return Widened(wider, rows)


def _changed(study: Study, space: Any) -> dict[str, Fields]:
    """Return the named variables, whose fields stay as they are unless they are given."""
    if not isinstance(space, Mapping) or not all(isinstance(v, Mapping) for v in space.values()):
        raise ValueError(f'space is {space!r}. Give it like {{"temp": {{"low": 0, "high": 150}}}}.')
    old, changed = study.space.to_data(), {}
    for name, fields in space.items():
        if name not in old and "when" not in fields:
            hint = suggestion(name, old) or " Start a new study, and add these results to it."
            raise ValueError(f"space has {name!r}, of which the trials have no value.{hint}")
        changed[name] = _merged(old.get(name, {}), fields)
    # A script that widens its checkpoint twice must be able to run again.
    for event in study.events:
        if isinstance(event, Widened) and space.keys() <= event.space.keys():
            again = event.space | {n: _merged(event.space[n], f) for n, f in space.items()}
            if _is_same(again, event.space):
                return {}
    return changed


def _is_same(data: dict[str, Fields], other: dict[str, Fields]) -> bool:
    try:
        return read_variables(data, MAX_CANDIDATES) == read_variables(other, MAX_CANDIDATES)
    except ValueError:
        return False


def _merged(old: Fields, new: Mapping[str, Any]) -> Fields:
    merged = old | dict(new)
    if isinstance(new.get("descriptors"), Mapping):
        merged["descriptors"] = old.get("descriptors", {}) | dict(new["descriptors"])
    return merged


def _more_rows(study: Study, table: Any, data: dict[str, Fields]) -> Columns:
    if (old := study.space.candidates) is None:
        raise ValueError("The study has no candidates to add to. Widen its space instead.")
    new = read_candidates(table)
    for name in data.keys() - new.keys():
        raise ValueError(f"candidates has no column {name!r}. Give one for each variable.")
    before = len(next(iter(old.values())))
    rows = list(zip(*(old.get(name, [None] * before) + new[name] for name in data), strict=True))
    seen = set(map(repr, rows[:before]))
    rows[before:] = [row for row in rows[before:] if repr(row) not in seen]
    check_size(len(rows), len(data))
    return dict(zip(data, map(list, zip(*rows, strict=True)), strict=True))


def _covering(fields: Fields, cells: list[Any]) -> Fields:
    if "choices" in fields:
        given = [cell for cell in cells if cell is not None or "when" not in fields]
        old = Choices(tuple(fields["choices"]))
        new = {spelt(cell): cell for cell in given if not old.holds(cell)}
        return fields | {"choices": [*old.values, *new.values()]}
    numbers = [fields["low"], fields["high"], *filter(is_number, cells)]
    if any(number % 1 for number in numbers):
        fields = {key: value for key, value in fields.items() if key != "type"}
    return fields | {"low": min(numbers), "high": max(numbers)}


def _check_wider(name: str, old: Variable, new: Variable) -> None:
    if isinstance(old, Choices):
        kept = list(old.values)
    else:  # both ends, and the first step
        kept = [old.decode(u) for u in (0.0, 1.0, 1.5 / old.size)]
    is_alike = isinstance(old, Choices) == isinstance(new, Choices)
    lost = [value for value in kept if not (is_alike and new.holds(value))]
    if lost or new.size < old.size:
        what = repr(lost[0]) if lost else "the values between its steps"
        raise ValueError(
            f"space[{name!r}] would lose {what}. Give all that it has now, and the new values too."
        )
