"""What respondents read, in each language."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field


def by_language(raw: Any) -> Any:
    return {"": str(raw)} if isinstance(raw, str | int | float) else raw


# Written as "one text for all" or as { en = "...", de = "..." }.
Text = Annotated[dict[str, str], BeforeValidator(by_language), Field(min_length=1)]


def in_language(text: Text | None, language: str, default: str = "") -> str:
    """The text in this language; failing that in its parent (`de` for `de-CH`), or else the first one given."""
    if not text:
        return default
    return text.get(language) or text.get(language.partition("-")[0]) or next(iter(text.values()))


def number_text(number: float, display: Text | None, language: str, pattern: str = "#,##0.######") -> str:
    """A number as the language writes it, in place of the `{}` in `display`."""
    from babel import localedata, numbers

    locale = next(name for name in (language.replace("-", "_"), language[:2], "en") if localedata.exists(name))
    return in_language(display, language, "{}").replace("{}", numbers.format_decimal(number, pattern, locale=locale))
