import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics

import port
from port import nn
from port.report import plot_history


def network(hidden=8, seed=0, rate=0.01, extra=(), **options):
    model = nn.Sequential([nn.Dense(hidden, "relu"), *extra, nn.Dense(1, "sigmoid", name="head")], seed=seed, **options)
    model.compile(loss=nn.BinaryCrossentropy(), optimizer=nn.Adam(rate), metrics=["accuracy"])
    return model


def same_weights(first, second):
    return all(np.array_equal(a, b) for a, b in zip(first.get_weights(), second.get_weights(), strict=True))


def test_the_same_seed_gives_the_same_model_in_one_fit_or_two(blobs):
    once, twice, other = (network(seed=seed, extra=[nn.Dropout(0.2)]) for seed in (1, 1, 2))
    for model, epochs in ((once, 4), (twice, 1), (twice, 3), (other, 4)):
        model.fit(*blobs, epochs=epochs)
    assert same_weights(once, twice) and not same_weights(once, other)
    assert once.predict(blobs[0]).dtype == np.float32


def test_evaluate_agrees_with_scikit_learn(blobs):
    x, y = blobs
    model = network(dtype="float64")
    model.fit(x, y, epochs=5)
    p = model.predict(x)[:, 0]
    assert_allclose(model.evaluate(x, y), [metrics.log_loss(y, p), metrics.accuracy_score(y, model.predict_classes(x))])
    assert nn.BinaryCrossentropy()(y, p) == pytest.approx(metrics.log_loss(y, p))


def test_early_stopping_restores_the_best_weights_and_can_be_plotted(blobs, tmp_path):
    x, y = blobs
    model = network(hidden=64)
    history = model.fit(
        x[:50], y[:50], epochs=500, validation_data=(x[50:], y[50:]), callbacks=[nn.EarlyStopping(patience=7)]
    )
    losses = history.history["val_loss"]
    assert len(losses) == np.argmin(losses) + 8 == history.best_epoch + 7
    assert model.evaluate(x[50:], y[50:])[0] == min(losses) < losses[-1]
    plot_history(history, tmp_path / "losses.svg")
    assert ">validation<" in (tmp_path / "losses.svg").read_text()


def test_the_epoch_limit_is_noticed_only_while_improving(blobs, recwarn):
    with pytest.warns(port.Notice, match="limit of 3 epochs while loss was still falling"):
        network().fit(*blobs, epochs=3)
    network(rate=0).fit(*blobs, epochs=3)
    assert not recwarn


def test_weights_count_as_repeated_rows(blobs):
    x, y = blobs
    rows = np.repeat(np.arange(200), 1 + 2 * y)
    repeated, by_class, by_row = (network(dtype="float64") for _ in range(3))
    scale = 200 / len(rows)
    repeated.fit(x[rows], y[rows], epochs=20, batch_size=1000)
    by_class.fit(x, y, epochs=20, batch_size=1000, class_weight={0: scale, 1: 3 * scale})
    by_row.fit(x, y, epochs=20, batch_size=1000, sample_weight=(1 + 2 * y) * scale)
    for model in (by_class, by_row):
        assert_allclose(model.predict(x), repeated.predict(x), rtol=1e-9)


def test_five_positives_in_a_thousand_sorted_rows():
    y = np.arange(1000) < 5
    x = np.random.default_rng(0).normal(size=(1000, 2)) + 4 * y[:, None]
    model = network()
    model.fit(x, y, epochs=40, class_weight="balanced", validation_split=0.1, callbacks=[nn.EarlyStopping()])
    assert model.predict_classes(x[:5]).all()


def test_huge_logits_and_inputs_give_a_finite_loss(blobs):
    assert nn.BinaryCrossentropy(from_logits=True)([0, 1, 1], [1000, -1000, 1000]) == pytest.approx(2000 / 3)
    assert nn.SparseCategoricalCrossentropy(from_logits=True)([1], [[1000, -1000]]) == 2000
    assert nn.sigmoid([-1000, 1000]).tolist() == [0, 1]
    assert np.isfinite(network().fit(blobs[0] * 1e6, blobs[1], epochs=3).history["loss"]).all()


def test_divergence_names_the_epoch_and_leaves_finite_weights(blobs):
    model = nn.Sequential([nn.Dense(1)], seed=0)
    model.compile(nn.SGD(5), "mse")
    with pytest.raises(ValueError, match=r"diverged in epoch \d+.*lower the learning rate"):
        model.fit(*blobs, epochs=100)
    assert np.isfinite(model.get_weights()[0]).all()


def test_ctrl_c_leaves_the_last_finished_epoch(blobs):
    calls = iter(range(3))

    def interrupt(x, rng):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return x

    model, expected = network(), network()
    with pytest.raises(KeyboardInterrupt):
        model.fit(*blobs, epochs=100, augment=interrupt)
    expected.fit(*blobs, epochs=3)
    assert same_weights(model, expected) and len(model.history.history["loss"]) == 3


def test_over_a_thousand_weights_train():
    x = np.random.default_rng(0).normal(size=(300, 40))
    model = network(hidden=30)
    assert model.fit(x, x[:, 0] > 0, epochs=20).history["accuracy"][-1] > 0.98


def test_dropout_keeps_the_mean_and_is_off_in_prediction():
    dropped = nn.Dropout(0.25).forward(np.ones((400, 100)), np.random.default_rng(0))[0]
    assert dropped.mean() == pytest.approx(1, abs=0.02) and (dropped == 0).mean() == pytest.approx(0.25, abs=0.02)
    assert_array_equal(nn.Sequential([nn.Dropout(0.5)]).predict([[1, 2]]), [[1, 2]])


@pytest.mark.parametrize("head_alone", [True, False])
def test_transfer_trains_the_head_alone_or_everything(blobs, tmp_path, head_alone):
    base = network()
    base.fit(*blobs, epochs=2)
    base.save(tmp_path / "base")
    loaded = port.load(tmp_path / "base")
    body = loaded[:-1]
    body.trainable = not head_alone
    model = nn.Sequential([body, nn.Dense(3, "softmax")], seed=0)
    assert_array_equal(model.get_weights()[0], base.get_weights()[0])
    model.compile(loss="sparse_categorical_crossentropy")
    model.fit(blobs[0], np.arange(200) % 3, epochs=2)
    assert np.array_equal(model.get_weights()[0], base.get_weights()[0]) == head_alone
    assert np.array_equal(loaded.get_layer("head").get_weights()[0], base.get_weights()[2])
    assert same_weights(loaded, base) and f"Trainable params: {27 + 40 * (not head_alone)}" in str(model)


def test_a_dataframes_columns_are_matched_by_name(blobs):
    frame, model = pd.DataFrame(blobs[0], columns=list("abcd")), network()
    model.build((None, 4))
    model.fit(frame, pd.Series(blobs[1]))
    assert_array_equal(model.predict(frame[list("dcba")]), model.predict(blobs[0]))
    with pytest.raises(ValueError, match="lacks the column 'd'"):
        model.predict(frame[list("abc")])


def test_a_pickled_model_carries_on_alike(blobs):
    model = network()
    model.fit(*blobs)
    copy = pickle.loads(pickle.dumps(model))
    for each in (model, copy):
        each.fit(*blobs, epochs=2)
    assert same_weights(model, copy)


def test_prediction_needs_little_beyond_its_output():
    x, model = np.zeros((400_000, 10)), network(hidden=200)
    model.build(x.shape)
    tracemalloc.start()
    output = model.predict(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < output.nbytes + 4_000_000


def test_progress_and_summary_go_to_their_streams(blobs, capsys, monkeypatch):
    monkeypatch.setattr("port._base.progress.QUIET_SECONDS", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    model = network()
    for verbose, shown in ((0, ""), (1, "Epochs: "), (2, "Epoch 2/2 - loss")):
        model.fit(*blobs, epochs=2, verbose=verbose)
        output, error = capsys.readouterr()
        assert output == "" and shown in error and bool(error) == bool(shown)
    model.summary()
    assert "Total params: 49" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": [[1, np.nan]] * 200}, "Row 0 of x"),
        ({"x": np.full((200, 2), 1e60)}, "too large"),
        ({"x": [["a"]] * 200}, "port.fit"),
        ({"x": np.zeros((4, 200))}, "examples in rows"),
        ({"x": np.zeros((200, 2, 2))}, "Flatten"),
        ({"y": np.arange(200) % 2 + 1}, "0 and 1"),
        ({"y": ["yes", "no"] * 100}, "not an array of numbers"),
        ({"y": np.zeros((200, 2))}, "shape"),
        ({"sample_weight": -np.ones(200)}, "none negative"),
        ({"class_weight": {"yes": 2}}, "class_weight"),
        ({"callbacks": [nn.EarlyStopping()]}, "validation_data"),
        ({"epochs": 0}, "epochs"),
        ({"batch_size": 0}, "batch_size"),
    ],
)
def test_bad_data_are_refused(blobs, change, message):
    with pytest.raises(ValueError, match=message):
        network().fit(**dict(zip("xy", blobs, strict=True)) | change)


@pytest.mark.parametrize(
    ("layer", "loss", "message"),
    [
        (lambda: nn.Dense(1), nn.BinaryCrossentropy(), "Pass from_logits=True"),
        (lambda: nn.Dense(2, "softmax"), nn.SparseCategoricalCrossentropy(from_logits=True), "Drop from_logits"),
        (lambda: nn.Dense(1, "gelu"), "mse", "Choose from"),
        (lambda: nn.Dense(10**9), "mse", "limit"),
        (lambda: nn.Conv2D(1, 3), "mse", "height, width"),
        (lambda: nn.Dense(1, trainable=False), "mse", "no trainable"),
    ],
)
def test_a_mistaken_network_is_refused(blobs, layer, loss, message):
    with pytest.raises(ValueError, match=message):
        model = nn.Sequential([layer()])
        model.compile(loss=loss)
        model.fit(*blobs)


def test_a_refused_call_leaves_the_model_as_it_was(blobs):
    (x, y), model = blobs, network()
    for refused in (lambda: model.fit(x.T, y), lambda: model.fit(pd.DataFrame({"text": ["a"] * 200}), y)):
        with pytest.raises(ValueError):
            refused()
    model.fit(x, y, callbacks=None)
    with pytest.raises(ValueError):
        model.add(nn.Conv1D(2, 2))
    assert model.predict(x, batch_size=32).shape == (200, 1)


def test_a_loss_that_explodes_without_overflowing_is_divergence(blobs):
    model = nn.Sequential([nn.Dense(1, input_shape=(4,))], seed=0)
    before = model.get_weights()[0]
    model.compile(nn.SGD(1.5), "mse")
    with pytest.raises(ValueError, match="diverged"):
        model.fit(*blobs, epochs=20, batch_size=200)
    assert_array_equal(model.get_weights()[0], before)


def test_a_head_replaced_by_hand_trains_and_saves(blobs, tmp_path):
    (x, y), model = blobs, network(dtype="float64")
    model.fit(x, y)
    kept = model.get_weights()[0]
    nn.Sequential([model, nn.Dense(1)]).predict(x)
    model.layers[-1] = nn.Dense(3, "sigmoid")
    model.save(tmp_path / "m")
    assert_array_equal(port.load(tmp_path / "m").get_weights()[0], kept)
    model.fit(x, np.column_stack([y, y, y]))
    assert model.count_params() == 40 + 27


def test_accuracy_takes_one_hot_and_soft_targets(blobs):
    x, y = blobs
    model = nn.Sequential([nn.Dense(2, "softmax")], seed=0)
    model.compile(loss="mse", metrics=["accuracy"])
    assert model.evaluate(x, np.eye(2)[y])[1] == metrics.accuracy_score(y, model.predict(x).argmax(axis=1))
    assert network().evaluate(x, 0.05 + 0.9 * y)[1] == network().evaluate(x, y)[1]


def test_a_layer_used_twice_is_refused():
    shared = nn.Dense(4)
    with pytest.raises(ValueError, match="twice"):
        nn.Sequential([shared, nn.Skip([shared])]).build((None, 4))
