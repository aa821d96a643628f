// A grid and its Export button. docs/export-button.md explains it.

const form = /** @type {HTMLFormElement} */ (document.querySelector("form"));
const exportButton = /** @type {HTMLButtonElement} */ (form.querySelector("button"));
const status = /** @type {HTMLElement} */ (document.querySelector("[role=status]"));
const table = /** @type {HTMLTableElement} */ (document.querySelector("table"));

/** @type {Record<string, string>[]} */
const orders = await call("/orders");
let sort = { column: "id", isDescending: false };

/**
 * @param {string} path
 * @param {object} [body]
 */
async function call(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, body && post);
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

/** @param {FormData} grid */
async function exportGrid(grid) {
  let report = await call("/exports", {
    params: { since: grid.get("since") },
    columns: grid.getAll("columns"),
    sort: [(sort.isDescending ? "-" : "") + sort.column],
    format: grid.get("format"),
    locale: navigator.language,
    timezone: Intl.DateTimeFormat().resolvedOptions().timeZone,
  });
  while (report.status === "queued" || report.status === "running") {
    status.textContent = `Exporting… ${report.progress.rows} rows so far`;
    report = await call(`/exports/${report.hashcode}`);
  }
  if (!report.file) throw new Error(report.error?.detail ?? report.status);
  status.textContent = `Exported ${report.file.rows} rows to ${report.file.name}`;
  location.assign(report.file.url); // An attachment, so the page stays.
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  exportButton.disabled = true;
  await exportGrid(new FormData(form)).catch((error) => {
    status.textContent = `The export failed: ${error.message}`;
  });
  exportButton.disabled = false;
});

/** @param {HTMLInputElement} box */
function headingFor({ value: column, parentElement: label }) {
  const [heading, button] = [document.createElement("th"), document.createElement("button")];
  if (column === sort.column) heading.ariaSort = sort.isDescending ? "descending" : "ascending";
  button.textContent = label?.textContent.trim() ?? column;
  button.addEventListener("click", () => {
    sort = { column, isDescending: column === sort.column && !sort.isDescending };
    drawGrid();
  });
  heading.append(button);
  return heading;
}

function drawGrid() {
  const boxes = [...form.querySelectorAll("input")].filter((input) => input.checked);
  const since = String(new FormData(form).get("since"));
  const { compare } = new Intl.Collator(navigator.language, { numeric: true });
  const rows = orders.filter(({ day = "" }) => day >= since);
  rows.sort((a, b) => compare(a[sort.column] ?? "", b[sort.column] ?? "") * (sort.isDescending ? -1 : 1));
  table.replaceChildren();
  table.insertRow().append(...boxes.map(headingFor));
  for (const order of rows) {
    const row = table.insertRow();
    for (const { value } of boxes) row.insertCell().textContent = order[value] ?? "";
  }
}

form.addEventListener("input", drawGrid);
drawGrid();

export {};
