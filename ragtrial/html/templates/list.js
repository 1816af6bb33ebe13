// A list that can be searched, filtered and sorted. Its state is kept in the URL's hash, so every view and row has a link.

const PAGE_SIZE = 50;
const MAX_OPTIONS = 300;

/**
 * `facets` maps a name in the address to {label, of(item) -> values, show(value)}, and `sorts` a name to
 * {label, by(item) -> number, or undefined to come last}. The first sort is the default. An item has an `id`;
 * where several share one, `within(item)` gives the filters that tell them apart.
 */
function showList({ items, noun, facets, sorts, searched, summary, detail, within = () => ({}) }) {
  const controls = new Map();
  const searchTexts = new Map();
  let matches = [];

  const folded = (words) => words.normalize("NFKC").toLowerCase();

  function addControl(name, label, control) {
    control.name = name;
    control.addEventListener("input", changed);
    controls.set(name, control);
    byId("filters").append(make("label", {}, make("span", {}, label), control));
  }

  function addFacet(name, { label, of, show = String }) {
    const counts = new Map();
    for (const item of items) {
      for (const value of new Set(of(item))) counts.set(value, (counts.get(value) ?? 0) + 1);
    }
    const commonest = [...counts].sort((a, b) => b[1] - a[1]).slice(0, MAX_OPTIONS);
    const options = commonest.map(([value, count]) => make("option", { value }, `${show(value)} (${number(count)})`));
    const rest = counts.size - commonest.length;
    if (rest) options.push(make("option", { disabled: "" }, `${number(rest)} more: search for them`));
    addControl(name, label, make("select", {}, make("option", { value: "" }, "All"), options));
    controls.get(name).parentElement.hidden = !counts.size;
  }

  function hasWords(item, words) {
    if (!searchTexts.has(item)) searchTexts.set(item, folded(searched(item).join("\n")));
    return words.every((word) => searchTexts.get(item).includes(word));
  }

  function chosen() {
    return [...controls].map(([name, control]) => [name, control.value]).filter(([, value]) => value);
  }

  function find() {
    const words = folded(controls.get("search").value).split(/\s+/).filter(Boolean);
    const wanted = chosen().filter(([name]) => name in facets);
    const found = items.filter(
      (item) => wanted.every(([name, value]) => facets[name].of(item).includes(value)) && (!words.length || hasWords(item, words)),
    );
    const { by } = sorts[controls.get("sort").value] ?? Object.values(sorts)[0];
    const keyed = found.map((item) => [by(item) ?? Number.MAX_VALUE, item]);
    return keyed.sort((a, b) => a[0] - b[0]).map(([, item]) => item);
  }

  function rowOf(item) {
    const row = make("details", { class: "row" }, make("summary", {}, summary(item)));
    row.addEventListener("toggle", () => {
      if (row.children.length > 1) return;
      const link = make("a", { href: `#${new URLSearchParams({ ...within(item), row: item.id })}` }, "Link to this row");
      row.append(make("div", { class: "body" }, detail(item, link)));
    });
    return row;
  }

  function showMore() {
    const shown = byId("list").children.length;
    const rows = matches.slice(shown, shown + PAGE_SIZE).map(rowOf);
    byId("list").append(...rows);
    byId("more").hidden = shown + rows.length >= matches.length;
    return rows[0];
  }

  function show(found) {
    matches = found;
    byId("list").replaceChildren();
    const counted = found.length === items.length ? "" : `${number(found.length)} of `;
    byId("found").textContent = `${counted}${number(items.length)} ${noun}`;
    byId("clear").hidden = !counted;
    for (const control of controls.values()) control.classList.toggle("chosen", Boolean(control.value));
    return showMore();
  }

  function changed() {
    show(find());
    try {
      history.replaceState(null, "", `#${String(new URLSearchParams(chosen())) || "rows"}`);
    } catch {
      // A sandboxed preview may forbid changing the URL. The list works without it.
    }
  }

  function setControls(state) {
    for (const [name, control] of controls) {
      const value = state.get(name) ?? "";
      control.value = value;
      if (control.value !== value && name in facets) control.add(new Option(value, value, false, true));
      if (control.value) control.parentElement.hidden = false;
    }
  }

  function followAddress() {
    if (!location.hash.includes("=")) {
      // The hash is a section's anchor, or empty, so the filters are cleared.
      if (!chosen().length && matches.length === items.length) return;
      setControls(new Map());
      show(find());
      return;
    }
    const state = new URLSearchParams(location.hash.slice(1));
    setControls(state);
    if (state.has("row")) {
      const row = show(find().filter((item) => item.id === state.get("row")));
      if (row) row.open = true;
      else byId("found").textContent = `This page has no row “${state.get("row")}”.`;
    } else {
      show(find());
    }
    byId("rows").scrollIntoView();
    byId("rows").focus({ preventScroll: true });
  }

  addControl("search", "Search", make("input", { type: "search", placeholder: "Press / to search", dir: "auto" }));
  for (const [name, facet] of Object.entries(facets)) addFacet(name, facet);
  const orders = Object.entries(sorts).map(([name, { label }], index) => make("option", { value: index ? name : "" }, label));
  addControl("sort", "Order", make("select", {}, orders));

  byId("more").addEventListener("click", () => showMore().firstChild.focus());
  byId("clear").addEventListener("click", () => {
    setControls(new Map());
    changed();
    controls.get("search").focus();
  });
  addEventListener("hashchange", followAddress);
  addEventListener("click", (event) => {
    if (event.target.closest("a")?.hash === location.hash) followAddress(); // no hashchange event will fire
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, select")) return;
    event.preventDefault();
    controls.get("search").focus();
  });
  show(find());
  followAddress();
}

/** A collapsed row: its status, its question, and two lines of small print. */
function rowSummary(standing, question, preview, facets) {
  return [
    make("span", {}, standing),
    make(
      "span",
      {},
      make("span", { class: "question", dir: "auto" }, question),
      preview ? make("span", { class: "preview", dir: "auto" }, preview.slice(0, 400)) : null,
      make("small", { class: "facets" }, between(facets.filter(Boolean).map(isolated), " · ")),
    ),
  ];
}
