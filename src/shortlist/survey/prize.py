"""The prize draw, which makes honest answers pay: the winner gets a product that they considered or chose."""

import time
from collections import defaultdict
from functools import partial
from random import Random

import pandas as pd
from sqlalchemy import Connection, select

from shortlist.runtime.errors import ShortlistError
from shortlist.runtime.files import with_ids
from shortlist.study.sections import refusal
from shortlist.survey.answers import AnsweredPage, read_pages, read_respondents, utc_text
from shortlist.survey.script import Script
from shortlist.survey.settings import Prize
from shortlist.survey.store.database import Database, lock_study
from shortlist.survey.store.records import Json, keep, recall
from shortlist.survey.store.tables import kept
from shortlist.survey.tasks import TASK_TYPES
from shortlist.survey.tasks.base import ProductTask


def draw_winners(script: Script, database: Database, seed: int) -> pd.DataFrame:
    """All who completed have the same chance, provided that they considered or chose anything.

    One of the winner's tasks is drawn, and then one of the products that they wanted in it. Only products within
    the prize's value are drawn, and a winner who wanted none of those gets the value in cash. The draw is recorded.
    """
    if not (prize := script.settings.prize):
        raise refusal(
            script.study.path, "survey.prize", 'there is no prize. Add one with type = "product" or "voucher".'
        )
    people = read_respondents(database, preview=False).query("status == 'complete'").set_index("respondent")
    panel_ids = people["panel_id"].astype(object).where(people["panel_id"].notna(), None)
    random, winners = Random(seed), []
    for person in random.sample(people.index.tolist(), len(people)):
        if wanted := _wanted(script, prize, next(read_pages(database, [person]))):
            winners.append({"respondent": person, "panel_id": panel_ids[person]} | _award(prize, wanted, random))
        if len(winners) == prize.winners:
            draw = {"seed": seed, "completed": len(people), "winners": winners}
            return _table([database.write(partial(_record, draw=draw))])
    raise ShortlistError(
        f"The prize has {prize.winners} winner(s), but only {len(winners)} people have completed the survey and "
        "considered or chosen a product. Wait for more, or lower `winners`."
    )


def recorded_draws(database: Database) -> pd.DataFrame:
    """A row for each winner of every draw that has been made."""
    return _table(
        [draw for (draws,) in database.read(select(kept.c.value).where(kept.c.name == "draws")) for draw in draws]
    )


def _record(connection: Connection, draw: Json) -> Json:
    """To repeat a draw with the same outcome is to look at it again."""
    lock_study(connection)
    draws: list[Json] = recall(connection, "draws") or []
    if same := [earlier for earlier in draws if draw.items() <= earlier.items()]:
        return same[0]
    draw = {"draw": len(draws) + 1, "drawn": utc_text(time.time())} | draw
    keep(connection, "draws", [*draws, draw])
    return draw


def _table(draws: list[Json]) -> pd.DataFrame:
    about = ("draw", "drawn", "seed", "completed")
    rows = [winner | {key: draw[key] for key in about} for draw in draws for winner in draw["winners"]]
    return with_ids(pd.DataFrame(rows), "panel_id")


def _wanted(script: Script, prize: Prize, pages: list[AnsweredPage]) -> list[Json]:
    """Each product that the person may win, as the winners' table shows it."""
    wanted = []
    for page in pages:
        if issubclass(task := TASK_TYPES[page.type], ProductTask) and prize.counts(page.task):
            for product in task.wanted(page.shown, page.answer):
                levels = dict(zip(page.shown["attributes"], product["levels"], strict=True))
                price = prize.price_of(script.study.category(page.shown["category"]), product)
                description = "; ".join(f"{attribute}: {level}" for attribute, level in levels.items())
                wanted.append({"page": page.task, "product": product["id"], "price": price, "description": description})
    return wanted


def _award(prize: Prize, wanted: list[Json], random: Random) -> Json:
    by_page = defaultdict(list)
    for product in wanted:
        if prize.value is None or product["price"] <= prize.value:
            by_page[product["page"]].append(product)
    nothing: Json = {
        "page": None,
        "product": None,
        "price": 0.0,
        "description": "No wanted product is within the value",
    }
    won = dict(random.choice(random.choice(list(by_page.values()))) if by_page else nothing)
    description = {"description": won.pop("description")}
    if prize.value is None:
        return won | {"voucher": round(prize.share * won["price"], 2)} | description
    return won | {"cash": round(prize.value - won["price"], 2)} | description
