// The outlines over the picture, and the map of the plane.

import { $, named, svg } from "./page.js";

export const sizeOf = (part) => (part.size ?? "") + (part.length_mm ? `×${part.length_mm}` : "");
export const classOf = (part) => `part ${part.family ?? ""} ${part.pickable ? "pickable" : ""}`;

/** A part's shape and heading, where Y runs down and angles counter-clockwise. */
function shape(part, [x, y, length, width, angle], heading, overshoot) {
  const turned = (degrees) => `translate(${x} ${y}) rotate(${-degrees})`;
  const rx = part.family === "washer" ? width : part.family === "nut" ? width / 4 : 0;
  const box = svg("rect", { x: -length / 2, y: -width / 2, width: length, height: width, rx, transform: turned(angle) });
  const arrow = heading === null ? [] : [svg("line", { x2: length / 2 + overshoot, transform: turned(heading) })];
  return svg("g", { class: classOf(part) }, box, ...arrow);
}

export function drawOverlay(view, guide) {
  const [width, height] = view.size;
  const unit = Math.max(width, height) / 100;
  const label = (part) => {
    const place = { x: part.box[0] + part.box[2] / 2, y: Math.max(part.box[1] - unit / 2, 1.5 * unit) };
    const text = `${named(part.kind)} ${sizeOf(part)}`;
    return svg("text", { ...place, class: classOf(part), "font-size": 1.3 * unit }, text);
  };
  $("#overlay").setAttribute("viewBox", `0 0 ${width} ${height}`);
  $("#overlay").replaceChildren(
    ...view.parts.map((part) => shape(part, part.outline, part.image_heading_deg, unit)),
    ...view.parts.map(label),
    ...(guide && !guide.solution ? coverage(guide, width, height, unit) : []),
  );
}

function coverage(guide, width, height, unit) {
  const cell = { width: width / guide.coverage[0].length, height: height / guide.coverage.length };
  const cells = guide.coverage.flatMap((counts, row) =>
    counts.map((count, column) =>
      svg("rect", { ...cell, x: column * cell.width, y: row * cell.height, class: count ? "seen" : "unseen" }),
    ),
  );
  const corners = guide.corners_px.map(([cx, cy]) => svg("circle", { cx, cy, r: unit / 3, class: "corner" }));
  const rings = (guide.target ? [guide.target] : []).map(([x, y]) =>
    svg("circle", { cx: x * width, cy: y * height, r: 5 * unit, class: "ring" }),
  );
  return [...cells, ...corners, ...rings];
}

/** X runs right and Y up, whichever way the camera is mounted. */
export function drawMap(view, head_mm) {
  $("#map").toggleAttribute("hidden", !view.field_mm);
  $("#no-map").hidden = Boolean(view.field_mm);
  if (!view.field_mm) return;
  const field = view.field_mm.map(([x, y]) => [x, -y]);
  const [[left, right], [top, bottom]] = [0, 1].map((axis) => {
    const values = field.map((point) => point[axis]);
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
  $("#map").setAttribute("viewBox", [left - 8 * unit, top - 2 * unit, right - left + 10 * unit, bottom - top + 8 * unit].join(" "));
  $("#map").replaceChildren(
    grid(left, right, top, bottom, unit),
    svg("polygon", { points: field.join(" "), class: "field" }),
    ...parts,
    ...head,
  );
}

function grid(left, right, top, bottom, unit) {
  const decade = 10 ** Math.floor(Math.log10(10 * unit));
  const step = decade * [1, 2, 5, 10].find((factor) => factor * decade >= 10 * unit);
  const group = svg("g", { class: "grid", "font-size": 3 * unit });
  for (let x = Math.ceil(left / step) * step; x <= right; x += step) {
    group.append(svg("line", { x1: x, x2: x, y1: top, y2: bottom }));
    group.append(svg("text", { x, y: bottom + 4 * unit, "text-anchor": "middle" }, +x.toFixed(1)));
  }
  for (let y = Math.ceil(top / step) * step; y <= bottom; y += step) {
    group.append(svg("line", { x1: left, x2: right, y1: y, y2: y }));
    group.append(svg("text", { x: left - unit, y: y + unit, "text-anchor": "end" }, -y.toFixed(1)));
  }
  return group;
}
