"""A simulated experiment in which a delay shortens the search, written as the survey's export writes it."""

import numpy as np
import pandas as pd
import pytest

LEVELS = {"price": [400, 500, 600], "memory": [4, 8, 16], "weight": [1.2, 1.7, 2.2], "graphics": ["shared", "fast"]}
SIGNS = np.array([-1, 1, -1, 1])


def _worth(products):
    """Each attribute from 0 to 1, with 1 the better end."""
    numbers = products[list(LEVELS)].assign(graphics=products["graphics"] == "fast").to_numpy(float) * SIGNS
    return (numbers - numbers.min(axis=0)) / np.ptp(numbers, axis=0)


def _board_events(products, taste, delay, careless, random):
    rows, time, product, attribute = [], 500.0, 0, 0
    for _ in range(random.poisson(12 if delay else 30)):
        if random.random() < (0.8 if delay else 0.4):
            attribute = (attribute + 1) % len(LEVELS)
        else:
            product = (product + 1) % len(products)
        box, stay = (products["product"].iloc[product], list(LEVELS)[attribute]), delay + random.gamma(4, 150)
        rows += [("open", *box, time), ("close", *box, time + stay)]
        time += stay + 40
    utility = _worth(products) @ taste + random.gumbel(size=len(products)) * (50 if careless and delay else 0.4)
    rows.append(("choose", products["product"].iloc[utility.argmax()], "", time + 300))
    return pd.DataFrame(rows, columns=["event", "product", "attribute", "time_ms"])


@pytest.fixture(scope="session")
def experiment():
    return write_experiment


def write_experiment(folder, people=60, careless=False, seed=0):
    random = np.random.default_rng(seed)
    products = pd.DataFrame(
        {
            "category": "notebook",
            "board": np.repeat(["budget", "premium"], 6),
            "product": [f"Model {number}" for number in range(1, 13)],
            "price": random.integers(380, 650, 12),
            "memory": random.choice([4, 6, 8, 12, 16], 12),
            "weight": random.uniform(1, 2.4, 12).round(1),
            "graphics": ["shared", "fast"] * 6,
        }
    )
    events, choices = [], []
    for person in range(1, people + 1):
        taste, delay = 12 * random.dirichlet([3, 2, 1, 1]), 400 * (person % 2)
        ids = {"respondent": f"p{person}", "category": "notebook", "condition": "slow" if delay else "without delay"}
        for board, shown in products.groupby("board"):
            events.append(
                _board_events(shown, taste, delay, careless, random).assign(**ids, board=board, delay_ms=delay)
            )
        pairs = pd.DataFrame({name: random.choice(levels, 48) for name, levels in LEVELS.items()})
        utility = (_worth(pairs) @ taste + random.gumbel(size=48)).reshape(24, 2)
        chosen = (utility == utility.max(axis=1, keepdims=True)).ravel().astype(int)
        choices.append(pairs.assign(**ids, task=np.arange(48) // 2 + 1, alternative=[1, 2] * 24, chosen=chosen))
    folder.mkdir(exist_ok=True)
    for name, table in {"boards": pd.concat(events), "products": products, "choices": pd.concat(choices)}.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    return folder
