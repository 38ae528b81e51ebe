"""All that can be counted by adding and subtracting the sizes of known sets of people.

That is the span of the sets, as vectors with an entry per person. A few people are given away if their set is in it.
"""

from dataclasses import dataclass

import numpy as np

from shortlist.runtime.arrays import Floats

_ROUNDING = 1e-8


@dataclass(frozen=True, eq=False)
class Countable:
    """The rows of `basis` are orthonormal."""

    basis: Floats

    @classmethod
    def everyone(cls, n_people: int) -> "Countable":
        return cls(np.full((1, n_people), n_people**-0.5))

    def with_set(self, members: Floats, smallest: int) -> "Countable | None":
        """With this set known too, or None if fewer than `smallest` people could then be counted."""
        new = members - self.basis @ members @ self.basis
        new -= self.basis @ new @ self.basis  # Twice, or rounding errors build up.
        if (length := float(np.linalg.norm(new))) ** 2 < _ROUNDING:
            return self
        basis = np.vstack([self.basis, new / length])
        # No sum that holds this set is shorter than what is new in it, and a few people counted twice are short.
        return None if length**2 < 4 * smallest and _counts_few(basis, length, smallest) else Countable(basis)


def _counts_few(basis: Floats, length: float, smallest: int) -> bool:
    """Looks for the least sum without negative entries that adds or subtracts the last set, by a linear programme."""
    from scipy.optimize import linprog

    # Each member of a countable set of k has a leverage of at least 1 / k, which in a large sample rules out most.
    exposed = basis[:, np.einsum("ij,ij->j", basis, basis) > 1 / smallest]
    shares, directions = np.linalg.eigh(exposed @ exposed.T)
    directions = directions[:, shares > 1 - _ROUNDING]
    if directions[-1] @ directions[-1] < _ROUNDING:
        return False
    sums = exposed.T @ directions
    for sign in (1, -1):
        found = linprog(sums.sum(axis=0), -sums, np.zeros(len(sums)), directions[-1:], [sign * length], (None, None))
        # A sum that counts the same people twice over gives them away too.
        if found.success and found.fun < (smallest - 0.5) * max((sums @ found.x).max(), 1):
            return True
    return False
