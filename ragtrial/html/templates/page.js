// Helpers for every page's script. Text is only ever added as text nodes, never as markup.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const number = (count) => count.toLocaleString("en");
const spaced = (name) => name.replaceAll("_", " ");
const SIGNS = { good: "✓", bad: "✕", warn: "!", plain: "–" };

/** Create an element. A function among the attributes listens for that event; null and false children are left out. */
function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value != null) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) element.append(child);
  }
  return element;
}

const badge = (tone, label) => make("span", { class: `badge ${tone}` }, tone === "plain" ? label : `${SIGNS[tone]} ${label}`);
const text = (...content) => make("div", { class: "text", dir: "auto" }, content);
const isolated = (content) => make("bdi", {}, content);
const part = (title, ...content) => make("div", { class: "part" }, make("h4", {}, title), content);
const fold = (title, ...content) => make("details", { class: "fold" }, make("summary", {}, title), content);
const between = (items, separator) => items.flatMap((item, index) => (index ? [separator, item] : [item]));

function table(headings, rows, kind) {
  const head = make("thead", {}, make("tr", {}, headings.map((heading) => make("th", { scope: "col" }, heading))));
  const body = make("tbody", {}, rows.map((cells) => make("tr", {}, cells.map((cell) => make("td", {}, cell)))));
  return make("table", { class: kind }, head, body);
}

/** A passage, under a header that names its source. */
function passage(header, content) {
  const body = content == null ? null : text(content);
  body?.setAttribute("tabindex", 0); // so that the keyboard can scroll it
  return make("li", { class: "passage" }, make("header", {}, header), body);
}

/** The conversation before a question, or null if there is none. */
function historyPart(turns) {
  const turn = ({ role, content }) => make("li", { class: role }, make("b", {}, role === "user" ? "User" : "Bot"), text(content));
  return turns?.length ? part("Earlier turns", make("ol", { class: "turns" }, turns.map(turn))) : null;
}

function placeOf(span) {
  const place = [span.doc_id, span.page && `page ${span.page}`, span.heading].filter(Boolean);
  return make("span", { class: "source" }, between(place.map(isolated), " · "));
}

byId("theme").addEventListener("click", () => {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
});

// <select data-shows="kind"> shows the elements whose data-kind is its value, and hides the others.
for (const select of document.querySelectorAll("select[data-shows]")) {
  const attribute = `data-${select.dataset.shows}`;
  select.addEventListener("input", () => {
    for (const each of document.querySelectorAll(`[${attribute}]`)) each.hidden = each.getAttribute(attribute) !== select.value;
  });
}
