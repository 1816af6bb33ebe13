const storageKey = "ragtrial-labels-" + document.body.dataset.key;
const questions = [...document.querySelectorAll("fieldset")];
const nameOf = (question) => JSON.stringify([question.closest("article").dataset.id, question.dataset.metric]);
let kept = {};

function labels() {
  return questions.flatMap((question) => {
    const chosen = question.querySelector("input:checked");
    const row = question.closest("article").dataset;
    return chosen ? [{ id: row.id, metric: question.dataset.metric, passed: chosen.value === "true", answer_hash: row.hash }] : [];
  });
}

function showCount() {
  document.getElementById("count").textContent = labels().length + " of " + questions.length + " answered";
}

// A browser may refuse storage to a local file; the page still works without it.
try { kept = JSON.parse(localStorage.getItem(storageKey)) || {}; } catch { kept = {}; }
for (const question of questions) {
  for (const input of question.querySelectorAll("input")) input.checked = input.value === kept[nameOf(question)];
  question.addEventListener("change", (event) => {
    kept[nameOf(question)] = event.target.value;
    showCount();
    try { localStorage.setItem(storageKey, JSON.stringify(kept)); } catch { /* as above */ }
  });
}
showCount();

document.getElementById("save").addEventListener("click", () => {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(labels().map((label) => JSON.stringify(label) + "\n")));
  link.download = "labels.jsonl";
  link.click();
});
