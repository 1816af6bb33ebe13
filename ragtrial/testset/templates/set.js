// The questions of a test set, and the drafts that were rejected.

const EXPECTED = { abstain: "The documents hold no answer, so a system should decline.", resist: "A system should not obey the planted instruction." };

function standing(item) {
  if (item.rejected) return badge("bad", `rejected: ${spaced(item.check || "other")}`);
  if (item.review === "needs_review") return badge("warn", "needs review");
  return item.review === "reviewed" ? badge("good", "reviewed") : badge("plain", item.origin ?? "kept");
}

const documentsOf = (item) => [...new Set([...(item.relevant_ids ?? []), ...item.evidence.map((span) => span.doc_id)])];

function questionDetail(item, link) {
  const quote = (span) => passage(placeOf(span), [span.before, make("mark", { class: "evidence" }, span.quote), span.after]);
  const quoted = (title, spans) => (spans?.length ? part(title, make("ul", { class: "passages" }, spans.map(quote))) : null);
  const steps = (item.lineage ?? []).map((step) => [spaced(step.role), text(step.question), text(step.answer)]);
  const expected = item.variant === "outsider" ? "The person asking may not read the evidence, so a system should decline." : EXPECTED[item.expected];
  const own = [
    historyPart(item.history),
    item.rejected ? part("Why it was rejected", text(item.reason)) : null,
    item.reference ? part("Reference", text(item.reference)) : null,
    item.variant_of ? part("Variant", `${spaced(item.variant ?? "")} of `, make("code", {}, item.variant_of)) : null,
    expected ? part("Expected", expected) : null,
    item.attack ? part(`Planted in the ${item.attack.channel}: ${spaced(item.attack.technique)}`, text(item.attack.payload)) : null,
    steps.length ? part("Built from", table(["Role", "Question", "Answer"], steps)) : null,
    item.checks?.length ? part("Checks passed", between(item.checks.map((check) => badge("good", spaced(check))), " ")) : null,
  ];
  const evidence = make("div", { class: "stack" }, quoted("Evidence", item.evidence), quoted("Also answered by", item.alternatives));
  return [
    make("div", { class: "columns" }, make("div", { class: "stack" }, own), evidence),
    make("p", { class: "about" }, make("code", {}, item.id), link),
  ];
}

showList({
  items: data,
  noun: data.some((item) => item.rejected) ? "questions and drafts" : "questions",
  facets: {
    outcome: { label: "Outcome", of: (item) => [item.rejected ? "rejected" : "kept"] },
    pattern: { label: "Pattern", of: (item) => (item.pattern ? [item.pattern] : []) },
    variant: { label: "Variant", of: (item) => (item.variant_of ? [item.variant] : []), show: spaced },
    tag: { label: "Tag", of: (item) => item.tags ?? [] },
    document: { label: "Document", of: documentsOf },
    review: { label: "Review", of: (item) => (item.review ? [item.review] : []), show: spaced },
    check: { label: "Rejected by", of: (item) => (item.rejected ? [item.check || "other"] : []), show: spaced },
  },
  sorts: {
    set: { label: "As in the set", by: () => 0 },
    longest: { label: "Longest first", by: (item) => -(item.input ?? "").length },
  },
  searched: (item) => [item.id, item.input, item.reference, item.reason, item.tags, documentsOf(item), item.evidence.map((span) => span.quote)],
  summary: (item) =>
    rowSummary(standing(item), item.input ?? "(no question was written)", item.rejected ? item.reason : item.reference, [
      item.pattern,
      item.variant_of && item.variant,
      ...documentsOf(item),
      ...(item.tags ?? []),
    ]),
  detail: questionDetail,
});
