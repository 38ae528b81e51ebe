"""Which column identifies the respondent, which holds the answer, and so on."""

import re
from collections.abc import Collection
from dataclasses import dataclass, fields

import numpy as np

from shortlist.data.tasks import TaskKind
from shortlist.data.words import NO_VALUE
from shortlist.readers.columns import combine, differs_within, name_has, name_key
from shortlist.readers.options import ReadOptions
from shortlist.readers.table import Table
from shortlist.runtime.arrays import Ints
from shortlist.runtime.errors import ShortlistError, listing, option
from shortlist.runtime.text import fold

_NAMES = {
    "respondent": "respondent respondent_id respondent_number resp_id resp sys_RespNum response_id participant "
    "participant_id subject subject_id unit_id case_id person_id id person user_id pid",
    "profile": "profile profile_id profile_number card_id product_id item_id",
    "task": "task task_id task_number q_id choice_set choice_task set_id chid obs_id",
    "alternative": "alternative alternative_id alt alt_id concept_id",
    "considered": "considered consider consideration would_consider",
    "chosen": "chosen choice selected best",
    "worst": "worst",
    "would_buy": "would_buy",
    "rank": "rank",
    "none": "none no_choice is_none",
    "holdout": "holdout held_out",
    "sample_weight": "sample_weight sampling_weight survey_weight respondent_weight",
    "category": "category",
}
# These could as well name an attribute, so they count only where a role that is needed has no other column.
_LOOSE_NAMES = {
    "respondent": "individual hhid household_id idcase case",
    "task": "set question ques scenario trial screen situation",
    "alternative": "concept option profile",
    "profile": "card product item concept stimulus vignette",
    "answer": "answer response y",
}
# Beside a choice, and if they hold an answer to each task.
_WOULD_BUY_NAMES = "buy purchase would_purchase will_buy really_buy would_really_buy dual dual_response dual_none"
ID_ROLES = ("respondent", "profile", "task", "alternative", "none")
_ANSWERS = ("answer", "considered", "chosen")
RESPONDENT_NAMES = f"{_NAMES['respondent']} {_LOOSE_NAMES['respondent']}".split()
CHOSEN_KEYS = set(_NAMES["chosen"].split())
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
    worst: str | None = None
    would_buy: str | None = None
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

    def id_columns(self, kind: TaskKind) -> dict[str, str]:
        """The column behind each id of a result. Where consideration has tasks, a profile's is made up of two."""
        given = {"task": self.task, "alternative": self.alternative} if kind == "choice" else {}
        given |= {"respondent": self.respondent, "profile": None if self.task else self.row_id(kind)}
        return {role: name for role, name in given.items() if name}

    def __str__(self) -> str:
        return ", ".join(role if role == column else f"{role} = {column}" for role, column in self.played.items())


def find_roles(table: Table, options: ReadOptions, attributes: Collection[str] = ()) -> Roles:
    """The roles that the layout settled, the options state or the headers show. None goes to one of `attributes`."""
    stated = {}
    for role, column in options.columns.items():
        if role not in (*_NAMES, "answer"):
            raise ShortlistError(f"There is no role {role!r}. Use one of {listing([*_NAMES, 'answer'], 20)}.")
        if (found := table.find(column)) and found not in table.roles.values():
            stated[role] = found
    # Of two answer roles for one column, the later was given in reply to a refusal.
    if len(both := [role for role in stated if role in _ANSWERS]) > len({stated[role] for role in both}):
        stated = {role: name for role, name in stated.items() if role not in both[:-1]}
    stated |= table.roles
    spoken_for = {name_key(name) for name in (*attributes, *options.ignore, *stated.values())}
    # A labelled alternative, such as car or bus, is an attribute too.
    spoken_for -= {"alternative"} - {name_key(name) for name in options.ignore}
    free = table.without(name for name in table.names if name_key(name) in spoken_for or name in table.attributes)
    roles = {role: found for role, names in _NAMES.items() if (found := free.find(*names.split()))} | stated

    def loose(role: str) -> str | None:
        return free.without(roles.values()).find(*_LOOSE_NAMES[role].split())

    if "respondent" not in roles and (respondent := loose("respondent")):
        roles["respondent"] = respondent
    if not {"considered", "worst"} & set(roles):
        answer = roles.get("answer") or roles.get("chosen")
        unplayed = [name for name in free.names if name not in roles.values()]
        roles = _most_and_least(table, answer, unplayed) | roles
    # A lottery has a best and a worst outcome, so these names count only as a pair, and on marks.
    if "worst" in roles and "worst" not in stated and not table.holds_marks(roles["worst"]):
        del roles["worst"]
    if name_key(roles.get("chosen", "")) == "best" and "chosen" not in stated and not _has_second(table, roles):
        del roles["chosen"]
    if "answer" in roles:
        roles = {role: name for role, name in roles.items() if role in stated or role not in ("considered", "chosen")}
    if not {"considered", "chosen"} & set(roles):
        rating = free.find("rating", "score") if options.threshold is not None else None
        if answer := roles.pop("answer", None) or rating or loose("answer"):
            roles["chosen" if {"task", "alternative"} & set(roles) else "considered"] = answer
        elif "would_buy" in roles:
            roles["considered"] = roles.pop("would_buy")
    roles.pop("answer", None)
    if "task" not in roles and ("chosen" in roles or "alternative" in roles) and (task := loose("task")):
        roles["task"] = task
    could_be_choice = options.threshold is None and {"task", "alternative"} & set(roles)
    if "chosen" in roles and "chosen" not in stated and "considered" not in roles and not could_be_choice:
        roles["considered"] = roles.pop("chosen")
    if "chosen" not in roles:
        roles.pop("worst", None)

    within = [table[roles[role]].codes for role in ("respondent", "category", "task") if role in roles]
    if {"respondent", "task", "chosen"} <= set(roles):
        roles = _second_answers(free.without(roles.values()), table, roles, within) | roles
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


def _most_and_least(table: Table, answer: str | None, free: list[str]) -> dict[str, str]:
    """One column of marks each, under names such as `Most important` and `Least important`."""
    best, worst = (
        [name for name in names if name_has(name, words) and table.holds_marks(name)]
        for names, words in (([answer] if answer else free, "most best"), (free, "least worst"))
    )
    return {"chosen": best[0], "worst": worst[0]} if len(best) == len(worst) == 1 and best != worst else {}


def _second_answers(free: Table, table: Table, roles: dict[str, str], task_keys: list[Ints]) -> dict[str, str]:
    """Columns whose names could be an attribute's or a respondent's, where their marks are those of a second answer."""
    worst, bought = free.find("least"), free.find(*_WOULD_BUY_NAMES.split())
    worst, bought = (name if name and table.holds_marks(name) else None for name in (worst, bought))
    if not (worst or bought) or not table.holds_marks(roles["chosen"]):
        return {}
    found, chosen, task = {}, table.yes_no(roles["chosen"]), combine(*task_keys)
    if worst and not (table.yes_no(worst) & chosen).any() and np.bincount(task, table.yes_no(worst)).max() == 1:
        found["worst"] = worst
    if bought:
        yes = table.yes_no(bought)
        of_task = np.bincount(task, yes & chosen)[task] > 0
        is_per_task = (yes == of_task).all() or (yes == (of_task & chosen)).all()
        if is_per_task and differs_within(of_task, table[roles["respondent"]].codes).any():
            found["would_buy"] = bought
    return found


def _has_second(table: Table, roles: dict[str, str]) -> bool:
    return "worst" in roles or ("would_buy" in roles and "task" in roles and table.holds_marks(roles["chosen"]))


def _could_be_ranks(table: Table, name: str, task_keys: list[Ints]) -> bool:
    """An officer's rank is a word, and a university's runs past the number of alternatives in a task."""
    column = table[name]
    ranks = [float(label) for label in column.values if re.fullmatch(r"[0-9]+(\.0*)?", label)]
    if 2 * len(ranks) < len([label for label in column.labels if fold(label) not in NO_VALUE]):
        return False
    # Of a column of ranks, one value may be a code for unranked.
    largest_task = np.bincount(combine(*task_keys)).max() if task_keys else np.inf
    return sum(rank > largest_task for rank in ranks) < 2


def named_kind(roles: Roles, options: ReadOptions) -> TaskKind | None:
    """The kind of answer that the user or the answer column's name suggests. The data may say otherwise."""
    key = name_key(roles.chosen or roles.considered or "")
    if roles.chosen and "chosen" in options.columns:
        return "choice"
    if "considered" in options.columns or key in map(name_key, _NAMES["considered"].split()):
        return "consideration"
    return "choice" if key in CHOSEN_KEYS else None


def require_answer_roles(table: Table, roles: Roles) -> None:
    columns = f"Its columns are {listing(table.names, 30)}."
    if not roles.kinds:
        raise ShortlistError(
            f"{table.name} has no column 'considered' or 'chosen'. Name the answers with "
            f"{option('columns', {'answer': 'NAME'})}, and for ratings add {option('threshold')}. A sheet with a "
            f"column per profile or task needs {option('design')}. {columns}"
        )
    if roles.respondent is None:
        raise ShortlistError(
            f"{table.name} has no column 'respondent'. Name it with {option('columns', {'respondent': 'NAME'})}. If "
            f"there is none, and each person is a run of rows with equal values, name those columns with "
            f"{option('respondent_runs', ['NAME', 'NAME'])}. If each task is another person's, its id serves. {columns}"
        )
    if roles.chosen and roles.task is None:
        raise ShortlistError(
            f"{table.name} has no column 'task', and its rows do not fall into groups with one choice each. Name it "
            f"with {option('columns', {'task': 'NAME'})}. If each row was answered yes or no, give "
            f"{option('columns', {'considered': roles.chosen})} instead. {columns}"
        )
