"""The `[design]` section of the study file."""

from typing import Any

from pydantic import Field

from shortlist.study.categories import Category
from shortlist.study.file import Study
from shortlist.study.sections import Section, validated

MOST_PROFILES = 500


class DesignSettings(Section):
    """What to ask each respondent about one category. With none of the four counts, the design picks its own size."""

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
    return validated(DesignSettings, stated | changes, study.path, "design")
