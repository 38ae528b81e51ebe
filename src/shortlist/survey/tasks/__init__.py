"""One module per task. Each says what it shows, accepts and exports, and can play itself.

`static/tasks` holds the script that draws each one.
"""

from typing import Annotated, get_args

from pydantic import Field

from shortlist.survey.tasks.base import Task
from shortlist.survey.tasks.board import Board
from shortlist.survey.tasks.choice import Choice
from shortlist.survey.tasks.consideration import Consideration
from shortlist.survey.tasks.distractor import Distractor
from shortlist.survey.tasks.questions import Questions
from shortlist.survey.tasks.ranking import Ranking
from shortlist.survey.tasks.reading import Consent, Features, Instructions

_Tasks = Consent | Instructions | Features | Questions | Consideration | Ranking | Distractor | Choice | Board

AnyTask = Annotated[_Tasks, Field(discriminator="type")]
TASK_TYPES: dict[str, type[Task]] = {task.model_fields["type"].default: task for task in get_args(_Tasks)}
