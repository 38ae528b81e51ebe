"""The prize draw, which makes honest answers pay: the winner gets a product that they considered or chose."""

from collections import defaultdict
from random import Random

import pandas as pd

from shortlist.runtime.errors import ShortlistError
from shortlist.study.sections import refusal
from shortlist.survey.answers import AnsweredPage, read_pages, read_respondents
from shortlist.survey.script import Script
from shortlist.survey.settings import Prize
from shortlist.survey.store.database import Database
from shortlist.survey.store.records import Json
from shortlist.survey.tasks import TASK_TYPES
from shortlist.survey.tasks.base import ProductTask


def draw_winners(script: Script, database: Database, seed: int) -> pd.DataFrame:
    """All who completed have the same chance, provided that they considered or chose anything.

    One of the winner's tasks is drawn, and then one of the products that they wanted in it.
    """
    if not (prize := script.settings.prize):
        raise refusal(
            script.study.path, "survey.prize", 'there is no prize. Add one with type = "product" or "voucher".'
        )
    people = read_respondents(database, preview=False).query("status == 'complete'").set_index("respondent")
    random, winners = Random(seed), []
    for person in random.sample(people.index.tolist(), len(people)):
        if wanted := _wanted(next(read_pages(database, [person])), prize):
            page, product = random.choice(random.choice(list(wanted.values())))
            winner = {"respondent": person, "panel_id": people["panel_id"][person], "page": page.task}
            winners.append(winner | _award(script, prize, page.shown, product))
        if len(winners) == prize.winners:
            return pd.DataFrame(winners)
    raise ShortlistError(
        f"The prize has {prize.winners} winner(s), but only {len(winners)} people have completed the survey and "
        "considered or chosen a product. Wait for more, or lower `winners`."
    )


def _wanted(pages: list[AnsweredPage], prize: Prize) -> dict[str, list[tuple[AnsweredPage, Json]]]:
    wanted = defaultdict(list)
    for page in pages:
        if issubclass(task := TASK_TYPES[page.type], ProductTask) and (page.task in prize.pages or not prize.pages):
            for product in task.wanted(page.shown, page.answer):
                wanted[page.task].append((page, product))
    return wanted


def _award(script: Script, prize: Prize, shown: Json, product: Json) -> Json:
    levels = dict(zip(shown["attributes"], product["levels"], strict=True))
    if (price := product["price"]) is None:
        attributes = {attribute.name: attribute for attribute in script.study.category(shown["category"]).attributes}
        price = attributes[prize.price_attribute].cell(levels[prize.price_attribute])
    if prize.value is None:
        money = {"voucher": round(prize.share * price, 2)}
    else:
        money = {"cash": round(max(prize.value - price, 0), 2)}
    description = "; ".join(f"{attribute}: {level}" for attribute, level in levels.items())
    return {"product": product["id"], "price": price} | money | {"description": description}
