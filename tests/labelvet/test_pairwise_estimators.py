import numpy as np
import pandas as pd
import pytest

from labelvet import BradleyTerry, InputError, NoisyBradleyTerry, aggregate

GAMES = ["ab", "ab", "ba", "bc", "bc", "cb", "ac", "ca", "cd", "cd", "dc", "ad", "bd", "db"]  # the winner first
DATA = pd.DataFrame(
    [(f"w{i % 3}", *sorted(game, reverse=i % 2 == 0), game[0]) for i, game in enumerate(GAMES)],
    columns=["worker", "left", "right", "label"],
)
both = pytest.mark.parametrize("estimator", [BradleyTerry, NoisyBradleyTerry])


@pytest.mark.parametrize(
    ("settings", "saved"),
    [
        ({"n_iter": 2}, [0.37364009633421413, 0.24775418574132477, 0.23753751828807426, 0.14106819963638698]),
        ({"n_iter": 100, "tol": 0}, [0.4198347228046292, 0.2410338514061806, 0.21544245512138083, 0.12368897066780934]),
    ],
)
def test_bradley_terry_gives_the_saved_scores_of_crowd_kit_1_4_2(settings, saved):
    scores = BradleyTerry(**settings).fit_predict(DATA.drop(columns="worker"))
    assert scores.to_dict() == pytest.approx(dict(zip("abcd", saved, strict=True)))


def test_noisy_bradley_terry_finds_who_always_picks_the_left():
    pairs = [(a, b) for a in range(6) for b in range(6) if a != b]
    rows = [(worker, a, b, a if worker == "lazy" else max(a, b)) for worker in ("x", "y", "lazy") for a, b in pairs]
    model = NoisyBradleyTerry().fit(pd.DataFrame(rows, columns=DATA.columns))
    assert model.scores_.is_monotonic_increasing
    assert model.skills_["lazy"] < 0.1 < 0.9 < min(model.skills_["x"], model.biases_["lazy"])


@both
def test_the_order_of_rows_does_not_matter(estimator):
    assert estimator().fit_predict(DATA[::-1]).equals(estimator().fit_predict(DATA))


@both
def test_items_may_be_tuples(estimator):
    data = DATA.assign(**{name: [("q", item) for item in DATA[name]] for name in ("left", "right", "label")})
    assert estimator().fit_predict(data).index.tolist() == [("q", item) for item in "abcd"]


@both
def test_an_empty_frame_gives_no_scores(estimator):
    assert estimator().fit_predict(DATA[:0]).empty


@both
@pytest.mark.parametrize(
    ("data", "message"),
    [
        (DATA.assign(label="a"), "neither left"),
        (DATA.assign(left=None), "blanks"),
        (DATA.drop(columns="right"), "no column 'right'"),
        ([], "must be a frame"),
    ],
)
def test_bad_data_is_refused(estimator, data, message):
    with pytest.raises(InputError, match=message):
        estimator().fit(data)


def test_bradley_terry_gives_the_scores_of_the_method():
    scores = aggregate(DATA, method="bradley-terry", answers="pairs").labels["label"]
    assert BradleyTerry().fit_predict(DATA).to_dict() == pytest.approx(scores.to_dict())


@both
def test_columns_may_have_categories_of_their_own(estimator):
    assert estimator().fit_predict(DATA.astype("category")).equals(estimator().fit_predict(DATA))


@pytest.mark.parametrize("choices", [30, 300], ids=["fewer choices than pairs", "more"])
def test_bradley_terry_is_hunters_update_written_out(choices):
    left, right = np.random.default_rng(0).integers(7, size=(2, choices))
    winner, loser = np.where(np.random.default_rng(1).random(choices) < 0.5, [left, right], [right, left])
    strength = np.full(7, 1 / 7)
    for _ in range(5):
        exposure = np.zeros(7)
        for pair in zip(winner, loser, strict=True):
            np.add.at(exposure, list(pair), 1 / strength[list(pair)].sum())
        strength = np.bincount(winner, minlength=7) / exposure
        strength /= strength.sum()
    data = pd.DataFrame({"left": left, "right": right, "label": winner}) * 3 + 2
    assert BradleyTerry(n_iter=5, tol=0).fit_predict(data).to_dict() == pytest.approx(
        dict(zip(range(2, 23, 3), strength, strict=True))
    )
