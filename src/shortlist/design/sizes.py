"""Filling in the sizes that a study file leaves out, and refusing those that cannot work."""

from math import ceil, comb

from shortlist.design.orthogonal import orthogonal_recipes
from shortlist.design.settings import DesignSettings
from shortlist.design.space import POOL, Space
from shortlist.study.categories import Category

# Few people judge more profiles than this with care.
_LONGEST_DEFAULT = 36
_MOST_ROWS = 30_000


def sized(settings: DesignSettings, space: Space, category: Category) -> DesignSettings:
    """The settings with every size filled in."""
    if not settings.states_size:
        calibration = _default_profiles(space)
        validation = min(calibration // 4, len(space.pool) - calibration)
        settings = settings.model_copy(update={"calibration": calibration, "validation": validation})
    if settings.versions is None:
        # If one person's answers cannot estimate every partworth, the sample's should do so three times over.
        fewest = min((contrasts for contrasts in _contrasts(settings) if contrasts > 0), default=space.n_parameters)
        versions = 1 if fewest >= space.n_parameters else min(ceil(3 * space.n_parameters / fewest), 300)
        settings = settings.model_copy(update={"versions": versions})
    _check_profiles(settings, space, category)
    _check_tasks(settings, space, category)
    rows = (settings.versions or 1) * (settings.calibration + settings.choice_tasks * settings.alternatives)
    if rows > _MOST_ROWS:
        raise category.refusal(
            "design.versions", f"the versions hold {rows:,} rows, and the limit is {_MOST_ROWS:,}. Ask for fewer."
        )
    return settings


def _contrasts(settings: DesignSettings) -> tuple[int, int]:
    """How many partworths one version's profiles, and its tasks, can estimate at most."""
    return settings.calibration - 1, settings.choice_tasks * (settings.alternatives - 1)


def _default_profiles(space: Space) -> int:
    """Twice the number of partworths, within reason, or the next size that has an orthogonal array."""
    allowed = len(space.pool)
    least = min(max(2 * space.n_parameters, 16), 32, allowed)
    sizes = range(least, min(_LONGEST_DEFAULT, allowed) + 1)
    return next((rows for rows in sizes if orthogonal_recipes(rows, space.levels.tolist())), least)


def _check_profiles(settings: DesignSettings, space: Space, category: Category) -> None:
    calibration, validation, versions = settings.calibration, settings.validation, settings.versions or 1
    allowed, needed = len(space.pool), space.n_parameters
    if calibration + validation > allowed:
        raise category.refusal(
            "design.calibration",
            f"{calibration} calibration and {validation} validation profiles must all differ, but only {allowed} "
            "profiles are allowed. Ask for fewer, or add levels or remove prohibitions.",
        )
    if not calibration:
        return
    if allowed < POOL and (distinct := comb(allowed - validation, calibration)) < versions:
        raise category.refusal(
            "design.versions", f"the {allowed} allowed profiles make only {distinct} such sets. Ask for fewer versions."
        )
    if versions * calibration <= needed:
        raise category.refusal(
            "design.calibration",
            f"{versions * calibration} profiles in all cannot separate the effects of these levels, which takes "
            f"{needed + 1}. Raise calibration to {needed // versions + 1}, or versions to {needed // calibration + 1}.",
        )


def _check_tasks(settings: DesignSettings, space: Space, category: Category) -> None:
    tasks, alternatives, versions = settings.choice_tasks, settings.alternatives, settings.versions or 1
    allowed, needed, asked = len(space.pool), space.n_parameters, tasks + settings.validation_tasks
    if asked > (distinct := comb(allowed, alternatives)):
        raise category.refusal(
            "design.choice_tasks",
            f"the {allowed} allowed profiles make only {distinct} tasks of {alternatives} alternatives, not {asked}. "
            "Ask for fewer tasks or alternatives, or add levels.",
        )
    if 0 < versions * (each := _contrasts(settings)[1]) < needed:
        raise category.refusal(
            "design.choice_tasks",
            f"{versions * tasks} tasks in all cannot estimate {needed} partworths. Raise choice_tasks to "
            f"{ceil(needed / versions / (alternatives - 1))}, or versions to {ceil(needed / each)}.",
        )
