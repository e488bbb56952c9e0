// The two places to drop files: a table to score, and danmaku to chart.
import { byId, currentModels, element, post, showError } from "./page.js";
import { languageWarning, marked, verdict } from "./verdicts.js";

const count = (number) => number.toLocaleString("en");

function downloadLink(blob, name) {
  return element("a", { href: URL.createObjectURL(blob), download: name }, `Save ${name}`);
}

// Each handler asks the server, and gives the function that shows its answer.
async function scoreTable(files, query, send) {
  if (files.length > 1) throw new Error("Drop one table at a time.");
  const [model] = await currentModels();
  const reply = await (await send(model, "file", { ...query, report: true })).formData();
  const report = JSON.parse(reply.get("report"));
  return () => {
    showReport(files[0].name, report, model);
    const link = downloadLink(reply.get("file"), report.file);
    link.click();
    return link;
  };
}

function showReport(name, report, model) {
  const { rows, scored, flagged, sheet, column, header_row: headerRow, encoding } = report;
  const counts = [`${count(rows)} ${rows === 1 ? "row" : "rows"} read`, `${count(scored)} scored`];
  if (flagged !== null) counts.push(`${count(flagged)} flagged`);
  byId("report-counts").textContent = counts.join(", ");
  byId("report-source").textContent = [
    `${column ? `Column “${column}”` : "Each line"}${sheet ? ` of sheet “${sheet}”` : ""} in ${name},`,
    `scored by ${report.model} (version ${report.version}).`,
    headerRow > 1 && `The header is in row ${headerRow}.`,
    encoding && !encoding.startsWith("utf") && `The file was read as ${encoding}.`,
    scored < rows && `Blank, so not scored: ${count(rows - scored)}.`,
  ].filter(Boolean).join(" ");
  const tallies = [...Object.entries(report.labels), ...Object.entries(report.actions)];
  byId("report-tallies").replaceChildren(
    ...tallies.map(([title, total]) => element("li", {}, `${title} `, element("b", {}, count(total)))),
  );
  const languages = Object.keys(report.unsupported_languages);
  const foreign = Object.values(report.unsupported_languages).reduce((sum, n) => sum + n, 0);
  const subject = `About ${count(Math.min(foreign, scored))} of the rows are`;
  byId("report-language").textContent = foreign ? languageWarning(subject, languages, model) : "";
  byId("worst-title").hidden = !report.worst.length;
  byId("worst").replaceChildren(...report.worst.map((comment) => {
    const facts = [`Row ${comment.row}`, verdict(comment, model), comment.score.toFixed(3), comment.rule];
    return element(
      "li", {},
      element("div", { className: "quiet" }, facts.filter(Boolean).join(" · ")),
      element("div", { dir: "auto" }, ...marked(comment.text, comment.spans)),
    );
  }));
}

async function chartDanmaku(files, query, send) {
  const models = await currentModels();
  const canChart = ({ labels }) => labels.includes("positive") && labels.includes("negative");
  const language = navigator.language.startsWith("zh") ? { lang: "zh" } : {};
  const response = await send(models.find(canChart) ?? models[0], "timeline", { ...query, ...language });
  const page = await response.text();
  return () => {
    byId("timeline").srcdoc = page;
    return downloadLink(new Blob([page], { type: "text/html" }), "timeline.html");
  };
}

function acceptFiles(zone, result, handle) {
  const input = zone.querySelector("[type=file]");
  const status = zone.querySelector("[role=status]");
  const again = zone.querySelector("button");
  let chosen, picked, upload;

  // A column that was picked from a list holds for those files alone.
  async function take([...files], choice = {}) {
    if (!files.length) return;
    upload?.abort();
    const { signal } = (upload = new AbortController());
    // Clearing the input lets the same file be chosen again.
    [chosen, picked, input.value] = [files, choice, ""];
    [again.hidden, result.hidden] = [false, true];
    for (const link of status.querySelectorAll("a")) URL.revokeObjectURL(link.href);
    status.textContent = `Scoring ${files[0].name}…`;
    const typed = [...new FormData(zone)].map(([name, value]) => [name, value.trim()]);
    const query = { ...Object.fromEntries(typed.filter(([, value]) => value)), ...choice };
    const body = new FormData();
    for (const file of files) body.append("file", file);
    const send = (model, action, all) => post(model, `${action}?${new URLSearchParams(all)}`, body, signal);
    try {
      await checkReadable(files);
      const show = await handle(files, query, send);
      if (signal.aborted) return;
      status.replaceChildren(show());
      result.hidden = false;
      result.scrollIntoView({ behavior: "smooth", block: "nearest" });
    } catch (error) {
      if (!signal.aborted) explain(error);
    }
  }

  function explain(error) {
    const { reason, text_columns: columns } = error.detail ?? {};
    if (!columns) {
      error.message = error.message.replace(/--([a-z-]+)/g, fieldName);
      return showError(status, error);
    }
    showError(status, new Error(columns.length ? `${reason} Which one should be scored?` : reason));
    const buttons = columns.map((name) => element(
      "button", { type: "button", onclick: () => take(chosen, { text_column: name }) }, name,
    ));
    status.append(element("span", { className: "choices" }, ...buttons));
  }

  // The server names an option as its command does. Here it is a field, which this opens.
  function fieldName(option, name) {
    const field = zone.elements[name.replaceAll("-", "_")];
    field?.closest("details")?.setAttribute("open", "");
    return field ? `“${field.labels[0].firstChild.textContent.trim()}”` : option;
  }

  input.addEventListener("change", () => take(input.files));
  zone.addEventListener("submit", (event) => {
    event.preventDefault();
    take(chosen ?? [], zone.elements.text_column.value.trim() ? {} : picked);
  });
  zone.addEventListener("dragover", () => zone.classList.add("over"));
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", (event) => {
    zone.classList.remove("over");
    take(event.dataTransfer.files);
  });
}

// The browser reports these as it does a server that is down.
async function checkReadable(files) {
  for (const file of files) {
    await file.slice(0, 1).arrayBuffer().catch(() => {
      throw new Error(`${file.name} is a folder, or has changed since it was chosen. Choose a file again.`);
    });
  }
}

// Otherwise the browser leaves the page to show a dropped file.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
}
acceptFiles(byId("table"), byId("report"), scoreTable);
acceptFiles(byId("danmaku"), byId("timeline"), chartDanmaku);
