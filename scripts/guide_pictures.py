"""Draws the pictures of docs/guide.zh-CN.md with the renderer and the real code.

    python scripts/guide_pictures.py

They hold only numbers and names from the code, so no Chinese font is needed.
"""

from pathlib import Path

import cv2
import numpy as np
import onnx
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Polygon
from onnx.reference import ReferenceEvaluator
from PIL import Image
from scipy.special import expit

from boltseye.datasets.rendering.renderer import Placement, render
from boltseye.datasets.rendering.sensor import Sensor, develop
from boltseye.datasets.rendering.shading import Finish, Lighting
from boltseye.deploy.plain_onnx import plain
from boltseye.detection.letterbox import Letterbox
from boltseye.detection.model_format import SHIPPED
from boltseye.detection.network import OnnxNetwork, as_tensor
from boltseye.detection.outlines import axes_of, corners_of, outline_of
from boltseye.detection.suppression import overlap, suppress
from boltseye.detection.yolo import YoloDetector
from boltseye.metrology.camera import Camera
from boltseye.parts.catalogue import Catalogue
from boltseye.pipeline import Settings

FOLDER = Path(__file__).resolve().parents[1] / "docs" / "images"
MAT = (112, 88, 52)  # BGR
YELLOW, GREEN, RED = "#ffd23f", "#5df27a", "#ff5a5a"


def part(kind, size, length_mm=None, at=(0, 0), heading_deg=0, finish="zinc"):
    return Placement(Catalogue.standard().find(kind, size, length_mm), *at, heading_deg, Finish.named(finish))


def photograph(parts, size, px_per_mm=6.0, camera=None):
    camera = camera or Camera.looking_at(size, 250 * px_per_mm, 250)
    light, drawn = render(camera, parts, np.full((*size[::-1], 3), MAT, np.uint8), Lighting.soft(), samples=3)
    return develop(light, Sensor(exposure=1.2, noise=0), np.random.default_rng(0)), drawn


def bench(size, px_per_mm):
    parts = [
        part("hex_bolt", "M6", 25, (-10, 1), 45),
        part("hex_nut", "M8", None, (20, 7), 10, "brass"),
        part("flat_washer", "M6", None, (8, -10)),
    ]
    return photograph(parts, size, px_per_mm)


def panels(*widths, height=2.7):
    figure = Figure((9, height), 100, layout="constrained")
    axes = figure.subplots(1, len(widths), width_ratios=widths, squeeze=False)[0]
    for one in axes:
        one.axis("off")
    return figure, axes


def show(axes, image, title, **style):
    """With pixels counted from the picture's corner, as boxes are."""
    pixels = image[..., ::-1] if image.ndim == 3 else image
    axes.imshow(pixels, extent=(0, image.shape[1], image.shape[0], 0), **style)
    axes.set_title(title, fontsize=11)
    axes.autoscale(False)


def draw(axes, outline, colour, width=1.8):
    axes.add_patch(Polygon(corners_of(outline), fill=False, edgecolor=colour, linewidth=width))


def arrow(axes, start, end, colour, style="->", **more):
    props = {"arrowstyle": style, "color": colour, "linewidth": 1.8, "shrinkA": 0, "shrinkB": 0, **more}
    axes.annotate("", end, start, arrowprops=props)


def iou():
    figure, axes = panels(1, 1, 1, height=3)
    one, (bolt,) = photograph([part("hex_bolt", "M6", 25, heading_deg=20)], (290, 260), 7)
    label = outline_of(bolt.hull_px, 0)
    screws = [part("socket_cap_screw", "M4", 30, (side, -side), 45) for side in (-2.8, 2.8)]
    two, drawn = photograph(screws, (290, 260), 7)
    cases = [
        (one, label, np.add(label, (18, 20, 0, 0, 0))),
        *((two, *(outline_of(screw.hull_px, angle_deg) for screw in drawn)) for angle_deg in (0, 45)),
    ]
    for panel, (image, first, second) in zip(axes, cases, strict=True):
        show(panel, image, f"IoU = {overlap(first, second):.2f}")
        area, shared = cv2.intersectConvexConvex(*np.float32(corners_of([first, second])))
        if area:
            panel.add_patch(Polygon(shared[:, 0], color="white", alpha=0.25))
        draw(panel, first, GREEN)
        draw(panel, second, YELLOW)
    return figure


def boxes():
    figure, (picture, sums) = panels(1.25, 1, height=3.2)
    image, drawn = bench((640, 360), 8.5)
    x, y, w, h, _ = outline = np.rint(outline_of(drawn[0].hull_px, 0))
    show(picture, image, "640 × 360")
    draw(picture, outline, YELLOW)
    spans = {
        "x": ((0, y), (x, y), (12, y - 8)),
        "y": ((x, 0), (x, y), (x + 8, 30)),
        "w": ((x - w / 2, y + h / 2 + 12), (x + w / 2, y + h / 2 + 12), (x - 40, y + h / 2 + 42)),
        "h": ((x + w / 2 + 12, y - h / 2), (x + w / 2 + 12, y + h / 2), (x + w / 2 + 20, y + 22)),
    }
    lines, shares = [], outline[:4] / (640, 360, 640, 360)
    for (name, (start, end, place)), pixels, share in zip(spans.items(), outline, shares, strict=False):
        arrow(picture, start, end, GREEN, "<->")
        picture.text(*place, f"{name} = {pixels:.0f}", color=GREEN, fontsize=11)
        lines.append(f"{name} = {pixels:.0f} / {pixels / share:.0f} = {share:.3f}")
    lines += ["", "class   x     y     w     h", "  1   " + " ".join(f"{share:.3f}" for share in shares)]
    sums.text(0.08, 0.5, "\n".join(lines), family="monospace", fontsize=13, va="center", linespacing=1.5)
    return figure


def thresholds():
    figure, axes = panels(1, 1, 1, height=2.3)
    image, settings = bench((320, 224), 4.6)[0], Settings()
    detector = YoloDetector(OnnxNetwork(SHIPPED["detector"]))
    outputs = {name: output[0] for name, output in detector.network.run(image[None]).items()}
    scores = expit(outputs["score"][0])
    rows, columns = np.nonzero(scores > settings.min_score)
    cells = {name: output[:, rows, columns].T for name, output in outputs.items()}
    found = detector._decode(cells, rows, columns, Letterbox.fit((320, 224), (320, 224)))
    kept = found.outlines[suppress(found.outlines, found.scores, settings.max_overlap)]
    show(axes[0], scores, "score: 40 × 28", cmap="inferno", vmin=0, vmax=1)
    for panel, outlines, name in ((axes[1], found.outlines, "--score"), (axes[2], kept, "--overlap")):
        show(panel, image, f"{name}: {len(outlines)}")
        for outline in outlines:
            draw(panel, outline, YELLOW, 1)
    return figure


def channels():
    figure, axes = panels(1, 1, 1, 1, height=2.5)
    image = bench((288, 224), 4.6)[0]
    show(axes[0], image, f"HWC {image.shape}")
    planes, colours = as_tensor(image[None])[0], {"R": "#d62728", "G": "#2ca02c", "B": "#1f77b4"}
    for number, (panel, plane, name) in enumerate(zip(axes[1:], planes, colours, strict=True)):
        show(panel, plane, f"CHW[{number}] = {name} {plane.shape}", cmap="gray", vmin=0, vmax=1)
    for panel, order in zip(axes, ("BGR" * 3, "R" * 9, "G" * 9, "B" * 9), strict=True):
        for at, name in enumerate(order):
            style = {"color": "white", "family": "monospace", "bbox": {"color": colours[name], "pad": 3}}
            panel.text(10 + 29 * at, 256, name, **style)
        panel.text(268, 256, "…")
    return figure


def convolution():
    figure, axes = panels(1, 0.6, 1, 1, 1, height=2.1)
    image = photograph([part("hex_nut", "M8", heading_deg=30)], (160, 160), 8)[0]
    grey, kernel = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) / 255, np.outer((1, 2, 1), (-1.0, 0, 1))
    edges, signed = cv2.filter2D(grey, -1, kernel), {"cmap": "RdBu_r", "vmin": -1, "vmax": 1}
    show(axes[0], grey, "input", cmap="gray", vmin=0, vmax=1)
    show(axes[1], kernel / 4, "kernel", **signed)
    for (row, column), weight in np.ndenumerate(kernel):
        axes[1].text(column + 0.5, row + 0.5, f"{weight:g}", ha="center", va="center")
    show(axes[2], edges, "Conv", **signed)
    show(axes[3], np.maximum(edges, 0), "ReLU", **signed)

    model = plain(onnx.load(SHIPPED["detector"]), (160, 160))
    first = next(node.output[0] for node in model.graph.node if node.op_type == "Relu")
    layer = onnx.utils.Extractor(model).extract_model(["images"], [first])
    maps = ReferenceEvaluator(layer).run(None, {"images": as_tensor(image[None])})[0][0]
    liveliest = [one / one.max() for one in maps[np.argsort(-maps.std(axis=(1, 2)))[:9]]]
    show(axes[4], np.block([liveliest[:3], liveliest[3:6], liveliest[6:]]), "detector.onnx", cmap="Reds")
    return figure


def letterbox():
    figure, axes = panels(16 / 9, 1, 1)
    image, drawn = bench((1280, 720), 17)
    fit, middle_px = Letterbox.fit((1280, 720), (640, 640)), np.array(outline_of(drawn[1].hull_px, 0)[:2])
    fitted_px = np.rint(middle_px / fit.image_per_input + fit.padding_px)
    show(axes[0], image, "1280 × 720")
    show(axes[1], cv2.resize(image, (640, 640), interpolation=cv2.INTER_AREA), "resize: 640 × 640")
    show(axes[2], fit.apply(image), "Letterbox: 640 × 640")
    for panel, (x, y), rise in ((axes[0], fit.to_image(fitted_px), 150), (axes[2], fitted_px, 75)):
        panel.plot(x, y, "+", color=RED, markersize=10, markeredgewidth=2)
        panel.text(x, y - rise, f"({x:.0f}, {y:.0f})", color="white", ha="center")
    arrow(axes[2], (40, 0), (40, fit.padding_px[1]), "white", "<->")
    axes[2].text(60, 85, f"{fit.padding_px[1]}", color="white")
    return figure


def symmetry():
    figure, axes = panels(1, 1, 1, 1, 1, height=2.1)
    parts = [
        part("socket_cap_screw", "M4", 12, heading_deg=30),
        part("socket_cap_screw", "M4", 12, heading_deg=210),
        part("hex_nut", "M8", heading_deg=15),
        part("square_nut", "M6", heading_deg=20, finish="brass"),
        part("flat_washer", "M8"),
    ]
    for panel, one in zip(axes, parts, strict=True):
        image, (drawn,) = photograph([one], (180, 180), 8)
        period_deg = one.spec.kind.period_deg
        show(panel, image, f"{one.heading_deg}° (mod {period_deg}°)" if period_deg else "null")
        if one.lying:
            draw(panel, outline_of(drawn.hull_px, one.heading_deg), YELLOW, 1)
        for turn_deg in range(0, 360, period_deg) if period_deg else ():
            tip_px = 90 + 82 * axes_of(one.heading_deg + turn_deg)[0]
            arrow(panel, (90, 90), tip_px, "white" if turn_deg else RED, alpha=0.6 if turn_deg else 1)
    return figure


def parallax():
    figure, (side, above) = panels(2, 1, height=3.1)
    camera = Camera.looking_at((1280, 720), 1150, 150)
    nut = part("hex_nut", "M12", at=(65, 0), heading_deg=30)
    top_mm, eye_mm = nut.spec.height_mm, camera.position_mm[2]
    top_px, foot_px = camera.project([(65, 0, top_mm), (65, 0, 0)])
    flat_mm, true_mm = (camera.to_plane(top_px, height_mm)[0] for height_mm in (0, top_mm))

    side.set(xlim=(-22, 110), ylim=(-22, 160))
    side.axhline(0, color="black")
    side.add_patch(Polygon([(56, 0), (74, 0), (74, top_mm), (56, top_mm)], color="silver"))
    side.plot((0, 0), (0, eye_mm), ":", (true_mm, true_mm), (0, top_mm), ":", color="black")
    side.plot((0, flat_mm), (eye_mm, 0), color=RED)
    side.plot(0, eye_mm, "ks", markersize=12)
    side.plot(true_mm, 0, "o", color="green")
    side.plot(flat_mm, 0, "o", color=RED)
    side.text(-2, 75, f"H = {eye_mm:.0f} mm", ha="right")
    side.text(76, 4, f"h = {top_mm:g} mm")
    side.text(true_mm, -16, f"r = {true_mm:.1f} mm", color="green", ha="right")
    side.text(flat_mm, -16, f"{flat_mm:.1f} mm", color=RED)
    side.text(50, 110, f"r·h / (H − h) = {flat_mm - true_mm:.1f} mm", fontsize=13)

    corner_px = np.rint(foot_px).astype(int) - (100, 120)
    image = photograph([nut], camera.image_size, camera=camera)[0]
    show(above, image[corner_px[1] :, corner_px[0] :][:240, :240], "")
    for point_px, colour in ((top_px, RED), (foot_px, GREEN)):
        above.plot(*(point_px + 0.5 - corner_px), "o", color=colour, markeredgecolor="black")
    return figure


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for make in (iou, boxes, thresholds, channels, convolution, letterbox, symmetry, parallax):
        (canvas := FigureCanvasAgg(make())).draw()
        pixels = np.asarray(canvas.buffer_rgba())[..., :3] | 1  # seven bits look the same, and pack better
        Image.fromarray(pixels).save(FOLDER / f"guide-{make.__name__}.png", optimize=True)
