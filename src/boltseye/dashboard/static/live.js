// The table of parts, and the Live tab.

import { choice, choose, chosenPart } from "./choice.js";
import { classOf, drawMap, nameOf, sizeOf } from "./drawing.js";
import { $, fill, fixed, html, list, named, reveal, t } from "./page.js";
import { press } from "./requests.js";

const COLUMNS = 7;

/** The user's own name comes first, then the kind and the size. */
export function partWords(part) {
  const words = [part.label, named(part.kind), sizeOf(part)].filter(Boolean);
  return words.map((word) => html("span", {}, word));
}

export function showLive(state, view) {
  list("#counters", [...state.link.counters, ["failed_frames", state.misses]]);
  reveal({ "#quick-start": state.frame_of_reference === "pixels" && !state.setup.guide });
  const lacksFrame = state.link.head_mm && state.frame_of_reference !== "machine"; // a notice says so
  const nothingPickable = state.stale || lacksFrame;
  showChosen(chosenPart(view), nothingPickable);
  showNames(state.names);
  if (!view) return;
  showStages(view.stage_ms);
  showParts(view.parts, Boolean(view.field_mm), nothingPickable);
  const headIsOnMap = state.link.homed && state.frame_of_reference === "machine";
  drawMap(view, headIsOnMap ? state.link.head_mm : null);
}

function showChosen(part, nothingPickable) {
  reveal({ "#naming": part });
  fill("#chosen-part", part ? `#${part.id} ${nameOf(part)} ${sizeOf(part)}` : t("Tap a part to choose it."));
  fill("#chosen-why", part && !nothingPickable ? t(part.why_not || "It is pickable.") : "");
}

function showNames({ counts, problems }) {
  const row = ([name, count]) => {
    const action = { "data-do": "forget-name", "data-fields": JSON.stringify({ name }) };
    const forget = html("button", { ...action, "data-confirm": "Forget every example of this name?" }, t("Forget"));
    return html("div", { class: "row" }, html("span", {}, t("{} (examples: {})", name, count)), forget);
  };
  fill("#names", ...counts.map(row), ...problems.map((problem) => html("p", { class: "warning" }, problem)));
  fill("#known-names", ...counts.map(([value]) => html("option", { value })));
}

function showStages(stage_ms) {
  const max = Math.max(...stage_ms.map(([, ms]) => ms));
  const row = ([name, value]) =>
    html("div", {}, named(name), html("meter", { max, value }), html("output", {}, `${fixed(value, 1)} ms`));
  fill("#stages", ...stage_ms.map(row));
}

function showParts(parts, in_mm, nothingPickable) {
  const body = $("#parts tbody");
  while (body.rows.length > parts.length) body.deleteRow(-1);
  // Cells outlive their figures, or a tap would be lost whenever a frame comes.
  while (body.rows.length < parts.length) body.append(html("tr", {}, ...Array.from({ length: COLUMNS }, () => html("td", {}))));
  [...parts].sort((one, other) => one.id - other.id).forEach((part, index) => {
    const figures = [
      ...(in_mm ? [part.x_mm, part.y_mm] : part.outline.slice(0, 2)).map((value) => fixed(value, in_mm ? 2 : 1)),
      fixed(in_mm ? part.heading_deg : part.image_heading_deg, 1),
      fixed(part.score, 2),
      part.pickable && !nothingPickable ? "✓" : "",
    ];
    const row = body.rows[index];
    row.classList.toggle("chosen", part.id !== null && part.id === choice.part);
    row.onclick = () => choose({ part: part.id });
    row.cells[1].className = classOf(part);
    const contents = [[part.id ?? ""], partWords(part), ...figures.map((figure) => [figure])];
    contents.forEach((content, column) => fill(row.cells[column], ...content));
  });
  for (const axis of "xy") fill(`#${axis}-unit`, `${axis.toUpperCase()} ${in_mm ? "mm" : "px"}`);
  const badge = (family) => {
    const count = parts.filter((part) => part.family === family).length;
    return html("span", { class: `badge part ${family}` }, `${t(family)} ${count}`);
  };
  fill("#counts", html("b", {}, t("Parts: {}", parts.length)), ...["screw", "nut", "washer"].map(badge));
}

$("#diagnostics").open = matchMedia("(min-width: 901px)").matches; // on a phone, the table lies below it

$("#naming").onsubmit = (event) => {
  event.preventDefault();
  press($("#name-it"), "name", { part: choice.part, name: $("#naming input").value });
};
