"""SPSS and Stata files."""

from dataclasses import replace
from pathlib import Path

from shortlist.readers.formats.cells import cell_text, check_size, opening
from shortlist.readers.formats.frames import read_frame
from shortlist.readers.table import Table


def read_labelled(path: Path) -> Table:
    """SPSS or Stata. Codes stay codes, and their value labels travel beside them."""
    import pyreadstat

    kind, load = ("Stata", pyreadstat.read_dta) if path.suffix.lower() == ".dta" else ("SPSS", pyreadstat.read_sav)
    with opening(str(path), kind, pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError):
        _, about = load(path, metadataonly=True)
        check_size(str(path), about.number_rows or 0, about.number_columns or 0)
        frame, about = load(path)
    value_labels = {
        name: {cell_text(code): cell_text(label) for code, label in labels.items()}
        for name, labels in about.variable_value_labels.items()
    }
    return replace(read_frame(str(path), frame), value_labels=value_labels)
