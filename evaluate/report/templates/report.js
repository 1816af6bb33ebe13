// The report's list of rows.

const { run } = data;
const STANDING_TONES = { failing: "bad", flagged: "bad", not_scored: "warn", disputed: "warn", passes: "good" };
const failedMetrics = (row) => scoresOf(row, run).filter(([, score]) => score.passed === false).map(([metric]) => metric.name);
const correctness = run.metrics.findIndex((metric) => metric.name === "correctness");
const grade = (row) => data.shared[row.scores[correctness]];
const standingOf = (row) => badge(STANDING_TONES[row.standing] ?? "plain", spaced(row.cause ?? row.standing));
const valuesIn = (row, column) => (row.columns ?? []).filter(([name]) => name === column).map(([, value]) => value);
const hasLeaks = data.items.some((row) => row.cause === "leaked");

/** How a row was asked. Failures are counted on the originals, but a leak counts on a variant too. */
function waysOf(row) {
  if (!run.hasVariants) return [];
  const way = row.variant?.way ?? "original";
  return hasLeaks && (!row.variant || row.cause === "leaked") ? [way, "original_or_leak"] : [way];
}

function summaryOf(row) {
  const failed = failedMetrics(row);
  const fails = failed.length ? `fails ${someOf(failed)}` : null;
  return rowSummary(standingOf(row), row.input, row.error ?? row.output, [row.pattern, row.variant ? spaced(row.variant.way) : row.history && "follow-up", ...(row.tags ?? []).slice(0, 6), fails]);
}

/** For a variant: the question that it asks again, and how that did. */
function originalPart({ variant }) {
  if (!variant) return null;
  const original = data.items.find((row) => row.id === variant.of);
  const shown = original ? [standingOf(original), text(original.input)] : make("code", {}, variant.of);
  return part("Original question", shown);
}

function detailOf(row, link) {
  const parts = partsOf(row, run);
  return [
    make("div", { class: "columns" }, stack(originalPart(row), parts.history, parts.answer, parts.reference, parts.attack, parts.claims, parts.scores, parts.own), stack(parts.passages, parts.evidence)),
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
    variant: { label: "Asked as", of: waysOf, show: spaced },
    broke: { label: "Broke on", of: (row) => (row.broke ? [row.variant.way] : []), show: spaced },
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
