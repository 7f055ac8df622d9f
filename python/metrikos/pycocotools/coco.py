"""Annotations and results. They become Python objects only when those are read."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metrikos._errors import InputError
from metrikos._native import Mask

from . import mask
from ._file import HeldFile
from ._ids import identity, plain_id

Record = dict[str, Any]


class ResultsError(InputError, AssertionError):
    """Results that are not of this ground truth. pycocotools asserts."""


def _listed(values: Any) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        return [values]
    return list(values)


def _by_id(records: Iterable[Record]) -> dict[Any, Record]:
    return {record["id"]: record for record in records if "id" in record}


def _by_image(
    records: Iterable[Record], key: Callable[[Any], Any] = lambda image: image
) -> defaultdict[Any, list[Record]]:
    groups = defaultdict[Any, list[Record]](list)
    for image, run in groupby(records, itemgetter("image_id")):
        groups[key(image)] += run
    return groups


def box_area(box: Iterable[Any]) -> float:
    """A box of negative size is empty."""
    _, _, width, height = map(float, box)
    return max(width, 0) * max(height, 0)


def extent_of(keypoints: Sequence[Any]) -> list[float]:
    xs, ys = ([*map(float, keypoints[axis::3])] for axis in (0, 1))
    return [min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)]


class COCO:
    dataset: Record
    anns: dict[Any, Record]
    imgs: dict[Any, Record]
    cats: dict[Any, Record]
    imgToAnns: defaultdict[Any, list[Record]]
    catToImgs: defaultdict[Any, list[Any]]

    # Where the above come from, until they are made.
    _file: HeldFile | None = None
    _truth: "COCO | None" = None
    _results: list[Record]
    _results_by_image: dict[Any, list[Record]]

    def __init__(self, annotation_file: str | os.PathLike[str] | None = None) -> None:
        if annotation_file is None:
            self.dataset = {}
            COCO.createIndex(self)
            return
        self._file = HeldFile(annotation_file)
        if type(self).createIndex is not COCO.createIndex:
            self.dataset = self._file.parsed()
            self.createIndex()

    def __getattr__(self, name: str) -> Any:
        if name in ("imgs", "cats"):
            entries = self._entries("images" if name == "imgs" else "categories")
            return vars(self).setdefault(name, _by_id(entries))
        if name not in ("dataset", "anns", "imgToAnns", "catToImgs"):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        assigned = vars(self).copy()
        self.dataset = self._load()
        COCO.createIndex(self)
        vars(self).update(assigned)
        return vars(self)[name]

    def _is_unread(self) -> bool:
        """Whether no annotation can have been changed since it was loaded."""
        return vars(self).keys().isdisjoint(("dataset", "anns", "imgToAnns"))

    def _entries(self, name: str) -> list[Record]:
        if self._truth is not None:
            if name == "images":
                return list(self._truth.imgs.values())
            return [dict(category) for category in self._truth.cats.values()]
        if self._file is None or "dataset" in vars(self):
            return list(self.dataset.get(name, []))
        return list(self._file.member(name))

    def _load(self) -> Record:
        if self._truth is not None:
            results = [
                self._truth._completed(result)
                | {"id": number, "image_id": plain_id(result["image_id"])}
                for number, result in enumerate(self._unread_results(), 1)
            ]
            return {
                "info": {},
                "images": list(self.imgs.values()),
                "categories": list(self.cats.values()),
                "annotations": results,
            }
        dataset = {} if self._file is None else self._file.parsed()
        if not isinstance(dataset, dict):
            raise InputError("an annotation file must hold an object; loadRes takes results")
        for name, index in (("images", "imgs"), ("categories", "cats")):
            handed_out = vars(self).get(index, {})
            places = {entry["id"]: place for place, entry in enumerate(dataset.get(name, []))}
            for key in places.keys() & handed_out.keys():
                dataset[name][places[key]] = handed_out[key]
        return dataset

    def _unread_results(self) -> list[Record]:
        if "_results" not in vars(self) and self._file is not None:
            self._take_results(self._file.parsed(), f"{self._file.path}: ")
        return self._results

    def _take_results(self, results: Any, source: str = "") -> None:
        if not isinstance(results, list):
            raise ResultsError(f"{source}the results must be a list of detections")
        by_image = _by_image(results, identity)
        if unknown := {
            own for own in by_image if own not in self.imgs and str(own) not in self.imgs
        }:
            index = next(i for i, one in enumerate(results) if identity(one["image_id"]) in unknown)
            raise ResultsError(
                f"{source}Results do not correspond to current coco set: detection {index} has "
                f"image_id {results[index]['image_id']!r}, which is not in it"
            )
        self._results, self._results_by_image = list(results), by_image

    def _bare_results(self) -> dict[Any, list[Record]] | None:
        """Results as the model gave them, by the identity of their image, unless they were read."""
        if not self._is_unread() or self._truth is None:
            return None
        self._unread_results()
        return self._results_by_image

    def _annotations_of(self, image: Any) -> list[Record]:
        """Under either spelling of its id, in the data set's order, which settles ties."""
        own = identity(image)
        found = self.imgToAnns.get(own, [])
        quoted = [] if isinstance(own, str) else self.imgToAnns.get(str(own), [])
        if not (found and quoted):
            return found or quoted
        members = {id(one): one for one in found + quoted}
        listed = [members.pop(id(one)) for one in self.dataset["annotations"] if id(one) in members]
        return [*listed, *members.values()]

    def createIndex(self) -> None:
        annotations = self.dataset.get("annotations", [])
        self.anns = _by_id(annotations)
        self.imgs = _by_id(self.dataset.get("images", []))
        self.cats = _by_id(self.dataset.get("categories", []))
        self.imgToAnns = _by_image(annotations)
        self.catToImgs = defaultdict(list)
        for annotation in annotations if "categories" in self.dataset else []:
            self.catToImgs[annotation.get("category_id")].append(annotation["image_id"])

    def info(self) -> None:
        for key, value in self.dataset.get("info", {}).items():
            print(f"{key}: {value}")

    def getAnnIds(
        self, imgIds: Any = (), catIds: Any = (), areaRng: Any = (), iscrowd: Any = None
    ) -> list[Any]:
        found = self.dataset.get("annotations", [])
        if images := _listed(imgIds):
            found = chain.from_iterable(self.imgToAnns.get(image, ()) for image in images)
        if categories := _listed(catIds):
            found = (one for one in found if one["category_id"] in categories)
        if len(areaRng) > 0:
            found = (one for one in found if areaRng[0] < one["area"] < areaRng[1])
        return [one["id"] for one in found if iscrowd is None or one["iscrowd"] == iscrowd]

    def getCatIds(self, catNms: Any = (), supNms: Any = (), catIds: Any = ()) -> list[Any]:
        found = (
            list(self.cats.values()) if self._is_unread() else self.dataset.get("categories", [])
        )
        for key, values in (("name", catNms), ("supercategory", supNms), ("id", catIds)):
            if wanted := _listed(values):
                found = [category for category in found if category[key] in wanted]
        return [category["id"] for category in found]

    def getImgIds(self, imgIds: Any = (), catIds: Any = ()) -> list[Any]:
        """The images that have all of the categories."""
        groups = [self.catToImgs[category] for category in _listed(catIds)]
        if images := _listed(imgIds):
            groups.insert(0, images)
        return list(set.intersection(*map(set, groups)) if groups else self.imgs)

    def loadAnns(self, ids: Any = ()) -> list[Record]:
        return [self.anns[one] for one in _listed(ids)]

    def loadCats(self, ids: Any = ()) -> list[Record]:
        return [self.cats[one] for one in _listed(ids)]

    def loadImgs(self, ids: Any = ()) -> list[Record]:
        return [self.imgs[one] for one in _listed(ids)]

    def loadRes(self, resFile: Any) -> "COCO":
        """Results from a path, a list of dicts, or an array as for `loadNumpyAnnotations`."""
        results = COCO.__new__(COCO)
        results._truth = self
        if isinstance(resFile, str | os.PathLike):
            results._file = HeldFile(resFile)
        elif isinstance(resFile, np.ndarray):
            results._take_results(self.loadNumpyAnnotations(resFile))
        else:
            results._take_results(resFile)
        return results

    def loadNumpyAnnotations(self, data: NDArray[Any]) -> list[Record]:
        """Each row is an image id, x, y, width, height, a score and a category id."""
        if data.shape[1:] != (7,):
            raise InputError(f"the results have the shape {data.shape}, and must have (n, 7)")
        return [
            {"image_id": int(image), "bbox": box, "score": score, "category_id": int(category)}
            for image, *box, score, category in data.tolist()
        ]

    def _image(self, image_id: Any) -> Record:
        own = identity(image_id)
        return self.imgs[own if own in self.imgs else str(own)]

    def _completed(self, result: Record) -> Record:
        """A copy, with what a truth of the same shape would have."""
        if "caption" in result:
            return dict(result)
        if result.get("bbox") is not None and len(result["bbox"]) > 0:
            x, y, width, height = map(float, result["bbox"])
            right, bottom = x + width, y + height
            outline = {"segmentation": [[x, y, x, bottom, right, bottom, right, y]]}
            return outline | result | {"area": box_area(result["bbox"]), "iscrowd": 0}
        if "segmentation" in result:
            shape = Mask(self._mask_of(result))
            return result | {"area": shape.area, "bbox": np.array(shape.box()), "iscrowd": 0}
        if "keypoints" in result:
            box = extent_of(result["keypoints"])
            return result | {"area": box_area(box), "bbox": box}
        return dict(result)

    def _mask_of(self, annotation: Record) -> Record:
        segmentation = annotation.get("segmentation")
        if isinstance(segmentation, dict):
            return segmentation
        if segmentation is None or len(segmentation) == 0:
            raise InputError(
                f"annotation {annotation.get('id')} of image {annotation['image_id']!r} has no "
                "segmentation, so it can be scored only as a box"
            )
        image = self._image(annotation["image_id"])
        size = int(float(image["height"])), int(float(image["width"]))
        return {"size": size, "polygons": segmentation}

    def annToRLE(self, ann: Record) -> mask.Rle:
        shape = self._mask_of(ann)
        return shape if isinstance(shape.get("counts"), str | bytes) else Mask(shape).rle()

    def annToMask(self, ann: Record) -> NDArray[np.uint8]:
        return mask.decode(self._mask_of(ann))

    def showAnns(self, anns: list[Record], draw_bbox: bool = False) -> None:
        """Draws on matplotlib's current axes."""
        from ._drawing import draw

        for index, annotation in enumerate(anns):
            draw(self, annotation, f"C{index}", draw_bbox)
