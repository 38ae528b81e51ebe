"""What a fit's decision styles allow us to say about people."""

import numpy as np

from shortlist.models.base import Fit

_EITHER_KIND = {"random": "seem to answer at random", "cannot tell": "cannot be classed from their answers"}
STYLE_PHRASES = {
    "consideration": {
        "screens": "are better described by a short rule than by a trade-off",
        "trades off": "are better described by a trade-off than by a short rule",
        **_EITHER_KIND,
    },
    "choice": {
        "screens": "seem to screen products before they trade off",
        "trades off": "seem to trade off without screening",
        **_EITHER_KIND,
    },
}
STYLE_CAVEATS = {
    "consideration": "Someone who screens and then trades off can fall in either group.",
    "choice": "In choices, a level that is much disliked looks like one that is ruled out.",
}


def screening_share(fit: Fit) -> float:
    """The share whose style is to screen. A model that tells no styles apart takes everyone to."""
    return float(np.nan_to_num(fit.styles.shares[0])) if fit.styles else 1.0


def most_screen(fit: Fit) -> bool:
    """If not, rules are a summary of people's answers rather than an account of how they decide."""
    return screening_share(fit) >= 0.5
