"""The tables of docs/replication.md, from folders that `shortlist replicate` wrote.

Usage: python benchmarks/replication.py FOLDER...
"""

import sys
from pathlib import Path

import pandas as pd


def print_table(title, columns, first):
    table = pd.DataFrame(columns).fillna("").rename_axis(first).reset_index()
    print(f"\n{title}\n\n| {' | '.join(table.columns)} |\n|{'---|' * table.shape[1]}")
    for row in table.itertuples(index=False):
        print(f"| {' | '.join(row)} |")


def marked(table, measure, spec, scale, labels):
    cells = [
        format(value * scale, spec) + "\\*" * best
        for value, best in table[[measure, f"{measure}_best"]].astype(object).values
    ]
    return pd.Series(cells, index=labels)


def main(folders):
    def tables(name):
        paths = {folder.name: folder / f"{name}.csv" for folder in folders}
        return {label: pd.read_csv(path, dtype={"model": str}) for label, path in paths.items() if path.exists()}

    claims = {
        name: own.set_index("claim")["agrees"].map({1: "yes", 0: "**no**"}) for name, own in tables("claims").items()
    }
    print_table("Claims", pd.concat(claims, axis=1), "Claim")
    for analysis in ("table1", "popular"):
        for measure, spec, scale in (("hit_rate", ".1f", 100), ("kl_percent", ".1f", 1), ("log_loss", ".3f", 1)):
            columns = {name: marked(own, measure, spec, scale, own["model"]) for name, own in tables(analysis).items()}
            print_table(f"{analysis}: {measure}", columns, "Model")
    for analysis in ("simplicity", "sensitivity"):
        columns = {
            name: marked(own, "hit_rate", ".1f", 100, own["condition"] + " " + own["model"])
            for name, own in tables(analysis).items()
        }
        print_table(f"{analysis}: hit_rate", columns, "Setting")
    for name, recovery in tables("recovery").items():
        rules = recovery.groupby("condition", sort=False)
        columns = {rule: marked(own, "hit_rate", ".1f", 100, own["model"]) for rule, own in rules}
        print_table(f"recovery on {name}: hit_rate", columns, "Estimator")


if __name__ == "__main__":
    main([Path(folder) for folder in sys.argv[1:]])
