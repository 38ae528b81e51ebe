"""Field a study."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from shortlist.runtime.extras import require_extra
from shortlist.study.file import read_study

if TYPE_CHECKING:
    from shortlist.survey.readiness import Readiness
    from shortlist.survey.server import Server


@contextmanager
def serve_study(
    study: str | Path, *, database: str | Path | None = None, host: str = "127.0.0.1", port: int = 8000, seed: int = 0
) -> Iterator["Server"]:
    """Serve the survey while the block runs. The answers go to `database`: a file, or a PostgreSQL URL.

    By default that is a file beside the study. Port 0 takes any free port.
    """
    require_extra("survey")
    from shortlist.survey.script import Script
    from shortlist.survey.server import serving
    from shortlist.survey.store.location import database_url

    with serving(Script(read_study(study)), database_url(Path(study), database), host, port, seed) as server:
        yield server


def check_survey(study: str | Path, *, database: str | Path | None = None) -> "Readiness":
    """Refuse whatever `serve_study` would refuse in this file, but serve and store nothing. The survey may be live."""
    require_extra("survey")
    from shortlist.survey.readiness import rehearse
    from shortlist.survey.script import Script
    from shortlist.survey.store.location import database_url

    return rehearse(Script(read_study(study)), database_url(Path(study), database))
