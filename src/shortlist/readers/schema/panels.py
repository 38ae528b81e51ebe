"""One category's answers as a Panel. A consideration and a choice table share its attributes and its sample."""

from dataclasses import replace

import numpy as np
import pandas as pd

from shortlist.data.attributes import Attribute, AttributeKind
from shortlist.data.origin import Origin
from shortlist.data.panel import Panel, Sample
from shortlist.data.profiles import Profiles
from shortlist.data.tasks import Tasks
from shortlist.readers.columns import Column, combine, differs_within, name_has, name_key, strays_within
from shortlist.readers.limits import MAX_ATTRIBUTES
from shortlist.readers.log import Log
from shortlist.readers.options import ReadOptions
from shortlist.readers.schema.declared import Declared
from shortlist.readers.schema.guards import refuse_impostors, refuse_level_codes
from shortlist.readers.schema.levels import infer_attribute, label_cells, with_shown_values
from shortlist.readers.schema.roles import ID_ROLES
from shortlist.readers.schema.second_answers import worst_marks, would_buy_answers
from shortlist.readers.schema.sifting import Answers
from shortlist.readers.schema.vocabulary import QUANTITY
from shortlist.readers.table import Table
from shortlist.runtime.arrays import Floats, Ints
from shortlist.runtime.errors import ShortlistError, listing, option


def build_panel(parts: list[Answers], declared: Declared, options: ReadOptions, log: Log) -> Panel:
    """`parts` holds one kind of answer, or consideration and then choice."""
    for part in parts:
        if len(part.attributes) > MAX_ATTRIBUTES:
            raise ShortlistError(
                f"{part.table.name} has {len(part.attributes):,} attributes, and the limit is {MAX_ATTRIBUTES}. "
                f"Name those to use with {option('attributes')}."
            )
        refuse_impostors(part, [name for name in part.attributes if name_key(name) not in declared.keys])
    _require_same_attributes(parts)
    attributes, cells = _attributes(parts, declared, log)
    people = parts[0].people if len(parts) == 1 else Column.joined([part.people for part in parts]).sorted()
    persons: list[Ints] = list(np.split(people.codes.astype(np.int64), [len(parts[0].people)]))
    sample = Sample(
        people.labels,
        _weights(parts, persons, len(people.labels)),
        _variables(parts, persons, len(people.labels), options),
        id_type=_shared_id_type(parts),
    )
    panels = [
        _panel(part, sample, person, attributes, part_cells, options, log)
        for part, person, part_cells in zip(parts, persons, cells, strict=False)
    ]
    if len(parts) == 1:
        return panels[0]
    both = len(parts[0].people.labels) + len(parts[1].people.labels) - len(sample)
    if not both:
        raise ShortlistError(
            f"{parts[0].table.name} and {parts[1].table.name} have no respondent in common: the ids are "
            f"{listing(parts[0].people.labels, 2)} and {listing(parts[1].people.labels, 2)}. Write them alike."
        )
    if both < len(sample):
        log.note(f"{both:,} of the {len(sample):,} respondents gave both kinds of answer.")
    return replace(panels[1], screening=panels[0])


def _require_same_attributes(parts: list[Answers]) -> None:
    for part, other in zip(parts, reversed(parts), strict=True):
        shared = {name_key(name) for name in other.attributes}
        if alone := [name for name in part.attributes if name_key(name) not in shared]:
            raise ShortlistError(
                f"{part.table.name} has the attributes {listing(alone)}, and {other.table.name} does not. "
                f"Add them there, or leave them out with {option('ignore', alone)}."
            )


def _attributes(parts: list[Answers], declared: Declared, log: Log) -> tuple[tuple[Attribute, ...], list[list[Floats]]]:
    """The attributes, and per part and attribute the cell of each label."""
    attributes, inferred = [], []
    cells: list[list[Floats]] = [[] for _ in parts]
    for name in parts[0].attributes:
        key = name_key(name)
        tables = [(part.table, part.table.require(name)) for part in parts]
        attribute = declared.listed.get(key)
        whose = "that the study file lists" if attribute else "of this attribute"
        if attribute is None:
            # The only attribute of best-worst answers lists items, even if they are numbered.
            lists_items = len(parts[0].attributes) == 1 and parts[-1].roles.worst and not name_has(name, QUANTITY)
            kind: AttributeKind | None = declared.kinds.get(key, "nominal" if lists_items else None)
            attribute = infer_attribute(_stacked(tables, name), name, kind, log)
            attribute = declared.complete(attribute)
            inferred += [] if key in declared.kinds else [attribute]
        for (table, column), part_cells in zip(tables, cells, strict=True):
            part_cells.append(label_cells(table, column, attribute, whose))
            if hidden := table[column].counts[np.isnan(part_cells[-1])].sum():
                log.note(f"{attribute.name} is empty in {hidden:,} of the rows of {table.name}: not shown there.")
        shown = np.concatenate([part_cells[-1] for part_cells in cells])
        if key in declared.listed:
            attribute = with_shown_values(attribute, shown)
            if unseen := [attribute.label(cell) for cell in np.setdiff1d(attribute.cells, shown)]:
                log.note(f"No answer shows {attribute.name} at {listing(unseen)}, which the study file lists.")
        attributes.append(attribute)
    present = {name_key(attribute.name) for attribute in attributes}
    if absent := [name for key, (name, _) in declared.described.items() if key not in present]:
        log.note(f"The study file describes {listing(absent)}, which the answers do not have as attributes.")
    refuse_level_codes(parts[0].table, inferred)
    return tuple(attributes), cells


def _stacked(tables: list[tuple[Table, str]], name: str) -> Table:
    if len(tables) == 1:
        return tables[0][0]
    return replace(
        tables[0][0],
        name=" or ".join(dict.fromkeys(table.name for table, _ in tables)),
        columns={name: Column.joined([table[column] for table, column in tables])},
        rows=np.concatenate([table.rows for table, _ in tables]),
    )


def distinct_profiles(
    attributes: tuple[Attribute, ...], columns: list[Column], cells: list[Floats]
) -> tuple[Profiles, Ints]:
    """The distinct profiles in the order of their levels, and each row's among them. `cells` is per label."""
    ranks = [
        np.unique(by_label, return_inverse=True)[1].astype(np.min_scalar_type(-len(by_label))) for by_label in cells
    ]
    row_profile = combine(*(rank[column.codes] for rank, column in zip(ranks, columns, strict=True)))
    example = np.empty(int(row_profile.max()) + 1, np.int64)
    example[row_profile] = np.arange(len(row_profile))
    table = np.empty((len(example), len(attributes)))
    for position, (column, by_label) in enumerate(zip(columns, cells, strict=True)):
        table[:, position] = by_label[column.codes[example]]
    return Profiles(attributes, table), row_profile


def _panel(
    part: Answers,
    sample: Sample,
    person: Ints,
    attributes: tuple[Attribute, ...],
    cells: list[Floats],
    options: ReadOptions,
    log: Log,
) -> Panel:
    columns = [part.table[part.table.require(attribute.name)] for attribute in attributes]
    profiles, row_profile = distinct_profiles(attributes, columns, cells)
    layout = part.layout
    return Panel(
        sample,
        Tasks(part.kind, profiles, row_profile, layout.starts, person[layout.starts[:-1]], layout.has_none),
        part.chosen,
        part.holdout,
        layout.task_ids,
        layout.row_ids,
        layout.none_ids,
        _ranks(part, log),
        worst=worst_marks(part, options, log),
        would_buy=would_buy_answers(part, options, log),
        id_columns={role: name for role, name in options.columns.items() if role in ID_ROLES},
        origin=_origin(part),
    )


def _origin(part: Answers) -> Origin | None:
    index = part.table.index
    return None if index is None else Origin(index, part.table.rows - 1, part.layout.none_numbers - 1, _id_types(part))


def _id_types(part: Answers) -> dict[str, str]:
    types = part.table.id_types
    return {role: types[name] for role, name in part.roles.id_columns(part.kind).items() if name in types}


def _shared_id_type(parts: list[Answers]) -> str:
    first, *others = (_id_types(part).get("respondent", "") for part in parts)
    return first if all(other == first for other in others) else ""


def _ranks(part: Answers, log: Log) -> Ints | None:
    name, table = part.roles.rank, part.table
    if name is None or (part.kind == "choice" and part.roles.considered):
        return None
    if part.kind == "choice":
        log.leave_out_column(name, "ranks belong beside consideration answers")
        return None
    ranks = np.nan_to_num(table.numbers(name))
    if (unconsidered := (ranks != 0) & ~part.chosen).any():
        log.note(f"The ranks of {unconsidered.sum():,} profiles that were not considered are not used.")
    ranks[unconsidered] = 0
    remedy = f"Ranks count 1, 2, 3 from the best. If this is an attribute, give {option('numeric', [name])}."
    table.refuse((ranks < 0) | (ranks % 1 != 0) | (ranks > 1e6), name, "{} is not a rank", remedy)
    return ranks.astype(np.int64) if ranks.any() else None


def _per_person(table: Table, name: str, person: Ints, remedy: str) -> tuple[Ints, Ints]:
    """The filled rows of a column that describes respondents, and whose they are."""
    rows = np.flatnonzero(~table[name].empty)
    differs = np.zeros(len(table), bool)
    if differs_within(table[name].codes[rows], person[rows]).any():
        differs[rows] = strays_within(table[name].codes[rows], person[rows])
    table.refuse(differs, name, "the value differs from this respondent's other rows", remedy)
    return rows, person[rows]


def _weights(parts: list[Answers], persons: list[Ints], count: int) -> Floats:
    weighted = [(part, person) for part, person in zip(parts, persons, strict=False) if part.roles.sample_weight]
    columns = sorted({str(part.roles.sample_weight) for part, _ in weighted})
    weights = np.full(count, np.nan if weighted else 1.0)
    for part, person in weighted:
        table, name = part.table, str(part.roles.sample_weight)
        rows, whose = _per_person(table, name, person, "Give each respondent one weight.")
        numbers = table.numbers(name)
        table.refuse(numbers <= 0, name, "the weight is {}", "Give a weight above 0, or delete this respondent.")
        table.refuse(abs(weights[person] - numbers) > 1e-9, name, "the other table has another weight", "Use one.")
        weights[whose] = numbers[rows]
    for part, person in zip(parts, persons, strict=False):
        remedy = f"Give every respondent one, or use none with {option('ignore', columns)}."
        part.table.refuse(np.isnan(weights)[person], part.roles.sample_weight, "the respondent has no weight", remedy)
    return weights


def _variables(parts: list[Answers], persons: list[Ints], count: int, options: ReadOptions) -> pd.DataFrame:
    variables = {}
    for wanted in options.keep:
        values = np.full(count, "", dtype=object)
        names = []
        for part, person in zip(parts, persons, strict=False):
            if (name := part.table.find(wanted)) and name not in part.roles.played.values():
                remedy = f"Correct the cell: {option('keep')} takes columns that describe the respondent."
                rows, whose = _per_person(part.table, name, person, remedy)
                values[whose] = part.table[name].text[rows]
                names.append(name)
        if names:
            variables[names[0]] = values
    return pd.DataFrame(variables, index=range(count), dtype=object)
