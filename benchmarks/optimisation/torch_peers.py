"""BoTorch with its default model, and TuRBO on that model (SCBO, when there are constraints).

TuRBO follows Eriksson et al. (2019), and SCBO Eriksson and Poloczek (2021). Both maximise, so the
objectives are negated. Each fit starts from the last. With 30 variables the parameters are fitted
at every tenth result, and the models are conditioned on every result.
"""

import math
import warnings

import torch
from botorch.acquisition import analytic, logei
from botorch.acquisition.multi_objective.logei import qLogExpectedHypervolumeImprovement
from botorch.acquisition.objective import GenericMCObjective
from botorch.fit import fit_gpytorch_mll
from botorch.models import ModelListGP, SingleTaskGP
from botorch.optim import optimize_acqf
from botorch.sampling import SobolQMCNormalSampler
from botorch.sampling.pathwise import draw_matheron_paths
from botorch.utils.multi_objective.box_decompositions import FastNondominatedPartitioning
from gpytorch.mlls import ExactMarginalLogLikelihood
from torch.quasirandom import SobolEngine

from benchmarks.optimisation.schedule import INITIAL, rounds

torch.set_default_dtype(torch.float64)
torch.set_num_threads(1)


class Run:
    def __init__(self, task, evaluate, seed):
        warnings.simplefilter("ignore")
        torch.manual_seed(seed)
        self.task, self._evaluate, self.D = task, evaluate, len(task.space)
        self.sobol, self.count = SobolEngine(self.D, scramble=True, seed=seed), 0
        self.start(torch.cat([torch.full((1, self.D), 0.5), self.sobol.draw(INITIAL - 1)]))

    def start(self, design):
        self.X, self.Y, self._fitted = design[:0], torch.empty(0), {}
        self.observe(design)

    def observe(self, X):
        X = X[: self.task.evaluations - self.count].detach()
        names = self.task.space
        Y = torch.tensor([self._evaluate(dict(zip(names, x.tolist(), strict=True))) for x in X])
        Y[:, : self.task.n_objectives] *= -1
        self.X, self.Y, self.count = (
            torch.cat([self.X, X]),
            torch.cat([self.Y, Y]),
            self.count + len(X),
        )

    def models(self, Y):
        models = [SingleTaskGP(self.X, y[:, None]) for y in Y.T]
        for k, model in enumerate(models):
            model.load_state_dict(self._fitted.get(k, {}), strict=False)
            if self.D < 30 or len(self.X) % 10 == 0 or k not in self._fitted:
                fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
                self._fitted[k] = {name: p.detach() for name, p in model.named_parameters()}
            model.eval()
        return models


def with_botorch(task, evaluate, seed):
    run = Run(task, evaluate, seed)
    bounds = torch.stack([torch.zeros(run.D), torch.ones(run.D)])
    for size in rounds(task)[INITIAL:]:
        options = {"maxiter": 50, "sample_around_best": not task.n_constraints}
        points, _ = optimize_acqf(
            _acquisition(run),
            bounds,
            size,
            4,
            256,
            options=options,
            retry_on_optimization_warning=False,
        )
        run.observe(points)


def _acquisition(run):
    task, models = run.task, run.models(run.Y)
    sampler = SobolQMCNormalSampler(torch.Size([128]))
    if task.reference:
        reference = -torch.tensor(task.reference).double()
        cells = FastNondominatedPartitioning(reference, run.Y)
        return qLogExpectedHypervolumeImprovement(ModelListGP(*models), reference, cells, sampler)
    if task.n_constraints:
        limits = dict.fromkeys(range(1, len(models)), (None, 0.0))
        feasible = (run.Y[:, 1:] <= 0).all(dim=1)
        if not feasible.any():
            return analytic.LogProbabilityOfFeasibility(ModelListGP(*models), limits)
        best = run.Y[feasible, 0].max()
        return analytic.LogConstrainedExpectedImprovement(ModelListGP(*models), best, 0, limits)
    if task.noise:
        first = GenericMCObjective(lambda samples, X=None: samples[..., 0])
        return logei.qLogNoisyExpectedImprovement(models[0], run.X, sampler, objective=first)
    if task.batch > 1:
        return logei.qLogExpectedImprovement(models[0], run.Y.max(), sampler)
    return analytic.LogExpectedImprovement(models[0], run.Y.max())


def with_turbo(task, evaluate, seed):
    run = Run(task, evaluate, seed)
    patience = math.ceil(max(4, run.D) / task.batch)
    length, streak = 0.8, 0
    while run.count < task.evaluations:
        if length < 0.5**7:
            run.start(run.sobol.draw(INITIAL))
            length, streak = 0.8, 0
            continue
        before = run.Y[_best(run.Y)]
        run.observe(_thompson(run, length))
        after = run.Y[_best(run.Y)]
        gained = _excess(after) < _excess(before) or after[0] > before[0] + 1e-3 * before[0].abs()
        streak = max(streak, 0) + 1 if gained else min(streak, 0) - 1
        if streak in (3, -patience):
            length, streak = min(2 * length, 1.6) if gained else length / 2, 0


def _excess(Y):
    return Y[..., 1:].clamp(min=0).sum(dim=-1)


def _best(Y):
    """The highest feasible row, or else the least infeasible."""
    excess = _excess(Y)
    return (
        torch.where(excess == 0, Y[:, 0], -math.inf).argmax()
        if excess.min() == 0
        else excess.argmin()
    )


def _thompson(run, length):
    Y, sides = run.Y.clone(), torch.ones(run.D)
    if run.task.n_constraints:  # SCBO's transforms: a Gaussian copula, and the bilog
        Y[:, 0] = torch.special.ndtri((Y[:, 0].argsort().argsort() + 0.5) / len(Y))
        Y[:, 1:] = Y[:, 1:].sign() * Y[:, 1:].abs().log1p()
    models = run.models(Y)
    if not run.task.n_constraints:
        sides = models[0].covar_module.lengthscale.detach()[0]
        sides = sides / sides.log().mean().exp()
    centre = run.X[_best(run.Y)]
    low, high = (centre - sides * length / 2).clamp(0, 1), (centre + sides * length / 2).clamp(0, 1)
    pool = low + (high - low) * run.sobol.draw(min(100 * run.D, 2000) + 500)
    pool = torch.where(torch.rand(pool.shape) < 20 / run.D, pool, centre)
    with torch.no_grad():
        shape = torch.Size([run.task.batch])
        draws = torch.stack([draw_matheron_paths(m, shape)(pool) for m in models], dim=-1)
    chosen = []
    for draw in draws:
        draw[chosen, 0] = -math.inf
        chosen.append(int(_best(draw)))
    return pool[chosen]
