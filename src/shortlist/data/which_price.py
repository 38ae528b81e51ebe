"""Which attribute is the price."""

import re
from collections.abc import Sequence

from shortlist.data.attributes import Attribute
from shortlist.data.pricing import PRICE
from shortlist.data.quantities import is_other_measure, names_currency, parse_quantities
from shortlist.runtime.text import fold

# In English the last noun says what a thing is: a `monthly fee` is paid, and `premium channels` are not.
_PAID = re.compile(
    r"\b(cost|fee|fare|rent|premium|toll|tariff|tuition|payment|msrp|rrp|(service|delivery|monthly) charge)s?"
    r"( (day|daily|(week|month|year|night|hour)(ly)?|annual|total|amount|level|cents))*$"
    r"|(preis|prijs|kosten|gebühr|miete)(e|en)?\b|\b(prix|precio|prezzo|pre[cç]o|tarifa?|co[uû]t|cost[eo])\b"
)
_QUALIFIER = re.compile(r" (per|in|of|for|to)\b.*")
# Money that a person gets, or is covered for.
_NOT_PAID = re.compile(
    r"\b(salary|wage|income|pay|earning|bonus|reward|prize|gain|payoff|win|saving|discount|rebate|refund|cash(back)?"
    r"|voucher|coupon|gift|credit|incentive|subsidy|grant|compensation|benefit|allowance|limit|cover(age)?|loan|value"
    r"|lohn|gehalt|rabatt)s?\b"
)


def may_be_price(attribute: Attribute) -> bool:
    """Whether a study built it, its name has "price", or it is a number whose name or currency says that it is paid."""
    if attribute.formula or PRICE in fold(attribute.name):
        return True
    if attribute.kind != "numeric":
        return False
    words = re.findall(r"[^\W\d_]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])|\(.*\)", " ", attribute.name)))
    name = _QUALIFIER.sub("", " ".join(word for word in words if not names_currency(word)))
    (unit,) = parse_quantities(attribute.levels[-1:], ".").units
    if _PAID.search(name):
        return not is_other_measure(unit)
    return names_currency(unit) and not _NOT_PAID.search(name)


def the_price(attributes: Sequence[Attribute]) -> Attribute | None:
    """The one that is built or called price, or else the only one with "price" in its name, or the only candidate."""
    candidates = list(filter(may_be_price, attributes))
    named = [own for own in candidates if PRICE in fold(own.name)]
    called = [own for own in named if fold(own.name) == PRICE]
    best = [own for own in candidates if own.formula] or called or named or candidates
    return best[0] if len(best) == 1 else None
