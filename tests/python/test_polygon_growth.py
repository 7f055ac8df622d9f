"""Polygons of many parts, or with outlines far longer than their text."""

import numpy as np
import pycocotools.mask
import pytest
from test_faults import run

import metrikos
from metrikos.pycocotools import COCO


def square(x, y, side):
    return [x, y, x + side, y, x + side, y + side, x, y + side]


@pytest.mark.parametrize("parts", [1, 2, 3, 7, 64, 333])
def test_the_union_of_many_parts(parts):
    rng = np.random.default_rng(parts)
    polygons = [square(*rng.uniform(-20, 200, 2), rng.uniform(0, 30)) for _ in range(parts)]
    coco = COCO()
    coco.imgs = {1: {"height": 180, "width": 190}}
    expected = pycocotools.mask.merge(pycocotools.mask.frPyObjects(polygons, 180, 190))
    assert coco.annToRLE({"image_id": 1, "segmentation": polygons}) == expected


def test_a_million_parts_end():
    """With a union that took quadratic time, this would run for hours."""
    polygons = [square(2 * (i % 1000), 2 * (i // 1000), 1) for i in range(10**6)]
    assert metrikos._native.Mask({"size": (2000, 2000), "polygons": polygons}).area == 10**6


WIDE = """
def image(count, shift=0):
    mask = {"size": (100, 4_000_000), "polygons": [[0, shift, 4e6, shift, 4e6, 90, 0, 90]]}
    return {"masks": [mask] * count, "labels": [1] * count, "scores": [1] * count}

metric = metrikos.MeanAveragePrecision("segm", area_ranges={"all": (0, 1e12)}, compute_on_cpu=True)
try:
    metric.update([image(3)], [image(1)])
except metrikos.InputError as error:
    print(error)
metric.update([image(1)] * 11 + [image(1, 80)], [image(1)] * 12)
print(round(metric.compute()["mar_100"] * 12), kilobytes("VmHWM") < 600_000)
"""


def test_memory_follows_the_largest_image_and_that_has_a_limit():
    refusal, result = run(WIDE).splitlines()
    assert "detection 2 has a polygon that takes the outlines of its image past" in refusal
    assert result == "11 True"
