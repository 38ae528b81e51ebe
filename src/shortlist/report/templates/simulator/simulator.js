// The simulator's state, and what each control does to it.
const HALVES = Float32Array.from({ length: 1 << 16 }, (_, bits) => {
  const [exponent, fraction] = [(bits >> 10) & 31, (bits & 1023) / 1024];
  return (bits >> 15 ? -1 : 1) * (exponent ? (1 + fraction) * 2 ** (exponent - 15) : fraction * 2 ** -14);
});
// Slower figures wait for a pause in the typing or dragging, and then give way to it this often.
const [PAUSE_MS, STRETCH_MS] = [120, 15];
const [MOST_SAVED, LARGEST_FILE] = [30, 5e6];

// Arrays come as { whole } or { halves }, wherever they stand in the data.
async function unpacked(value) {
  if (value?.whole) return numbers(value.whole);
  if (value?.halves) {
    const bits = await numbers(value.halves);
    return new Float32Array(bits.length).map((_, at) => HALVES[bits[at]]);
  }
  if (value && typeof value === "object") for (const key of Object.keys(value)) if (typeof value[key] === "object") value[key] = await unpacked(value[key]);
  return value;
}

const data = await unpacked(JSON.parse(byId("simulator-data").textContent));
for (const group of data.groups) {
  const total = group.weights.reduce((sum, weight) => sum + weight, 0);
  group.weights = group.weights.map((weight) => weight / total);
}
const terms = termsOf(data);
const [figures, views, files] = [figuresOf(data, decidersOf(data), terms), viewsOf(data, terms), scenarioFiles(data, terms)];
const measures = [...new Set([data.lead, "share", ...data.kinds.filter((kind) => kind === "consideration"), ...data.amounts])];
const control = (name) => byId(`simulator-${name}`);
const group = () => data.groups[control("group").selectedIndex];
const copied = (products) => products.map((own) => ({ ...own }));
const options = (texts) => texts.map((text) => element("option", {}, text));
const tell = (words) => (control("status").textContent = words);
const storageKey = `shortlist scenarios ${data.fingerprint}`;
let [products, picked, grid, results, points, saved, pending, replacing] = [[], null, null, null, null, [], 0, null];

function load(scenario, focus = scenario[data.firstShown] ?? scenario[0]) {
  const place = scenario.indexOf(focus);
  products = copied(scenario);
  picked = products[place];
  grid = gridOf(data, terms, views, products, { edit, pick, copy: (own) => add({ ...own, origin: null, copyOf: terms.originalOf(own)?.origin }, `${own.name} copy`), remove });
  control("grid").replaceChildren(grid.table);
  control("add").disabled = products.length >= data.mostProducts;
  update();
}

function edit(product) {
  picked = product;
  update();
}

function pick(product) {
  if (product === picked) return;
  picked = product;
  show();
}

function freeName(stem, taken) {
  for (let number = 1; ; number++) {
    const name = number > 1 ? `${stem} ${number}` : stem;
    if (taken.every((own) => folded(own.name) !== folded(name))) return name;
  }
}

function add(product, stem) {
  const added = { ...product, name: freeName(stem, products) };
  load([...products, added], added);
  grid.nameInput(picked).focus();
  grid.nameInput(picked).select();
}

function remove(product) {
  const rest = products.filter((own) => own !== product);
  load(rest, rest[Math.min(products.indexOf(product), rest.length - 1)]);
  grid.nameInput(picked).focus();
  tell(`Removed ${product.name}.`);
}

function update() {
  replacing = null;
  results = figures.results(products, group());
  control("results").replaceChildren(views.results(results, measures));
  const levels = data.attributes.map(({ name }, at) => [name, ...products.map((own) => terms.label(at, own.cells[at]))]);
  const cautions = products.map((own) => terms.flags(own.cells, products).map(({ words }) => words).join(". "));
  control("printed").replaceChildren(views.table(["", ...products.map((own) => own.name)], [...levels, ...(cautions.some(Boolean) ? [["Take care", ...cautions]] : [])], Infinity));
  control("about").textContent = group().note;
  control("reach").textContent = views.reachWords(results);
  show();
}

function show() {
  const place = products.indexOf(picked);
  const row = results.products[place];
  grid.refresh(results, picked);
  control("product").replaceChildren(...options(products.map((own) => own.name)));
  control("product").selectedIndex = place;
  control("sources").replaceChildren(...views.sources(row, figures.sources(results, place, group())));
  for (const name of document.querySelectorAll(".simulator .picked-name")) name.textContent = picked.name;
  const { value, change, isChanged } = row[data.lead];
  const moved = isChanged ? `, a change of ${views.change(data.lead, change.value)} points` : "";
  control("spoken").textContent = `${picked.name}: ${data.lead} ${views.amount(data.lead, value)}${moved}.`;
  // Until the slower figures are redone, they are about another market.
  points = null;
  for (const button of control("obstacles").querySelectorAll("button")) button.disabled = true;
  later(slowerFigures(place));
}

function* slowerFigures(place) {
  const at = data.curved[control("along").selectedIndex];
  if (at !== undefined) {
    points = yield* figures.curve(products, place, at, group());
    drawCurve();
  }
  const apply = (cells) => {
    picked.cells = cells;
    load(products, picked);
    grid.nameInput(picked).focus();
  };
  control("obstacles").replaceChildren(views.obstacles(picked, yield* figures.obstacles(products, place, group()), apply));
  yield* comparison();
}

async function later(work) {
  const turn = ++pending;
  control("details").ariaBusy = true;
  for (let [wait, done] = [PAUSE_MS, false]; !done; wait = 0) {
    await new Promise((resume) => setTimeout(resume, wait));
    if (turn !== pending) return;
    for (const until = performance.now() + STRETCH_MS; !done && performance.now() < until; ) ({ done } = work.next());
  }
  control("details").ariaBusy = false;
}

function drawCurve() {
  if (!points) return;
  const [at, measure] = [data.curved[control("along").selectedIndex], control("measure").value];
  const isKnown = points.every((point) => Number.isFinite(point[measure].value));
  control("curve").replaceChildren(isKnown ? views.curve(points, at, measure, picked.cells[at]) : "This product's cost is not known.");
  control("curve-note").textContent = views.curveWords(points, at, picked.ours ? products.filter((own) => own.ours) : [picked]);
}

// The base case, the saved scenarios, and then what is on screen unless it is one of those.
function scenarios() {
  const all = [{ name: "Base case", products: data.base }, ...saved];
  const text = (own) => files.toJson([{ name: "", products: own }]);
  return all.some((own) => text(own.products) === text(products)) ? all : [...all, { name: freeName("On screen", saved), products }];
}

function* comparison() {
  const columns = [];
  for (const scenario of saved.length ? scenarios() : []) {
    columns.push([scenario, figures.results(scenario.products, group()).rows]);
    yield;
  }
  const sold = (rows) => rows.filter((row) => !row.product || row.name === row.product.name);
  const listed = columns.flatMap(([, rows]) => sold(rows)).sort((a, b) => !a.product - !b.product);
  const cells = (name, measure) =>
    columns.map(([, rows]) => {
      const figure = sold(rows).find((row) => row.name === name)?.[measure];
      return figure ? [views.amount(measure, figure.value), views.small(figure.isChanged ? views.change(measure, figure.change.value) : "")] : "–";
    });
  const rows = [...new Set(listed.filter((row) => row[data.lead]).map((row) => row.name))].map((name) => [name, ...cells(name, data.lead)]);
  const ours = measures.filter((own) => own !== data.lead && listed.some((row) => row.name === OURS));
  const totals = ours.map((measure) => Object.assign([`${OURS}: ${views.heading(measure).toLowerCase()}`, ...cells(OURS, measure)], { className: "line" }));
  control("compared").replaceChildren(columns.length ? views.table([views.heading(data.lead), ...columns.map(([own]) => own.name)], [...rows, ...totals]) : "");
}

function keep(scenarios, words) {
  saved = scenarios;
  const button = (action, { name }, onclick) => element("button", { type: "button", className: "link", ariaLabel: `${action} ${name}`, onclick }, action);
  const items = saved.map((own) =>
    element(
      "li",
      {},
      element("b", {}, own.name),
      button("Open", own, () => (load(own.products), (control("name").value = own.name), tell(`Opened ${own.name}.`))),
      button("Delete", own, () => (keep(saved.filter((other) => other !== own), `Deleted ${own.name}.`), control("name").focus())),
    ),
  );
  control("saved").replaceChildren(...items);
  if (!words) return;
  try {
    localStorage.setItem(storageKey, files.toJson(saved));
    tell(words);
  } catch {
    tell(`${words} This browser keeps nothing once the page closes, so use “Share as a file”.`);
  }
  show();
}

function save() {
  const name = control("name").value.trim() || freeName(`Scenario ${saved.length + 1}`, saved);
  const others = saved.filter((own) => own.name !== name);
  if (others.length >= MOST_SAVED) return tell(`${MOST_SAVED} scenarios are saved already. Delete one first.`);
  const old = saved.find((own) => own.name === name);
  if (old && old !== replacing) {
    replacing = old;
    return tell(`${name} is saved already. Save again to replace it, or give another name.`);
  }
  keep([...others, { name, products: copied(products) }], `${old ? "Replaced" : "Saved"} ${name}.`);
  control("name").value = "";
}

async function open([file]) {
  try {
    if (file.size > LARGEST_FILE) throw new RangeError("it is too large to be a file of scenarios");
    const [opened, all] = [files.fromJson(await file.text()), [...saved]];
    for (const own of opened) {
      if (all.every((other) => files.toJson([other]) !== files.toJson([own]))) all.push({ ...own, name: freeName(own.name, all) });
    }
    if (!opened.length || all.length > MOST_SAVED) throw new RangeError(opened.length ? `that would make over ${MOST_SAVED} scenarios` : "it has no scenario");
    load(opened.at(-1).products);
    keep(all, `Opened ${file.name}.`);
  } catch (refusal) {
    if (!(refusal instanceof RangeError)) throw refusal;
    tell(`Cannot open ${file.name}: ${refusal.message}.`);
  }
  control("file").value = "";
}

function workbook() {
  const ends = { value: "", low: ", 95% low", high: ", 95% high" };
  const columns = measures.flatMap((measure) => {
    const cell = (value) => (isShare(measure) ? { share: value } : value);
    const name = views.heading(measure);
    return [
      ...Object.entries(ends).slice(0, isShare(measure) ? 3 : 1).map(([end, words]) => [name + words, (row) => cell(row[measure]?.[end])]),
      [`${name}, base case`, (row) => cell(row[measure]?.base)],
      ...Object.entries(ends).map(([end, words]) => [`${name}, change${words}`, (row) => cell(row[measure]?.change?.[end])]),
    ];
  });
  const cautions = (row, products) => (row.product ? terms.flags(row.product.cells, products).map(({ words }) => words).join(". ") : "");
  const rows = scenarios().flatMap(({ name, products }) =>
    figures.results(products, group()).rows.map((row) => [name, row.name, ...columns.map(([, cell]) => cell(row)), cautions(row, products)]),
  );
  const listed = scenarios().flatMap(({ name, products }) => products.map((own) => [name, own]));
  const [header, ...levels] = files.productRows(listed.map(([, own]) => own));
  return asWorkbook({
    Results: [["Scenario", "Product", ...columns.map(([name]) => name), "Take care"], ...rows],
    Products: [["Scenario", ...header], ...levels.map((row, k) => [listed[k][0], ...row])],
    About: [[document.title], ...[...data.about, `People: ${group().name}`, group().note].map((words) => [words])],
  });
}

const actions = {
  add: () => add({ cells: picked.cells, origin: null, ours: true, line: "", awareness: 1, distribution: 1, cost: picked.cost }, "New product"),
  reset: () => (load(data.base), tell("Back at the base case.")),
  save,
  open: () => control("file").click(),
  share: () => download("scenarios.json", files.toJson(scenarios().slice(scenarios().length > 1 ? 1 : 0))),
  excel: () => download("scenarios.xlsx", workbook()),
  table: () => download("products.csv", asCsv(files.productRows(products, figures.results(products, data.groups[0]).products.map((row) => row.share.value)))),
};
for (const [name, act] of Object.entries(actions)) control(name).onclick = act;
control("name").onkeydown = ({ key }) => key === "Enter" && save();
control("file").onchange = ({ target }) => target.files.length && open(target.files);
control("group").onchange = update;
control("product").onchange = ({ target }) => pick(products[target.selectedIndex]);
control("along").onchange = show;
control("measure").onchange = drawCurve;
control("along").append(...options(data.curved.map((at) => data.attributes[at].name)));
control("measure").append(...[...measures.filter(isShare), ...data.curveAmounts].map((value) => element("option", { value }, views.heading(value))));
// The grid's head sticks to its own top, which may have gone under the menu.
addEventListener("scroll", () => {
  const [menu, box] = [document.querySelector("nav"), control("grid")].map((own) => own.getBoundingClientRect());
  control("grid").style.setProperty("--covered", `${Math.min(Math.max(menu.bottom - box.top - 1, 0), box.height)}px`);
});
try {
  keep(files.fromJson(localStorage.getItem(storageKey)));
} catch {
  // Nothing was saved, or this browser lets no page remember.
}
load(data.base);
