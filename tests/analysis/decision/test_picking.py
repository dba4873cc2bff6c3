"""The score of a method that was picked as the best."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from ensdist import decision
from ensdist.analysis.decision.predictions import OutOfFold
from ensdist.errors import InputError
from tests.analysis.decision.made_up import binary, made_up, made_up_values


def guessers(proba, y, **fields):
    """One split, and a method for each row of probabilities."""
    rows = np.arange(len(y))
    trials = {f"M{i}": {(0, 0): (rows, y, binary(own))} for i, own in enumerate(proba)}
    counts = {"no": int(np.sum(y == 0)), "yes": int(np.sum(y))}
    return OutOfFold("toy", len(y), counts, list(trials), trials.get, **fields)


def naive_correction(is_right, rng):
    """The bootstrap of Tsamardinos et al., for (methods, rows) hits."""
    n, scores = is_right.shape[1], []
    for _ in range(3000):
        drawn = rng.integers(n, size=n)
        best = is_right[:, drawn].mean(axis=1).argmax()
        scores.append(np.delete(is_right[best], drawn).mean())
    return np.mean(scores)


def test_the_correction_is_the_published_one_and_counts_a_group_once():
    rng, y = np.random.default_rng(0), np.arange(80) % 2
    proba = rng.random((8, 80))
    is_right = (proba > 0.5) == y
    expected = naive_correction(is_right, rng)
    copies = proba.repeat(6, axis=1), y.repeat(6)
    for predictions in (guessers(proba, y), guessers(*copies, groups=np.arange(480) // 6)):
        result = decision.chosen(predictions, "acc")
        assert result.index.tolist() == ["method", "optimistic", "score", "low", "high"]
        assert result["method"] == f"M{is_right.mean(axis=1).argmax()}"
        assert result["optimistic"] == pytest.approx(is_right.mean(axis=1).max())
        assert result["score"] == pytest.approx(expected, abs=0.015)
        assert result["low"] < 0.5 < result["high"]
    assert result["score"] < decision.chosen(guessers(*copies), "acc")["score"] - 0.02
    assert f"{result['optimistic']:.3f} is optimistic" in result.attrs["finding"]
    assert "best_of" not in result.attrs["finding"]  # A single split leaves no bias.


def test_a_clear_winner_and_an_only_method_keep_their_scores():
    predictions = made_up(rows=600)
    only = decision.intervals(predictions.of(["A"])).loc["A"]
    assert decision.chosen(predictions)[["optimistic", "score"]].tolist() == [only["score"]] * 2
    assert decision.chosen(predictions.of(["A"]))[only.index].tolist() == only.tolist()


def test_a_winner_keeps_its_score_if_its_probabilities_have_another_scale_in_each_fold():
    rng, y = np.random.default_rng(0), np.arange(300) % 2
    rows = np.arange(300).reshape(3, -1)
    sharp, blunt = (expit(skill * (y - 0.5) + rng.normal(size=300)) for skill in (2, 1.2))
    said = {"Sharp": (sharp + np.arange(300) // 100) / 3, "Blunt": blunt}
    trials = {
        name: {(0, fold): (test, y[test], binary(proba[test])) for fold, test in enumerate(rows)}
        for name, proba in said.items()
    }
    result = decision.chosen(OutOfFold("toy", 300, {"no": 150, "yes": 150}, [*said], trials.get))
    assert result["method"] == "Sharp"
    assert result["score"] == pytest.approx(result["optimistic"], abs=0.01)


def test_the_corrected_error_of_a_regression_is_higher_whatever_its_unit():
    small, large = (decision.chosen(made_up_values("BAC", 40, scale=scale)) for scale in (1, 1e6))
    assert small["low"] < small["optimistic"] < small["score"] < small["high"]
    assert "A method with `best_of`" in small.attrs["finding"]
    assert large["method"] == small["method"]
    assert large.iloc[1:].tolist() == pytest.approx((1e6 * small.iloc[1:]).tolist())


def test_one_group_is_too_few():
    with pytest.raises(InputError, match="too few rows or groups"):
        decision.chosen(replace(made_up(), groups=np.zeros(240, dtype=int)))
