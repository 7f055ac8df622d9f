"""Inputs that carry more than values: NumPy's masks, xarray's names and pandas' labels."""

import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from metrikos import Collection, InputError, MeanAveragePrecision

RNG = np.random.default_rng(0)


def value(name, *arrays, options=None, **inputs):
    metric = Collection(name, **options or {})
    metric.update(*arrays, **inputs)
    return metric.compute()[name]


def masked(shape):
    mask = RNG.random(shape) < 0.3
    return np.ma.array(np.where(mask, -999, RNG.random(shape)), mask=mask)


class Variable:
    """As netCDF4's."""

    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


WRAPPERS = {
    "itself": lambda array: array,
    "variable": Variable,
    "list": list,
    "nested": lambda array: [[*plane] for plane in array],
    "variables": lambda array: tuple(map(Variable, array)),
    "elements": lambda array: [[[*row] for row in plane] for plane in array],
}


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_a_mask_counts_however_it_comes(wrap):
    preds, target = masked((3, 4, 5)), masked((3, 4, 5))
    assert value("mae", wrap(preds), wrap(target)) == pytest.approx(abs(preds - target).mean())


def test_masks_of_all_inputs_add_up():
    preds, weights, kept = masked((4, 6, 6)), masked((6, 1)), np.array([1, 0, 1, 1])
    expected = (preds * weights)[kept == 1].sum()
    assert value("sum", preds, weights=weights, mask=kept) == pytest.approx(expected)
    assert value("sum", preds, masked(preds.shape)) == pytest.approx(preds.sum())  # unread


def test_members_are_masked_together_or_not_at_all():
    members, truth = np.ma.array(RNG.random((5, 3)), mask=False), RNG.random(5)
    members[2] = np.ma.masked
    rest, options = [0, 1, 3, 4], {"members": 3}
    expected = value("crps", members.data[rest], truth[rest], options=options)
    assert value("crps", members, truth, options=options) == expected
    members[4, 1] = np.ma.masked
    with pytest.raises(InputError, match=re.escape("preds[4, 1] is masked, but not all")):
        value("crps", members, truth, options=options)


def test_detection_refuses_a_mask_however_it_comes():
    box = np.ma.array([0, 0, 9, 9], mask=[0, 0, 0, 1])
    for boxes in ([box], Variable(box[None])):
        image = {"boxes": boxes, "labels": [1], "scores": [1]}
        with pytest.raises(InputError, match="some of its elements are masked"):
            MeanAveragePrecision().update([image], [image])


GRID = {"time": np.arange(4), "lat": np.linspace(-0.3, 0.9, 4), "lon": ["w", "x", "y", "z"]}


def field(*dims):
    return xr.DataArray(RNG.random([4] * len(dims)), {name: GRID[name] for name in dims}, dims)


def shuffled(array):
    array = array.transpose(*RNG.permutation(array.dims))
    return array.isel({name: RNG.permutation(4) for name in array.dims if name in array.indexes})


@pytest.mark.parametrize("dims", [["lat"], ["lon"], ["time", "lat"], ["lon", "time"]])
def test_dimensions_and_coordinates_are_paired_as_in_xarray(dims):
    preds, target, weights = field(*GRID), field(*GRID), field(*dims)
    expected = float(abs(preds - target).weighted(weights).mean())
    for _ in range(5):
        got = value("mae", shuffled(preds), shuffled(target), weights=shuffled(weights))
        assert got == pytest.approx(expected, rel=1e-13)


def test_a_grid_may_be_larger_or_stored_in_another_precision():
    preds, target = field("time", "lat"), field("time", "lat")
    single = target.assign_coords(lat=target.lat.astype("f4"))[:, ::-1]
    assert value("mae", preds[1:], single) == pytest.approx(float(abs(preds - target)[1:].mean()))


def test_kept_axes_stay_as_the_first_batch_has_them():
    metric, first, second = (
        Collection("sum", keep_axes=[1], keep_shape=[4]),
        *(field("time", "lat") for _ in "12"),
    )
    metric.update(first)
    metric.update(second.T[::-1])
    np.testing.assert_allclose(metric.compute()["sum"], (first + second).sum("time"))


def test_names_tell_where_the_members_are():
    members, truth = field("time", "lon"), field("time")
    expected = value("crps", members.data, truth.data, options={"members": 4, "member_axis": 1})
    assert value("crps", members, truth[::-1], options={"members": 4}) == expected
    with pytest.raises(InputError, match="on its axis 0, and member_axis is 1"):
        value("crps", members.T, truth, options={"members": 4})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda own: own.rename(lat="latitude"), "has the dimension 'latitude'"),
        (lambda own: own.assign_coords(time=own.time + 1), "coordinates of 'time'"),
        (lambda own: own.assign_coords(time=[0, 0, 1, 2]), "lacks or repeats"),
    ],
)
def test_what_cannot_be_paired_is_refused(change, message):
    preds = field("time", "lat")
    with pytest.raises(InputError, match=message):
        value("mae", preds, change(preds))


def test_made_up_names_say_nothing():
    scores, labels = RNG.random((5, 3, 6)), RNG.integers(3, size=(5, 6))
    options = {"classes": 3}
    named = value("accuracy", xr.DataArray(scores), xr.DataArray(labels), options=options)
    assert named == value("accuracy", scores, labels, options=options)


def test_pandas_labels_in_two_orders_are_refused():
    table = pd.DataFrame(RNG.random((5, 2)), columns=["a", "b"])
    for other in (table[::-1], table[["b", "a"]]):
        with pytest.raises(InputError, match="in different orders"):
            value("mae", table, other)
    assert value("mae", table["a"], table["a"].set_axis(range(10, 15))) == 0


def test_an_empty_array_needs_no_alignment():
    with pytest.warns(UserWarning, match="no sample counted"):
        assert value("sum", np.zeros(0, "u1,f8")["f1"]) == 0
