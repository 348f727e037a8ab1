// Asking the program to do something, and showing its answer for as long as that answer holds.

import { $, language, t } from "./page.js";

const PATIENCE_MS = 200_000; // the tip may have to home, and then cross the machine
const STOP_PATIENCE_MS = 2500;
const LEAST_SHOWN_MS = 3000;
const NEWS_SHOWN_MS = 6000;
const REFUSAL_SHOWN_MS = 30_000;
const STOP_LOST = "The Stop did not get through. Press it again, or use the machine's emergency stop.";

let message = null;

/** `lasting` keeps it until the next action. */
export function say(text, { refusal = false, lasting = false } = {}) {
  Object.assign($("#message"), { textContent: text, hidden: !text, className: refusal ? "refusal" : "" });
  message = text && !lasting ? { refusal, since_ms: performance.now(), situation: null } : null;
}

/** A message goes when the situation that it was about has changed, or in time. */
export function ageMessage(situation) {
  if (!message) return;
  message.situation ??= situation;
  const age_ms = performance.now() - message.since_ms;
  const outdated = message.situation !== situation && age_ms > LEAST_SHOWN_MS;
  if (outdated || age_ms > (message.refusal ? REFUSAL_SHOWN_MS : NEWS_SHOWN_MS)) say("");
}

/** Whether the program did it. */
export async function post(path, query, body, type) {
  const isStop = path === "do/stop";
  say(isStop ? t("Stopping…") : "", { lasting: true });
  try {
    const signal = AbortSignal.timeout(isStop ? STOP_PATIENCE_MS : PATIENCE_MS);
    const request = { method: "POST", headers: { "Content-Type": type }, body, signal };
    const response = await fetch(`${path}?${new URLSearchParams({ ...query, language })}`, request);
    const answer = await response.json();
    if (answer.error || answer.said || isStop) say(answer.error ?? answer.said, { refusal: !response.ok });
    return response.ok;
  } catch {
    say(t(isStop ? STOP_LOST : "That did not get through."), { refusal: true, lasting: isStop });
    return false;
  }
}

export const act = (action, fields = {}) => post(`do/${action}`, {}, JSON.stringify(fields), "application/json");

/** The button is disabled meanwhile, so that a second tap does not do it twice. */
export async function press(button, action, fields) {
  button.disabled = action !== "stop";
  const done = await act(action, fields);
  button.disabled = false;
  return done;
}
