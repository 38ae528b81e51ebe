"""The `[design]` section of the study file."""

from math import ceil, comb
from typing import Any

from pydantic import ConfigDict, Field

from shortlist.study.categories import Category
from shortlist.study.file import Study
from shortlist.study.sections import Section, validated

MOST_PROFILES = 500
# People tire after about this many sets. A longer list is then shared out among versions.
_MOST_DEFAULT_SETS = 24


class DesignSettings(Section):
    """What to ask each respondent about one category. With none of the four counts, the design picks its own size.

    Parameters
    ----------
    calibration, validation
        How many profiles each person judges, to fit and to hold out.
    choice_tasks, validation_tasks
        How many choices each person makes, to fit and to hold out.
    alternatives
        Products per task.
    overlap
        The least share of pairs within tasks that should agree on each attribute.
    versions
        How many different questionnaires. By default, as many as are needed.
    """

    # Built at once, since `design_study` takes its keywords from this signature.
    model_config = ConfigDict(defer_build=False)

    calibration: int = Field(0, ge=0, le=MOST_PROFILES)
    validation: int = Field(0, ge=0, le=MOST_PROFILES)
    choice_tasks: int = Field(0, ge=0, le=100)
    validation_tasks: int = Field(0, ge=0, le=100)
    alternatives: int = Field(2, ge=2, le=12)
    overlap: float = Field(0, ge=0, le=0.75)
    versions: int | None = Field(None, ge=1, le=300)
    seed: int = Field(0, ge=0)

    @property
    def states_size(self) -> bool:
        return bool(self.model_fields_set & {"calibration", "validation", "choice_tasks", "validation_tasks"})


def settings_of(study: Study, category: Category, changes: dict[str, Any]) -> DesignSettings:
    """`[design]`, overridden by the category's own section and then by `changes`."""
    stated = study.section("design", DesignSettings).model_dump(exclude_unset=True)
    if category.name:
        own = validated(DesignSettings, category.spec.design, study.path, f"categories.{category.name}.design")
        stated |= own.model_dump(exclude_unset=True)
    settings = validated(DesignSettings, stated | changes, study.path, "design")
    return _for_items(settings, len(category.spec.items)) if category.spec.items else settings


def _for_items(settings: DesignSettings, count: int) -> DesignSettings:
    """MaxDiff's usual sizes: sets of four, or of five from twenty items on, and three showings of each item."""
    stated = settings.model_fields_set
    if not settings.choice_tasks and stated & {"choice_tasks", "calibration"}:
        return settings
    size = settings.alternatives if "alternatives" in stated else min(4 + (count >= 20), max(count // 2, 3), count - 1)
    unused = max(comb(count, size) - settings.validation_tasks, 1)
    sets = settings.choice_tasks or min(ceil(3 * count / size), _MOST_DEFAULT_SETS, unused)
    # Enough versions that every pair of items meets several times, if there are that many different sets.
    versions = min(max(ceil(4 * comb(count, 2) / (sets * comb(size, 2))), 10), 100)
    versions = settings.versions or (versions if comb(count, size) > 2 * sets else 1)
    return settings.model_copy(update={"alternatives": size, "choice_tasks": sets, "versions": versions})
