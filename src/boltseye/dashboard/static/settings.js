// The Settings tab.

import { $, fill, follow, html, t, translatePage } from "./page.js";
import { act } from "./requests.js";

export function showSettings({ knobs, keeps_settings }) {
  if (!$("#knobs").children.length) {
    $("#knobs").append(...knobs.map((knob) => field(knob, keeps_settings)));
    translatePage();
  }
  for (const knob of knobs) follow($(`#knobs [name=${knob.name}]`), knob.value);
  fill("#keeping", t(keeps_settings ? "Each change is saved at once." : "Changes last until the program ends."));
}

function field({ name, label, low, high, step, choices }, keeps) {
  const input = choices.length
    ? html("select", { name }, ...choices.map((value) => html("option", { value, "data-t": value })))
    : html("input", { name, type: "number", min: low, max: high, step });
  const status = html("small", {});
  const report = (english, className) => {
    Object.assign(status, { className, textContent: t(english) }).dataset.t = english;
  };
  input.oninput = () => report("Not applied yet: press Enter", "faint");
  input.onchange = async () => {
    if (await act("set", { name, value: choices[input.selectedIndex] ?? input.valueAsNumber })) {
      report(keeps ? "Saved" : "In use", "passed");
    } else {
      input.value = input.dataset.known;
      report("Refused: the old value stays", "refused");
    }
  };
  return html("label", { class: "field" }, html("span", { "data-t": label }), input, status);
}
