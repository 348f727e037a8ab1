// Asks for the state, shows it, and asks again. A slow browser only sees fewer frames.

import { choose } from "./choice.js";
import { showCount } from "./count.js";
import { drawOverlay } from "./drawing.js";
import { showLive } from "./live.js";
import { $, $$, fill, fixed, html, language, list, numbersIn, reveal, switchLanguage, t, translatePage } from "./page.js";
import { ageMessage, press, say } from "./requests.js";
import { showSettings } from "./settings.js";
import { setupOverlay, showSetup } from "./setup.js";

const POLL_MS = 120;
const SLOW_POLL_MS = 1000; // while hidden, or without a connection
const PATIENCE_MS = 4000;
const FRAMES = { pixels: "Pixels only", scale: "Scale only", sheet: "Sheet frame", board: "Board frame", machine: "Machine frame" };

let state = null;
let view = null;
let heard_ms = performance.now();

const paragraphs = (texts) => texts.map((text) => html("p", {}, text));

function show() {
  if (state.view) {
    if (state.view.name !== view?.name) choose({}); // another still numbers its parts anew
    view = state.view;
    $("#picture").src = view.picture;
    fill("#name", view.name);
  }
  document.body.classList.remove("loading");
  document.body.classList.toggle("watching", state.watching);
  reveal({ "#start": !state.watching || state.playback, "#stop": !state.watching || state.playback });
  $("#start").dataset.confirm = state.playback ? "" : "The machine will move. Is it clear?";
  showStatus();
  showPlayback(state.playback);
  showLive(state, view);
  showSetup(state, view);
  showCount(state);
  showSettings(state);
  list("#store", [["Photos", state.photos], ["Folder", state.folder]]);
  reveal({ "#doctor": state.has_doctor_report });
  if (view) drawOverlay(view, setupOverlay(state.setup));
}

function showStatus() {
  const { link, setup, stale, age_s } = state;
  document.body.classList.toggle("stale", stale);
  fill("#alerts", ...paragraphs(state.alerts));
  fill("#notices", ...paragraphs(state.notices));
  fill("#link-state", `STM32: ${t(link.state)}`);
  $("#link-state").className = `badge ${link.mood}`;
  fill("#frame-of-reference", t(FRAMES[state.frame_of_reference]));
  const rate = t("{} frames/s, {} s old", fixed(state.frames_per_s, 1), fixed(age_s, 1));
  fill("#rate", stale || !view ? t("No picture") : age_s === null ? t("Still picture") : rate);
  reveal({ "#badges": !state.playback?.result.length });
  reveal({ "#rate": !state.playback, "#age": stale, "#recover": link.state.startsWith("fault") });
  $("#rate").className = stale ? "badge bad" : "badge";
  fill("#age", age_s === null ? t("No picture") : t("This picture is {} s old.", fixed(age_s, 0)));
  ageMessage(JSON.stringify([link.state, stale, state.alerts, setup.step, setup.guide?.views, setup.marks, state.photos]));
}

function showPlayback(playback) {
  reveal({ "#playback": playback });
  if (!playback) return;
  const { begun, playing, done, total, result } = playback;
  let text = t("A simulated gantry, with the real networks, link and firmware. Press Start to sort {} parts.", total);
  if (begun) text = t(playing ? "Sorting: {} of {} parts." : "Paused at {} of {} parts. Press Start to go on.", done, total);
  if (result.length) text = t("The demo has ended.");
  fill("#playback-state", text);
  Object.assign($("#progress"), { max: total, value: done });
  fill("#result", ...paragraphs(result));
  $("#start").disabled = playing || result.length > 0;
}

function showOffline() {
  const silent_s = (performance.now() - heard_ms) / 1000;
  const text = t("No connection for {} s, so this page is out of date. After a restart, open the new address.", fixed(silent_s, 0));
  fill("#alerts", ...paragraphs([text]));
}

async function poll() {
  const query = new URLSearchParams({ seen: view?.number, language, tab: document.body.dataset.showing });
  const news = await fetch(`state?${query}`, { signal: AbortSignal.timeout(PATIENCE_MS) })
    .then((response) => response.json())
    .catch(() => null);
  if (!news && state?.playback?.result.length) return; // the result stays true after the program has gone
  setTimeout(poll, news && !document.hidden ? POLL_MS : SLOW_POLL_MS);
  document.body.classList.toggle("offline", !news);
  if (!news) return showOffline();
  heard_ms = performance.now();
  state = news;
  show();
}

/** The address keeps the tab, so that a reload comes back to it. */
function showTab() {
  const buttons = $$("[data-tab]");
  const current = buttons.find((button) => `#${button.dataset.tab}` === location.hash) ?? buttons[0];
  document.body.dataset.showing = current.dataset.tab;
  for (const button of buttons) {
    button.classList.toggle("current", button === current);
    reveal({ [`#tab-${button.dataset.tab}`]: button === current });
  }
}

document.onclick = (event) => {
  const button = event.target.closest("button[data-do]");
  if (!button || (button.dataset.confirm && !confirm(t(button.dataset.confirm)))) return;
  press(button, button.dataset.do, JSON.parse(button.dataset.fields ?? "{}"));
};

document.onsubmit = (event) => {
  event.preventDefault();
  const form = event.target;
  if (form.dataset.do) press(event.submitter, form.dataset.do, numbersIn(form));
};

for (const button of $$("[data-tab]")) {
  button.onclick = () => {
    history.replaceState(null, "", `#${button.dataset.tab}`);
    showTab();
  };
}

$("#message").onclick = () => say("");
$("#language").onclick = () => {
  say("");
  switchLanguage();
};
translatePage();
showTab();
poll();
