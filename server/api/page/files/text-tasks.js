// What can be done with text: each task's request, and the view of its reply. A view is given the
// reply and the request, and returns {content, summary}.

import { h } from "./dom.js";
import { counted, percent, whole } from "./format.js";
import { colourOf } from "./marks.js";
import { scored, shades } from "./views.js";
import { bars } from "./widgets.js";

const MOST_LISTED = 100;

const linesOf = (text) => text.split("\n").filter((line) => line.trim());

function listed(rows) {
  const left = rows.length - MOST_LISTED;
  const rest = left > 0 && h("p.quiet", `The download has ${whole(left)} more.`);
  return [bars(rows.slice(0, MOST_LISTED)), rest];
}

function cosine(a, b) {
  const dot = (x, y) => x.reduce((sum, value, i) => sum + value * y[i], 0);
  return dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b)) || 0;
}

function viewVectors({ results }, { text }) {
  const [first, ...others] = results.map(({ embedding }) => embedding);
  const row = (vector, i) => {
    const share = cosine(first, vector);
    return { label: text[i + 1], share, text: share.toFixed(3) };
  };
  const size = counted(first.length, "dimension");
  const likeness = others.length > 0 && [
    h("h3", "Likeness to it, as a cosine"),
    listed(others.map(row)),
  ];
  return {
    content: [h("h3", `The first line, in ${size}`), shades("div", first), likeness],
    summary: `${counted(results.length, "vector")} of ${size}`,
  };
}

function viewLabels({ classes }) {
  return {
    content: listed(classes.map(scored)),
    summary: counted(classes.length, "class", "classes"),
  };
}

function viewEntities({ entities }, { text }) {
  const characters = [...text]; // The offsets count code points, and a string's indices do not.
  const labels = [...new Set(entities.map(({ label }) => label))];
  const parts = [];
  let shown = 0;
  for (const { label, score, start, end } of entities) {
    const look = { title: percent(score), style: { "--colour": colourOf(labels.indexOf(label)) } };
    const name = characters.slice(Math.max(start, shown), end).join("");
    parts.push(characters.slice(shown, start).join(""), h("mark", look, name, h("small", label)));
    shown = Math.max(end, shown);
  }
  const summary = counted(entities.length, "entity", "entities");
  const marked = h("p.transcript", { dir: "auto" }, parts, characters.slice(shown).join(""));
  return { content: [h("h3", summary), marked], summary };
}

function viewRanking({ results }, { documents }) {
  const row = ({ index, relevance_score: score }) => ({
    ...scored({ score }),
    label: documents[index],
  });
  return { content: listed(results.map(row)), summary: counted(results.length, "document") };
}

export const TEXT_TASKS = {
  rerank: {
    title: "Rerank",
    label: "Documents, one a line",
    sampleQuery: "How long does bread keep?",
    sample:
      "The night train leaves at ten.\nA loaf stays fresh for about three days.\nBread is made of flour, water and salt.",
    bodyOf: (text, query) => ({ query, documents: linesOf(text) }),
    view: viewRanking,
  },
  embed: {
    title: "Embed",
    label: "Texts, one a line",
    sample: "A cat sleeps on the sofa.\nThe kitten is having a nap.\nInterest rates rose again.",
    bodyOf: (text) => ({ text: linesOf(text) }),
    view: viewVectors,
  },
  classify: {
    title: "Classify",
    label: "Text",
    sample: "The parcel came a day early, and the mug is lovely.",
    bodyOf: (text) => ({ text }),
    view: viewLabels,
  },
  entities: {
    title: "Find entities",
    label: "Text",
    sample: "Ada Lovelace never saw New York.",
    bodyOf: (text) => ({ text }),
    view: viewEntities,
  },
};
