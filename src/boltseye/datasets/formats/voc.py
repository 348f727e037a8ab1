"""Pascal VOC XML, as labelImg, roLabelImg, CVAT and Roboflow write it."""

import math
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element, fromstring

from boltseye.datasets import shapes
from boltseye.datasets.samples import Label, Sample
from boltseye.datasets.source import Source


def read(source: Source) -> list[Sample]:
    samples = []
    for file in source.ending(".xml"):
        with source.reading(file):
            text = source.text(file)
            if "<!ENTITY" in text:
                raise ValueError("declares XML entities, which no labelling tool does")
            root = fromstring(text.lstrip())
            if root.tag.lower() == "annotation":
                samples.append(_sample(source, file, root))
            else:
                source.warn(file, "is not Pascal VOC, and was not read")
    return samples


def _sample(source: Source, file: Path, root: Element) -> Sample:
    picture = source.own_picture(file, root.findtext("filename"))
    drawn_on = picture.drawn_on(root.findtext("size/width"), root.findtext("size/height"))
    labels = []
    for number, element in enumerate(root.findall("object"), 1):
        with source.reading(file, item=f"object {number}"):
            ignore = shapes.as_flag(element.findtext("difficult"))
            labels.append(replace(source.check(_label(element), drawn_on), ignore=ignore))
    return source.sample(file, picture, labels, drawn_on)


def _label(element: Element) -> Label:
    name = element.findtext("name", "")
    if (turned := element.find("robndbox")) is not None:
        x, y, width, height, clockwise = _numbers(turned, "cx", "cy", "w", "h", "angle")
        upright = shapes.xywh_label(name, (x - width / 2, y - height / 2, width, height))
        return shapes.turned_label(upright, math.degrees(clockwise))
    if (polygon := element.find("polygon")) is not None and polygon.find("x1") is not None:
        tags = [f"{axis}{number}" for number in range(1, len(polygon) // 2 + 1) for axis in "xy"]
        return shapes.polygon_label(name, _numbers(polygon, *tags))
    if (box := element.find("bndbox")) is None:
        raise ValueError("has no <bndbox>")
    label = shapes.box_label(name, _numbers(box, "xmin", "ymin", "xmax", "ymax"))
    clockwise_deg = float(element.findtext("attributes/attribute[name='rotation']/value") or 0)
    return shapes.turned_label(label, clockwise_deg) if clockwise_deg else label


def _numbers(element: Element, *tags: str) -> list[float]:
    texts = {child.tag: child.text or "" for child in element}
    return [float(texts[tag]) for tag in tags]
