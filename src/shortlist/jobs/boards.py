"""From board events to a folder of measures, and from a run and a catalogue to utilities."""

from pathlib import Path
from typing import Any

import pandas as pd

from shortlist.boards.measures import BoardMeasures, measure_boards
from shortlist.jobs.run_folder import REPORT, category_folders, note_if_simulated, open_run, run_inputs
from shortlist.market.catalogue import Scale, score_catalogue
from shortlist.report.boards import boards_page
from shortlist.runtime.files import check_table_path, new_folder, write_table

_TABLES = ("trials", "looks", "attributes", "products", "boxes", "conditions", "differences")
# The survey's export has a products.csv of its own, so these say what they hold.
_FILE_NAMES = {"attributes": "time_by_attribute", "products": "time_by_product"}


def boards_job(events: Path, out: Path, overwrite: bool, **options: Any) -> BoardMeasures:
    with new_folder(out, overwrite, kind="boards", inputs=[events, *options.values()]) as folder:
        measured = measure_boards(events, **options)
        tables = {_FILE_NAMES.get(name, name): getattr(measured, name) for name in _TABLES}
        tables |= {"methods": measured.methods.table} if measured.methods else {}
        for category, place in category_folders(measured.fits).items():
            linear, lexicographic = measured.fits[category].values()
            tables[f"{place}/weights"] = linear.weights
            tables |= {f"{place}/{name}": lexicographic.table(name) for name in ("rules", "level_order")}
        for name, table in tables.items():
            write_table(table, folder / f"{name}.csv")
        boards_page(measured).write(folder / REPORT)
        note_if_simulated(folder, measured.simulated)
    return measured


def catalogue_job(
    run: Path, products: Path, out: Path, chosen: Path | None, scale: Scale, category: str | None, overwrite: bool
) -> pd.DataFrame:
    check_table_path(out, overwrite, [*run_inputs(run), products, chosen])
    table = score_catalogue(open_run(run, category), products, chosen=chosen, scale=scale)
    write_table(table, out, overwrite)
    return table
