// Tables. Users' text only ever becomes text nodes, and one page of rows is in the document at a time.

const PAGE_ROWS = 25;
const collator = new Intl.Collator();

function element(name, ...children) {
  const made = document.createElement(name);
  made.append(...children);
  return made;
}

const dataOf = (root) => JSON.parse(root.querySelector("script").textContent);
const counted = (count) => count.toLocaleString("en");
const isEmpty = (cell) => cell === null || cell.length === 0;
const textOf = (cell) => (Array.isArray(cell) ? cell.flat().join("\n") : (cell ?? ""));
// A search finds a word whatever its case, and without its accents.
const folded = (text) => text.toLowerCase().normalize("NFD").replace(/[\u0300-\u036f]/g, "").normalize();

function cellOf(value, { decimals }) {
  if (decimals !== null) {
    return Object.assign(element("td", value?.toFixed(decimals) ?? ""), { className: "number" });
  }
  const part = (item, at) =>
    Array.isArray(item)
      ? [Object.assign(element("div", ...item.map((line) => element("bdi", line))), { className: "example" })]
      : [at ? "; " : "", element("bdi", item)];
  return element("td", ...(Array.isArray(value) ? value : [value ?? ""]).flatMap(part));
}

function showListing(root) {
  const { columns, rows, picker } = dataOf(root);
  const find = (selector) => root.querySelector(selector);
  const [search, choice] = [find("input"), find("select")];
  const texts = columns.flatMap((column, at) => (column.decimals === null ? [at] : []));
  const isUnused = columns.map((_, at) => rows.every((row) => isEmpty(row[at])));
  let [sorted, found, first] = [rows, rows, 0];

  function turnTo(row) {
    first = row;
    const page = found.slice(first, first + PAGE_ROWS);
    const rowOf = (cells) => element("tr", ...columns.flatMap((column, at) => (isUnused[at] ? [] : [cellOf(cells[at], column)])));
    find("tbody").replaceChildren(...page.map(rowOf));
    find("output").value = page.length
      ? `${counted(first + 1)} to ${counted(first + page.length)} of ${counted(found.length)}`
      : "Nothing matches";
    find(".previous").disabled = first === 0;
    find(".next").disabled = first + PAGE_ROWS >= found.length;
  }

  function filter() {
    const wanted = folded(search.value.trim());
    found = sorted.filter((row) => !choice.value || row[picker] === choice.value);
    if (wanted) {
      const searched = (row) => (row.searched ??= texts.map((at) => folded(textOf(row[at]))));
      found = found.filter((row) => searched(row).some((text) => text.includes(wanted)));
      // The word itself comes before the rows that merely mention it, unless the reader has sorted.
      const isExact = (row) => searched(row)[0] === wanted;
      if (sorted === rows) found.sort((a, b) => isExact(b) - isExact(a));
    }
    turnTo(0);
  }

  function sortBy(at, header) {
    const sign = header.ariaSort === "ascending" ? -1 : 1;
    root.querySelectorAll("th").forEach((other) => (other.ariaSort = null));
    header.ariaSort = sign > 0 ? "ascending" : "descending";
    const compare = texts.includes(at) ? (a, b) => collator.compare(textOf(a), textOf(b)) : (a, b) => a - b;
    // Empty cells go last either way.
    sorted = [...rows].sort((a, b) => isEmpty(a[at]) - isEmpty(b[at]) || sign * compare(a[at], b[at]));
    filter();
  }

  columns.forEach((column, at) => {
    if (isUnused[at]) return;
    const header = element("th", element("button", column.name));
    header.classList.toggle("number", !texts.includes(at));
    header.onclick = () => sortBy(at, header);
    find("thead tr").append(header);
  });
  if (picker !== null && rows.length) {
    choice.add(new Option("all", ""));
    [...new Set(rows.map((row) => row[picker]))].sort(collator.compare).forEach((it) => choice.add(new Option(it, it)));
    choice.value = rows[0][picker];
    find(".picker span").textContent = columns[picker].name;
    find(".picker").hidden = false;
  }
  find(".controls").hidden = picker === null && rows.length <= 10;
  search.oninput = choice.onchange = filter;
  find(".previous").onclick = () => turnTo(first - PAGE_ROWS);
  find(".next").onclick = () => turnTo(first + PAGE_ROWS);
  filter();
}

document.querySelectorAll(".listing").forEach(showListing);
