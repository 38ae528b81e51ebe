"""The links by which people come and go: who a link stands for, and where they are sent at the end."""

import re
from dataclasses import dataclass
from urllib.parse import quote

from shortlist.runtime.errors import ShortlistError
from shortlist.runtime.files import escape_id
from shortlist.survey.panels import Link, are_same
from shortlist.survey.settings import BLANK, Settings
from shortlist.survey.store.records import Respondent

LONGEST_VALUE = 200

# The ways in which panels and mail merges mark a blank. `%DE` and the like decode to the replacement character.
_MARKED_BLANK = re.compile(r".*[{}\[\]<>\ufffd].*|%.*|.*%|([#$@^~!]).*\1|\*\|.*|__[A-Z_]+__|\$[A-Z_]+")
# What stands for an id in instructions, or what a program writes for a missing one. Punctuation is left out.
_NAMED_BLANK = re.compile(
    r"(your|insert)?(panel|panell?ist|respondent|resp|participant|member|user|session|transaction|unique|prolific)?"
    r"(p|r|u|ps)?id(here)?|x{3,}|null|undefined|none|nan"
)


class LinkError(ShortlistError):
    """A link that lets nobody in. The dashboard counts these by message, so a message never quotes the link."""


class InUseError(LinkError):
    """Another browser is at work under this id."""


class UsedUpError(LinkError):
    """This id came to its end in another browser."""


@dataclass(frozen=True)
class Arrival:
    """Someone at the link. `browser` is a random name that only their browser knows.

    `is_proven` says that the link itself shows them to be this person, and `is_forged` that it should and does not.
    """

    panel_id: str | None
    browser: str
    language: str
    parameters: dict[str, str]
    preview: bool
    condition: str | None
    is_proven: bool
    is_forged: bool

    @property
    def entry(self) -> str:
        """What makes two arrivals one respondent."""
        if self.preview:
            return f"preview:{self.browser}"
        return f"panel:{self.panel_id}" if self.panel_id else f"visit:{self.browser}"


def id_fault(panel_id: str, parameter: str) -> str | None:
    """Why this cannot be a panel id, if it cannot."""
    letters = re.sub(r"[\W_]", "", panel_id).casefold()
    if _MARKED_BLANK.fullmatch(panel_id) or _NAMED_BLANK.fullmatch(letters) or panel_id == parameter:
        return "is a placeholder that was not filled in"
    if len(panel_id) > LONGEST_VALUE or not panel_id.isprintable():
        return "is too long, or holds a control character"
    return "would run as a formula in a spreadsheet" if escape_id(panel_id) != panel_id else None


@dataclass(frozen=True)
class Links:
    """`key` signs the panel's links."""

    settings: Settings
    preview_secret: str
    key: str

    def arrival(self, query: str, browser: str, language: str) -> Arrival:
        settings, link = self.settings, Link(self.settings.address or "", query)
        given, panel = link.parameters, settings.panel
        if (preview := "preview" in given) and not are_same(given["preview"], self.preview_secret):
            raise LinkError("The preview link is not this study's.")
        if (condition := given.get("condition") if preview else None) not in (None, *settings.conditions):
            raise LinkError("The preview names a condition that the study lacks.")
        panel_id = given.get(settings.id_parameter) or None
        kept = {name: given.get(name, "") for name in settings.kept_parameters}
        if panel_id and (fault := id_fault(panel_id, settings.id_parameter)):
            raise LinkError(f"The link's {settings.id_parameter} {fault}.")
        if not panel_id and settings.needs_panel_id and not preview:
            raise LinkError(f"The link has no {settings.id_parameter}.")
        is_from_panel = panel_id is not None and not preview
        for name, value in kept.items():
            if len(value) > LONGEST_VALUE:
                raise LinkError(f"The link's {name} is too long.")
            if is_from_panel and name in panel.numbers and not value.isdecimal():
                raise LinkError(f"The link's {name} is missing, or is not a number.")
        is_checked = is_from_panel and panel.signs_entry
        is_proven = panel.vouches_for(link, panel_id or "", self.key) if is_checked else settings.any_device
        return Arrival(panel_id, browser, language, kept, preview, condition, is_proven, is_checked and not is_proven)

    def redirect(self, person: Respondent) -> str | None:
        """Only a real panel member's is signed. Otherwise a preview could make a completion link for any id."""
        if not (
            template := self.settings.endings.get("screened_out" if person.status == "declined" else person.status)
        ):
            return None
        values = person.parameters | {"respondent": str(person.id), "panel_id": person.panel_id or ""}
        address = BLANK.sub(lambda blank: quote(values.get(blank[1], ""), safe="*"), template)
        if person.preview or not person.panel_id:
            return address
        return self.settings.panel.signed(address, person, self.key)
