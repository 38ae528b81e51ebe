"""How names and labels are written inside a rule."""

import json


def quote(label: str) -> str:
    """The label as it stands if that is unambiguous, else in double quotes."""
    return label if label.replace(" ", "").isalnum() else json.dumps(label, ensure_ascii=False)
