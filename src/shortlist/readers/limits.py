"""How much a table may hold. Each limit is well above what real studies bring."""

MAX_ROWS = 20_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 200_000_000
MAX_LINE_CHARACTERS = 16_000_000
MAX_SHEET_BYTES = 1 << 30
"""An Excel workbook, unzipped."""

MAX_SHEET_CELLS = 30_000_000

MAX_ATTRIBUTES = 200
MAX_LEVELS = 500
"""Of a nominal or ordered attribute. A numeric one may take any number of values."""

MAX_ALTERNATIVES = 1_000
MAX_CATEGORIES = 100
