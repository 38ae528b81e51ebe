"""Profiles or tasks whose answers are to be predicted."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from shortlist.data.attributes import Attribute
from shortlist.data.tasks import TaskKind, Tasks
from shortlist.readers.columns import combine, name_key
from shortlist.readers.formats.source import Source, read_table
from shortlist.readers.limits import MAX_ROWS
from shortlist.readers.options import ReadOptions
from shortlist.readers.products import attribute_cells, refuse_blanks, with_price_column
from shortlist.readers.schema.panels import distinct_profiles
from shortlist.readers.schema.privacy import stand_ins
from shortlist.readers.schema.roles import find_roles
from shortlist.readers.schema.tasks import ids, lay_out, none_rows
from shortlist.runtime.arrays import Ints, Labels
from shortlist.runtime.errors import ShortlistError


@dataclass(frozen=True, eq=False)
class Questions:
    """Tasks in respondent order, with their ids as on a `Panel`. `tasks.person` counts along `respondents`.

    `row_numbers` says on which of the table's rows each product stood, and `none_numbers` each task's none option.
    `id_columns` names the table's column behind each id that it gave.
    """

    respondents: Labels
    tasks: Tasks
    task_ids: Labels
    row_ids: Labels | None
    none_ids: Labels | None
    row_numbers: Ints
    none_numbers: Ints
    id_columns: dict[str, str]

    def _put_to(self, respondents: Labels, tasks: Ints, person: Ints) -> "Questions":
        rows = self.tasks.rows_of(tasks)
        return Questions(
            respondents,
            replace(self.tasks.take(tasks), person=person),
            self.task_ids[tasks],
            None if self.row_ids is None else self.row_ids[rows],
            None if self.none_ids is None else self.none_ids[tasks],
            self.row_numbers[rows],
            self.none_numbers[tasks],
            self.id_columns,
        )


def read_questions(
    source: Source,
    attributes: tuple[Attribute, ...],
    respondents: Labels,
    kinds: tuple[TaskKind, ...] = ("consideration", "choice"),
    sometimes_hidden: tuple[str, ...] = (),
    id_columns: dict[str, str] | None = None,
) -> Questions:
    """Read what to predict, ignoring any answers. Without a respondent column, everyone is asked everything.

    Ids that are not among `respondents` follow them in the result. The rows are choice tasks
    if they have a task column and `kinds` allows choices. Only the attributes in `sometimes_hidden` may be blank.
    `id_columns` play their roles where the table has them.
    """
    table = read_table(source)
    roles = find_roles(
        table, ReadOptions(columns=id_columns or {}), {name_key(attribute.name) for attribute in attributes}
    )
    kind: TaskKind = "choice" if roles.task and "choice" in kinds else "consideration"
    if kind not in kinds:
        raise ShortlistError(f"{table.name} has no column 'task', and this fit predicts choices. Number the tasks.")
    if roles.respondent and name_key(roles.respondent) == "id" and len(table[roles.respondent].labels) == len(table):
        roles = replace(roles, respondent=None, profile=roles.profile or roles.respondent)
    labelled = [roles.alternative, *(table.find(attribute.name) for attribute in attributes)]
    table = table.with_whole_ids(roles.ids).labelled(filter(None, labelled))
    names = [name for attribute in attributes if (name := table.find(attribute.name))]
    tasks = combine(ids(table, roles.respondent).codes, ids(table, roles.task).codes) if kind == "choice" else None
    is_none = none_rows(table, roles, [name for name in names if name != roles.alternative], tasks)
    if kind == "consideration":
        table.refuse(is_none & (roles.none is None), None, "the profile is blank", "Fill it in or delete the row.")
        table, is_none = table.take(~is_none), is_none[~is_none]
        if not len(table):
            raise ShortlistError(f"{table.name} holds only none rows. Add the profiles to predict.")

    people = ids(table, roles.respondent)
    group = combine(people.codes, ids(table, roles.task).codes)
    id_name = roles.row_id(kind)
    place = table[id_name].sorted().codes if id_name else np.arange(len(table))
    layout = lay_out(table, roles, kind, group if kind == "choice" else people.codes, combine(group, place), is_none)
    products = with_price_column(table.take(layout.rows), attributes)
    names, cells = attribute_cells(products, attributes)
    profiles, row_profile = distinct_profiles(attributes, [products[name] for name in names], cells)
    refuse_blanks(products, profiles, row_profile, sometimes_hidden)
    person = people.codes[layout.first_rows].astype(np.int64)
    questions = Questions(
        people.labels,
        Tasks(kind, profiles, row_profile, layout.starts, person, layout.has_none),
        layout.task_ids,
        layout.row_ids,
        layout.none_ids,
        table.rows[layout.rows],
        layout.none_numbers,
        roles.id_columns(kind),
    )

    if roles.respondent is None:
        if len(respondents) * len(table) > MAX_ROWS:
            raise ShortlistError(
                f"{len(table):,} rows for each of {len(respondents):,} respondents is more than {MAX_ROWS:,} "
                f"predictions. Split {table.name}."
            )
        everyone = np.arange(len(respondents))
        return questions._put_to(
            respondents, np.tile(np.arange(len(person)), len(everyone)), np.repeat(everyone, len(person))
        )
    asked = stand_ins(people.labels, respondents)
    respondents = np.array(list(dict.fromkeys([*respondents, *asked])), dtype=object)
    person = pd.Index(respondents).get_indexer(pd.Index(asked))[person]
    order = np.argsort(person, kind="stable")
    return questions._put_to(respondents, order, person[order])
