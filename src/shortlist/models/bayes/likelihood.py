"""The likelihood of a block's parameters: the link, then the answers."""

from typing import NamedTuple

import numpy as np

from shortlist.models.bayes.answers import WORD, Answers, log_likelihood, partworth_slopes, utilities
from shortlist.models.bayes.compensatory import Compensation, compress, decompress_slope
from shortlist.models.bayes.link import Link, backward, forward
from shortlist.runtime.arrays import Floats
from shortlist.runtime.compiled import routine
from shortlist.runtime.lane_math import Masks, lane_array
from shortlist.runtime.lanes import Lanes


class Likelihood(NamedTuple):
    """The arrays from `coefficients` on are one chain's working space, and hold what the last call left there."""

    answers: Answers
    link: Link
    compensation: Compensation
    coefficients: Floats
    derivatives: Floats
    memory: Floats
    values: Floats
    slope: Floats
    gradient: Floats


def new_likelihood(answers: Answers, link: Link, compensation: Compensation) -> Likelihood:
    size, width, rows = len(link.shapes), answers.features.shape[1] + 2, WORD * np.diff(answers.word_starts).max()
    shapes = (width,), (size, 3), (width, 3), (rows,), (width,), (size,)
    return Likelihood(answers, link, compensation, *(lane_array(*shape) for shape in shapes))


@routine
def judge(likelihood: Likelihood, block: int, parameters: Floats, signs: Floats) -> None:
    """Fill `coefficients`, and `values` with the utilities before the screen."""
    forward(likelihood.link, parameters, signs, likelihood.coefficients, likelihood.derivatives)
    compress(likelihood.compensation, likelihood.coefficients, likelihood.memory)
    utilities(likelihood.answers, block, likelihood.coefficients, likelihood.values)


@routine
def evaluate(
    likelihood: Likelihood, block: int, parameters: Floats, signs: Floats, passing: Masks, slopes: bool
) -> Lanes:
    """The log likelihood. With `slopes`, its gradient goes to `gradient`. `passing` covers every block."""
    answers, coefficients, slope = likelihood.answers, likelihood.coefficients, likelihood.slope
    judge(likelihood, block, parameters, signs)
    own = passing[answers.word_starts[block] :]
    result = log_likelihood(answers, block, coefficients, own, likelihood.values, slope)
    if slopes:
        partworth_slopes(answers, block, likelihood.values, slope)
        decompress_slope(likelihood.compensation, coefficients, likelihood.memory, slope)
        backward(likelihood.link, slope, likelihood.derivatives, likelihood.gradient)
    return result
