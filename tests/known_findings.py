"""Simulated studies whose findings are known, for the tests and for `benchmarks/findings.py`."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from shortlist.data.attributes import Attribute
from shortlist.data.panel import Panel
from shortlist.data.profiles import Profiles
from shortlist.data.tasks import Tasks
from shortlist.market.simulator import reach, simulate
from shortlist.market.valuation import value
from shortlist.synthetic.panels import simulate_study
from shortlist.synthetic.people import People, draw_people
from shortlist.synthetic.populations import normal_people, with_screen, with_tastes

ATTRIBUTES = tuple(
    Attribute(name, tuple("abcd"[:count]))
    for name, count in {"brand": 4, "frame": 4, "motor": 3, "gears": 3, "colour": 3, "rack": 2, "lights": 2}.items()
)
# Large enough that its shares stand for the population's, to about half a point.
POPULATION = 10_000

ONE_POPULATION = {
    "trade-offs": {},
    "correlated": {"factor": 0.6},
    "skewed": {"factor": 0.6, "skew": 0.7},
    "heavy tails": {"factor": 0.4, "tail_freedom": 4},
    "half screen": {"screening": 0.5},
    "all screen": {"screening": 1.0},
}
# Each planted group's share, and the levels that it prefers or rules out.
TASTE_GROUPS = {
    "two tastes": {0.6: ("brand: b", "frame: b", "motor: b"), 0.4: ("brand: a", "frame: a", "motor: a")},
    "unequal tastes": {0.8: ("brand: b", "frame: b", "motor: b"), 0.2: ("brand: a", "frame: a", "motor: a")},
    "three tastes": {
        0.45: ("brand: a", "frame: a", "motor: a"),
        0.35: ("brand: b", "frame: b", "gears: a"),
        0.2: ("brand: c", "motor: b", "colour: a"),
    },
    "three brands": {0.4: ("brand: a",), 0.35: ("brand: b",), 0.25: ("brand: c",)},
    "four tastes": {
        0.31: ("brand: a", "frame: a", "motor: a"),
        0.27: ("brand: b", "frame: b", "gears: a"),
        0.23: ("brand: c", "motor: b", "colour: a"),
        0.19: ("frame: c", "gears: b", "colour: b"),
    },
}
SCREEN_GROUPS = {
    "opposed screens": {0.55: ("brand: a", "brand: b"), 0.45: ("brand: c", "brand: d")},
    "two screens": {0.6: ("brand: a", "brand: b"), 0.4: ("motor: a", "rack: a")},
    "three screens": {
        0.45: ("brand: a", "brand: b", "gears: a"),
        0.35: ("motor: a", "rack: a"),
        0.2: ("lights: a", "frame: a"),
    },
}
# The length of a group's departure in logits, however many levels share it.
PLANTED_PREFERENCE = 4.16


@dataclass(frozen=True)
class KnownStudy:
    """The answers of the first people of a population, and the `groups` and `variables` of everyone in it."""

    panel: Panel
    population: People
    groups: np.ndarray
    variables: pd.DataFrame

    @property
    def people(self):
        return self.population.take(slice(self.panel.n_people))

    def chances(self, products):
        """Everyone's true chance of considering each product, or of choosing it from them all."""
        everyone = np.arange(len(self.population))
        if self.panel.kind == "choice":
            tasks = Tasks.market(products, everyone, bool(self.panel.tasks.has_none.any()))
        else:
            tasks = Tasks.grid(products, everyone)
        return self.population.probabilities(tasks).reshape(len(everyone), -1)

    def unacceptables(self):
        """Per respondent and level: no product with that level has an even chance of being considered."""
        codes = np.array(list(product(*(range(len(a.levels)) for a in ATTRIBUTES))))
        tasks = Tasks.grid(Profiles.from_codes(ATTRIBUTES, codes), np.arange(self.panel.n_people))
        likely = self.people.probabilities(tasks).reshape(-1, len(codes)) >= 0.5
        columns = [~likely[:, column == level].any(axis=1) for column in codes.T for level in range(column.max() + 1)]
        return pd.DataFrame(np.column_stack(columns), columns=self.people.level_names)


def known_study(kind, respondents=300, answers=32, *, alternatives=None, none=False, personal=True, seed=0):
    """A study of one of the populations above, of "owners", of "noise" or "all yes", or of `synthesize`'s people.

    Everyone has the variables `owner` and `region`. Only among "owners" does either mean anything.
    """
    rng = np.random.default_rng([seed, 9])
    groups = np.zeros(POPULATION, int)
    variables = pd.DataFrame(
        {"owner": rng.choice(["no", "yes"], POPULATION), "region": rng.choice(["east", "north", "south"], POPULATION)}
    )
    if kind in ONE_POPULATION:
        people = normal_people(ATTRIBUTES, POPULATION, seed=seed, **ONE_POPULATION[kind])
    elif planted := (TASTE_GROUPS | SCREEN_GROUPS).get(kind):
        people = normal_people(ATTRIBUTES, POPULATION, spread=0.4, seed=seed)
        groups = rng.choice(len(planted), POPULATION, p=list(planted))
        for group, levels in enumerate(planted.values()):
            if kind in SCREEN_GROUPS:
                people = with_screen(people, groups == group, levels)
            else:
                people = with_tastes(
                    people, groups == group, dict.fromkeys(levels, PLANTED_PREFERENCE / np.sqrt(len(levels)))
                )
    elif kind == "owners":
        groups = (variables["owner"] == "yes").to_numpy(int)
        people = with_tastes(normal_people(ATTRIBUTES, POPULATION, seed=seed), groups == 1, {"brand: a": 1.4})
    else:
        people = draw_people(ATTRIBUTES, POPULATION, "random" if kind in ("noise", "all yes") else kind, seed=seed)
    design = {"personal": personal, "alternatives": alternatives, "none": none, "seed": seed}
    panel = simulate_study(people.take(slice(respondents)), answers, **design).panel
    panel = replace(panel, sample=replace(panel.sample, variables=variables[:respondents]))
    if kind == "all yes":
        panel = replace(panel, chosen=np.ones_like(panel.chosen))
    return KnownStudy(panel, people, groups, variables)


def random_products(attributes, count, seed):
    levels = [len(attribute.levels) for attribute in attributes]
    return Profiles.from_codes(
        attributes, np.random.default_rng([seed, 10]).integers(levels, size=(count, len(levels)))
    )


def intervals_held(fit, study, seed=0):
    """For each kind of market figure, whether each of some 95% intervals holds the population's true value."""
    is_choice = study.panel.kind == "choice"
    low, high = ("share_low", "share_high") if is_choice else ("low", "high")
    products = random_products(ATTRIBUTES, 4 if is_choice else 36, seed)
    chances, owns = study.chances(products), study.variables["owner"] == "yes"
    shares = simulate(fit, products, by="owner")
    truth = np.concatenate([chances[who].mean(axis=0) for who in (slice(None), ~owns, owns)])
    held = ((shares[low] <= truth) & (truth <= shares[high])).to_numpy()
    found = {"share": held[: len(products)], "by group": held[len(products) :]}
    if not is_choice:
        lines = shares["product"][: len(products)].to_numpy().reshape(-1, 3)
        reached = reach(fit, products, {str(place): list(line) for place, line in enumerate(lines)})
        truth = 1 - (1 - chances.reshape(len(chances), -1, 3)).prod(axis=2).mean(axis=0)
        found["reach"] = ((reached["low"] <= truth) & (truth <= reached["high"])).to_numpy()
    # The first product, with each other level in place of its own.
    values = value(fit, base=products.take(slice(1)), rivals=products.take(slice(1, None)) if is_choice else None)
    truth = []
    for name, level in zip(values["attribute"], values["to"], strict=True):
        cells, column = products.cells[: None if is_choice else 1].copy(), products.column(name)
        cells[0, column] = ATTRIBUTES[column].cell(level)
        truth.append(np.mean(study.chances(Profiles(ATTRIBUTES, cells))[:, 0] - chances[:, 0]))
    return found | {"value": ((values["low"] <= truth) & (truth <= values["high"])).to_numpy()}


def adjusted_rand_index(first, second):
    """Hubert and Arabie's agreement between two partitions: 1 if they are the same, and 0 by chance."""
    table = pd.crosstab(np.asarray(first), np.asarray(second)).to_numpy()
    both, rows, columns, everyone = (
        np.sum(counts * (counts - 1.0)) for counts in (table, table.sum(axis=1), table.sum(axis=0), table.sum())
    )
    chance, most = rows * columns / everyone, (rows + columns) / 2
    return 1.0 if most == chance else float((both - chance) / (most - chance))
