// Building elements, and the two languages. Text only ever goes in as text, never as HTML.

const chinese = await (await fetch("static/chinese.json")).json();
let language = localStorage.language ?? (navigator.language.startsWith("zh") ? "zh" : "en");

export const $ = (selector) => document.querySelector(selector);
export const $$ = (selector) => [...document.querySelectorAll(selector)];

/** English is the key. What has no translation, such as a user's own class, stays as it is. */
export const t = (english) => (language === "zh" && Object.hasOwn(chinese, english) ? chinese[english] : english);
export const named = (name) => (t(name) === name ? name.replaceAll("_", " ") : t(name));
export const fixed = (value, digits) => value?.toFixed(digits) ?? "–";

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function list(selector, pairs) {
  $(selector).replaceChildren(...pairs.flatMap(([name, value]) => [html("dt", {}, named(name)), html("dd", {}, value)]));
}

export function translatePage() {
  document.documentElement.lang = language === "zh" ? "zh-CN" : "en";
  $("#language").textContent = language === "zh" ? "English" : "中文";
  for (const element of $$("[data-t]")) element.textContent = t((element.dataset.t ||= element.textContent));
}

export function switchLanguage() {
  localStorage.language = language = language === "zh" ? "en" : "zh";
  translatePage();
}

export function say(text, refusal = false) {
  Object.assign($("#message"), { textContent: t(text), hidden: !text, className: refusal ? "refusal" : "" });
}

/** Asks the camera to do something. Gives its answer, or shows its refusal and gives null. */
export async function act(action, fields = {}) {
  say("");
  try {
    const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(fields) };
    const answer = await (await fetch(`do/${action}`, request)).json();
    if (answer.saved) say(`${t("In use, and saved as")} ${answer.saved}`);
    if (!answer.error) return answer;
    say(answer.error, true);
  } catch {
    say("That did not get through.", true);
  }
  return null;
}
