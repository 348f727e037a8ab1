// The outlines and marks over the picture, and the map of the plane.

import { choice, choose } from "./choice.js";
import { $, fill, named, reveal, svg } from "./page.js";

// On the screen, however large the picture is shown.
const LETTER_PX = 13;
const FINGER_PX = 28;
const LEAST_WIDTH_FOR_NAMES_PX = 700;
const CROSSHAIR = "M-14 0h9M5 0h9M0-14v9M0 5v9M9 0a9 9 0 1 0 0 .01";

export const sizeOf = (part) => (part.size ?? "") + (part.length_mm ? `×${part.length_mm}` : "");
export const nameOf = (part) => part.label ?? named(part.kind);
export const classOf = (part) => `part ${part.family ?? ""}`;

/** A part's shape and heading, where Y runs down and angles counter-clockwise. */
function shape(part, [x, y, length, width, angle], heading, overshoot) {
  const turned = (degrees) => `translate(${x} ${y}) rotate(${-degrees})`;
  const rx = { washer: width, nut: width / 4 }[part.family] ?? 0;
  const box = svg("rect", { x: -length / 2, y: -width / 2, width: length, height: width, rx, transform: turned(angle) });
  const group = svg("g", { class: classOf(part) }, box);
  if (heading !== null) group.append(svg("line", { x2: length / 2 + overshoot, transform: turned(heading) }));
  group.classList.toggle("pickable", part.pickable);
  group.classList.toggle("chosen", part.id !== null && part.id === choice.part);
  return group;
}

/** `extras` may hold the guide, the marks to touch, and the check's target. */
export function drawOverlay(view, { guide, marks = [], target }) {
  const overlay = $("#overlay");
  const [width, height] = view.size;
  const px = Math.max(width / overlay.clientWidth, height / overlay.clientHeight); // one of the screen's
  const withNames = width / px > LEAST_WIDTH_FOR_NAMES_PX;
  const caption = (part) => {
    const place = { x: part.box[0] + part.box[2] / 2, y: Math.max(part.box[1] - 3 * px, LETTER_PX * px) };
    const words = withNames ? [part.id, nameOf(part), sizeOf(part)] : [part.id];
    return svg("text", { ...place, class: classOf(part) }, words.join(" "));
  };
  const numbered = (mark, index) => {
    const state = index === choice.mark ? "chosen" : mark.machine_mm ? "touched" : "";
    return crosshair(mark.pixel, px, state, index + 1, mark.pixel[1] > height / 2 ? -1 : 1);
  };
  overlay.setAttribute("viewBox", `0 0 ${width} ${height}`);
  overlay.setAttribute("font-size", LETTER_PX * px);
  fill(
    overlay,
    ...view.parts.map((part) => shape(part, part.outline, part.image_heading_deg, 6 * px)),
    ...view.parts.map(caption),
    ...(guide ? coverage(guide, width, height) : []),
    ...marks.map(numbered),
    ...(target ? [crosshair(target.pixel, px, "target", "", 1)] : []),
  );
  overlay.onclick = (event) => {
    const tap = new DOMPoint(event.clientX, event.clientY).matrixTransform(overlay.getScreenCTM().inverse());
    chooseNearest(tap, view.parts, marks, FINGER_PX * px);
  };
}

function chooseNearest(tap, parts, marks, finger) {
  const distance = ([x, y]) => Math.hypot(x - tap.x, y - tap.y);
  const spots = [
    ...parts.map((part) => ({ part: part.id, distance: distance(part.outline), reach: part.outline[2] / 2 })),
    ...marks.map((mark, index) => ({ mark: index, distance: distance(mark.pixel), reach: 0 })),
  ];
  const near = spots.filter((spot) => spot.distance < Math.max(spot.reach, finger));
  choose(near.sort((one, other) => one.distance - other.distance)[0] ?? {});
}

/** `side` is 1 for a number below it, and -1 for one above. */
function crosshair([x, y], px, state, number, side) {
  return svg(
    "g",
    { class: `mark ${state}`, transform: `translate(${x} ${y}) scale(${px})` },
    svg("path", { d: CROSSHAIR, class: "halo" }),
    svg("path", { d: CROSSHAIR }),
    svg("text", { y: 7 + 24 * side, "font-size": 20 }, number),
  );
}

function coverage(guide, width, height) {
  const unit = Math.max(width, height) / 100;
  const corners = guide.corners_px.map(([cx, cy]) => svg("circle", { cx, cy, r: unit / 3, class: "corner" }));
  if (guide.solution) return corners;
  const cell = { width: width / guide.coverage[0].length, height: height / guide.coverage.length };
  const cells = guide.coverage.flatMap((counts, row) =>
    counts.map((count, column) =>
      svg("rect", { ...cell, x: column * cell.width, y: row * cell.height, class: count ? "seen" : "unseen" }),
    ),
  );
  if (!guide.target) return [...cells, ...corners];
  const ring = svg("circle", { cx: guide.target[0] * width, cy: guide.target[1] * height, r: 5 * unit, class: "ring" });
  return [...cells, ...corners, ring];
}

/** X runs right and Y up, whichever way the camera is mounted. */
export function drawMap(view, head_mm) {
  reveal({ "#plane": view.field_mm });
  if (!view.field_mm) return;
  const border = view.field_mm.map(([x, y]) => [x, -y]);
  const [[left, right], [top, bottom]] = [0, 1].map((axis) => {
    const values = border.map((point) => point[axis]);
    return [Math.min(...values), Math.max(...values)];
  });
  const unit = Math.max(right - left, 1.4 * (bottom - top)) / 100;
  const parts = view.parts
    .filter((part) => part.x_mm !== null)
    .map((part) => {
      const outline = [part.x_mm, -part.y_mm, ...(part.footprint_mm ?? [2 * unit, 2 * unit]), part.heading_deg ?? 0];
      return shape(part, outline, part.heading_deg, unit);
    });
  const head = head_mm ? [svg("circle", { cx: head_mm[0], cy: -head_mm[1], r: 2 * unit, class: "head" })] : [];
  const frame = [left - 10 * unit, top - 3 * unit, right - left + 14 * unit, bottom - top + 9 * unit];
  $("#map").setAttribute("viewBox", frame.join(" "));
  fill(
    "#map",
    grid(left, right, top, bottom, unit),
    svg("polygon", { points: border.join(" "), class: "border" }),
    ...parts,
    ...head,
  );
}

function grid(left, right, top, bottom, unit) {
  const decade = 10 ** Math.floor(Math.log10(12 * unit));
  const step = decade * [1, 2, 5, 10].find((factor) => factor * decade >= 12 * unit);
  const group = svg("g", { class: "grid", "font-size": 3.8 * unit });
  for (let x = Math.ceil(left / step) * step; x <= right; x += step) {
    group.append(svg("line", { x1: x, x2: x, y1: top, y2: bottom }));
    group.append(svg("text", { x, y: bottom + 5 * unit, "text-anchor": "middle" }, +x.toFixed(1)));
  }
  for (let y = Math.ceil(top / step) * step; y <= bottom; y += step) {
    group.append(svg("line", { x1: left, x2: right, y1: y, y2: y }));
    group.append(svg("text", { x: left - unit, y: y + unit, "text-anchor": "end" }, -y.toFixed(1)));
  }
  return group;
}
