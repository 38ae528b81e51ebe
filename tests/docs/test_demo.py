"""What the README shows of the demo is what the demo gives."""

import re

import pandas as pd
import pytest
from manual import ROOT, tokens

import shortlist as sl
from shortlist.cli.main import app

PERCENTAGE = r"(\d+)%"
# Another processor sends the sampler down another path.
POINTS = 3


def test_the_readme_quotes_a_real_run(tmp_path, capsys):
    app(["demo", "--out", str(tmp_path)], standalone_mode=False)
    printed = " ".join(capsys.readouterr().out.split())
    rules = pd.read_csv(tmp_path / "rules.csv", index_col="respondent")["rule"]
    truth = pd.read_csv(tmp_path / "simulated_truth.csv", index_col="respondent")
    readme = ROOT / "README.md"
    shown = next(block.content for block in tokens(readme) if block.info == "text")
    first, *findings = filter(None, shown.splitlines())

    respondent, rule = re.fullmatch(r"Respondent (\d+): (.*)", first).groups()
    assert sl.parse_rule(rule) == sl.parse_rule(rules[int(respondent)])
    assert findings
    for sentence in findings:
        found = re.search(re.sub(PERCENTAGE, lambda _: PERCENTAGE, re.escape(sentence)), printed)
        assert found, sentence
        quoted = list(map(int, re.findall(PERCENTAGE, sentence)))
        assert list(map(int, found.groups())) == pytest.approx(quoted, abs=POINTS)

    headline = int(re.search(rf"In the demo, {PERCENTAGE}", readme.read_text(encoding="utf-8"))[1])
    true, learned = (own.fillna("").map(lambda text: set(text.split(" OR "))) for own in (truth["rule"], rules))
    recovered = (true == learned)[truth["kind"].isin(["conjunctive", "doc"])]
    assert 100 * recovered.mean() == pytest.approx(headline, abs=POINTS)
