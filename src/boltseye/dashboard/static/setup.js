// The Set-up tab: focus, calibrate, teach, check. The program holds all of its state.

import { choice, chosenPart } from "./choice.js";
import { nameOf } from "./drawing.js";
import { $, $$, fill, fixed, follow, html, list, mm, numbersIn, reveal, t } from "./page.js";
import { act, press } from "./requests.js";

const STEPS = ["focus", "calibrate", "teach", "check", "done"];
const WILL_MOVE = "The machine will move. Is it clear?";
const UNCONFIRMED = "If the board did not lie flat, every distance will be wrong. Use it without confirming that?";

let reached = null; // the program's step
let shown = null; // the one on view, which the user may change
let head_mm = null;

/** What the step on view draws over the picture. */
export function setupOverlay({ guide, marks, target }) {
  if (document.body.dataset.showing !== "setup") return { guide };
  if (shown === "teach") return { marks };
  return shown === "check" ? { marks, target } : { guide };
}

export function showSetup(state, view) {
  const setup = state.setup;
  head_mm = state.link.head_mm;
  showSteps(setup);
  showFocus(view?.sharpness, state.peak_sharpness);
  showCalibrating(setup);
  showBoard(setup);
  showTeaching(setup);
  showCheck(setup, view);
  const canJog = shown === "teach" ? setup.marks.length : shown === "check" && setup.calibration?.taught;
  reveal({ "#jogging": canJog && head_mm });
  list("#head", [["Tip: X, Y, Z", state.link.homed ? head_mm.map((value) => fixed(value, 2)).join(", ") : "–"]]);
}

function showSteps({ step, interrupted }) {
  if (step !== reached) shown = step === "done" ? "check" : step;
  reached = step;
  reveal({ "#interrupted": interrupted, "#path": !interrupted });
  for (const button of $$("[data-step]")) {
    const name = button.dataset.step;
    button.classList.toggle("current", name === shown);
    button.classList.toggle("done", STEPS.indexOf(name) < STEPS.indexOf(step));
    reveal({ [`#step-${name}`]: name === shown });
  }
}

function showFocus(sharpness = 0, peak) {
  $("#focus").value = sharpness / (peak || 1);
  fill("#focus-value", `${fixed(sharpness, 1)} / ${fixed(peak, 1)}`);
}

function showCalibrating({ guide, calibration }) {
  const solution = guide?.solution;
  reveal({ "#sheet": !guide, "#guide": guide, "#finish": !solution, "#again": solution, "#use": solution, "#report": solution });
  list("#in-use", calibration ? [
    ["Calibrated with", t(calibration.from_sheet ? "The sheet" : "A board")],
    ["Lens above the plane (check with a ruler)", mm(calibration.height_mm, 1)],
    ["Expected error, if it lay flat", mm(calibration.sigma_mm * Math.SQRT2, 3)],
  ] : []);
  if (!guide) return;
  fill("#hint", guide.hint);
  fill("#trouble", guide.trouble);
  $("#again").classList.toggle("go", !guide.flat);
  $("#use").classList.toggle("go", guide.flat);
  $("#use").dataset.confirm = guide.flat ? "" : UNCONFIRMED;
  $("#use").dataset.fields = JSON.stringify({ vouched_flat: !guide.flat });
  const figures = solution ? [
    ["The board lay flat", t(guide.flat ? "Confirmed" : "Not confirmed")],
    ["Lens above the plane (check with a ruler)", mm(solution.height_mm, 1)],
    ["Camera's tilt to the board", `${fixed(solution.tilt_deg, 1)}°`],
    ["Corners fit to", `${fixed(solution.rms_px, 2)} px`],
    ["Expected error, if it lay flat", mm(solution.error_mm, 3)],
    ["At worst", mm(solution.worst_mm, 3)],
  ] : [];
  list("#figures", [["Views", guide.views], ...figures]);
}

/** One form begins a calibration, corrects the one under way, and states the board of an old file. */
function showBoard({ board, guide, calibration, marks, kept_views }) {
  const stating = shown === "teach" && calibration && !marks.length;
  const beginning = !stating && !guide;
  reveal({ "#board": shown === "calibrate" || stating, "#how-to-print": beginning, "#retake": beginning && kept_views });
  $("#board").dataset.do = stating ? "state-board" : guide ? "correct" : "begin";
  fill("#board-button", t(stating ? "Save" : guide ? "Correct the board" : "Begin"));
  $("#board-button").classList.toggle("go", !guide);
  for (const input of board ? $$("#board input") : []) follow(input, board[input.name] ?? "");
}

function showTeaching({ calibration, marks, is_draft, max_check_miss_mm }) {
  reveal({
    "#no-calibration": !calibration,
    "#no-board": calibration && !marks.length,
    "#draft": is_draft,
    "#how-to-teach": marks.length,
    "#touches": shown === "teach" && marks.length,
  });
  const failed = calibration?.check_miss_mm > max_check_miss_mm;
  const advice =
    "The tip missed by {}, so the machine's frame was dropped. Teach it again, minding the marks' numbers. " +
    "If it misses again, calibrate again: measure the square and the thickness, and lay the board flat.";
  fill("#check-failed", failed ? t(advice, mm(calibration.check_miss_mm)) : "");
  marks.forEach((mark, index) => {
    const row = $("#points tbody").rows[index];
    row.querySelectorAll("input").forEach((input, axis) => follow(input, mark.machine_mm?.[axis] ?? ""));
    row.querySelector("button").hidden = !head_mm;
  });
  list("#taught", calibration?.taught ? [
    ["Marks miss by", `${marks.map((mark) => fixed(mark.miss_mm, 2)).join(", ")} mm`],
    ["The machine's axes are mirrored", t(calibration.mirrored ? "yes" : "no")],
  ] : []);
}

function showCheck({ calibration, target, step }, view) {
  const part = chosenPart(view);
  const checking = shown === "check" && calibration?.taught;
  reveal({
    "#not-taught": !checking,
    "#checking": checking,
    "#verdict": checking && target,
    "#typed-tip": !head_mm,
    "#watch-sheet": checking && step === "done" && !calibration.watches_sheet,
  });
  const passed = "Set-up is complete and saved. The tip missed by {} at most. You may check more spots.";
  fill("#check-passed", step === "done" ? t(passed, mm(calibration.check_miss_mm)) : "");
  const mark = choice.mark === null ? t("Tap a part to choose it.") : t("Mark {}", choice.mark + 1);
  fill("#aimed", part ? `#${part.id} ${nameOf(part)}` : mark);
  if (!target) return;
  const [x_mm, y_mm] = target.machine_mm;
  const jogged = head_mm ? [["Jogged since", mm(Math.hypot(head_mm[0] - x_mm, head_mm[1] - y_mm))]] : [];
  list("#target", [["The camera says", `${fixed(x_mm, 2)}, ${fixed(y_mm, 2)}`], ...jogged]);
}

function touchRow(mark) {
  const inputs = ["x_mm", "y_mm"].map((name) => html("input", { name, type: "number", step: "any" }));
  const record = html("button", { "data-t": "Record", "data-do": "record", "data-fields": JSON.stringify({ mark }) });
  const row = html("tr", {}, ...[mark + 1, ...inputs, record].map((cell) => html("td", {}, cell)));
  row.onchange = async () => {
    const empty = inputs.filter((input) => input.value === "").length;
    if (empty === 1) return; // the other is still to be typed
    if (await act(empty ? "forget" : "record", { mark, ...numbersIn(row) })) return;
    for (const input of inputs) input.value = input.dataset.known;
  };
  return row;
}

$("#points tbody").append(...[0, 1, 2, 3].map(touchRow));

for (const button of $$("[data-step]")) button.onclick = () => (shown = button.dataset.step);

$("#focused").onclick = async () => {
  if (await act("focused")) shown = "calibrate";
};

$("#aim").onclick = () => {
  const chosen = choice.part !== null || choice.mark !== null;
  if (chosen && head_mm && !confirm(t(WILL_MOVE))) return;
  press($("#aim"), "aim", choice);
};

$("#verdict").onsubmit = (event) => {
  event.preventDefault();
  press(event.submitter, "confirm", head_mm ? {} : numbersIn($("#verdict")));
};

for (const button of $$("[data-jog]")) {
  button.onclick = () => {
    const [dx_mm, dy_mm, dz_mm] = button.dataset.jog.split(",").map((sign) => sign * $("#jog-step").value);
    act("jog", { dx_mm, dy_mm, dz_mm });
  };
}
