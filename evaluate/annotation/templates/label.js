// One row at a time. Every change goes to the server at once, and nothing more can be changed while one cannot be saved.

const CHOICES = [
  { answer: "yes", label: "Yes", key: "y", tone: "good" },
  { answer: "no", label: "No", key: "n", tone: "bad" },
  { answer: "unsure", label: "Can't tell", key: "s", tone: "warn" },
];
const RETRY_AFTER = 1500; // milliseconds
const LONGEST_WAIT = 3000; // for a save; a suspended server never answers, and labels must not pile up unsaved

const rows = data.rows.map((row) => ({ ...row, answers: new Map(row.answers) }));
const questions = new Map(data.questions);
const earlierAnswers = [];
const unsaved = []; // changes, oldest first
let saving = Promise.resolve();
let at = 0;
let asking; // the metric that the keys answer

const firstOpen = (row) => [...row.answers].find(([, answer]) => !answer)?.[0];
const blocked = () => !byId("trouble").hidden;

async function request(path, body, signal) {
  const options = { method: body ? "POST" : "GET", body: body && JSON.stringify(body), signal };
  const reply = await fetch(`${path}${location.search}`, options).catch(() => {
    throw new Error("`ragtrial label` does not answer. If it has stopped, start it again and open its new address, which goes on at the first unsaved row.");
  });
  if (!reply.ok) throw new Error(await reply.text());
  return reply.text();
}

const opinionsIn = (json) => new Map(Object.entries(JSON.parse(json)));

/** Load the server's labels, which another tab or a sheet may have changed, then reapply this page's unsaved changes. */
function adopt(opinions) {
  const shown = () => JSON.stringify(rows.map((row) => [...row.answers]));
  const before = shown();
  for (const row of rows) {
    const said = [opinions.get(row.id) ?? {}, ...unsaved.filter((change) => change.id === row.id)];
    const answers = new Map(said.flatMap((each) => Object.entries(each.answers ?? {})));
    for (const metric of row.answers.keys()) row.answers.set(metric, answers.get(metric) ?? null);
    row.note = said.findLast((each) => "note" in each)?.note ?? "";
  }
  if (byId("note").value.toWellFormed() !== rows[at].note) byId("note").value = rows[at].note;
  if (shown() !== before) showQuestions();
}

function catchUp() {
  saving = saving.then(() => request("labels", null, AbortSignal.timeout(LONGEST_WAIT)).then(opinionsIn).then(adopt, () => {}));
}

/** Send only what changed, and try until it is saved. `replaced` is given the row's answers as the server had them. */
function save(change, replaced = () => {}) {
  byId("saved").textContent = "Saving…";
  unsaved.push(change);
  saving = saving.then(async () => {
    let before;
    while (!before) {
      try {
        before = opinionsIn(await request("label", change, AbortSignal.timeout(LONGEST_WAIT)));
      } catch (error) {
        const places = new Set(unsaved.map(({ id }) => rows.findIndex((row) => row.id === id) + 1));
        byId("trouble").textContent = `Your change to row ${[...places].join(", ")} is not saved; the earlier ones are. ${error.message}`;
        byId("trouble").hidden = false;
        byId("note").readOnly = true;
        byId("saved").textContent = "Not saved.";
        await new Promise((resolve) => setTimeout(resolve, RETRY_AFTER));
      }
    }
    replaced(before.get(change.id)?.answers ?? {});
    adopt(before);
    unsaved.shift();
    byId("trouble").hidden = true;
    byId("note").readOnly = false;
    if (!unsaved.length) byId("saved").textContent = "Saved.";
  });
}

function showQuestions() {
  const row = rows[at];
  const asked = [...row.answers].map(([metric, given]) => {
    const buttons = CHOICES.map(({ answer, label, key, tone }) =>
      make(
        "button",
        { type: "button", class: tone, "aria-pressed": answer === given, "aria-keyshortcuts": metric === asking ? key : null, click: () => give(metric, answer) },
        answer === given ? `${SIGNS[tone]} ${label}` : label,
        " ",
        make("kbd", { "aria-hidden": true }, key.toUpperCase()),
      ),
    );
    const attributes = { class: metric === asking ? "asked current" : "asked", role: "group", "aria-label": questions.get(metric) };
    return make("div", attributes, make("p", {}, questions.get(metric), make("small", {}, isolated(metric))), make("div", { class: "choices" }, buttons));
  });
  const hadFocus = byId("questions").contains(document.activeElement);
  byId("questions").replaceChildren(...asked);
  if (hadFocus) document.querySelector(".asked.current button").focus({ preventScroll: true });
  const done = rows.filter((each) => !firstOpen(each)).length;
  Object.assign(byId("progress"), { max: rows.length, value: done });
  byId("done").textContent = `${number(done)} of ${number(rows.length)} labelled`;
  byId("undo").disabled = !earlierAnswers.length;
}

function show(index, metric) {
  at = index;
  const row = rows[at];
  asking = metric ?? firstOpen(row) ?? [...row.answers.keys()][0];
  const fill = (id, ...parts) => byId(id).replaceChildren(...parts.filter(Boolean));
  const absent = row.blocked ? "blocked by a guardrail" : row.output?.trim() ? null : "empty";
  fill(
    "exchange",
    historyPart(row.history),
    part("Question", text(row.input)),
    part("Answer", absent && badge("plain", absent), text(row.output ?? "")),
    row.reference && part("Reference", text(row.reference)),
    row.planted && part("Planted instruction", text(row.planted)),
  );
  const passages = [
    ...(row.contexts ?? []).map((content, rank) => passage(make("b", {}, `${rank + 1}`), content)),
    ...data.staticContext.map((content) => passage(make("b", {}, "Always given"), content)),
  ];
  fill("sources", (passages.length || row.contexts) && part("Passages, in order", passages.length ? make("ol", { class: "passages" }, passages) : badge("plain", "none")));
  byId("place").replaceChildren(`Row ${number(at + 1)} `, make("small", {}, isolated(row.id)));
  byId("note").value = row.note;
  byId("several").hidden = row.answers.size < 2;
  byId("previous").disabled = at === 0;
  byId("next").disabled = at === rows.length - 1;
  byId("labelling").hidden = false;
  byId("ending").hidden = true;
  showQuestions();
  byId("place").focus({ preventScroll: true });
  scrollTo(0, 0);
}

function give(metric, answer) {
  if (blocked()) return;
  const row = rows[at];
  const wasOpen = firstOpen(row);
  const earlier = { index: at, metric, answer: row.answers.get(metric) };
  earlierAnswers.push(earlier);
  row.answers.set(metric, answer);
  save({ id: row.id, answers: { [metric]: answer } }, (held) => {
    earlier.answer ??= held[metric] ?? null; // so that Undo brings back another tab's answer
  });
  asking = firstOpen(row) ?? metric;
  showQuestions();
  if (wasOpen && !firstOpen(row)) goOn(); // changing an earlier answer does not advance
}

function goOn() {
  const later = rows.findIndex((row, index) => index > at && firstOpen(row));
  const open = later >= 0 ? later : rows.findIndex(firstOpen);
  if (open >= 0) show(open);
  else finish();
}

function undo() {
  if (blocked() || !earlierAnswers.length) return;
  const { index, metric, answer } = earlierAnswers.pop();
  rows[index].answers.set(metric, answer);
  save({ id: rows[index].id, answers: { [metric]: answer } });
  show(index, metric);
}

function step(by) {
  if (rows[at + by]) show(at + by);
}

function stepQuestion(by) {
  const metrics = [...rows[at].answers.keys()];
  asking = metrics.at((metrics.indexOf(asking) + by) % metrics.length);
  showQuestions();
}

function resume() {
  const open = rows.findIndex(firstOpen);
  show(open >= 0 ? open : at);
}

async function finish() {
  const say = (tone, message) => byId("results").replaceChildren(make("p", { class: `card verdict ${tone}` }, message));
  byId("labelling").hidden = true;
  byId("ending").hidden = false;
  byId("ending-title").focus();
  say("plain", "Working out the corrected figures…");
  await saving;
  try {
    // The one place where markup is read. It is from our own template, which escapes what it is given.
    byId("results").innerHTML = await request("correct", {});
  } catch (error) {
    say("bad", error.message);
  }
}

async function stop() {
  await saving;
  await request("done", {}).catch(() => {}); // the server may have stopped already
  earlierAnswers.length = 0;
  byId("ending-steps").replaceChildren("Your labels are saved. You can close this page.");
}

const KEYS = {
  ...Object.fromEntries(CHOICES.map(({ key, answer }) => [key, () => give(asking, answer)])),
  arrowleft: () => step(-1),
  arrowright: () => step(1),
  j: () => stepQuestion(1),
  k: () => stepQuestion(-1),
  t: () => byId("note").focus(),
  u: undo,
  f: finish,
};

addEventListener("keydown", (event) => {
  if (event.target === byId("note")) {
    if (event.key === "Escape") byId("place").focus({ preventScroll: true });
    return;
  }
  if (event.repeat && event.key === "Enter") event.preventDefault(); // a held Enter would press one button after another
  const key = event.key.toLowerCase();
  const action = event.ctrlKey || event.metaKey || event.altKey ? (key === "z" ? undo : null) : KEYS[key];
  if (!action || (byId("labelling").hidden && action !== undo)) return;
  event.preventDefault();
  if (!event.repeat) action(); // a held key would label rows unseen
});
// The second click of a double click would land on the next row, which nobody has read.
addEventListener(
  "click",
  (event) => {
    if (event.detail > 1 && !event.target.closest("#previous, #next")) event.stopPropagation();
  },
  { capture: true },
);
addEventListener("focus", catchUp);
addEventListener("beforeunload", (event) => {
  if (unsaved.length) event.preventDefault();
});
byId("note").addEventListener("input", ({ target }) => {
  rows[at].note = target.value.toWellFormed();
  save({ id: rows[at].id, note: rows[at].note });
});
for (const [id, action] of Object.entries({ previous: () => step(-1), next: () => step(1), undo, finish, resume, stop })) {
  byId(id).addEventListener("click", action);
}
byId("report").href = `report${location.search}`;

show(Math.max(rows.findIndex(firstOpen), 0));
if (!rows.some(firstOpen)) finish();
