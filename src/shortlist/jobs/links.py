"""Make a personal link for everyone on a researcher's own list."""

from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from shortlist.runtime.extras import require_extra
from shortlist.study.file import read_study

if TYPE_CHECKING:
    from shortlist.readers.formats.source import Source


def personal_links(
    study: str | Path, people: "Source", *, column: str | None = None, database: str | Path | None = None
) -> pd.DataFrame:
    """The table `people` with each person's `panel_id` and `link`. The same person always gets the same link.

    `column` tells the people apart: by default `id`, or else `email`. The links work with this database only.
    """
    require_extra("survey")
    from shortlist.readers.formats.source import read_table
    from shortlist.survey.invitations import invite
    from shortlist.survey.store.location import database_url

    return invite(read_study(study), read_table(people), column, database_url(Path(study), database))
