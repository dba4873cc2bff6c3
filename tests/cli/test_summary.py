"""What `ensdist run` prints at its end."""

import ensdist
from ensdist import stats
from ensdist.cli.summary import show_scores
from tests.analysis.decision.stores import write_store


def test_the_summary_opens_with_the_users_method_and_keeps_it_in_a_short_table(tmp_path, capsys):
    methods = ["Rot", "Bag", "Ad", "RF", "Rotb", "AdSt", "Logb", "Swt", "RadP", "Vad", "CART"]
    cube = ensdist.open_cube(write_store(tmp_path / "store.zarr", [*methods, "Mine"], 2)).load()
    cube["auc"].loc[{"algorithm": "Mine"}] -= 0.4
    show_scores(cube)
    text = capsys.readouterr().out
    assert text.startswith("Mine ranks 12th of 12")
    leaderboard = text.split("Leaderboard (11 of 12 rows)\n")[1].split("\nBy ")[0].splitlines()[1:]
    ranked = stats.mean_ranks(cube).index.tolist()
    assert [row.split()[0] for row in leaderboard] == [*ranked[:10], "Mine"]
    assert leaderboard[-1].endswith("yours")
    # One calibration needs no heading, and only the paper's studies show 1-RMS.
    assert text.split("Mean scores (11 of 12 rows)\n")[1].split()[:4] == [
        "Method",
        "AUC",
        "ACC",
        "RMS",
    ]
