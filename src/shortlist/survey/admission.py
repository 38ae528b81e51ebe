"""Quotas, and balanced random assignment to conditions."""

from random import Random

from sqlalchemy import ColumnElement, Connection, Select, func, select

from shortlist.survey.conditions import Condition, Quota
from shortlist.survey.store.database import lock_study
from shortlist.survey.store.records import Respondent, count_off
from shortlist.survey.store.tables import respondents, traits

# Someone who has been silent for this long counts as gone, and no longer holds a place in a quota.
ABANDONED_AFTER_SECONDS = 30 * 60
# A request that comes this close to the limit may be overtaken by a newcomer's, so it claims its place anew.
_CLOSE_CALL_SECONDS = 60

IS_REAL = respondents.c.preview == False  # noqa: E712
IS_COMPLETE = respondents.c.status == "complete"


def is_at_work(now: float) -> ColumnElement[bool]:
    admitted = (respondents.c.status == "active") & respondents.c.seat.is_not(None)
    return admitted & (respondents.c.seen_at > now - ABANDONED_AFTER_SECONDS)


def quota_query(quota: Quota, *criteria: ColumnElement[bool]) -> Select[int]:
    """Counts the people in the quota's group who meet the criteria."""
    query = select(func.count()).select_from(respondents).where(*criteria)
    if quota.question:
        picked = (traits.c.question == quota.question, traits.c.option.in_(quota.options))
        query = query.where(select(traits).where(traits.c.respondent == respondents.c.id, *picked).exists())
    return query


def is_over_quota(connection: Connection, quotas: dict[str, Quota], person: Respondent, *, finishing: bool) -> bool:
    """People at work hold a place, so that nobody does the whole survey only to be turned away at its end."""
    if person.preview or not quotas:
        return False
    lock_study(connection)
    holding = (
        [IS_COMPLETE] if finishing else [IS_COMPLETE, is_at_work(person.seen_at) & (respondents.c.id != person.id)]
    )
    for quota in quotas.values():
        if connection.scalar(quota_query(quota, respondents.c.id == person.id)):
            taken = sum(connection.execute(quota_query(quota, IS_REAL, state)).scalar_one() for state in holding)
            if taken >= quota.limit:
                return True
    return False


def note_activity(connection: Connection, quotas: dict[str, Quota], person: Respondent, now: float) -> None:
    """Someone who returns after giving up their place needs a free one, and never takes that of a person at work."""
    has_lapsed = person.seat is not None and now - person.seen_at > ABANDONED_AFTER_SECONDS - _CLOSE_CALL_SECONDS
    person.seen_at = now
    if has_lapsed and is_over_quota(connection, quotas, person, finishing=False):
        person.status = "over_quota"


def assign(connection: Connection, conditions: dict[str, Condition], person: Respondent, seed: int) -> None:
    """Permuted blocks: each block holds every condition as often as its weight, in a random order."""
    stream = "preview" if person.preview else "live"
    if conditions and person.condition is None:
        block = [name for name in sorted(conditions) for _ in range(conditions[name].weight)]
        number, place = divmod(count_off(connection, stream), len(block))
        person.condition = Random(f"{seed}/{number}").sample(block, len(block))[place]
    person.seat = count_off(connection, f"{stream}/{person.condition or ''}")
