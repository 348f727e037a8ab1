// The tabs that change something: settings, calibration and the machine's frame.

import { $, $$, act, fixed, html, list, say, t, translatePage } from "./page.js";

let head_mm = null;

const numbersIn = (parent) =>
  Object.fromEntries([...parent.querySelectorAll("input")].map((input) => [input.name, input.valueAsNumber]));

export function showSetup(state) {
  head_mm = state.link.head_mm;
  $("#head").value = head_mm?.map((value) => fixed(value, 2)).join(", ") ?? "–";
  showKnobs(state.knobs);
  showGuide(state.guide);
}

function showKnobs(knobs) {
  if (!$("#knobs").children.length) {
    $("#knobs").append(...knobs.map((knob) => html("label", {}, html("span", { "data-t": knob.label }), field(knob))));
    translatePage();
  }
  for (const knob of knobs) {
    const input = $(`#knobs [name=${knob.name}]`);
    if (input !== document.activeElement) input.value = knob.value;
  }
}

function field({ name, low, high, step, choices }) {
  const input = choices.length
    ? html("select", { name }, ...choices.map((value) => html("option", { value, "data-t": value })))
    : html("input", { name, type: "number", min: low, max: high, step });
  input.onchange = () => act("set", { name, value: choices[input.selectedIndex] ?? input.valueAsNumber });
  return input;
}

function showGuide(guide) {
  $("#board").hidden = Boolean(guide);
  $("#guide").hidden = !guide;
  if (!guide) return;
  const solution = guide.solution;
  $("#hint").textContent = t(guide.hint);
  $("#trouble").textContent = guide.trouble;
  $("#finish").hidden = Boolean(solution);
  $("#use").hidden = $("#report").hidden = !solution;
  const figures = solution && [
    ["Corners fit to", `${fixed(solution.rms_px, 2)} px`],
    ["Lens above the plane (check with a ruler)", `${fixed(solution.height_mm, 1)} mm`],
    ["Expected error", `${fixed(solution.error_mm, 3)} mm`],
    ["At worst", `${fixed(solution.worst_mm, 3)} mm`],
  ];
  list("#figures", [["Views", (solution ?? guide).views], ...(figures ?? [])]);
}

/** One row for each outer corner of the board. */
function layOutPoints() {
  const { columns, rows, square_mm } = numbersIn($("#board"));
  const [width, height] = [columns * square_mm, rows * square_mm].map((side) => +side.toFixed(3));
  const row = ([board_x, board_y]) => {
    const values = Object.entries({ board_x, board_y, machine_x: "", machine_y: "" });
    const inputs = values.map(([name, value]) => html("input", { name, value, type: "number", step: "any" }));
    const record = html("button", { type: "button", "data-t": "Record" });
    record.onclick = () => {
      if (head_mm) [inputs[2].value, inputs[3].value] = head_mm;
      else say("No machine answers: type its coordinates.", true);
    };
    return html("tr", {}, ...[...inputs, record].map((cell) => html("td", {}, cell)));
  };
  $("#points tbody").replaceChildren(...[[0, 0], [width, 0], [width, height], [0, height]].map(row));
  translatePage();
}

$("#board").onchange = layOutPoints;
$("#board").onsubmit = (event) => {
  event.preventDefault();
  act("begin", numbersIn($("#board")));
};

$("#teach").onsubmit = async (event) => {
  event.preventDefault();
  const points = $$("#points tbody tr").map(numbersIn);
  const fit = await act("teach", { points: points.filter((point) => !(isNaN(point.machine_x) && isNaN(point.machine_y))) });
  if (!fit) return list("#taught", []);
  list("#taught", [
    ["Points miss by", `${fit.misses_mm.map((miss) => fixed(miss, 2)).join(", ")} mm`],
    ["The machine's X lies at", `${fixed(fit.x_axis_deg, 2)}°`],
    ["Mirrored", t(fit.mirrored ? "yes" : "no")],
  ]);
};

for (const button of $$("[data-jog]")) {
  button.onclick = () => {
    const [dx_mm, dy_mm, dz_mm] = button.dataset.jog.split(",").map((sign) => sign * $("#jog-step").value);
    act("jog", { dx_mm, dy_mm, dz_mm });
  };
}

layOutPoints();
