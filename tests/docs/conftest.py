"""The small study that the examples take for granted."""

import pytest

import shortlist as sl
from shortlist.data.frames import long_table
from shortlist.jobs.analyze import analyze
from shortlist.models.bayes.mcmc import Sampled

STUDY = """
[attributes]
brand = ["Sony", "Canon", "Nikon"]
zoom = ["low", "high"]
wifi = ["no", "yes"]
display = ["mono", "color"]
price = [129, 199, 299]
"""
HEADER = "product,brand,zoom,wifi,display,price\n"
OURS = "Ours,Sony,low,no,color,199\n"
RIVALS = "Rival,Canon,high,yes,mono,229\nModel 3,Nikon,low,yes,color,129\n"
FILES = {
    "study.toml": STUDY,
    "ours.csv": HEADER + OURS,
    "rivals.csv": HEADER + RIVALS,
    "products.csv": HEADER + OURS + RIVALS,
    "costs.csv": "attribute,level,cost\nzoom,high,30\nwifi,yes,10\n",
    "purchases.csv": "respondent,product\n1,Ours\n2,Rival\n",
}


@pytest.fixture(scope="module")
def short_chains():
    """Examples are run to show that they work. Other tests show that the samplers converge."""
    check = Sampled.__post_init__

    def shorten(model):
        check(model)
        for name in ("warmup", "sweeps", "max_sweeps"):
            object.__setattr__(model, name, min(getattr(model, name), 12))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Sampled, "__post_init__", shorten)
        yield


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, short_chains):
    folder = tmp_path_factory.mktemp("inputs")
    for name, text in FILES.items():
        (folder / name).write_text(text)

    study = {"respondents": 24, "attributes": sl.read_study(folder / "study.toml").category().attributes}
    answers = long_table(sl.synthesize("mixed", **study, answers=16, holdout=8).panel)
    people = answers["respondent"].astype(int)
    answers["region"] = (people % 2).map({0: "north", 1: "south"})
    answers["format"] = (people > 12).map({False: "evaluate-all", True: "text-only"})
    answers.to_csv(folder / "answers.csv", index=False)
    answers.to_csv(folder / "responses.csv", index=False)
    choices = sl.synthesize("mixed", **study, answers=10, holdout=4, alternatives=3).panel
    long_table(choices).to_csv(folder / "choices.csv", index=False)
    analyze([folder / "answers.csv"], folder / "run", sl.DOCMP(), sl.ReadOptions(keep=("region",)), announce=print)
    return folder
