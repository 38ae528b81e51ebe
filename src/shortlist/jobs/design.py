"""From a study file to its design, or to its power, as a table."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from shortlist.design.plan import StudyDesign, design_study
from shortlist.runtime.files import check_table_path, write_table
from shortlist.study.file import Study, read_study

if TYPE_CHECKING:
    import pandas as pd


def write_design(path: Path, out: Path, seed: int | None, prices: bool) -> StudyDesign:
    study = read_study(path)
    _check_out(study, out)
    design = design_study(study, seed=seed)
    write_table(design.to_frame(prices), out)
    return design


def write_power(path: Path, out: Path | None, **settings: Any) -> "pd.DataFrame":
    # Imported here because the models and the simulator would double the time that a design takes.
    from shortlist.analysis.power import power

    study = read_study(path)
    if out:
        _check_out(study, out)
    table = power(study, **settings)
    if out:
        write_table(table, out)
    return table


def _check_out(study: Study, out: Path) -> None:
    catalogues = [name for category in study.categories.values() for name in category.spec.catalogues.values()]
    check_table_path(out, [study.path, *(study.path.parent / name for name in catalogues)])
