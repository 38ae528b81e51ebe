"""The default: screens and trade-offs, blended by how well each predicts answers that it left out."""

from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd

from shortlist.data.panel import Panel
from shortlist.data.profiles import Profiles
from shortlist.data.tasks import Tasks
from shortlist.models.base import Fit
from shortlist.models.blend import Blend
from shortlist.models.hb_additive import HBAdditive, HBLogit
from shortlist.models.hb_doc import HBDOC, HBScreened
from shortlist.models.hierarchy.model import Hierarchical, Pooled, answerable, subsample_notes
from shortlist.models.hierarchy.predictor import HierarchyPredictor
from shortlist.models.mcmc.chains import Draws
from shortlist.runtime.arrays import Floats

# In choices, a level that is disliked and one that is ruled out look alike. This screen leans to the first.
_SOFT_PENALTY = 2.5
_PROBES = 1500


@dataclass(frozen=True, kw_only=True)
class Auto(Pooled):
    """Each member samples until the Monte Carlo error of its probabilities is under `tolerance`, or to `max_sweeps`."""

    name = "auto"
    accepts = ("consideration", "choice")
    family = "both"

    warmup: int = 100
    sweeps: int = 100
    max_sweeps: int = 500
    draws: int = 200
    tolerance: float = 0.036

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_positive("tolerance")

    def _members(self, data: Panel) -> dict[str, Hierarchical]:
        """The first gives the partworths and the last the rules."""
        members: dict[str, Hierarchical]
        if data.kind == "consideration":
            additive = HBAdditive(robust=True, heavy_tails=True)
            members = {"hb-additive": additive, "hb-screened": HBScreened(), "hb-doc": HBDOC()}
        else:
            # Beside consideration answers, a model without a screen would ignore half of the evidence.
            members = {} if data.screening else {"hb-logit": HBLogit(robust=True, heavy_tails=True)}
            members["hb-screened (soft)"] = HBScreened(heavy_tails=True, penalty=_SOFT_PENALTY)
            # Heavy tails can stand in for a screen, so the member that gives the rules goes without them.
            members["hb-screened"] = HBScreened()
        shared = {setting.name: getattr(self, setting.name) for setting in fields(Pooled)}
        seeds = np.random.SeedSequence(self.seed).generate_state(len(members)).tolist()
        return {
            name: replace(members[name], **shared | {"seed": seed}) for name, seed in zip(members, seeds, strict=True)
        }

    def _fit(self, data: Panel) -> Fit:
        learners, members = self.learners(data), self._members(data)
        probes = _probes(learners.tasks, np.random.default_rng(self.seed))
        sampled = [self._sample(learners, probes, member) for member in members.values()]
        predictors = dict(zip(members, (predictor for predictor, _ in sampled), strict=True))
        blend = Blend.of(predictors, learners)

        errors = np.array([self._error(probes, predictor) for predictor in predictors.values()])
        is_stable = (errors < self.tolerance).all()
        if learners is not data:
            blend, probes = blend.newcomers(data), _probes(data.tasks, np.random.default_rng(self.seed))
            errors = np.array([self._error(probes, predictor) for predictor in blend.members.values()])
        shares = blend.weights.mean(axis=0)
        sweeps = [draws.population["mean"].shape[1] for _, draws in sampled]
        table = pd.DataFrame({"member": list(members), "weight": shares, "sweeps": sweeps, "monte_carlo_error": errors})
        mix = ", ".join(f"{name} {share:.0%}" for name, share in zip(members, shares, strict=True))
        ending = "once they were stable" if is_stable else "when its budget (max_sweeps) ended"
        notes = (
            f"Predictions blend {mix}, weighted by how well each predicts calibration answers that it left out.",
            f"A person's probabilities have a Monte Carlo error of about {np.linalg.norm(shares * errors):.3f}. "
            f"Sampling stopped {ending}.",
            *subsample_notes(learners, data),
        )
        return self._result(
            data,
            blend,
            {"blend": table},
            notes=notes,
            posterior=sampled[-1][1].population,
            kinds=answerable(predictors[blend.rules_from], data),
            **blend.personal_results(data),
        )

    def _sample(self, data: Panel, probes: Tasks, member: Hierarchical) -> tuple[HierarchyPredictor, Draws]:
        return member.sample(data, lambda predictor: self._error(probes, predictor) < self.tolerance)

    def _error(self, probes: Tasks, predictor: HierarchyPredictor) -> float:
        """The root-mean-square standard error of a probability, from how far the chains disagree."""
        draws: Floats = predictor.draws(probes, predictor.n_draws)
        by_chain = np.array([part.mean(axis=0) for part in np.array_split(draws, self.chains) if len(part)])
        return float(np.sqrt(by_chain.var(axis=0).mean() / max(len(by_chain) - 1, 1)))


def _probes(tasks: Tasks, rng: np.random.Generator) -> Tasks:
    """Some of the tasks with their levels shuffled, since chains disagree most on profiles that nobody judged."""
    some = tasks.take(np.sort(rng.permutation(len(tasks))[:_PROBES]))
    cells = rng.permuted(some.profiles.cells[some.row_profile], axis=0)
    return replace(some, profiles=Profiles(some.profiles.attributes, cells), row_profile=np.arange(some.n_rows))
