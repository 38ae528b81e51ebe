"""`shortlist demo`: the analysis of a simulated GPS study."""

from pathlib import Path

from shortlist.data.frames import long_table
from shortlist.jobs.analyze import write_run
from shortlist.models.base import Model
from shortlist.models.evaluation import Evaluation
from shortlist.runtime.files import new_folder, write_table
from shortlist.study.file import read_study
from shortlist.synthetic.panels import synthesize

_STUDY = Path(__file__).parents[1] / "study" / "templates" / "gps" / "study.toml"
_PEOPLE = {"doc": 0.7, "screened": 0.1, "additive": 0.2}


def demo(out: Path, model: Model, overwrite: bool = False) -> dict[str, Evaluation]:
    """Write a run, with the simulated answers and the true rules in it."""
    with new_folder(out, overwrite, "run") as run:
        attributes = read_study(_STUDY).category().attributes
        simulation = synthesize(_PEOPLE, attributes=attributes, seed=model.seed)
        write_table(long_table(simulation.panel), run / "simulated_answers.csv")
        write_table(simulation.people.table(), run / "simulated_truth.csv")
        return write_run(run, model, {"": simulation.panel}, "Handheld GPS: a simulated study", simulated=True)
