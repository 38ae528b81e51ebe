"""Must-haves and unacceptables: the levels that nothing else about a product can make up for."""

from dataclasses import dataclass

from shortlist.runtime.arrays import Floats


@dataclass(frozen=True, eq=False)
class Requirements:
    """Probabilities under the whole model, as (respondents, levels of `LevelGrid.reported`).

    A level is unacceptable to someone if no product with it has an even chance of being considered, among the
    products in the tested range that the study does not prohibit. A must-have is the only acceptable level of its
    attribute, for someone who accepts something.
    """

    must_have: Floats
    unacceptable: Floats
