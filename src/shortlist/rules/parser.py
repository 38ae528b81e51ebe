"""From text to rules and lexicographic orders. docs/reference/rules.md gives the grammar."""

from collections.abc import Callable, Sequence
from itertools import chain, combinations, product
from math import comb, prod

from shortlist.data.attributes import Attribute
from shortlist.rules.orders import AspectOrder, AttributeOrder, Order
from shortlist.rules.scanner import CLOSE, COMMA, OPEN, Scanner, keyword, token
from shortlist.rules.screens import EVERYTHING, NOTHING, AnyOf, AtLeast, Condition, Pattern, Rule
from shortlist.runtime.documenting import documented
from shortlist.runtime.errors import ShortlistError

MOST_DEPTH = 50
# Multiplying out brackets can grow a rule exponentially. This bounds the conditions written in doing so.
MOST_EXPANDED = 1_000_000

_AND, _OR, _OF = keyword("AND"), keyword("OR"), keyword("OF")
_PREFIX = token(r"(?:(NOT)(?=[\s(\"“])|AT\s++LEAST\s++(\d{1,9})\b|(EVERYTHING|NOTHING)\b)(?!\s*+[=<>!≠≤≥])")
_THEN = token(">")


def parse_rule(text: str, attributes: Sequence[Attribute] | None = None) -> Rule:
    """Read a screening rule.

    Parameters
    ----------
    text
        Conditions joined by AND, OR and NOT, with brackets.
    attributes
        If given, names and levels are checked against these, and may be typed in another case.

    Returns
    -------
    AnyOf or AtLeast
        The rule with its brackets multiplied out. `.matches(profiles)` applies it.

    Examples
    --------
    >>> print(sl.parse_rule("wifi = yes AND (brand = Arno OR price <= 199)"))
    (wifi = yes AND brand = Arno) OR (wifi = yes AND price <= 199)
    """
    scanner = Scanner(text, attributes)
    rule = _RuleReader(scanner).disjunction(False, 0)
    scanner.finish("AND, OR or the end")
    return rule


@documented(parse_rule)
def parse_order(text: str, attributes: Sequence[Attribute] | None = None) -> Order:
    """Read a lexicographic order.

    Parameters
    ----------
    text
        Attributes, as in `price > ram`, or aspects, as in `(brand = Canon) > (price <= 299)`.

    Returns
    -------
    AttributeOrder or AspectOrder
        The order. `.standing(profiles)` applies it.

    Examples
    --------
    >>> print(sl.parse_order("price>zoom"))
    price > zoom
    """
    scanner = Scanner(text, attributes)
    order: Order
    if scanner.text.startswith("("):
        aspects: list[Condition] = []
        while not aspects or scanner.take(_THEN):
            scanner.expect(OPEN, "an aspect in brackets")
            aspects.append(scanner.condition())
            scanner.expect(CLOSE, "a closing bracket")
        order = AspectOrder(tuple(aspects))
    else:
        names = [scanner.name()]
        while scanner.take(_THEN):
            names.append(scanner.name())
        order = AttributeOrder(tuple(names))
    scanner.finish("> or the end")
    return order


class _RuleReader:
    """Recursive descent. A NOT is carried down to the conditions by De Morgan's laws."""

    def __init__(self, scanner: Scanner) -> None:
        self.scanner = scanner
        self.expanded = 0

    def disjunction(self, negated: bool, depth: int) -> Rule:
        parts = [self._conjunction(negated, depth)]
        while self.scanner.take(_OR):
            parts.append(self._conjunction(negated, depth))
        return self._join(parts, self._all if negated else self._any)

    def _conjunction(self, negated: bool, depth: int) -> Rule:
        parts = [self._term(negated, depth)]
        while self.scanner.take(_AND):
            parts.append(self._term(negated, depth))
        return self._join(parts, self._any if negated else self._all)

    def _term(self, negated: bool, depth: int) -> Rule:
        if depth > MOST_DEPTH:
            raise ShortlistError(f"The rule nests more than {MOST_DEPTH} deep. Remove some brackets.")
        if self.scanner.take(OPEN):
            inner = self.disjunction(negated, depth + 1)
            self.scanner.expect(CLOSE, "AND, OR or a closing bracket")
            return inner
        if not (prefix := self.scanner.take(_PREFIX)):
            condition = self.scanner.condition()
            return AnyOf((Pattern((condition.negated() if negated else condition,)),))
        negation, count, constant = prefix.groups()
        if negation:
            return self._term(not negated, depth + 1)
        if constant:
            return EVERYTHING if (constant[0] in "eE") != negated else NOTHING
        return self._at_least(int(count), negated, depth + 1)

    def _at_least(self, count: int, negated: bool, depth: int) -> Rule:
        self.scanner.expect(_OF, "OF")
        self.scanner.expect(OPEN, "a list of conditions in brackets")
        parts: list[AnyOf] = []
        while not self.scanner.take(CLOSE):
            if parts:
                self.scanner.expect(COMMA, "a comma or a closing bracket")
            parts.append(self._multiplied_out(self.disjunction(negated, depth)))
        if negated:
            count = max(len(parts) - count + 1, 0)
        if all(len(part.patterns) == len(part.conditions) == 1 for part in parts):
            return AtLeast(count, tuple(part.conditions[0] for part in parts))
        return self._subsets(count, parts)

    def _join(self, parts: list[Rule], combine: Callable[[Sequence[AnyOf]], AnyOf]) -> Rule:
        return parts[0] if len(parts) == 1 else combine([self._multiplied_out(part) for part in parts])

    def _multiplied_out(self, rule: Rule) -> AnyOf:
        if isinstance(rule, AnyOf):
            return rule
        return self._subsets(rule.count, [AnyOf((Pattern((condition,)),)) for condition in rule.conditions])

    def _subsets(self, count: int, parts: list[AnyOf]) -> AnyOf:
        if count > len(parts):
            return NOTHING
        self._spend(comb(len(parts), count) * count)
        return self._any([self._all(subset) for subset in combinations(parts, count)])

    def _any(self, parts: Sequence[AnyOf]) -> AnyOf:
        return AnyOf(tuple(chain.from_iterable(part.patterns for part in parts)))

    def _all(self, parts: Sequence[AnyOf]) -> AnyOf:
        choices = [[pattern.conditions for pattern in part.patterns] for part in parts]
        self._spend(prod(map(len, choices)) * sum(max([1, *map(len, choice)]) for choice in choices))
        return AnyOf(tuple(Pattern(tuple(chain.from_iterable(picked))) for picked in product(*choices)))

    def _spend(self, conditions: int) -> None:
        self.expanded += conditions
        if self.expanded > MOST_EXPANDED:
            raise ShortlistError(
                f"Multiplied out, the rule has more than {MOST_EXPANDED:,} conditions. "
                "Write alternatives on one attribute as IN {...}, or use AT LEAST on its own."
            )
