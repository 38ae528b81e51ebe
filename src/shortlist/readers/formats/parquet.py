"""Parquet files."""

import pyarrow as pa

from shortlist.readers.formats.cells import arrow_copy, check_size, opening
from shortlist.readers.formats.frames import read_frame
from shortlist.readers.table import Table


def read_parquet(name: str, data: bytes) -> Table:
    from pyarrow import parquet

    with opening(name, "Parquet", pa.ArrowException, OSError, ValueError):
        file = parquet.ParquetFile(arrow_copy(data))
        check_size(name, file.metadata.num_rows, file.metadata.num_columns)
        return read_frame(name, file.read().to_pandas(strings_to_categorical=True))
