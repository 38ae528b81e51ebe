"""Reading the study file."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from shortlist.runtime.errors import ShortlistError
from shortlist.study.categories import Category, CategorySpec
from shortlist.study.sections import SectionType, refusal, suggestion, validated
from shortlist.study.texts import Text

FORMAT = 1


class _File(CategorySpec):
    format: int = FORMAT
    title: Text | None = None
    data: dict[str, Any] = {}
    categories: dict[str, CategorySpec] = {}
    survey: dict[str, Any] = {}


@dataclass(frozen=True, eq=False)
class Study:
    """A study file. `sections` holds the tables that higher packages check, through `section`."""

    path: Path
    title: Text | None
    categories: dict[str, Category]
    sections: dict[str, dict[str, Any]]

    def section(self, name: str, model: type[SectionType]) -> SectionType:
        """A section as a checked value. One that the file leaves out counts as empty."""
        return validated(model, self.sections[name], self.path, name)

    def category(self, name: str = "") -> Category:
        """A category by name. The only one needs no name, and a file without `[categories]` describes any."""
        if "" in self.categories or (not name and len(self.categories) == 1):
            return next(iter(self.categories.values()))
        for category in self.categories.values():
            if category.name.casefold() == name.strip().casefold():
                return category
        fault = f"there is no category {name!r}." if name else "there are several, so name one."
        raise refusal(self.path, "categories", f"{fault} {suggestion(name, self.categories)}")


def read_study(path: str | Path) -> Study:
    """Read and check a study file. Every part of it is optional."""
    path = Path(path)
    try:
        raw = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise ShortlistError(f"{path}: {error}") from None
    file = validated(_File, raw, path)
    categories = {name: Category(name, spec, path) for name, spec in (file.categories or {"": file}).items()}
    return Study(path, file.title, categories, {"data": file.data, "design": file.design, "survey": file.survey})
