// Finding quotes in a text, and marking them.

const SHORTEST_PART = 20; // letters; less of a quote than this may match by chance
// Markup that has letters of its own: a link's target, an HTML tag or entity, and a list item's number.
// Inline code is matched only so that what looks like markup inside it is kept.
const MARKUP = /`[^`\n]+`|(?<=\])\((?:[^()\s]|\([^()\s]*\))*(?: "[^"\n]*")?\)|(?<=\])\[[^[\]\n]*\]|<\/?[a-z][^<>\n]*>|&#?\w+;|^[ \t]*\d{1,3}[.)](?= )/gim;
const ENTITY = /&#?\w+;/g;

/** Two versions of a text with markup blanked out, keeping offsets. One keeps tags, as `<name>` may be literal text. */
const formsOf = (whole) => [MARKUP, ENTITY].map((markup) => whole.replace(markup, (found) => (found[0] === "`" ? found : " ".repeat(found.length))));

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
  const texts = formsOf(whole).map(lettersOf);
  const search = (part, find) => formsOf(part).flatMap((form) => texts.map((each) => find(each, lettersOf(form).letters))).find(Boolean);
  const all = search(quote, findWhole);
  return all ? [all] : quote.split(/(?<=[.!?。؟])\s+|\n/).map((sentence) => search(sentence, findPart)).filter(Boolean);
}

const spanOf = ({ starts, ends }, at, length) => [starts[at], ends[at + length - 1]];

function findWhole(within, wanted) {
  const at = wanted ? within.letters.indexOf(wanted) : -1;
  return at < 0 ? null : spanOf(within, at, wanted.length);
}

function findPart(within, wanted) {
  const { letters } = within;
  if (wanted.length < SHORTEST_PART) return null;
  if (letters.includes(wanted)) return findWhole(within, wanted);
  if (letters.length >= SHORTEST_PART && wanted.includes(letters)) return spanOf(within, 0, letters.length);
  for (let length = wanted.length - 1; length >= SHORTEST_PART; length--) {
    if (letters.endsWith(wanted.slice(0, length))) return spanOf(within, letters.length - length, length);
    if (letters.startsWith(wanted.slice(-length))) return spanOf(within, 0, length);
  }
  return null;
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
