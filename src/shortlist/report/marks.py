"""The SVG elements that charts are made of. Words are escaped here, and attributes are never users' text."""

from markupsafe import escape


def line_mark(x1: str, y1: float, x2: str, y2: float, colour: str, width: float) -> str:
    return element("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=colour, stroke_width=width)


def text_mark(words: object, x: str | float, y: float, **style: object) -> str:
    # XML has no way to write most control characters.
    printable = "".join(character if character.isprintable() else " " for character in str(words))
    return element("text", [str(escape(printable))], x=x, y=y, **style)


def element(tag: str, children: list[str] | None = None, **attributes: object) -> str:
    written = " ".join(f'{name.replace("_", "-")}="{value}"' for name, value in attributes.items())
    return f"<{tag} {written}>{''.join(children or ())}</{tag}>"
