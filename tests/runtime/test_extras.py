import importlib.metadata
import json
import re
from types import SimpleNamespace

import pytest

from shortlist.runtime import extras
from shortlist.runtime.errors import ShortlistError


@pytest.mark.parametrize(
    ("origin", "command"),
    [
        ({"url": "file:///code", "dir_info": {"editable": True}}, '--editable "shortlist[survey] @ file:///code"'),
        ({"url": "file:///code", "vcs_info": {"vcs": "git", "commit_id": "abc"}}, '@ git+file://localhost/code@abc"'),
        ({"url": "file:///s.whl", "archive_info": {}}, 'pip install "shortlist[survey] @ file:///s.whl"'),
        ({}, 'pip install ".[survey]"'),
    ],
)
def test_a_missing_extra_names_the_command_for_this_copy(monkeypatch, origin, command):
    monkeypatch.setattr(extras, "find_spec", lambda name: name != "fastapi")
    installed = SimpleNamespace(read_text=lambda _: json.dumps(origin))
    monkeypatch.setattr(importlib.metadata, "distribution", lambda _: installed)
    extras.require_extra("cluster")
    with pytest.raises(ShortlistError, match=re.escape(command)):
        extras.require_extra("survey")
