// The case browser. Whatever comes from a case or a subject enters the page as a text node.
const PAGE = 25;
const KINDS = {
  hit: ["found", "good"],
  missed: ["missed", "unsure"],
  invented: ["invented", "bad"],
  ungraded: ["ungraded", "dim"],
};
const CONTROL = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const OUTCOMES = {
  "": () => true,
  missed: (answers) => answers.some((answer) => answer.counts.missed),
  invented: (answers) => answers.some((answer) => answer.counts.invented),
  failed: (answers) => answers.some((answer) => answer.failure),
  right: (answers) => !["missed", "invented", "failed"].some((kind) => OUTCOMES[kind](answers)),
  unstable: (answers) => new Set(answers.map((answer) => answer.arm)).size < answers.length,
  split: (answers) => new Set(answers.map((answer) => answer.score)).size > 1,
};

const byId = (id) => document.getElementById(id);
const number = (count) => count.toLocaleString("en");
const printable = (text) =>
  text.replace(CONTROL, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children.flat().filter(Boolean)) {
    made.append(typeof child === "string" ? printable(child) : child);
  }
  return made;
}

async function load() {
  const { type, textContent } = byId("case-data");
  if (type === "application/json") return JSON.parse(textContent);
  const binary = atob(textContent);
  const bytes = new Uint8Array(binary.length).map((_, at) => binary.charCodeAt(at));
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

const { boards, cases } = await load();
const armOf = (one, answer) => boards[one.board].arms[answer.arm];

function passage(one, marks) {
  const letters = Array.from(one.text); // marks count code points
  const parts = [];
  let at = 0;
  for (const [start, end, kind] of marks) {
    const mark = element("mark", kind, letters.slice(start, end).join(""));
    mark.title = KINDS[kind][0];
    parts.push(letters.slice(at, start).join(""), mark);
    at = end;
  }
  const cut = one.cut && element("span", "dim", ` … and ${number(one.cut)} more characters`);
  const text = element("p", "passage", parts, letters.slice(at).join(""), cut);
  if (letters.length > 1000) text.tabIndex = 0; // it may scroll
  return text;
}

function findings(answer) {
  const lists = Object.entries(KINDS).filter(([kind]) => answer[kind]).map(([kind, [word, tone]]) => {
    const more = answer.counts[kind] - answer[kind].length;
    return element(
      "div", "",
      element("h4", answer.counts[kind] ? tone : "dim", `${number(answer.counts[kind])} ${word}`),
      element(
        "ul", "",
        answer[kind].map((item) => element("li", "", item)),
        more && element("li", "dim", `and ${number(more)} more`),
      ),
    );
  });
  return element("div", "findings", lists);
}

function whose(one, answer) {
  const repeated = answer.repeats.length > 1 || answer.repeats[0] > 1 ||
    one.answers.some((other) => other !== answer && other.arm === answer.arm);
  const facts = [
    repeated && `repeat ${answer.repeats.join(", ")}`,
    answer.score !== null && `${boards[one.board].metric} ${answer.score.toFixed(3)}`,
  ];
  return element("span", "", armOf(one, answer), " ", element("span", "tag", facts.filter(Boolean).join(" · ")));
}

// Arms that answered alike share one view.
function alike(answers) {
  const groups = new Map();
  for (const answer of answers) {
    const key = JSON.stringify({ ...answer, arm: null, repeats: null });
    groups.set(key, [...(groups.get(key) ?? []), answer]);
  }
  return [...groups.values()];
}

function answerView(one, group, withText) {
  const [answer] = group;
  return element(
    "div", "answer",
    element("h3", "", group.map((each) => whose(one, each))),
    answer.failure && element("p", "bad", `Failed: ${answer.failure}`),
    withText && passage(one, answer.marks),
    findings(answer),
  );
}

function tally(answers) {
  const total = (count) =>
    answers.reduce((sum, answer) => sum + count(answer) * answer.repeats.length, 0);
  const totals = [
    [total((answer) => (answer.failure ? 1 : 0)), "failed", "bad"],
    ...Object.entries(KINDS).map(([kind, words]) => [total((a) => a.counts[kind] ?? 0), ...words]),
  ];
  return totals.map(([count, word, tone]) => count && element("span", tone, `${number(count)} ${word}`));
}

function caseView([one, answers]) {
  const suite = boards.length > 1 && element("span", "tag", boards[one.board].name);
  const view = element("details", "case", element(
    "summary", "",
    element("span", "", one.id, " ", suite),
    element("span", "excerpt", one.text.slice(0, 200)),
    element("span", "tally", tally(answers)),
  ));
  view.addEventListener("toggle", () => {
    const marked = answers.some((answer) => answer.marks.length);
    if (!marked) view.append(element("div", "answer", passage(one, [])));
    view.append(...alike(answers).map((group) => answerView(one, group, marked)));
  }, { once: true });
  return view;
}

function words(one) {
  const said = one.answers.flatMap((a) => [...a.hit, ...a.missed, ...a.invented, ...(a.ungraded ?? []), a.failure ?? ""]);
  return (one.words ??= [one.id, one.text, ...said].join("\n").toLowerCase());
}

let matches = [];
let first = 0;

function filter() {
  const [search, board, arm, outcome] = ["search", "board", "arm", "outcome"].map((id) => byId(id).value);
  const sought = search.trim().toLowerCase();
  matches = cases
    .filter((one) => (!board || one.board === Number(board)) && (!sought || words(one).includes(sought)))
    .map((one) => [one, one.answers.filter((answer) => !arm || armOf(one, answer) === arm)])
    .filter(([, answers]) => answers.length && OUTCOMES[outcome](answers));
  turn(0);
}

function turn(to) {
  if (to < 0 || (to > 0 && to >= matches.length)) return;
  first = to;
  const shown = matches.slice(first, first + PAGE);
  byId("case-list").replaceChildren(...shown.map(caseView));
  byId("count").textContent = shown.length
    ? `${number(first + 1)}–${number(first + shown.length)} of ${number(matches.length)}`
    : "No case matches.";
  // A button that is really disabled would drop the keyboard's focus.
  byId("previous").ariaDisabled = first === 0;
  byId("next").ariaDisabled = first + PAGE >= matches.length;
}

function offer(id, choices) {
  for (const [label, value] of choices) byId(id).add(new Option(printable(label), value));
  byId(id).parentElement.hidden = choices.length < 2;
}

offer("board", boards.map((board, at) => [board.name, at]));
offer("arm", [...new Set(boards.flatMap((board) => board.arms))].map((arm) => [arm, arm]));
document.querySelector(".filters").addEventListener("input", filter);
byId("previous").addEventListener("click", () => turn(first - PAGE));
byId("next").addEventListener("click", () => turn(first + PAGE));
filter();
byId("browser").hidden = false;
