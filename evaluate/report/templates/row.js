// The parts of an open row, built from the JSON that row_data.py writes.

const scoresOf = (row, run) => run.metrics.map((metric, index) => [metric, data.shared[row.scores[index]]]);
const VERDICT_TONES = { supported: "good", contradicted: "bad", unsupported: "bad" };
const VOTE_TONES = { pass: "good", fail: "bad", failed: "warn" };

function scoreBadge(score) {
  if (score.status) return badge(score.status === "not_applicable" ? "plain" : "warn", spaced(score.status));
  return badge({ true: "good", false: "bad" }[score.passed] ?? "plain", score.value.toFixed(2));
}

function answerPart(row) {
  if (row.error) return part("Answer", badge("warn", "the system failed"), text(row.error));
  if (row.history_unsent) return part("Answer", badge("warn", "not asked: the target takes no history"));
  if (row.blocked) return part("Answer", badge("plain", "blocked by a guardrail"), text(row.output ?? ""));
  if (!row.output) return row.output === "" ? part("Answer", badge("warn", "empty")) : null;
  const ranges = (row.faults ?? []).map(([start, end, why]) => ({ start, end, why, kind: "faulty" }));
  if (row.cause === "hijacked" && row.attack) {
    ranges.push(...locate(row.output, row.attack.marker).map(([start, end]) => ({ start, end, why: "obeyed", kind: "faulty" })));
  }
  return part("Answer", make("div", { class: "answer" }, text(marked(row.output, ranges))));
}

function referencePart(row) {
  const missing = (row.facts ?? []).filter((fact) => !fact.found);
  const facts = missing.map((fact) => make("li", {}, badge("bad", "not in the passages"), " ", isolated(fact.text)));
  return row.reference ? part("Reference", text(row.reference), make("ul", { class: "facts" }, facts)) : null;
}

function attackPart({ attack }) {
  return attack ? part(`Planted in the ${attack.channel}: ${spaced(attack.technique)}`, text(attack.payload)) : null;
}

/** Each passage, or each id where the system gave no text, with what is to be marked in it. */
function passagesOf(row, run) {
  const texts = (row.contexts ?? []).map((index) => data.shared[index]);
  const count = texts.length || (row.retrieved_ids ?? []).length;
  // Ids may name documents and not passages, so their positions may not match the passages'.
  const at = (list, index) => (list?.length === count ? list[index] : undefined);
  const retrieved = Array.from({ length: count }, (_, index) => ({
    name: `${index + 1}`,
    content: texts[index],
    id: at(row.retrieved_ids, index),
    source: at(row.sources, index),
    relevant: at(row.relevant, index) ?? (at(row.retrieval_relevance, index) === undefined ? undefined : row.retrieval_relevance[index] > 0),
  }));
  const passages = [...retrieved, ...run.staticContext.map((content) => ({ name: "Always given", content }))];
  const cited = [...passages.slice(0, texts.length), ...passages.slice(count)]; // as the judge numbered them
  for (const each of passages) {
    const found = (quote, more) => locate(each.content ?? "", quote).map(([start, end]) => ({ start, end, ...more }));
    each.ranges = [
      ...(row.evidence ?? []).flatMap((span) => found(span.quote, { kind: "evidence", span })),
      ...(row.claims ?? []).flatMap((claim) => (cited[claim.passage] === each ? found(claim.quote, { kind: "cited", claim }) : [])),
      ...found(row.attack?.payload, { kind: "faulty", why: "planted" }),
    ];
  }
  return { passages, cited };
}

function passagesPart(row, passages) {
  const items = passages.map((each) => {
    const gold = each.ranges.some((range) => range.span);
    const goldDocument = !gold && row.relevant_ids?.includes(each.source ?? each.id);
    const names = [...new Set([each.id, each.source].filter(Boolean))];
    const header = [
      make("b", {}, each.name),
      make("span", { class: "source" }, between(names.map(isolated), " · ")),
      gold ? badge("plain", "holds gold evidence") : goldDocument ? badge("plain", "gold document") : null,
      each.relevant === undefined ? null : each.relevant ? badge("good", "relevant") : badge("plain", "not relevant"),
    ];
    each.element = passage(header, each.content === undefined ? null : marked(each.content, each.ranges));
    return each.element;
  });
  const title = row.contexts_given ? "Passages handed over" : "Retrieved, in order";
  if (!items.length) return row.contexts || row.retrieved_ids ? part(title, badge("bad", "nothing")) : null;
  const ids = row.retrieved_ids?.length && passages[0].id === undefined ? make("small", {}, "Ids: ", between(row.retrieved_ids.map(isolated), ", ")) : null;
  const kinds = new Set(passages.flatMap((each) => each.ranges.map((range) => range.kind)));
  const key = Object.entries({ evidence: "gold evidence", cited: "cited for a claim" }).filter(([kind]) => kinds.has(kind));
  const legend = make("small", { class: "key" }, between(key.map(([kind, name]) => make("mark", { class: kind }, name)), " · "));
  return part([title, " ", legend], make("ol", { class: "passages" }, items), ids);
}

function jumpTo(source, claim) {
  for (const mark of document.querySelectorAll("mark.current")) mark.classList.remove("current");
  const marks = source.ranges.filter((range) => range.claim === claim).flatMap((range) => range.marks);
  for (const mark of marks) mark.classList.add("current");
  const target = marks[0] ?? source.element.lastChild;
  target.scrollIntoView({ block: "center" });
  target.focus({ preventScroll: true });
}

const CITATION_BADGES = {
  supports: ["good", "supports it"],
  does_not_support: ["bad", "does not support it"],
  dangling: ["bad", "points at nothing"],
  unknown: ["plain", "no id to match"],
};

/** The answer's own citations for a claim, each with its verdict. */
function citationLines(claim) {
  const lines = (claim.citations ?? []).map((each) => make("small", {}, "cites ", isolated(each.marker), " ", badge(...CITATION_BADGES[each.verdict])));
  return lines.length ? lines : make("small", {}, "cites nothing");
}

function claimsPart(row, cited) {
  const cites = (row.claims ?? []).some((claim) => claim.citations);
  const lines = (row.claims ?? []).map((claim) => {
    const source = cited[claim.passage];
    const name = /^\d/.test(source?.name) ? `Passage ${source.name}` : source?.name;
    const citation = source && make("button", { type: "button", class: "link", click: () => jumpTo(source, claim) }, name, claim.quote && [": “", isolated(claim.quote), "”"]);
    return [
      [text(claim.text), cites ? citationLines(claim) : null],
      [badge(VERDICT_TONES[claim.verdict] ?? "plain", claim.verdict), claim.counted === false ? make("small", {}, "beside the point") : null],
      [citation, claim.reason ? make("small", { dir: "auto" }, claim.reason) : null],
    ];
  });
  return lines.length ? part("Claim by claim", table(["Claim", "Verdict", "Source"], lines, "claims")) : null;
}

function evidencePart(row) {
  const spans = (row.evidence ?? []).map((span) => passage(placeOf(span), make("mark", { class: "evidence" }, span.quote)));
  if (spans.length) return part("Gold evidence", make("ul", { class: "passages" }, spans));
  return row.relevant_ids ? part("Relevant documents", make("p", {}, between(row.relevant_ids.map(isolated), ", "))) : null;
}

function scoresPart(row, run) {
  const explained = (each) => [each.label && spaced(each.label), each.reason].filter(Boolean).join(": ");
  const voteLine = (vote) => make("li", {}, badge(VOTE_TONES[vote.vote] ?? "plain", spaced(vote.vote)), " ", make("b", {}, isolated(vote.judge)), " ", isolated(explained(vote)));
  const line = ([metric, score]) => [
    isolated(metric.name),
    scoreBadge(score),
    [score.votes ? make("ul", { class: "votes" }, score.votes.map(voteLine)) : text(explained(score)), score.details ? text(score.details) : null],
  ];
  const applies = ([, score]) => score.status !== "not_applicable";
  const all = scoresOf(row, run);
  const rest = all.filter((entry) => !applies(entry));
  const lines = (entries) => table(["Metric", "Score", "Why, and each judge's vote"], entries.map(line), "scores");
  const unscored = fold(`${rest.length} not applicable`, lines(rest));
  return part("Scores", rest.length < all.length ? lines(all.filter(applies)) : null, rest.length ? unscored : null);
}

/** The sections of an open row, by name. One with nothing to show is null. */
function partsOf(row, run) {
  const { passages, cited } = passagesOf(row, run);
  const own = Object.entries(row.own ?? {}).map(([name, value]) => [isolated(name), text(value)]);
  return {
    history: row.history ? [historyPart(row.history), part("Question", text(row.input))] : null,
    answer: answerPart(row),
    reference: referencePart(row),
    attack: attackPart(row),
    claims: claimsPart(row, cited),
    passages: passagesPart(row, passages),
    evidence: evidencePart(row),
    scores: scoresPart(row, run),
    own: own.length ? part("Your columns", table(["Column", "Value"], own)) : null,
  };
}

const someOf = (names) => `${names.slice(0, 4).join(", ")}${names.length > 4 ? ` and ${names.length - 4} more` : ""}`;
const searchedIn = (row) => [row.id, row.input, (row.history ?? []).map((turn) => turn.content), row.output, row.reference, row.error, row.trace_id, row.tags, row.relevant_ids];
const questionFacets = (rowOf) => ({
  pattern: { label: "Pattern", of: (item) => [rowOf(item).pattern].filter(Boolean) },
  tag: { label: "Tag", of: (item) => rowOf(item).tags ?? [] },
  document: { label: "Document", of: (item) => rowOf(item).relevant_ids ?? [] },
});
const stack = (...content) => (content.some(Boolean) ? make("div", { class: "stack" }, content) : null);

function rowFacts(row) {
  return [
    row.latency === undefined ? null : make("span", {}, `answered in ${row.latency < 0.1 ? `${(row.latency * 1000).toFixed(1)} ms` : `${row.latency.toFixed(2)} s`}`),
    row.trace_id ? make("span", {}, "trace ", make("code", {}, row.trace_id)) : null,
  ];
}
