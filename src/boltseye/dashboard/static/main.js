// Asks for the state, shows it, and asks again. A slow browser only sees fewer frames.

import { classOf, drawMap, drawOverlay, sizeOf } from "./drawing.js";
import { $, $$, act, fixed, html, list, named, say, switchLanguage, t } from "./page.js";
import { showSetup } from "./setup.js";

const POLL_MS = 120;
const FRAMES = { pixels: "Pixels only", board: "Board frame", machine: "Machine frame" };
const OFFLINE = "No connection. After a restart, open the new address.";

let view = null;
let peak = 0;

function show(state) {
  const fresh = Boolean(state.view);
  view = state.view ?? view;
  showNotices(state.notices);
  $("#link-state").textContent = `STM32: ${t(state.link.state)}`;
  $("#frame-of-reference").textContent = t(FRAMES[state.frame_of_reference]);
  $("#rate").textContent = `${fixed(state.frames_per_s, 1)} ${t("frames/s")}`;
  document.body.classList.toggle("watching", state.watching);
  $("#doctor").hidden = !state.has_doctor_report;
  list("#counters", [...state.link.counters, ["failed_frames", state.misses]]);
  list("#store", [["Photos", state.photos], ["Folder", state.folder]]);
  showSetup(state);
  if (!view) return;
  if (fresh) showView();
  drawOverlay(view, state.guide);
  drawMap(view, state.link.head_mm);
}

function showNotices(notices) {
  $("#notices").replaceChildren(...notices.map((notice) => html("p", {}, t(notice))));
}

function showView() {
  $("#picture").src = view.picture;
  $("#name").textContent = view.name;
  peak = Math.max(peak, view.sharpness);
  $("#focus").value = view.sharpness / (peak || 1);
  $("#focus-value").value = `${fixed(view.sharpness, 1)} / ${fixed(peak, 1)}`;
  const max = Math.max(...view.stage_ms.map(([, ms]) => ms));
  $("#stages").replaceChildren(
    ...view.stage_ms.map(([name, value]) =>
      html("div", {}, named(name), html("meter", { max, value }), html("output", {}, fixed(value, 1))),
    ),
  );
  showParts(view.parts, Boolean(view.field_mm));
}

function showParts(parts, in_mm) {
  const cells = (part) => [
    part.id ?? "",
    html("span", { class: classOf(part) }, named(part.kind)),
    sizeOf(part),
    ...(in_mm ? [part.x_mm, part.y_mm] : part.outline.slice(0, 2)).map((value) => fixed(value, in_mm ? 2 : 1)),
    fixed(in_mm ? part.heading_deg : part.image_heading_deg, 1),
    fixed(part.score, 2),
    part.pickable ? "✓" : "",
  ];
  const rows = [...parts].sort((one, other) => one.id - other.id).map(cells);
  $("#parts tbody").replaceChildren(...rows.map((row) => html("tr", {}, ...row.map((cell) => html("td", {}, cell)))));
  for (const axis of "xy") $(`#${axis}-unit`).textContent = `${axis.toUpperCase()} ${in_mm ? "mm" : "px"}`;
  $("#counts").replaceChildren(
    html("b", {}, `${t("Parts")}: ${parts.length}`),
    ...["screw", "nut", "washer"].map((family) => {
      const count = parts.filter((part) => part.family === family).length;
      return html("span", { class: `badge part ${family}` }, `${t(family)} ${count}`);
    }),
  );
}

async function poll() {
  setTimeout(poll, (await refresh()) ? POLL_MS : 10 * POLL_MS);
}

async function refresh() {
  if (document.hidden) return false;
  const state = await fetch(`state?seen=${view?.number}`, { signal: AbortSignal.timeout(5000) })
    .then((response) => response.json())
    .catch(() => null);
  document.body.classList.toggle("offline", !state);
  if (state) show(state);
  else showNotices([OFFLINE]);
  return Boolean(state);
}

for (const button of $$("[data-do]")) {
  button.onclick = async () => {
    const { do: action, confirm: question } = button.dataset;
    if (question && !confirm(t(question))) return;
    button.disabled = action !== "stop";
    await act(action);
    button.disabled = false;
  };
}

for (const button of $$("[data-tab]")) {
  button.onclick = () => {
    for (const other of $$("[data-tab]")) {
      other.classList.toggle("current", other === button);
      $(`#tab-${other.dataset.tab}`).hidden = other !== button;
    }
  };
}

$("#message").onclick = () => say("");
$("#focus-reset").onclick = () => (peak = 0);
$("#language").onclick = () => {
  switchLanguage();
  if (view) showView();
};
poll();
