// Figures as tables and charts.
const MEASURES = { consideration: "Consideration", share: "Share", volume: "Volume", revenue: "Revenue", profit: "Profit" };
// No share is known to more.
const AMOUNT_DIGITS = 4;
const isShare = (measure) => measure === "share" || measure === "consideration";

function viewsOf(data, terms) {
  const digits = (value, places) =>
    Math.abs(value).toLocaleString("en", { minimumFractionDigits: places, maximumFractionDigits: places });
  const sign = (value, text, plus) => (/[1-9]/.test(text) ? (value < 0 ? "−" : plus) : "") + text;
  const bare = (measure, value) => (isShare(measure) ? digits(100 * value, 1) : digits(Number(value.toPrecision(AMOUNT_DIGITS)), data.hasSize ? 0 : 2));
  const amount = (measure, value) => sign(value, bare(measure, value), "") + (isShare(measure) ? "%" : "");
  const change = (measure, value) => sign(value, bare(measure, value), "+");
  const heading = (measure) => MEASURES[measure] + (isShare(measure) || data.hasSize ? "" : " per person") + data.mark;
  const small = (text) => element("small", {}, text);
  const span = (write, measure, { low, high }) => small(low === null ? "" : `${write(measure, low)} to ${write(measure, high)}`);

  function movement(measure, figure) {
    const text = change(measure, figure.value);
    const className = figure.low > 0 ? "gain" : figure.high < 0 ? "loss" : "";
    return [element("b", { className }, text), span(change, measure, figure)];
  }

  // A row's first cell names it. A cell is text, or a list of nodes.
  function table(headings, rows, numbersFrom = 1) {
    const cells = (row, scope) =>
      row.map((cell, k) => {
        const isHeading = scope === "col" || !k;
        const properties = { className: k >= numbersFrom ? "number" : "", ...(isHeading && { scope }) };
        return element(isHeading ? "th" : "td", properties, ...[cell ?? ""].flat());
      });
    const body = rows.map((row) => element("tr", { className: row.className ?? "" }, ...cells(row, "row")));
    return element("table", {}, element("thead", {}, element("tr", {}, ...cells(headings, "col"))), element("tbody", {}, ...body));
  }

  function results({ rows }, measures) {
    const cells = (row, measure, figure = row[measure]) =>
      figure
        ? [
            [amount(measure, figure.value), ...(isShare(measure) ? [span(amount, measure, figure)] : [])],
            ...(isShare(measure) ? [amount(measure, figure.base)] : []),
            figure.isChanged ? movement(measure, figure.change) : "–",
          ]
        : Array(2 + isShare(measure)).fill("");
    const headings = (measure) => [heading(measure), ...(isShare(measure) ? ["Base case", "Change, points"] : ["Change"])];
    const body = rows.map((row) => Object.assign([row.name, ...measures.flatMap((own) => cells(row, own))], { className: row.isLine ? "line" : "" }));
    return table(["Product", ...measures.flatMap(headings)], body);
  }

  function reachWords({ rows }) {
    const above = rows.filter((row) => row.share && row.consideration && row.share.value > row.consideration.value + 0.0005);
    if (!above.length) return "";
    const cause = data.isCalibrated
      ? "Shares are calibrated to the real market, and consideration is the survey's own figure."
      : `In a choice, some people take a product that they would usually rule out${data.hasNone ? "" : ", since they cannot choose none"}.`;
    return `Share is above consideration for ${above.map((row) => `“${row.name}”`).join(", ")}. ${cause}`;
  }

  function calibrationWords(product) {
    if (!data.isCalibrated || product.origin !== null) return "";
    const like = terms.calibratedAs(product).map((own) => own.name);
    return `Calibrated as ${like.length > 1 ? "the mean of " : ""}${like.length > 2 && like.length === data.base.length ? "all products" : like.join(", ")}`;
  }

  function sources(row, flows) {
    const shown = flows.filter(({ value }) => Math.abs(value) >= 0.0005).sort((a, b) => Math.abs(b.value) - Math.abs(a.value));
    if (!shown.length) return [element("p", { className: "note" }, "Nothing has moved yet. Change a product, add one or remove one.")];
    const bar = (value) => element("i", { className: value > 0 ? "gain" : "loss", style: `width:${(100 * Math.abs(value)) / Math.abs(shown[0].value)}%` });
    const rows = shown.map(({ name, value }) => [`${value > 0 ? "Won from" : "Lost to"} ${name ?? "buying none"}`, [bar(value)], change("share", value)]);
    const total = Object.assign([`Change in the share of ${row.name}`, "", change("share", row.share.change.value)], { className: "line" });
    return [table(["Source", "", "Points" + data.mark], [...rows, total], 2)];
  }

  function changeWords(start, cells) {
    const changed = cells.flatMap((cell, at) => (cell === start[at] ? [] : `${data.attributes[at].name}: ${terms.label(at, cell)}`));
    return changed.join("; ");
  }

  function obstacles(product, rows, apply) {
    const body = rows.map(({ at, rejecting, gain, cells }) => {
      const words = gain && changeWords(product.cells, cells);
      const button = gain && element("button", { type: "button", className: "link", ariaLabel: `Try ${words}`, onclick: () => apply(cells) }, words);
      return [
        `${data.attributes[at].name}: ${terms.label(at, product.cells[at])}`,
        gain ? [button] : data.fixed.includes(at) ? "Fixed" : "None",
        gain ? movement(data.lead, gain) : "",
        ...(data.showsRejecting ? [amount("share", rejecting)] : []),
      ];
    });
    const headings = ["It has", "Best change", `Gain in ${data.lead}, points${data.mark}`, ...(data.showsRejecting ? ["Reject it over this alone"] : [])];
    return table(headings, body, 2);
  }

  function mark(tag, attributes, ...children) {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.append(...children);
    return made;
  }

  function ticks(low, high, count) {
    const step = roundStep((high - low || 1) / count);
    const [first, last] = [Math.floor(low / step + 1e-9), Math.ceil(high / step - 1e-9)];
    return Array.from({ length: Math.max(last - first, 1) + 1 }, (_, k) => tidy((first + k) * step));
  }

  // Across, positions are percentages, as in the report's other charts. The band is a drawing that stretches.
  function curve(points, at, measure, own) {
    const [{ isNumeric, name }, top, height] = [data.attributes[at], 14, 200];
    const xs = points.map(({ cell }, k) => (isNumeric ? cell : k));
    const ups = ticks(Math.min(0, ...points.map((point) => point[measure].low)), Math.max(...points.map((point) => point[measure].high)), 4);
    const across = (x) => 15 + (78 * (x - xs[0])) / (xs.at(-1) - xs[0] || 1);
    const up = (y) => top + height * (1 - (y - ups[0]) / (ups.at(-1) - ups[0]));
    const trace = (end) => points.map((point, k) => `${across(xs[k])},${up(point[measure][end])}`);
    const text = (words, x, y, anchor) => mark("text", { x: x + "%", y, "text-anchor": anchor }, words);
    const tick = (y) => (isShare(measure) ? tidy(100 * y) + "%" : y.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 }));
    const labelled = isNumeric ? ticks(xs[0], xs.at(-1), 4).filter((x) => x >= xs[0] && x <= xs.at(-1)) : xs;
    const now = points.findIndex(({ cell }) => cell === own);
    const ariaLabel = points.map((point) => `${terms.label(at, point.cell)}: ${amount(measure, point[measure].value)}`).join("; ");
    return mark(
      "svg",
      { role: "img", "aria-label": `${heading(measure)} by ${name}. ${ariaLabel}`, width: "100%", height: 264, class: "curve" },
      ...ups.flatMap((y) => [mark("line", { x1: "15%", x2: "93%", y1: up(y), y2: up(y) }), text(tick(y), 13, up(y) + 4, "end")]),
      ...labelled.map((x, k) => text(terms.label(at, isNumeric ? x : points[x].cell), across(x), 234 + (isNumeric ? 0 : 14 * (k % 3)), "middle")),
      mark(
        "svg",
        { viewBox: "0 0 100 264", preserveAspectRatio: "none", width: "100%", height: 264 },
        mark("polygon", { points: [...trace("low"), ...trace("high").reverse()].join(" ") }),
        mark("polyline", { points: trace("value").join(" ") }),
      ),
      ...(now < 0 ? [] : [mark("circle", { cx: across(xs[now]) + "%", cy: up(points[now][measure].value), r: 5 })]),
    );
  }

  // `line` is the products whose revenue or profit counts.
  function curveWords(points, at, line) {
    const [goal, open] = [data.curveAmounts.at(-1), points.filter((point) => point.isAdvisable)];
    const words = "The dot is where it stands now, and the band is a 95% interval.";
    if (at !== data.price?.at || !goal || !open.length) return words;
    const uncosted = line.filter((own) => goal === "profit" && Number.isNaN(terms.costOf(own)));
    if (uncosted.length) return `${words} For the most profitable price, type the unit cost of ${uncosted.map((own) => own.name).join(", ")}.`;
    // See on_the_heedless in market/sweeps.py.
    const trough = open.findLastIndex((point, k) => k && point.totals[goal] < open[k - 1].totals[goal]);
    const peak = (some) => some.reduce((most, point) => (point.totals[goal] > most.totals[goal] ? point : most));
    const isFloor = trough > 0 && open.at(-1).share.value < Math.min(data.floorShare, peak(open.slice(0, trough + 1)).share.value / 2);
    const kept = open.filter((point, k) => !isFloor || k <= trough || point.isOwn);
    const best = peak(kept);
    const whose = line.length > 1 ? " over all our products" : "";
    const edge = [open[0], open.at(-1)].includes(best) ? " That is the end of what was tested, so a price beyond it may do better." : "";
    return `${words} Within the tested range, ${goal}${whose} peaks near ${terms.label(at, best.cell)}.${edge}${kept.length < open.length ? ` ${data.heedless}` : ""}`;
  }

  return { amount, change, heading, small, movement, table, results, reachWords, calibrationWords, sources, obstacles, curve, curveWords };
}
