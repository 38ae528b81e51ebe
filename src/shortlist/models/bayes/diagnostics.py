"""Rank-normalised R-hat and bulk effective sample size (Vehtari et al. 2021), for many figures at once."""

from dataclasses import dataclass

import numpy as np

from shortlist.models.results.diagnostics import Diagnostics
from shortlist.runtime.arrays import Floats


@dataclass(frozen=True, eq=False)
class Figures:
    """Row k of `draws` holds the `names[k]` of `labels[k]`, chain after chain."""

    names: tuple[str, ...]
    labels: tuple[str, ...]
    draws: Floats

    @classmethod
    def of(cls, groups: dict[str, tuple[list[str], Floats]]) -> "Figures":
        names = (name for name, (labels, _) in groups.items() for _ in labels)
        labels = (label for labels, _ in groups.values() for label in labels)
        return cls(tuple(names), tuple(labels), np.concatenate([draws for _, draws in groups.values()]))


@dataclass(frozen=True)
class Standard:
    """What a figure must meet, and how many `draws` it takes to show that: on fewer, R-hat would miss by chance."""

    most_r_hat: float
    least_ess: int
    draws: int

    def diagnose(self, figures: Figures, chains: int) -> Diagnostics:
        """A figure that never moves has no R-hat, and is passed over."""
        draws = figures.draws
        r_hat, ess = r_hat_and_ess(draws.reshape(len(draws), chains, -1))
        converged = (np.ptp(draws, axis=1) == 0) | ((r_hat < self.most_r_hat) & (ess > self.least_ess))
        return Diagnostics(figures.names, figures.labels, draws.mean(axis=1), draws.std(axis=1), r_hat, ess, converged)

    def note(self, diagnostics: Diagnostics, chains: int, sweeps: int) -> str:
        """Says why sampling ended."""
        ending = (
            f"{chains} chains of {sweeps:,} sweeps: R-hat at most {np.fmax.reduce(diagnostics.r_hat, initial=1):.3f}, "
            f"bulk effective sample size at least {np.fmin.reduce(diagnostics.ess_bulk, initial=np.inf):.0f}"
        )
        if diagnostics.converged.all():
            return f"Sampling converged after {ending}."
        return (
            f"The sampling budget ended after {ending}. "
            f"Raise max_sweeps to reach R-hat under {self.most_r_hat} and a size over {self.least_ess}."
        )


def r_hat_and_ess(draws: Floats) -> tuple[Floats, Floats]:
    """Of draws shaped (figure, chain, draw). A figure that never moves has neither."""
    half = draws.shape[2] // 2
    halves = np.concatenate([draws[:, :, :half], draws[:, :, -half:]], axis=1)
    bulk = _normal_scores(halves)
    tails = _normal_scores(np.abs(halves - np.median(halves, axis=(1, 2), keepdims=True)))
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.fmax(_r_hat(bulk), _r_hat(tails)), _ess(bulk)


def _normal_scores(draws: Floats) -> Floats:
    """Equal values share their mean rank."""
    from scipy.special import ndtri

    flat = draws.reshape(len(draws), -1)
    count, order = flat.shape[1], np.argsort(flat, axis=1)
    first = np.diff(np.take_along_axis(flat, order, axis=1), axis=1, prepend=np.nan) != 0
    starts = np.flatnonzero(first)
    sizes = np.diff(starts, append=first.size)
    quantiles = ndtri((np.arange(2 * count) / 2 + 1 - 3 / 8) / (count + 1 / 4))
    scores = np.empty(flat.shape)
    np.put_along_axis(
        scores, order, np.repeat(quantiles[2 * (starts % count) + sizes - 1], sizes).reshape(flat.shape), 1
    )
    return scores.reshape(draws.shape)


def _variances(draws: Floats) -> tuple[Floats, Floats]:
    """Within chains, and in all."""
    within = draws.var(axis=2, ddof=1).mean(axis=1)
    return within, within * (1 - 1 / draws.shape[2]) + draws.mean(axis=2).var(axis=1, ddof=1)


def _r_hat(draws: Floats) -> Floats:
    within, overall = _variances(draws)
    return np.asarray(np.sqrt(overall / within))


def _ess(draws: Floats) -> Floats:
    """Geyer's initial monotone sequence."""
    _, chains, length = draws.shape
    within, overall = _variances(draws)
    spectrum = np.fft.rfft(draws - draws.mean(axis=2, keepdims=True), 2 * length)
    covariance = np.fft.irfft((spectrum.real**2 + spectrum.imag**2).mean(axis=1))[:, : length - length % 2] / length
    correlation = 1 - (within[:, None] - covariance) / overall[:, None]
    correlation[:, 0] = overall / overall
    pairs = np.maximum(np.minimum.accumulate(correlation[:, ::2] + correlation[:, 1::2], axis=1), 0)
    return np.asarray(chains * length / np.maximum(2 * pairs.sum(axis=1) - 1, 1 / np.log10(chains * length)))
