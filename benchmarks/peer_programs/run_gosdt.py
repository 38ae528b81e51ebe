"""An optimal tree per respondent on two-level attributes, with regularisation 0.05."""

import numpy as np
from gosdt import GOSDTClassifier

shown, answers, new = (np.load(f"{name}.npy") for name in ("shown", "answers", "new"))


def verdicts(profiles, considered):
    if considered.min() == considered.max():
        return np.full(len(new), considered[0])
    tree = GOSDTClassifier(regularization=0.05, allow_small_reg=True)
    return tree.fit(profiles.astype(bool), considered.astype(int)).predict(new.astype(bool))


np.savetxt("verdicts.out", [verdicts(*own) for own in zip(shown, answers, strict=True)], fmt="%d")
