// Finding quotes in a text, and marking them.

const SHORTEST_PART = 20; // letters; less of a quote than this may match by chance

/** Only a text's letters and digits, in lower case, with where each unit of them starts and ends in the text. */
function lettersOf(whole) {
  const found = { letters: "", starts: [], ends: [] };
  for (const { 0: letter, index } of whole.matchAll(/[\p{L}\p{N}]/gu)) {
    const lower = letter.normalize("NFKC").toLowerCase();
    found.letters += lower;
    for (let unit = 0; unit < lower.length; unit++) {
      found.starts.push(index);
      found.ends.push(index + letter.length);
    }
  }
  return found;
}

/** Where a quote is, whatever its spacing, case or markup; failing that, its sentences, or a part cut off at an edge. */
function locate(whole, quote) {
  if (!quote) return [];
  const exact = whole.indexOf(quote);
  if (exact >= 0) return [[exact, exact + quote.length]];
  const { letters, starts, ends } = lettersOf(whole);
  const span = (at, length) => [[starts[at], ends[at + length - 1]]];

  function find(wanted) {
    if (wanted.length < SHORTEST_PART) return [];
    if (letters.includes(wanted)) return span(letters.indexOf(wanted), wanted.length);
    if (letters.length >= SHORTEST_PART && wanted.includes(letters)) return span(0, letters.length);
    for (let length = wanted.length - 1; length >= SHORTEST_PART; length--) {
      if (letters.endsWith(wanted.slice(0, length))) return span(letters.length - length, length);
      if (letters.startsWith(wanted.slice(-length))) return span(0, length);
    }
    return [];
  }

  const all = lettersOf(quote).letters;
  if (all && letters.includes(all)) return span(letters.indexOf(all), all.length);
  return quote.split(/(?<=[.!?。؟])\s+|\n/).flatMap((sentence) => find(lettersOf(sentence).letters));
}

/**
 * The text as nodes. A range is {start, end, kind}, and perhaps `why`, which is written after it. Ranges may overlap;
 * each is given the `marks` that show it.
 */
function marked(whole, ranges) {
  const cuts = [...new Set([0, whole.length, ...ranges.flatMap(({ start, end }) => [start, end])])].sort((a, b) => a - b);
  for (const range of ranges) range.marks = [];
  return cuts.slice(1).map((end, index) => {
    const piece = whole.slice(cuts[index], end);
    const over = ranges.filter((range) => range.start < end && range.end >= end);
    if (!over.length) return piece;
    const mark = make("mark", { class: [...new Set(over.map((range) => range.kind))].join(" "), tabindex: -1 }, piece);
    for (const range of over) range.marks.push(mark);
    const reasons = new Set(over.filter((range) => range.why && range.end === end).map((range) => range.why));
    return [mark, [...reasons].map((why) => make("bdi", { class: "why bad" }, `[${why}]`))];
  });
}
