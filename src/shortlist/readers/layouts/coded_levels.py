"""The long tables of ChoiceModelR and Sawtooth, whose levels are the codes 1, 2, 3, with 0 for not shown."""

import numpy as np

from shortlist.readers.columns import name_key, numbers_column
from shortlist.readers.layouts.stacking import counts_levels, named_levels
from shortlist.readers.log import Log
from shortlist.readers.options import ReadOptions
from shortlist.readers.schema.declared import Declared
from shortlist.readers.schema.roles import find_roles
from shortlist.readers.table import Table


def with_named_levels(table: Table, options: ReadOptions, log: Log) -> Table:
    """Such a table with labels for its codes, and none for a concept of zeros. Any other comes back as it is."""
    keys = [name_key(name) for name in table.names]
    is_sawtooth = keys[1:3] == ["task", "concept"] and "response" in keys
    if len(keys) < 5 or not (is_sawtooth or keys[:3] == ["unitid", "set", "alt"]):
        return table
    declared = Declared.of(options, None)
    roles = find_roles(table, options, declared.keys)
    answer = roles.chosen or roles.considered or table.names[-1]
    names = [name for name in table.names[3:] if name != answer and name not in roles.played.values()]
    table = table.with_roles(
        respondent=roles.respondent or table.names[0], task=table.names[1], alternative=table.names[2]
    )
    if not roles.kinds:
        table = table.with_roles(chosen=answer)

    carried = set(map(table.find, [*options.keep, *options.ignore]))
    people = table[table.roles["respondent"]].codes
    names = [name for name in names if name not in carried and not table[name].constant_within(people)]
    zeros = (
        np.all([table[name].holds(["0", "0.0", "0,0"]) for name in names], axis=0)
        if names
        else np.zeros(len(table), bool)
    )
    # Under a numeric type, 0 is an amount.
    coded = {name: table[name] for name in names if declared.kinds.get(name_key(name)) != "numeric"}
    if options.labels is None:
        coded = {name: column for name, column in coded.items() if counts_levels(column, or_zero=True)}
    if coded and is_sawtooth and zeros.any() and roles.none is None:
        log.note("The concept whose levels are all 0 is the none option.")
        table = table.with_roles(none=numbers_column(zeros.astype(np.int8)))
    named = named_levels(coded, options)
    return table.without(set(coded) - set(named)).with_columns(named)
