"""Optuna's samplers on an objective. Each gives the value of each trial, or NaN if that broke the limit."""

import json
import warnings

import numpy as np
import optuna
from objectives import Hartmann, Objective, Tabular

import archcast

SAMPLERS = ("TPE", "GP", "random")


def new_study(sampler: str, seed: int, limited: bool = False) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
    excess = (lambda trial: [trial.user_attrs.get("excess", 0)]) if limited else None
    samplers = {
        "TPE": lambda: optuna.samplers.TPESampler(seed=seed, constraints_func=excess),
        "GP": lambda: optuna.samplers.GPSampler(seed=seed, constraints_func=excess),
        "random": lambda: optuna.samplers.RandomSampler(seed=seed),
    }
    return optuna.create_study(direction="maximize", sampler=samplers[sampler]())


def distributions(objective: Objective) -> dict[str, optuna.distributions.BaseDistribution]:
    if isinstance(objective, Hartmann):
        return {f"x{at}": optuna.distributions.FloatDistribution(0, 1) for at in range(6)}
    return {
        f"x{at}": optuna.distributions.CategoricalDistribution(sorted(set(choices), key=str))
        for at, choices in enumerate(zip(*objective.variables, strict=True))
    }


def tune_table(objective: Tabular, study: optuna.Study, budget: int, seed: int) -> list[float]:
    """A proposal that is not in the table, or that was tried before, becomes the nearest untried row at no cost."""
    variables, rng, values = distributions(objective), np.random.default_rng(seed), []
    choices = np.array([[str(choice) for choice in row] for row in objective.variables])
    identities = np.unique([json.dumps(arch) for arch in objective.architectures], return_inverse=True)[1]
    tried = np.zeros(len(choices), bool)
    for _ in range(budget):
        proposal = study.ask(variables)
        distances = (choices != [str(proposal.params[name]) for name in variables]).sum(1)
        row = int(np.argmin(distances + rng.random(len(choices)) + 100 * tried))
        tried |= identities == identities[row]
        study.tell(proposal, state=optuna.trial.TrialState.FAIL)
        excess = [objective.latencies[row] - objective.limit] if objective.latencies else []
        study.add_trial(
            optuna.trial.create_trial(
                params=dict(zip(variables, objective.variables[row], strict=True)),
                distributions=variables,
                value=objective.values[row],
                system_attrs={"constraints": excess} if excess else {},
            )
        )
        values.append(objective.values[row] if objective.meets_limit(row) else np.nan)
    return values


def tried_for_goals(objective: Tabular, losses: np.ndarray, method: str, budget: int, seed: int) -> list[int]:
    """The rows that are tried, in a table that has every point of its space. A repeat costs nothing."""
    tried: list[int] = []
    if method == "archcast":
        names = [f"loss_{goal}" for goal in range(losses.shape[1])]
        optimizer = archcast.Optimizer(objective.space, minimize=names, seed=seed, verbose=False)
        rows = {row["arch"]: at for at, row in enumerate(objective.architectures)}
        for _ in range(budget):
            tried.append(rows[arch := optimizer.ask()["arch"][0]])
            optimizer.tell({"arch": arch} | dict(zip(names, losses[tried[-1]], strict=True)))
        return tried
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = (
        optuna.samplers.TPESampler(seed=seed)
        if method == "TPE"
        else optuna.samplers.NSGAIISampler(population_size=15, seed=seed)
    )
    study, variables = (
        optuna.create_study(directions=["minimize"] * losses.shape[1], sampler=sampler),
        distributions(objective),
    )
    positions = {choices: at for at, choices in enumerate(objective.variables)}
    while len(set(tried)) < budget:
        trial = study.ask(variables)
        tried.append(positions[tuple(trial.params.values())])
        study.tell(trial, list(losses[tried[-1]]))
    return tried


def tune(objective: Objective, sampler: str, budget: int, seed: int) -> list[float]:
    study = new_study(sampler, seed, bool(np.isfinite(objective.limit)))
    if isinstance(objective, Tabular):
        return tune_table(objective, study, budget, seed)
    values = []
    for _ in range(budget):
        trial = study.ask(distributions(objective))
        values.append(objective.value(list(trial.params.values())))
        study.tell(trial, values[-1])
    return values
