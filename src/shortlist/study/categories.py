"""A product category: its attributes, prices, prohibited combinations and catalogues."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from shortlist.data.attributes import Attribute
from shortlist.data.profiles import Profiles
from shortlist.rules.parser import parse_rule
from shortlist.rules.screens import AnyOf, Pattern
from shortlist.runtime.arrays import Bools, Floats
from shortlist.runtime.errors import ShortlistError
from shortlist.runtime.text import fold
from shortlist.study.attributes import AttributeSpecs, Display
from shortlist.study.sections import Labels, Section, refusal, suggestion
from shortlist.study.texts import Text, in_language, number_text

# Designs and exports set these columns beside the attributes.
_COLUMNS = {
    *("respondent", "category", "version", "profile", "product", "task", "alternative", "none", "shown_price"),
    *("considered", "rank", "chosen", "holdout", "sample_weight"),
}


class Price(Section):
    """The price shown is `base`, plus each level's cost, plus the value of the `increment` attribute."""

    increment: str | None = None
    base: float = 0
    label: Text | None = None
    display: Display | None = None


class CategorySpec(Section):
    """The keys of `[categories.NAME]`, which a study of one category may write at the top of the file."""

    label: Text | None = None
    picture: str | None = None
    attributes: AttributeSpecs = Field(default_factory=dict)
    price: Price | None = None
    prohibited: Labels = ()
    catalogues: dict[str, str] = Field(default_factory=dict)
    design: dict[str, Any] = Field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Category:
    """A category of the study file at `path`. Its name is "" if the file has no `[categories]`.

    The methods take profiles from anywhere, such as a fit's, and match attributes and levels by name.
    """

    name: str
    spec: CategorySpec
    path: Path

    def __post_init__(self) -> None:
        self._check_increment()
        self._prohibited_among(None)

    def _check_increment(self) -> None:
        if not self.spec.price:
            return
        if not (name := self.spec.price.increment):
            if "price" in self.spec.attributes:
                raise self.refusal("price", 'there is an attribute `price` too. Add increment = "price", or rename it.')
            return
        if name not in self.spec.attributes:
            remedy = suggestion(name, self.spec.attributes) if self.spec.attributes else "Add it under [attributes]."
            raise self.refusal("price.increment", f"there is no attribute {name!r}. {remedy}")
        if self.spec.attributes[name].kind != "numeric":
            raise self.refusal("price.increment", f"{name!r} is not numeric. Give it levels such as [0, 50].")

    def refusal(self, key: str, message: str) -> ShortlistError:
        """The error for a fault at one of this category's keys."""
        return refusal(self.path, self._key(key), message)

    def _key(self, key: str) -> str:
        return f"categories.{self.name}.{key}" if self.name else key

    @cached_property
    def attributes(self) -> tuple[Attribute, ...]:
        """The attributes in full, as designing and fielding need them. Refused if the file leaves levels out."""
        specs = self.spec.attributes
        if not specs:
            raise self.refusal("attributes", 'there are none. Add some, such as size = ["small", "large"].')
        for name, spec in specs.items():
            if fold(name) in _COLUMNS:
                raise self.refusal(
                    f"attributes.{name}",
                    f'tables have a column of that name. Rename it, and keep its wording with label = "{name}".',
                )
            if not spec.levels:
                raise self.refusal(f"attributes.{name}.levels", "this key is missing. List the levels to show.")
        attributes = tuple(spec.attribute(name) for name, spec in specs.items())
        self._prohibited_among(attributes)
        return attributes

    @property
    def prohibited(self) -> AnyOf | None:
        """The rule, on the file's own attributes, that matches every product that must not be shown or offered."""
        return self._prohibited_among(self.attributes) if self.spec.prohibited else None

    def _prohibited_among(self, attributes: tuple[Attribute, ...] | None) -> AnyOf:
        patterns: list[Pattern] = []
        for position, text in enumerate(self.spec.prohibited, 1):
            try:
                patterns += _patterns_of(text, attributes)
            except ShortlistError as error:
                raise self.refusal(f"prohibited[{position}]", str(error)) from None
        return AnyOf(tuple(patterns))

    def allows(self, profiles: Profiles) -> Bools:
        """Which profiles hold no prohibited combination."""
        return ~self._prohibited_among(profiles.attributes).matches(profiles)

    def level_costs(self, attribute: Attribute) -> Floats:
        """The cost of each of the attribute's levels. A number between listed ones is interpolated."""
        if (name := self._costed.get(fold(attribute.name))) is None:
            return np.zeros(len(attribute.levels))
        spec = self.spec.attributes[name]
        listed, costs = spec.attribute(name), np.array([level.cost for level in spec.sorted_levels])
        if listed.kind == attribute.kind == "numeric":
            return np.asarray(np.interp(attribute.values, listed.values, costs))
        cells = listed.match(attribute.levels)
        for level, cell in zip(attribute.levels, cells, strict=True):
            if cell not in listed.cells:
                raise self.refusal(f"attributes.{name}.levels", f"{level!r} has no cost. List it here.")
        return np.asarray(costs[np.searchsorted(listed.cells, cells)])

    @cached_property
    def _costed(self) -> dict[str, str]:
        """The names of the attributes that have costs, by their folded form."""
        specs = self.spec.attributes
        return {fold(name): name for name in specs if any(level.cost for level in specs[name].levels)}

    def costs(self, profiles: Profiles) -> Floats:
        """The sum of each profile's feature costs."""
        names = {fold(attribute.name): attribute.name for attribute in profiles.attributes}
        for folded, name in self._costed.items():
            if folded not in names:
                remedy = suggestion(name, names.values())
                raise self.refusal(f"attributes.{name}", f"it has costs, but the products lack it. {remedy}")
        total = np.zeros(len(profiles))
        for attribute, cells in zip(profiles.attributes, profiles.cells.T, strict=True):
            total += np.nan_to_num(np.interp(cells, attribute.cells, self.level_costs(attribute)))
        return total

    def prices(self, profiles: Profiles) -> Floats | None:
        """The price of each profile, if the file has a `[price]` section."""
        if (price := self.spec.price) is None:
            return None
        increments = profiles.cells[:, profiles.column(price.increment)] if price.increment else 0
        return np.asarray(price.base + self.costs(profiles) + increments)

    def price_text(self, amount: float, language: str) -> str:
        """An amount of money as respondents read it."""
        pattern = "#,##0" if round(amount, 2) % 1 == 0 else "#,##0.00"
        return number_text(amount, self.spec.price.display if self.spec.price else None, language, pattern)

    def describe(self, profiles: Profiles, language: str) -> list[list["Line"]]:
        """Each profile as respondents see it. The full price takes the increment's place, or else comes last."""
        price, prices = self.spec.price, self.prices(profiles)
        described = []
        for row, cells in enumerate(profiles.cells.tolist()):
            lines = {}
            for attribute, cell in zip(profiles.attributes, cells, strict=True):
                if not np.isnan(cell):
                    spec = self.spec.attributes[attribute.name]
                    label = in_language(spec.label, language, attribute.name)
                    picture = spec.level(cell).picture or spec.picture
                    lines[attribute.name] = Line(attribute.name, label, spec.text(cell, language), picture)
            if price and prices is not None:
                name = price.increment or "price"
                was = lines.get(name, Line(name, "Price", "", None))
                label = in_language(price.label, language, was.label)
                lines[name] = Line(name, label, self.price_text(prices[row], language), was.picture)
            described.append(list(lines.values()))
        return described

    def pictures(self) -> dict[str, Path]:
        """Every picture that this category names, by the name that it has in the file."""
        named = {"picture": self.spec.picture}
        for name, spec in self.spec.attributes.items():
            named[f"attributes.{name}.picture"] = spec.picture
            for position, level in enumerate(spec.levels, 1):
                named[f"attributes.{name}.levels[{position}].picture"] = level.picture
        return {picture: file_beside(self.path, self._key(key), picture) for key, picture in named.items() if picture}

    def catalogue(self, name: str) -> Path:
        """The table of real products with this name: a `product` column and the attributes."""
        known = self.spec.catalogues
        if name not in known:
            remedy = suggestion(name, known) if known else f'Add {name} = "products.csv".'
            raise self.refusal("catalogues", f"there is no catalogue {name!r}. {remedy}")
        return file_beside(self.path, self._key(f"catalogues.{name}"), known[name])


@dataclass(frozen=True)
class Line:
    """One attribute of a product as it is shown. `picture` is a key of `Category.pictures`."""

    attribute: str
    label: str
    text: str
    picture: str | None


def file_beside(study: Path, key: str, name: str) -> Path:
    """A file that the study names at `key`. It must lie in the study's folder, since a survey may serve it."""
    folder = study.absolute().parent.resolve()
    path = (folder / name.replace("\\", "/")).resolve()
    if not path.is_relative_to(folder):
        raise refusal(study, key, f"{name!r} is outside the study's folder. Copy the file into it.")
    if not path.is_file():
        raise refusal(study, key, f"there is no file {name!r}. Give its path from the study file's folder.")
    return path


@lru_cache(maxsize=4096)
def _patterns_of(text: str, attributes: tuple[Attribute, ...] | None) -> tuple[Pattern, ...]:
    rule = parse_rule(text, attributes)
    # Within a longer rule, the parser multiplies a count out into its patterns.
    return rule.patterns if isinstance(rule, AnyOf) else _patterns_of(f"({rule}) OR NOTHING", attributes)
