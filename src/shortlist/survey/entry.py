"""Letting someone in: as a new respondent, or back into a visit that is theirs."""

import time
from random import Random

from sqlalchemy import Connection

from shortlist.survey.admission import ABANDONED_AFTER_SECONDS
from shortlist.survey.links import Arrival, InUseError, LinkError, UsedUpError
from shortlist.survey.store.database import insert_into
from shortlist.survey.store.records import Json, Respondent, find_entrant, new_secret, update_respondent
from shortlist.survey.store.tables import respondents


def enter(connection: Connection, arrival: Arrival, seed: int) -> Respondent:
    person = find_entrant(connection, arrival.entry)
    # The browser that holds a visit needs no other proof, so a reload works after a signature has expired.
    if person and arrival.browser == person.browser:
        return person
    if arrival.is_forged:
        raise LinkError("The link's signature is missing, wrong or out of date.")
    if person is None:
        connection.execute(insert_into(connection, respondents).on_conflict_do_nothing(), _newcomer(arrival, seed))
        return enter(connection, arrival, seed)  # Another browser may have been quicker.
    if arrival.panel_id and not arrival.preview and not arrival.is_proven:
        _take_over(connection, person)
    update_respondent(connection, person, browser=arrival.browser)
    return person


def _take_over(connection: Connection, person: Respondent) -> None:
    """An id alone may be a guess, so it opens only a visit that has been left, and never shows an end link."""
    if person.status != "active":
        raise UsedUpError("The id has taken part already, in another browser.")
    if person.browser is None:  # Version 1 noted none, and this person may only be reloading.
        return
    if time.time() - person.seen_at < ABANDONED_AFTER_SECONDS:
        raise InUseError("The id is in use in another browser.")
    update_respondent(connection, person, token=new_secret())


def _newcomer(arrival: Arrival, seed: int) -> Json:
    now = time.time()
    known = ("entry", "browser", "panel_id", "parameters", "preview", "language", "condition")
    return {name: getattr(arrival, name) for name in known} | {
        "token": new_secret(),
        "seed": Random(f"{seed}/{arrival.entry}").getrandbits(31),
        "status": "active",
        "tasks_done": [],
        "page": 0,
        "started_at": now,
        "seen_at": now,
    }
