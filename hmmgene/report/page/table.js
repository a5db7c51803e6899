// The table of samples. Only one page of rows is in the document, so size does not slow it.

const PAGE_ROWS = 25;
const collator = new Intl.Collator("en", { numeric: true });
const FILTERS = {
  "": () => true,
  failed: (sample) => sample.error,
  outlier: (sample) => sample.outliers.length,
  warning: (sample) => sample.warnings,
};

function sampleTable({ columns: allColumns, samples, peers }, onSelect) {
  const columns = allColumns.filter((column) => column.shown === "table");
  const headings = columns.map(heading);
  let [sorted, shown, first, selected] = [samples, samples, 0, null];

  function heading(column) {
    const cell = element("th", { className: column.digits === null ? "" : "number", title: column.meaning });
    cell.append(element("button", { textContent: column.title }));
    cell.onclick = () => sort(column, cell);
    return cell;
  }

  function sort(column, cell) {
    const sign = cell.ariaSort === "ascending" ? -1 : 1;
    for (const other of headings) other.ariaSort = null;
    cell.ariaSort = sign > 0 ? "ascending" : "descending";
    const compare = column.digits === null ? collator.compare : (a, b) => a - b;
    sorted = samples.toSorted((a, b) => {
      const [x, y] = [a[column.key], b[column.key]];
      return x == null || y == null ? (x == null) - (y == null) : sign * compare(x, y);
    });
    filter();
  }

  function filter() {
    const [text, status] = [byId("search").value.toLowerCase(), byId("status").value];
    shown = sorted.filter((s) => s.sample.toLowerCase().includes(text) && FILTERS[status](s));
    turnTo(0);
  }

  function turnTo(from) {
    draw(from);
    byId("samples").parentElement.scrollTop = 0;
  }

  function row(sample) {
    const line = element("tr", { className: sample.status, tabIndex: 0 });
    line.classList.toggle("selected", sample === selected);
    line.onclick = () => select(sample);
    line.onkeydown = (event) => event.key === "Enter" && select(sample);
    for (const column of columns) {
      const cell = line.insertCell();
      if (sample.error && column.key === "status") {
        Object.assign(cell, { textContent: `failed: ${sample.error}`, colSpan: columns.length - 1 });
        break;
      }
      cell.textContent = cellText(sample, column);
      cell.classList.toggle("number", column.digits !== null);
      if (sample.outliers.includes(column.key)) {
        cell.classList.add("outlier");
        cell.title = outlierNote(sample, column, peers[sample.peers]);
      }
    }
    return line;
  }

  function draw(from) {
    first = from;
    const page = shown.slice(first, first + PAGE_ROWS);
    byId("samples").tBodies[0].replaceChildren(...page.map(row));
    const [low, high, all] = [first + 1, first + page.length, shown.length].map((n) => formatNumber(n));
    byId("range").textContent = page.length ? `${low} to ${high} of ${all}` : "No such sample";
    byId("previous").disabled = first === 0;
    byId("next").disabled = first + PAGE_ROWS >= shown.length;
  }

  function select(sample) {
    selected = sample;
    draw(first);
    onSelect(sample);
  }

  byId("samples").tHead.insertRow().append(...headings);
  byId("search").oninput = byId("status").onchange = filter;
  byId("previous").onclick = () => turnTo(first - PAGE_ROWS);
  byId("next").onclick = () => turnTo(first + PAGE_ROWS);
  select(samples.find((sample) => sample.excerpt) ?? samples[0]);
}
