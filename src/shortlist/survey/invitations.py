"""Personal links. Each is signed with a secret of the database, so the list itself is never stored."""

import numpy as np
import pandas as pd
from sqlalchemy import URL

from shortlist.readers.table import Table
from shortlist.runtime.errors import ShortlistError
from shortlist.runtime.files import with_ids
from shortlist.study.file import Study
from shortlist.study.sections import refusal
from shortlist.survey.links import id_fault
from shortlist.survey.panels import OwnList, code_for
from shortlist.survey.settings import Settings
from shortlist.survey.store.database import Database
from shortlist.survey.store.records import study_secrets


def invite(study: Study, people: Table, column: str | None, database_url: URL) -> pd.DataFrame:
    settings = study.section("survey", Settings)
    if not (isinstance(settings.panel, OwnList) and settings.address):
        remedy = 'Add panel.provider = "list" and the public `address` under [survey].'
        raise refusal(study.path, "survey.panel", f"this survey does not check personal links. {remedy}")
    column = people.require(*([column] if column else ["id", "panel_id", "email"]))
    if taken := people.without([column]).find("panel_id", "link"):
        raise ShortlistError(f"{people.name} has a column {taken!r} already. Rename or remove it.")
    # An e-mail address is the same in any case.
    names = pd.Series([name.casefold() if "@" in name else name for name in people[column].text], dtype=object)
    people.refuse(people[column].empty, column, "the cell is empty", "Give everyone an id.")
    people.refuse(names.duplicated().to_numpy(), column, "{} is also on an earlier row", "List each person once.")
    unfit = np.array(["@" not in name and bool(id_fault(name, settings.id_parameter)) for name in names], dtype=bool)
    people.refuse(unfit, column, "{} cannot be an id", "Use letters and digits, and no placeholder.")

    with Database(database_url, create=True) as database:
        key = database.write(study_secrets)["links"]
    # An e-mail address would end up in links, logs and the export, so a code stands in for it.
    ids = [code_for(f"id/{name}", key) if "@" in name else name for name in names]
    links = [OwnList.link_for(settings.address, settings.id_parameter, panel_id, key) for panel_id in ids]
    return with_ids(people.to_frame().assign(panel_id=ids, link=links), column, "panel_id")
