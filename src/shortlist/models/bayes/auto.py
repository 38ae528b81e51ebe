"""The default: screens and trade-offs, blended by how well each predicts answers that it left out."""

from dataclasses import dataclass, fields, replace
from typing import Annotated, Any

import numpy as np
import pandas as pd

from shortlist.data.interactions import Pair
from shortlist.data.panel import Panel
from shortlist.models.bayes.blend import Blend
from shortlist.models.bayes.estimators import (
    HBDOC,
    Directed,
    HBAdditive,
    HBLogit,
    HBScreened,
    Hierarchical,
    WithPartworths,
    answerable,
    population_draws,
)
from shortlist.models.bayes.loo import MOST_PARETO_K
from shortlist.models.bayes.mcmc import SUFFICIENT, Chains, draws_per_person, run_chains, subsample_notes, thinned
from shortlist.models.bayes.pair_search import found_pairs
from shortlist.models.bayes.predictor import HierarchyPredictor
from shortlist.models.bayes.structure import Structure
from shortlist.models.bayes.summaries import interaction_results
from shortlist.models.core.fit import Fit
from shortlist.models.results.diagnostics import Diagnostics
from shortlist.runtime.arguments import Range
from shortlist.runtime.arrays import Floats

# A member goes on sampling if it causes at least this part of the chains' disagreement on a figure.
_TO_BLAME = 0.25
# Enough for the residuals in which interactions are sought.
_SEARCH_DRAWS = 96
# With fewer answers than this, a fit that is only scored can afford up to so many times as many sweeps.
_SMALL_STUDY, _MOST_LENGTHENED = 9000, 3
# A fold of cross-validation then scores within 1% of a converged fit's log loss.
_FOLD_SWEEPS = 100


@dataclass(frozen=True, kw_only=True)
class _JointLogit(WithPartworths):
    """Partworths for choices and for the same people's consideration answers, without a screen."""

    name = "hb-logit"

    def structure(self, data: Panel) -> Structure:
        return self._with_partworths(self._blank(data), data, joint=True)


@dataclass(frozen=True, kw_only=True)
class Auto(Directed):
    """The default: screens and trade-offs, blended by how well each predicts answers that it left out.

    The fits that `evaluate` only scores run two chains, for one round.

    Parameters
    ----------
    interactions
        Pairs of attributes to fit, such as "brand * price", beside those that the study file names.
    find_interactions
        Add any others that the answers show beyond chance.

    Examples
    --------
    >>> fit = sl.Auto(lower_is_better="price").fit(sl.example("consideration"))
    >>> fit.table("blend")["member"].tolist()
    ['hb-additive', 'hb-screened', 'hb-doc']
    """

    name = "auto"
    accepts = ("consideration", "choice")
    family = "both"
    standard = SUFFICIENT

    warmup: Annotated[int, Range(0)] = 150
    sweeps: Annotated[int, Range(4)] = 200
    interactions: tuple[str, ...] = ()
    find_interactions: bool = True

    def members(self, data: Panel, found: tuple[Pair, ...] = ()) -> list[Hierarchical]:
        """The first only trades off, and the last gives the rules."""
        shared = {setting.name: getattr(self, setting.name) for setting in fields(Directed)}
        shared["sweeps"] = self.first_round
        more = (" * ".join(data.attributes[own].name for own in pair) for pair in (*data.interactions, *found))
        trading: dict[str, Any] = shared | {"robust": True, "interactions": (*self.interactions, *more)}
        # Heavy tails imitate a screen. With both in one member, its chains take far longer to agree.
        if data.kind == "consideration":
            return [HBAdditive(**trading, heavy_tails=True), HBScreened(**trading), HBDOC(**shared)]
        return [(_JointLogit if data.screening else HBLogit)(**trading, heavy_tails=True), HBScreened(**trading)]

    def _sampled(self, data: Panel, converging: bool) -> tuple["_Judge", dict[str, Chains], Diagnostics | None]:
        """If the first round shows interactions, sampling starts again with them."""
        judge = _Judge(self, data, (), converging)
        runs, diagnostics = run_chains(judge.samplers, self, self.standard, judge)
        if judge.lacking:
            judge = _Judge(self, data, judge.lacking, converging)
            runs, diagnostics = run_chains(judge.samplers, self, self.standard, judge)
        return judge, runs, diagnostics

    def _fit(self, data: Panel) -> Fit:
        part = self.population_part(data)
        judge, runs, diagnostics = self._sampled(part, True)
        assert diagnostics
        blend, results = judge.for_everyone(runs, data).with_results(data)

        weights = dict(zip(blend.members, blend.weights.mean(axis=0), strict=True))
        shares, sweeps = np.array([weights.get(name, 0) for name in runs]), [run.sweeps for run in runs.values()]
        doubtful = (judge.pareto_k > MOST_PARETO_K).mean(axis=0)
        table = pd.DataFrame({"member": list(runs), "weight": shares, "sweeps": sweeps, "pareto_k_too_high": doubtful})
        mix = ", ".join(f"{name} {share:.0%}" for name, share in zip(runs, shares, strict=True))
        notes = (
            f"Predictions blend {mix}, weighted by how well each predicts answers that it left out.",
            self.standard.note(diagnostics, self.chains, max(sweeps)),
            *subsample_notes(part, data),
        )
        posterior = population_draws(list(runs.values())[int(shares.argmax())].draws, self.chains)
        return self._result(
            data, blend, {"blend": table}, notes=notes, posterior=posterior, kinds=answerable(data),
            **results | interaction_results(judge.structure, diagnostics, judge.found) | {"diagnostics": diagnostics},
        )  # fmt: skip

    def _fit_to_score(self, data: Panel) -> Fit:
        """A score averages over thousands of answers, so it settles long before any one figure: one round serves."""
        part = self.population_part(data)
        longer = np.clip(_SMALL_STUDY / len(part.tasks), 1, _MOST_LENGTHENED)
        sweeps = min(int(longer * self.sweeps), self.max_sweeps)
        judge, runs, _ = replace(self, chains=2, sweeps=sweeps)._sampled(part, False)
        blend = judge.for_everyone(runs, data)
        rules = blend.screener.rule_results(data) if data.kind == "consideration" else {}
        return self._result(data, blend, notes=subsample_notes(part, data), kinds=answerable(data), **rules)

    def for_folds(self) -> "Auto":
        """Lengths that the user set stand."""
        warmup = _FOLD_SWEEPS if self.warmup == Auto.warmup else self.warmup
        sweeps = min(_FOLD_SWEEPS, self.max_sweeps) if self.sweeps == Auto.sweeps else self.sweeps
        return replace(self, warmup=warmup, sweeps=sweeps)


class _Judge:
    """Diagnoses the blend's figures, and names the members whose chains keep them from converging.

    Unless it is `converging`, it stops after one round. So it does if the blend proves to be `lacking` interactions.
    """

    def __init__(self, model: Auto, data: Panel, found: tuple[Pair, ...], converging: bool) -> None:
        self.model, self.data, self.found, self.converging = model, data, found, converging
        samplers = {member.name: member.sampler(data) for member in model.members(data, found)}
        self.structure = next(iter(samplers.values())).structure
        # A member without partworths gets no columns by this, but then has the same figures as the others.
        self.samplers = {
            name: replace(own, structure=replace(own.structure, interactions=self.structure.interactions))
            for name, own in samplers.items()
        }
        self.lacking: tuple[Pair, ...] = ()
        self.weighed: Blend | None = None
        self.pareto_k: Floats = np.zeros((0, len(samplers)))

    def blend_of(self, runs: dict[str, Chains], most: int) -> Blend:
        """With equally many draws of each member. The first round sets the weights, so that figures can settle."""
        most = min(most, *(len(run.times) * len(run.kept) for run in runs.values()))
        members = {
            name: HierarchyPredictor.of(sampler.structure, thinned(runs[name].draws, most), self.data, self.model.seed)
            for name, sampler in self.samplers.items()
        }
        if self.weighed is None:
            self.weighed, self.pareto_k = Blend.of(members, self.data)
        return replace(self.weighed, members=members)

    def for_everyone(self, runs: dict[str, Chains], data: Panel) -> Blend:
        """The blend to keep, for the whole sample of which the chains saw a part."""
        blend = self.blend_of(runs, draws_per_person(self.model.draws, self.data.n_people)).without_idle()
        return blend if data is self.data else blend.newcomers(data)

    def __call__(self, runs: dict[str, Chains]) -> tuple[Diagnostics | None, list[str]]:
        chains, weights, is_first = self.model.chains, self.data.sample.shares, self.weighed is None
        blend = self.blend_of(runs, chains * -(-self.model.standard.draws // chains))
        if is_first and self.model.find_interactions and not self.found:
            self.lacking = found_pairs(self.blend_of(runs, _SEARCH_DRAWS), self.structure, self.data)
        if self.lacking or not self.converging:
            return None, []
        parts, judged = blend.described(weights), (True, not blend.screener.lacks_none)
        diagnostics = self.model.standard.diagnose(
            blend.combined(parts).for_population(weights).reported(*judged), chains
        )
        failing = np.array([part.reported(*judged).draws[~diagnostics.converged] for part in parts])
        halves = [own.mean(axis=2) for own in np.array_split(failing, 2 * chains, axis=2)]
        disagreement = np.var(halves, axis=0)
        is_to_blame = (disagreement >= _TO_BLAME * disagreement.sum(axis=0)).any(axis=1)
        return diagnostics, [name for name, blamed in zip(runs, is_to_blame, strict=True) if blamed]
