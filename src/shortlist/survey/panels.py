"""Where respondents come from: how each kind of panel signs the links into a survey, and wants those out of it signed.

docs/tasks/panels.md says which of each provider's own pages a preset follows.
"""

import hmac
import os
import re
from base64 import urlsafe_b64encode
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Annotated, ClassVar, Literal
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import jwt
from pydantic import AfterValidator, Field

from shortlist.runtime.errors import ShortlistError
from shortlist.study.sections import Label, Section
from shortlist.survey.store.records import Respondent

# Not a key of the study file, because every export holds a copy of that.
KEY_VARIABLE = "SHORTLIST_PANEL_KEY"
# The panel's clock and this machine's may differ by this much.
_CLOCK_SKEW_SECONDS = 30


def _web_address(address: str) -> str:
    if not re.fullmatch(r"https?://[^\s/?#{}\\]+([/?#]\S*)?", address):
        raise ValueError("this is not a web address. Start with https:// and a fixed host, and use no spaces.")
    return address


Address = Annotated[str, AfterValidator(_web_address)]


class PanelUnreachableError(ShortlistError):
    """The link may be good, but that cannot be checked just now."""


@dataclass(frozen=True)
class Link:
    """The link by which someone came. `address` is the study's own, so a link signed for another site fails."""

    address: str
    query: str

    @cached_property
    def parameters(self) -> dict[str, str]:
        """Of two with one name, the first counts."""
        return {name: value.strip() for name, value in reversed(parse_qsl(self.query, keep_blank_values=True))}


class Provider(Section):
    """`[survey.panel]`. This base stands for a study without it, which takes ids on trust."""

    provider: str = ""

    # A preset's link parameters, each with the panel's placeholder for it. The first carries the panel id.
    parameters: ClassVar[dict[str, str]] = {}
    redirects: ClassVar[dict[str, str]] = {}
    # Those of the parameters that must be whole numbers.
    numbers: ClassVar[tuple[str, ...]] = ()

    @property
    def signs_entry(self) -> bool:
        return False

    def shared_key(self) -> str | None:
        """The key that the panel gave the researcher, if the scheme has one."""
        return None

    def vouches_for(self, link: Link, panel_id: str, key: str) -> bool:
        """Whether the link's signature is good."""
        return False

    def signed(self, address: str, person: Respondent, key: str) -> str:
        """The end link with the proof that it came from this survey."""
        return address


class OwnList(Provider):
    """People from the researcher's own list, each with a link that `shortlist links` made."""

    provider: Literal["list"]

    @property
    def signs_entry(self) -> bool:
        return True

    def vouches_for(self, link: Link, panel_id: str, key: str) -> bool:
        return are_same(link.parameters.get("key", ""), code_for(f"link/{panel_id}", key))

    @staticmethod
    def link_for(address: str, parameter: str, panel_id: str, key: str) -> str:
        parameters = {parameter: panel_id, "key": code_for(f"link/{panel_id}", key)}
        return f"{address}?{urlencode(parameters, quote_via=quote)}"


class Signed(Provider):
    """A panel that ends each link with an HMAC of all that stands before it."""

    provider: Literal["signed"]
    entry_signature: Label = Field("hash", min_length=1)
    end_signature: Label = Field("hash", min_length=1)
    algorithm: Literal["sha256", "sha1", "sha512"] = "sha256"
    encoding: Literal["hex", "base64url"] = "hex"
    covers: Literal["address", "path"] = "address"
    covers_ampersand: bool = False

    @property
    def signs_entry(self) -> bool:
        return True

    def shared_key(self) -> str:
        return _key_from_environment(r".+", "the key that the panel gave you")

    def _with_signature(self, address: str, name: str, key: str) -> str:
        joined = address + ("&" if "?" in address else "?")
        text = joined if self.covers_ampersand else address
        if self.covers == "path":
            text = re.sub(r"^https?://[^/?]*", "", text)
        digest = hmac.digest(key.encode(), text.encode(), self.algorithm)
        signature = digest.hex() if self.encoding == "hex" else urlsafe_b64encode(digest).decode().rstrip("=")
        return f"{joined}{name}={signature}"

    def vouches_for(self, link: Link, panel_id: str, key: str) -> bool:
        unsigned = f"{link.address}?{link.query.rpartition('&')[0]}"
        return are_same(f"{link.address}?{link.query}", self._with_signature(unsigned, self.entry_signature, key))

    def signed(self, address: str, person: Respondent, key: str) -> str:
        address, mark, fragment = address.partition("#")
        return self._with_signature(address, self.end_signature, key) + mark + fragment


class Cint(Signed):
    provider: Literal["cint"]  # type: ignore[assignment]
    entry_signature: Label = Field("oenc", min_length=1)
    end_signature: Label = Field("ienc", min_length=1)
    algorithm: Literal["sha1"] = "sha1"
    encoding: Literal["base64url"] = "base64url"
    covers: Literal["address"] = "address"
    covers_ampersand: Literal[True] = True

    parameters: ClassVar = {"RID": "[%RID%]"}
    redirects: ClassVar = {
        ending: f"https://www.samplicio.us/router/ClientCallBack.aspx?RIS={status}&RID={{panel_id}}"
        for ending, status in {"complete": 10, "screened_out": 20, "poor_quality": 30, "over_quota": 40}.items()
    }


class Dynata(Provider):
    """Start links are not signed. A completion carries `med`, a number that only the key's holder can work out."""

    provider: Literal["dynata"]

    parameters: ClassVar = {
        "psid": "<#IdParameter[Value]>",
        "pid": "<#DubKnowledge[1500/Entity id]>",
        "k2": "<#Project[Secure Key 2]>",
    }
    numbers: ClassVar = ("pid", "k2")
    redirects: ClassVar = {
        ending: f"https://api.dynata.com/respondent/exit?rst={status}&psid={{panel_id}}"
        for ending, status in {"complete": 1, "screened_out": 2, "poor_quality": "2&qflag=3", "over_quota": 3}.items()
    }

    def shared_key(self) -> str:
        return _key_from_environment(r"[0-9]+", "the number that Dynata calls security key 1")

    def signed(self, address: str, person: Respondent, key: str) -> str:
        # Someone who started before the study named this panel has no numbers.
        if person.status != "complete" or not all(person.parameters.get(name, "").isdecimal() for name in self.numbers):
            return address
        med = int(key) * int(person.parameters["pid"]) - int(person.parameters["k2"])
        return f"{address}{'&' if '?' in address else '?'}med={med}"


class Prolific(Provider):
    """With `secure_url`, each link carries a short-lived token that Prolific signed with a key that it publishes."""

    provider: Literal["prolific"]
    secure_url: bool = True
    study_id: Label | None = None
    keys_url: Address = "https://api.prolific.com/.well-known/study/jwks.json"

    parameters: ClassVar = {name: f"{{{{%{name}%}}}}" for name in ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")}

    @property
    def signs_entry(self) -> bool:
        return self.secure_url

    def vouches_for(self, link: Link, panel_id: str, key: str) -> bool:
        token = link.parameters.get("prolific_token", "")
        try:
            public_key = _published_keys(self.keys_url).get_signing_key_from_jwt(token)
            checks: jwt.types.Options = {"require": ["exp", "aud"], "verify_aud": False}
            claims = jwt.decode(token, public_key, ["RS256"], checks, leeway=_CLOCK_SKEW_SECONDS)
        except jwt.PyJWKClientConnectionError as error:
            raise PanelUnreachableError(f"Prolific's keys cannot be fetched: {error}") from None
        except jwt.PyJWTError:
            return False
        audiences = claims["aud"] if isinstance(claims["aud"], list) else [claims["aud"]]
        stated = claims.get("prolific", {})
        return (
            _host(link.address) in map(_host, audiences)
            and all(stated.get(name) == link.parameters.get(name) for name in self.parameters)
            and self.study_id in (None, stated.get("STUDY_ID"))
        )


AnyProvider = Annotated[OwnList | Signed | Cint | Dynata | Prolific, Field(discriminator="provider")]


def code_for(text: str, key: str) -> str:
    """128 bits that nobody can work out without the key. Mail programs leave hexadecimal digits alone."""
    return hmac.digest(key.encode(), text.encode(), "sha256")[:16].hex()


def are_same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(), secret.encode())


def _key_from_environment(pattern: str, meaning: str) -> str:
    if not re.fullmatch(pattern, key := os.environ.get(KEY_VARIABLE, "").strip()):
        raise ShortlistError(f"This study's panel signs its links. Set the variable {KEY_VARIABLE} to {meaning}.")
    return key


def _host(address: str) -> str | None:
    return urlsplit(address if "//" in address else f"//{address}").hostname


@cache
def _published_keys(address: str) -> jwt.PyJWKClient:
    """Prolific asks for a refresh at least daily. The timeout is under the browser's, which then tries again."""
    return jwt.PyJWKClient(address, lifespan=12 * 3600, timeout=10)
