"""SPSS and Stata files."""

import io
from dataclasses import replace

from shortlist.data.attributes import AttributeKind
from shortlist.readers.formats.cells import cell_text, check_size, opening
from shortlist.readers.formats.frames import read_frame
from shortlist.readers.table import Table

_MEASURES: dict[str, AttributeKind] = {"nominal": "nominal", "ordinal": "ordered"}


def read_labelled(name: str, data: bytes, suffix: str) -> Table:
    """Codes stay codes. Their value labels, their order and each column's measure travel beside them."""
    import pyreadstat

    kind, load = ("Stata", pyreadstat.read_dta) if suffix == ".dta" else ("SPSS", pyreadstat.read_sav)
    with opening(name, kind, pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError):
        _, about = load(io.BytesIO(data), metadataonly=True)
        check_size(name, about.number_rows or 0, about.number_columns or 0)
        frame, about = load(io.BytesIO(data))
    value_labels = {
        column: {cell_text(code): cell_text(label) for code, label in labels.items()}
        for column, labels in about.variable_value_labels.items()
    }
    orders = {
        column: tuple(labels.get(code, code) for code in map(cell_text, sorted(frame[column].dropna().unique())))
        for column, labels in value_labels.items()
    }
    measures = {column: _MEASURES[stated] for column, stated in about.variable_measure.items() if stated in _MEASURES}
    return replace(read_frame(name, frame), value_labels=value_labels, orders=orders, measures=measures)
