"""The `structure` argument: the name of a way to learn the graph, or the graph itself."""

from typing import Any

from gpsmith._bayesopt.graphs.graph import Graph, edge, is_tractable, maximal_cliques
from gpsmith._bayesopt.spaces.space import Space
from gpsmith._bayesopt.surrogate.terms import MAX_TERMS
from gpsmith._runtime.checks import check_choice, suggestion

STRUCTURES = ("auto", "tree", "graph", "partition", "random")
LARGEST_GIVEN_CLIQUE = 10  # after triangulation


def read_structure(structure: Any, space: Space) -> str | Graph:
    if isinstance(structure, str):
        return check_choice("structure", structure, STRUCTURES)
    pairs, position = name_pairs(structure), {name: i for i, name in enumerate(space.names)}
    for name in (name for pair in pairs for name in pair if name not in position):
        hint = suggestion(name, space.names) or " Use the variables' names."
        raise ValueError(f"structure names {name!r}, which is not in the space.{hint}")
    graph = frozenset(edge(position[a], position[b]) for a, b in pairs)
    if (
        not is_tractable(graph, LARGEST_GIVEN_CLIQUE)
        or len(maximal_cliques(graph, space.dimension)) > MAX_TERMS
    ):
        raise ValueError(
            f"structure is too dense: it may have {MAX_TERMS} cliques, and triangulating it may "
            f"join {LARGEST_GIVEN_CLIQUE} variables. Remove edges, or use structure='auto'."
        )
    return graph


def name_pairs(structure: Any) -> list[tuple[str, str]]:
    """Check that `structure` holds pairs of different names."""
    try:
        pairs = list(structure)
    except TypeError:
        raise ValueError(
            f"structure is {structure!r}. Use one of {STRUCTURES}, or a list of pairs of names."
        ) from None
    for pair in pairs:
        named = isinstance(pair, tuple | list) and all(isinstance(name, str) for name in pair)
        if not named or len(pair) != 2 or pair[0] == pair[1]:
            raise ValueError(
                f"structure has the edge {pair!r}. Use two different names, as in ('a', 'b')."
            )
    return [(a, b) for a, b in pairs]
