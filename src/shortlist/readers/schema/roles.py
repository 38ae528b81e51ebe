"""Which column identifies the respondent, which holds the answer, and so on."""

import re
from collections.abc import Collection
from dataclasses import dataclass, fields

import numpy as np

from shortlist.data.tasks import TaskKind
from shortlist.readers.columns import combine, name_key
from shortlist.readers.options import ReadOptions
from shortlist.readers.table import NO_VALUE, Table
from shortlist.runtime.arrays import Ints
from shortlist.runtime.errors import ShortlistError, listing
from shortlist.runtime.text import fold

_NAMES = {
    "respondent": "respondent respondent_id respondent_number resp_id resp sys_RespNum response_id participant "
    "participant_id subject subject_id unit_id case_id person_id id person user_id pid",
    "profile": "profile profile_id profile_number card_id product_id item_id",
    "task": "task task_id task_number q_id choice_set choice_task set_id chid obs_id",
    "alternative": "alternative alternative_id alt alt_id concept_id",
    "considered": "considered consider consideration would_consider",
    "chosen": "chosen choice selected",
    "rank": "rank",
    "none": "none no_choice is_none",
    "holdout": "holdout held_out",
    "sample_weight": "sample_weight sampling_weight survey_weight respondent_weight",
    "category": "category",
}
# These could as well name an attribute, so they count only where a role that is needed has no other column.
_LOOSE_NAMES = {
    "task": "set question ques scenario trial screen situation",
    "alternative": "concept option profile",
    "profile": "card product item concept stimulus vignette",
    "answer": "answer response y",
}
RESPONDENT_NAMES = _NAMES["respondent"].split()
ROLE_KEYS = {name_key(name) for names in _NAMES.values() for name in names.split()}


@dataclass(frozen=True)
class Roles:
    """The column that plays each role."""

    respondent: str | None = None
    profile: str | None = None
    task: str | None = None
    alternative: str | None = None
    considered: str | None = None
    chosen: str | None = None
    rank: str | None = None
    none: str | None = None
    holdout: str | None = None
    sample_weight: str | None = None
    category: str | None = None

    @property
    def played(self) -> dict[str, str]:
        return {role.name: column for role in fields(self) if (column := getattr(self, role.name))}

    @property
    def ids(self) -> list[str]:
        return [column for column in (self.respondent, self.profile, self.task, self.alternative) if column]

    @property
    def kinds(self) -> list[TaskKind]:
        answers: dict[TaskKind, str | None] = {"consideration": self.considered, "choice": self.chosen}
        return [kind for kind, column in answers.items() if column]

    def row_id(self, kind: TaskKind) -> str | None:
        """The column that tells a respondent's profiles apart, or a task's alternatives."""
        return self.alternative if kind == "choice" else self.profile or self.alternative

    def __str__(self) -> str:
        return ", ".join(role if role == column else f"{role} = {column}" for role, column in self.played.items())


def find_roles(table: Table, options: ReadOptions, attributes: Collection[str] = ()) -> Roles:
    """The roles that the options state or the headers show. A column named in `attributes` plays none."""
    stated = {}
    for role, column in options.columns.items():
        if role not in _NAMES:
            raise ShortlistError(f"There is no role {role!r}. Use one of {listing(_NAMES, 20)}.")
        if found := table.find(column):
            stated[role] = found
    spoken_for = {name_key(name) for name in (*attributes, *options.ignore, *stated.values())}
    # A labelled alternative, such as car or bus, is an attribute too.
    spoken_for -= {"alternative"} - {name_key(name) for name in options.ignore}
    free = table.without(name for name in table.names if name_key(name) in spoken_for)
    roles = {role: found for role, names in _NAMES.items() if (found := free.find(*names.split()))} | stated

    def loose(role: str) -> str | None:
        return free.without(roles.values()).find(*_LOOSE_NAMES[role].split())

    if not {"considered", "chosen"} & set(roles):
        rating = free.find("rating", "score") if options.threshold is not None else None
        if answer := rating or loose("answer"):
            is_choice = not rating and {"task", "alternative"} & set(roles)
            roles["chosen" if is_choice else "considered"] = answer
    if "task" not in roles and ("chosen" in roles or "alternative" in roles) and (task := loose("task")):
        roles["task"] = task
    if "chosen" in roles and "chosen" not in stated and not {"task", "alternative", "considered"} & set(roles):
        roles["considered"] = roles.pop("chosen")

    within = [table[roles[role]].codes for role in ("respondent", "category", "task") if role in roles]
    role = "alternative" if "task" in roles else "profile"
    if role == "alternative" and role not in roles and "profile" in roles:
        roles[role] = roles.pop("profile")
    if role not in roles and (name := loose(role)) and combine(*within, table[name].codes).max() + 1 == len(table):
        roles[role] = name
    if (
        "rank" in roles
        and "rank" not in stated
        and not _could_be_ranks(table, roles["rank"], within if "considered" not in roles else [])
    ):
        del roles["rank"]
    return Roles(**roles)


def _could_be_ranks(table: Table, name: str, task_keys: list[Ints]) -> bool:
    """An officer's rank is a word, and a university's runs past the number of alternatives in a task."""
    column = table[name]
    ranks = [float(label) for label in column.values if re.fullmatch(r"[0-9]+(\.0*)?", label)]
    if 2 * len(ranks) < len([label for label in column.labels if fold(label) not in NO_VALUE]):
        return False
    # Of a column of ranks, one value may be a code for unranked.
    largest_task = np.bincount(combine(*task_keys)).max() if task_keys else np.inf
    return sum(rank > largest_task for rank in ranks) < 2


def require_answer_roles(table: Table, roles: Roles) -> None:
    columns = f"Its columns are {listing(table.names, 20)}."
    if not roles.kinds:
        raise ShortlistError(
            f"{table.name} has no column 'considered' or 'chosen'. Name the answers with --column considered=NAME or "
            f"--column chosen=NAME, and for ratings add --threshold. A sheet with a column per profile needs --design. "
            f"{columns}"
        )
    for role in ("respondent", "task") if roles.chosen else ("respondent",):
        if role not in roles.played:
            raise ShortlistError(f"{table.name} has no column {role!r}. Name it with --column {role}=NAME. {columns}")
