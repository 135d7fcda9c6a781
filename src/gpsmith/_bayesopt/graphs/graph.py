"""Dependency graphs. Vertices are variables' positions; an edge (i, j) has i < j."""

import heapq
import itertools
from collections.abc import Iterable, Iterator

Edge = tuple[int, int]
Graph = frozenset[Edge]
Clique = tuple[int, ...]


def edge(i: int, j: int) -> Edge:
    return (int(i), int(j)) if i < j else (int(j), int(i))


def joining(groups: Iterable[Iterable[int]]) -> Graph:
    """Return the graph that joins every two members of each group."""
    return frozenset(edge(*pair) for group in groups for pair in itertools.combinations(group, 2))


def neighbours(graph: Iterable[Edge]) -> dict[int, set[int]]:
    """Map each vertex that has an edge to its neighbours."""
    adjacent: dict[int, set[int]] = {}
    for i, j in graph:
        adjacent.setdefault(i, set()).add(j)
        adjacent.setdefault(j, set()).add(i)
    return adjacent


def component(graph: Graph, start: int) -> set[int]:
    """Return the vertices that can be reached from `start`."""
    adjacent = neighbours(graph)
    reached, frontier = {start}, [start]
    while frontier:
        new = adjacent.get(frontier.pop(), set()) - reached
        reached |= new
        frontier.extend(new)
    return reached


def maximal_cliques(graph: Graph, dimension: int) -> list[Clique]:
    """Return the maximal cliques in sorted order, isolated vertices included (Bron-Kerbosch)."""
    adjacent = neighbours(graph)

    def extend(clique: Clique, possible: set[int], done: set[int]) -> Iterator[Clique]:
        if not possible and not done:
            yield clique
        for vertex in sorted(possible):
            yield from extend(
                (*clique, vertex), possible & adjacent[vertex], done & adjacent[vertex]
            )
            possible.remove(vertex)
            done.add(vertex)

    joined = list(extend((), set(adjacent), set())) if adjacent else []
    return sorted(joined + [(i,) for i in range(dimension) if i not in adjacent])


def eliminate(graph: Graph) -> Iterator[Clique]:
    """Triangulate by removing a vertex of least degree and joining its neighbours, repeatedly.

    Yields each vertex that has an edge, followed by its neighbours at the time of its removal.
    """
    adjacent = neighbours(graph)
    queue = sorted((len(others), vertex) for vertex, others in adjacent.items())
    while queue:
        degree, vertex = heapq.heappop(queue)
        if vertex not in adjacent or degree != len(adjacent[vertex]):
            continue
        others = adjacent.pop(vertex)
        yield (vertex, *sorted(others))
        for other in others:
            adjacent[other] = (adjacent[other] | others) - {vertex, other}
            heapq.heappush(queue, (len(adjacent[other]), other))


def is_tractable(graph: Graph, largest: int) -> bool:
    """Say whether message passing needs no table over more than `largest` variables."""
    return all(len(bag) <= largest for bag in eliminate(graph))
