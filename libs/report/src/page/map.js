
// The map. Each class is one path, so that thousands of points redraw at once.

const SIDE = 680;
const REACH = 12;
const SHAPES = [
  "m-3.2 0a3.2 3.2 0 1 0 6.4 0a3.2 3.2 0 1 0-6.4 0",
  "m0-4 4 7h-8z",
  "m-2.8-2.8h5.6v5.6h-5.6z",
  "m0-4 4 4-4 4-4-4z",
  "m0 4 4-7h-8z",
];

function drawn(name, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  Object.entries(attributes).forEach(([key, value]) => made.setAttribute(key, value));
  // A saved map is XML, which cannot hold control characters.
  made.textContent = text.replace(/\p{Cc}/gu, "\ufffd");
  return made;
}

// One scale for both axes keeps distances true.
function fitted(points) {
  const [[left, right], [low, high]] = [0, 1].map((axis) =>
    points.reduce(([least, most], { place }) => [Math.min(least, place[axis]), Math.max(most, place[axis])], [Infinity, -Infinity]),
  );
  const scale = (SIDE - 2 * REACH) / (Math.max(right - left, high - low) || 1);
  return points.map(({ place: [x, y] }) => [SIDE / 2 + scale * (x - (left + right) / 2), SIDE / 2 - scale * (y - (low + high) / 2)]);
}

function showMap(root) {
  const { points, colourings } = dataOf(root);
  const [svg, tip, choice, filter] = ["svg", ".tip", ".colouring", ".shown"].map((it) => root.querySelector(it));
  const places = fitted(points);
  const ring = drawn("circle", { r: 8, fill: "none", stroke: "#000", "stroke-width": 2 });
  const outline = (members, shape) => members.map((at) => `M${places[at].map((it) => it.toFixed(1))}${shape}`).join("");
  let shown = [];

  function redraw() {
    const { name, classes, cells } = colourings[choice.selectedIndex];
    // Only a language has imputed tokens.
    filter.disabled = choice.selectedIndex === 0;
    const wanted = filter.disabled ? "all" : filter.value;
    const isShown = (cell) => cell && wanted !== (cell[1] === null ? "imputed" : "observed");
    const groups = classes.map((label) => ({ label, size: 0, members: [] }));
    const rest = [];
    cells.forEach((cell, at) => {
      if (cell) groups[cell[0]].size++;
      (isShown(cell) ? groups[cell[0]].members : rest).push(at);
    });
    // Colours follow all the tokens, so they stay put when some are hidden.
    groups.sort((a, b) => b.size - a.size);
    if (groups.length > PALETTE.length) {
      groups.push({ label: "other", members: groups.splice(PALETTE.length - 1).flatMap((group) => group.members) });
    }
    shown = groups.flatMap((group) => group.members);

    const layers = groups.flatMap(({ label, members }, at) => {
      const [fill, shape, y] = [PALETTE[at], SHAPES[at % SHAPES.length], 84 + 30 * at];
      return [
        drawn("path", { class: "points", d: outline(members, shape), fill, "fill-opacity": 0.8 }),
        drawn("path", { d: `M0 0${shape}`, fill, transform: `translate(${SIDE + 16} ${y - 5}) scale(1.7)` }),
        drawn("text", { x: SIDE + 32, y }, `\u2068${label}\u2069 (${counted(members.length)})`),
      ];
    });
    svg.replaceChildren(
      drawn("rect", { width: "100%", height: "100%", fill: "#fff" }),
      drawn("path", { d: outline(rest, "m-1.5-1.5h3v3h-3z"), fill: "#e2e2e2" }),
      drawn("text", { x: SIDE + 8, y: 30, "font-weight": "bold" }, name),
      drawn("text", { x: SIDE + 8, y: 52, fill: "#555" }, `${wanted} tokens`),
      ...layers,
    );
    root.querySelector("output").value = `${counted(shown.length)} of ${counted(points.length)} tokens`;
  }

  function hideTip() {
    tip.hidden = true;
    ring.remove();
  }

  function read(event) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    const distance = (at) => Math.hypot(places[at][0] - x, places[at][1] - y);
    const nearest = shown.reduce((best, at) => (distance(at) < distance(best) ? at : best), shown[0]);
    if (nearest === undefined || distance(nearest) > REACH) return hideTip();

    const { name, classes, cells } = colourings[choice.selectedIndex];
    const [{ origin, utterance, sentence: [before, token, after] }, [label, percent]] = [points[nearest], cells[nearest]];
    const how = percent === null ? " (observed)" : ` (imputed, ${percent}%)`;
    const line = (...parts) => Object.assign(element("div", ...parts), { dir: "auto" });
    tip.replaceChildren(
      line(before, element("mark", token), after),
      line(utterance),
      element("small", element("bdi", origin)),
      element("div", element("bdi", name), ": ", element("b", element("bdi", classes[label])), how),
    );
    tip.hidden = false;
    const stage = svg.getBoundingClientRect();
    const beside = (at, size, room) => `${Math.max(0, at + 16 + size > room ? at - 16 - size : at + 16)}px`;
    tip.style.left = 0;
    tip.style.top = beside(event.clientY - stage.top, tip.offsetHeight, stage.height);
    tip.style.left = beside(event.clientX - stage.left, tip.offsetWidth, stage.width);
    ring.setAttribute("transform", `translate(${places[nearest]})`);
    svg.append(ring);
  }

  colourings.forEach(({ name }) => choice.add(new Option(name)));
  choice.onchange = filter.onchange = redraw;
  svg.onpointermove = svg.onpointerdown = read;
  svg.onpointerleave = hideTip;
  root.querySelector(".save").onclick = () => {
    const file = new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
    Object.assign(element("a"), { href: URL.createObjectURL(file), download: `map-${choice.value}.svg` }).click();
  };
  redraw();
}

document.querySelectorAll(".map").forEach(showMap);
