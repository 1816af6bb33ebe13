// One row at a time. Every change goes to the server at once, and nothing more can be changed while one is unsaved.

const CHOICES = [
  { answer: "yes", label: "Yes", key: "y", tone: "good" },
  { answer: "no", label: "No", key: "n", tone: "bad" },
  { answer: "unsure", label: "Can't tell", key: "s", tone: "warn" },
];
const RETRY_AFTER = 1500; // milliseconds

const rows = data.rows.map((row) => ({ ...row, answers: new Map(row.answers) }));
const questions = new Map(data.questions);
const earlierAnswers = [];
const unsaved = new Set();
let saving = Promise.resolve();
let at = 0;
let asking; // the metric that the keys answer

const firstOpen = (row) => [...row.answers].find(([, answer]) => !answer)?.[0];
const blocked = () => !byId("trouble").hidden;

async function post(path, body = {}) {
  const reply = await fetch(`${path}${location.search}`, { method: "POST", body: JSON.stringify(body) }).catch(() => {
    throw new Error("`ragtrial label` is no longer running. Start it again, and open its new address to go on.");
  });
  if (!reply.ok) throw new Error(await reply.text());
  return reply.text();
}

function save(row) {
  byId("saved").textContent = "Saving…";
  if (unsaved.has(row)) return;
  unsaved.add(row);
  saving = saving.then(async () => {
    for (let sent; sent !== JSON.stringify(opinionOf(row)); ) {
      try {
        const opinion = opinionOf(row);
        await post("label", opinion);
        sent = JSON.stringify(opinion);
        byId("trouble").hidden = true;
      } catch (error) {
        byId("trouble").textContent = `The last change is not saved; the earlier ones are. ${error.message}`;
        byId("trouble").hidden = false;
        byId("saved").textContent = "Not saved.";
        await new Promise((resolve) => setTimeout(resolve, RETRY_AFTER));
      }
    }
    unsaved.delete(row);
    if (!unsaved.size) byId("saved").textContent = "Saved.";
  });
}

const opinionOf = (row) => ({ id: row.id, answers: Object.fromEntries(row.answers), note: row.note.toWellFormed() });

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
  earlierAnswers.push({ index: at, metric, answer: row.answers.get(metric) });
  row.answers.set(metric, answer);
  save(row);
  asking = firstOpen(row) ?? metric;
  showQuestions();
  if (wasOpen && !firstOpen(row)) goOn(); // a change of mind leaves the row on the screen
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
  save(rows[index]);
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
  const doubtful = rows.findIndex((row) => [...row.answers.values()].some((answer) => !answer || answer === "unsure"));
  const open = rows.findIndex(firstOpen);
  show([...(byId("results").querySelector(".bad.verdict") ? [doubtful] : []), open, at].find((index) => index >= 0));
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
    byId("results").innerHTML = await post("correct");
  } catch (error) {
    say("bad", error.message);
  }
}

async function stop() {
  await saving;
  await post("done").catch(() => {}); // it has stopped already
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
  const key = event.key.toLowerCase();
  const action = event.ctrlKey || event.metaKey || event.altKey ? (key === "z" ? undo : null) : KEYS[key];
  if (!action || (byId("labelling").hidden && action !== undo)) return;
  event.preventDefault();
  if (!event.repeat) action(); // a held key would label rows unseen
});
addEventListener("beforeunload", (event) => {
  if (unsaved.size) event.preventDefault();
});
byId("note").addEventListener("input", ({ target }) => {
  rows[at].note = target.value;
  save(rows[at]);
});
for (const [id, action] of Object.entries({ previous: () => step(-1), next: () => step(1), undo, finish, resume, stop })) {
  byId(id).addEventListener("click", action);
}
byId("report").href = `report${location.search}`;

show(Math.max(rows.findIndex(firstOpen), 0));
if (!rows.some(firstOpen)) finish();
