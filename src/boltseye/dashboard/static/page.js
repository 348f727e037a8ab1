// Building elements, and the two languages. Text only ever goes in as text, never as HTML.

const chinese = await (await fetch("chinese.json")).json();
export let language = localStorage.language ?? (navigator.language.startsWith("zh") ? "zh" : "en");

export const $ = (selector) => document.querySelector(selector);
export const $$ = (selector) => [...document.querySelectorAll(selector)];

/** English is the key, and each {} takes the next value. What has no translation stays as it is. */
export function t(english, ...values) {
  const text = language === "zh" && Object.hasOwn(chinese, english) ? chinese[english] : String(english);
  return values.length ? text.replaceAll("{}", () => values.shift()) : text;
}

export const named = (name) => (t(name) === name ? name.replaceAll("_", " ") : t(name));
export const fixed = (value, digits) => value?.toFixed(digits) ?? "–";
export const mm = (value, digits = 2) => `${fixed(value, digits)} mm`;

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Leaves the element alone if nothing has changed, so that a tap or a selection in it survives. */
export function fill(target, ...children) {
  const element = typeof target === "string" ? $(target) : target;
  const fresh = filled(element.cloneNode(), {}, children.filter((child) => child !== ""));
  if (!fresh.isEqualNode(element)) element.replaceChildren(...fresh.childNodes);
}

export function list(selector, pairs) {
  fill(selector, ...pairs.flatMap(([name, value]) => [html("dt", {}, named(name)), html("dd", {}, value)]));
}

export function reveal(conditions) {
  for (const [selector, shown] of Object.entries(conditions)) $(selector).hidden = !shown;
}

/** Shows the program's value when that changes. In between, the user may type. */
export function follow(input, value) {
  if (input.dataset.known === String(value)) return;
  input.dataset.known = value;
  input.value = value;
}

export function numbersIn(parent) {
  return Object.fromEntries([...parent.querySelectorAll("input")].map((input) => [input.name, input.valueAsNumber]));
}

export function translatePage() {
  document.documentElement.lang = language === "zh" ? "zh-CN" : "en";
  $("#language").textContent = language === "zh" ? "English" : "中文";
  for (const element of $$("[data-t]")) {
    element.dataset.t ||= element.textContent;
    element.textContent = t(element.dataset.t);
  }
}

export function switchLanguage() {
  language = language === "zh" ? "en" : "zh";
  localStorage.language = language;
  translatePage();
}
