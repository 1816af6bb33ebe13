// The rows whose scores differ between two runs, side by side.

const KINDS = { regressed: ["bad", "regressed"], mixed: ["warn", "both ways"], improved: ["good", "improved"], moved: ["plain", "a score moved"] };
const sidesOf = (item) => item.sides.map((index, side) => ({ row: data.shared[index], run: data.runs[item.runs[side]] }));
const questionOf = (item) => data.shared[item.sides[0]];
const changed = (item, way) => item.changes.filter((change) => change[1] === way).map(([name]) => name);
const pairName = (pair) => pair.split("-").map((place) => data.runs[place].name).reverse().join(" against ");
const several = data.runs.length > 2;

function summaryOf(item) {
  const row = questionOf(item);
  const ways = [["worse", changed(item, -1)], ["better", changed(item, 1)]].filter(([, names]) => names.length);
  const preview = ways.map(([way, names]) => `${way}: ${someOf(names)}`).join("; ");
  return rowSummary(badge(...KINDS[item.kind]), row.input, preview, [several && pairName(item.pair), row.pattern, ...(row.tags ?? []).slice(0, 6)]);
}

function changesPart(item, sides) {
  const scoreIn = ({ row, run }, name) => scoresOf(row, run).find(([metric]) => metric.name === name)[1];
  const lines = item.changes.map(([name, way]) => [
    isolated(name),
    ...sides.map((side) => scoreBadge(scoreIn(side, name))),
    make("span", { class: `${way > 0 ? "good" : "bad"} toned` }, way > 0 ? "better" : "worse"),
  ]);
  return part("What changed", table(["Metric", "Before", "After", "Change"], lines, "changes"));
}

function detailOf(item, link) {
  const sides = sidesOf(item);
  const parts = sides.map(({ row, run }) => partsOf(row, run));
  const columns = sides.map(({ row, run }, side) => {
    const heading = make("h3", {}, badge("plain", side ? "after" : "before"), " ", isolated(run.name), " ", row.cause ? badge("bad", spaced(row.cause)) : null);
    const { answer, claims, passages, scores } = parts[side];
    return make("div", { class: "side" }, heading, [answer, claims, passages, fold("Every score and vote", scores)].map((each) => make("div", {}, each)));
  });
  const { reference } = sides[0].row;
  return [
    make("div", { class: "columns" }, changesPart(item, sides), stack(parts[0].history, reference && part("Reference", text(reference)), parts[0].attack, parts[0].evidence)),
    make("div", { class: "sides" }, columns),
    make("p", { class: "about" }, make("code", {}, item.id), link),
  ];
}

showList({
  items: data.items,
  noun: "changed rows",
  facets: {
    pair: { label: "Runs", of: (item) => (several ? [item.pair] : []), show: pairName },
    change: { label: "Change", of: (item) => [item.kind], show: (kind) => KINDS[kind][1] },
    regressed: { label: "Worse on", of: (item) => changed(item, -1) },
    improved: { label: "Better on", of: (item) => changed(item, 1) },
    ...questionFacets(questionOf),
  },
  sorts: {
    worst: { label: "Regressions first", by: () => 0 },
    best: { label: "Improvements first", by: (item) => ["improved", "mixed", "regressed", "moved"].indexOf(item.kind) },
  },
  searched: (item) => sidesOf(item).map(({ row }) => searchedIn(row)),
  summary: summaryOf,
  detail: detailOf,
  within: (item) => (several ? { pair: item.pair } : {}),
});
