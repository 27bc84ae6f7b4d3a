// A call, written for curl, Python and JavaScript. A call is {url, keyed} with either a `draft`, or
// a photo's `file` and perhaps the name of an `output` file.

import { partsOf, STRING } from "./draft.js";

const literal = JSON.stringify; // Python reads these strings as JavaScript does.
const lines = (...all) =>
  all
    .flat()
    .filter((line) => typeof line === "string")
    .join("\n");

function shellWord(text) {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

function shellPrinter(part) {
  if (!part.value) return `  printf %s ${shellWord(part)}`;
  return `  yes -- ${shellWord(part.value)} | head -n ${part.count} | paste -sd, -`;
}

function curl({ url, keyed, draft, file, output }) {
  const command = (data) =>
    [
      `curl ${shellWord(url)}`,
      keyed && '-H "Authorization: Bearer $API_KEY"',
      data,
      output && `-o ${shellWord(output)}`,
    ]
      .filter(Boolean)
      .join(" \\\n  ");
  if (file) return command(`--data-binary ${shellWord(file === "-" ? "@./-" : `@${file}`)}`);
  const parts = partsOf(draft);
  if (parts.length === 1) return command(`--data-raw ${shellWord(draft)}`);
  return lines("{", parts.map(shellPrinter), `} | ${command("--data-binary @-")}`);
}

/** Python has `[x] * n` already. inferd reads NaN and the infinities as strings too. */
function pythonValue(draft) {
  const words = { true: "True", false: "False", null: "None" };
  const token = new RegExp(`${STRING}|true|false|null|NaN|-?Infinity`, "g");
  const unslashed = (text) => text.replace(/\\./g, (pair) => (pair === "\\/" ? "/" : pair));
  const translate = (text) => (text[0] === '"' ? unslashed(text) : (words[text] ?? `"${text}"`));
  return draft.trim().replace(token, translate);
}

function python({ url, keyed, draft, file, output }) {
  return lines(
    keyed && "import os",
    "import requests",
    "",
    `url = ${literal(url)}`,
    keyed && `headers = {"Authorization": "Bearer " + os.environ["API_KEY"]}`,
    file ? `photo = open(${literal(file)}, "rb").read()` : `request = ${pythonValue(draft)}`,
    `reply = requests.post(url, ${file ? "data=photo" : "json=request"}${keyed ? ", headers=headers" : ""})`,
    "reply.raise_for_status()",
    output ? `open(${literal(output)}, "wb").write(reply.content)` : "print(reply.json())",
  );
}

function template(draft) {
  const piece = (part) =>
    part.value
      ? `\${Array(${part.count}).fill(${literal(part.value)})}`
      : part.replace(/[\\`$]/g, "\\$&");
  return `\`${partsOf(draft).map(piece).join("")}\``;
}

function javascript({ url, keyed, draft, file, output }) {
  return lines(
    file && [`import { readFile${output ? ", writeFile" : ""} } from "node:fs/promises";`, ""],
    `const url = ${literal(url)};`,
    keyed && `const headers = { Authorization: "Bearer " + process.env.API_KEY };`,
    `const body = ${file ? `await readFile(${literal(file)})` : template(draft)};`,
    `const reply = await fetch(url, { method: "POST", ${keyed ? "headers, " : ""}body });`,
    "if (!reply.ok) throw new Error(await reply.text());",
    output
      ? `await writeFile(${literal(output)}, Buffer.from(await reply.arrayBuffer()));`
      : "console.log(await reply.text());",
  );
}

export const WRITERS = { curl, Python: python, JavaScript: javascript };
