"""Finish the fit of a member."""

from dataclasses import replace

from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.fitting.refit import refitted
from gpsmith._gp.fitting.sites import settle_sites
from gpsmith._gp.inference.protocol import Effort
from gpsmith._model.member import Member


def refit(start: Member, geometry: Geometry, effort: Effort) -> Member:
    theta, problem = refitted(start.problem, start.cov, start.theta, geometry, effort)
    return Member.of(start.training, start.kernel, theta, problem, start.weight)


def with_sites(member: Member) -> Member:
    """Work out the sites and the likelihood that go with a candidate's parameters."""
    problem = settle_sites(member.problem, member.cov, member.theta, learn=True)
    return replace(member, problem=problem)
