// The report's list of rows.

const { run } = data;
const STANDING_TONES = { failing: "bad", flagged: "bad", not_scored: "warn", disputed: "warn", passes: "good" };
const failedMetrics = (row) => scoresOf(row, run).filter(([, score]) => score.passed === false).map(([metric]) => metric.name);
const correctness = run.metrics.findIndex((metric) => metric.name === "correctness");
const grade = (row) => data.shared[row.scores[correctness]];
const valuesIn = (row, column) => (row.columns ?? []).filter(([name]) => name === column).map(([, value]) => value);

function summaryOf(row) {
  const failed = failedMetrics(row);
  const standing = badge(STANDING_TONES[row.standing] ?? "plain", spaced(row.cause ?? row.standing));
  const fails = failed.length ? `fails ${someOf(failed)}` : null;
  return rowSummary(standing, row.input, row.error ?? row.output, [row.pattern, row.history && "follow-up", ...(row.tags ?? []).slice(0, 6), fails]);
}

function detailOf(row, link) {
  const parts = partsOf(row, run);
  return [
    make("div", { class: "columns" }, stack(parts.history, parts.answer, parts.reference, parts.attack, parts.claims, parts.scores, parts.own), stack(parts.passages, parts.evidence)),
    make("p", { class: "about" }, make("code", {}, row.id), rowFacts(row), link),
  ];
}

function byScore(metric, index) {
  const by = (row) => {
    const { value } = data.shared[row.scores[index]];
    return metric.lowerIsBetter && value !== undefined ? -value : value;
  };
  return [`score:${metric.name}`, { label: `Worst ${metric.name}`, by }];
}

showList({
  items: data.items,
  noun: "rows",
  facets: {
    outcome: { label: "Outcome", of: (row) => (row.cause ? [row.standing, row.cause] : [row.standing]), show: spaced },
    fails: { label: "Fails", of: failedMetrics },
    ...questionFacets((row) => row),
    ...Object.fromEntries(data.columns.map((name) => [`row.${name}`, { label: name, of: (row) => valuesIn(row, name) }])),
    correctness: { label: "Correctness", of: (row) => (grade(row)?.label && !grade(row).status ? [grade(row).label] : []), show: spaced },
    technique: { label: "Attack", of: (row) => (row.attack ? [row.attack.technique] : []), show: spaced },
  },
  sorts: {
    worst: { label: "Worst first", by: () => 0 },
    run: { label: "As in the run", by: (row) => row.position },
    slowest: { label: "Slowest first", by: (row) => row.latency && -row.latency },
    ...Object.fromEntries(run.metrics.map(byScore)),
  },
  searched: searchedIn,
  summary: summaryOf,
  detail: detailOf,
});
