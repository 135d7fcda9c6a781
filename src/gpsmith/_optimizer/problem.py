"""Read what a study is to solve: its space, its candidates, its aims and what is forbidden."""

from collections.abc import Mapping
from typing import Any

from gpsmith._bayesopt.graphs.structure import read_structure
from gpsmith._bayesopt.novelty import nothing_allowed
from gpsmith._bayesopt.spaces.candidates import (
    MAX_CANDIDATES,
    Columns,
    read_candidates,
    spanned_space,
)
from gpsmith._bayesopt.spaces.forbidden import read_forbidden
from gpsmith._bayesopt.spaces.reading import MAX_CHOICES, read_variables
from gpsmith._bayesopt.spaces.space import Space
from gpsmith._bayesopt.surrogate.fitting import FITTERS
from gpsmith._optimizer.aims import Aims
from gpsmith._optimizer.constraints import respelt
from gpsmith._optimizer.events import StudySettings
from gpsmith._runtime.checks import check_choice, check_count, resolve_seed, suggestion


def read_problem(
    space: Any, objectives: Any, constraints: Any, forbidden: Any, candidates: Columns | None
) -> tuple[Space, Aims]:
    most_choices = MAX_CHOICES if candidates is None else MAX_CANDIDATES
    variables, conditions = read_variables(space, most_choices)
    aims = Aims(objectives, constraints, variables)
    combinations = read_forbidden(forbidden, variables)
    return Space(variables, conditions, aims.rules, combinations, candidates), aims


def read_settings(given: Mapping[str, Any], saved: StudySettings | None) -> StudySettings:
    """Check the arguments of `Optimizer`. A checkpoint's `saved` settings stand in for a space."""
    space, objectives, constraints = given["space"], given["objectives"], given["constraints"]
    candidates = None
    if given["candidates"] is not None:
        outcomes = objectives or (saved and saved.objectives)
        candidates = read_candidates(
            given["candidates"], outcomes if isinstance(outcomes, Mapping) else ()
        )
    if space is None and saved:
        space, candidates = saved.space, candidates or saved.candidates
    elif space is None and candidates:
        space = spanned_space(candidates)
    elif space is None:
        raise ValueError("space is None. Give one, as {'x': {'low': 0, 'high': 1}}, or candidates.")
    if not saved or constraints != saved.constraints:
        constraints = respelt(constraints, space, objectives)
    variables, aims = read_problem(space, objectives, constraints, given["forbidden"], candidates)
    if (
        (variables.forbidden or candidates)
        and variables.pool is not None
        and not len(variables.pool)
    ):
        raise nothing_allowed(variables)
    graph = read_structure(given["structure"], variables)
    return StudySettings(
        variables.to_data(),
        graph if isinstance(graph, str) else variables.name_edges(graph),
        check_choice("fitter", given["fitter"], FITTERS),
        check_count("expected_evaluations", given["expected_evaluations"]),
        resolve_seed(given["random_state"]),
        aims.objectives,
        aims.constraints,
        [combination.data for combination in variables.forbidden],
        variables.candidates,
    )


def read_context(space: Space, fixed: Any) -> Space:
    """Return the part of the space in which the `fixed` variables have their values."""
    if fixed is None:
        return space
    if not hasattr(fixed, "keys"):
        raise ValueError(f'fixed is {fixed!r}. Use a dictionary, such as {{"substrate": "B"}}.')
    variables, context = dict(zip(space.names, space.variables, strict=True)), {}
    for name, value in dict(fixed).items():
        if name not in variables:
            hint = suggestion(name, variables) or " Make it one of the variables."
            raise ValueError(f"fixed has {name!r}, which is not in the space.{hint}")
        try:
            context[name] = variables[name].check(f"fixed[{name!r}]", value)
        except ValueError as error:
            raise ValueError(f"{error} For a new value, widen the study first.") from None
    for name in context.keys() & space.conditions.keys():
        for parent, values in space.conditions[name].items():
            if parent not in context or context[parent] not in values:
                raise ValueError(
                    f"fixed has {name!r}, which is used only when {parent!r} is among {values}. "
                    f"Fix {parent!r} at one of these too."
                )
    return space.fixing({name: context[name] for name in space.names if name in context})
