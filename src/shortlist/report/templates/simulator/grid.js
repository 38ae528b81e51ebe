// The products side by side, with a control for each level. `on` is told of every edit.
const MOST_LISTED_NUMBERS = 8;

function gridOf(data, terms, views, products, on) {
  const refreshers = [];
  const named = (control, words, product) => {
    refreshers.push(() => (control.ariaLabel = `${words} of ${product.name}`));
    return control;
  };

  // `read` gives the product's `key` that a text stands for, or throws the reason why it stands for none.
  function typed(product, key, words, write, read) {
    const input = named(element("input", { type: "text", autocomplete: "off" }), words, product);
    const problem = element("small", { className: "problem", role: "alert" });
    const complain = (text) => ([problem.textContent, input.ariaInvalid] = [text, Boolean(text)]);
    let before = product[key];
    input.onfocus = () => (before = product[key]);
    input.oninput = () => {
      try {
        product[key] = read(input.value);
        complain("");
      } catch (refusal) {
        if (!(refusal instanceof RangeError)) throw refusal;
        // Or else a refused 1000 would leave the 100 that was typed on the way to it.
        product[key] = before;
        complain(`${refusal.message} It stays ${write() || "empty"}.`);
      }
      on.edit(product);
    };
    input.onblur = () => ([input.value, input.ariaInvalid] = [write(), false]);
    refreshers.push(() => {
      if (input !== document.activeElement) input.value = write();
      if (product[key] !== before) complain("");
    });
    return [input, problem];
  }

  function checked(value, holds, problem) {
    if (!holds(value)) throw new RangeError(problem);
    return value;
  }

  function levelControls(product, at) {
    const attribute = data.attributes[at];
    const { name, cells, isNumeric, mayLack } = attribute;
    const set = (cell) => (product.cells = terms.withCell(product.cells, at, cell));
    if (!isNumeric || mayLack || (at !== data.price?.at && cells.length <= MOST_LISTED_NUMBERS)) {
      const offered = [...new Set([...attribute.options, product.cells[at], ...(mayLack ? [null] : [])])].sort((a, b) => a - b);
      const select = named(element("select", {}, ...offered.map((cell) => element("option", {}, terms.label(at, cell)))), name, product);
      select.onchange = () => (set(offered[select.selectedIndex]), on.edit(product));
      refreshers.push(() => {
        select.selectedIndex = offered.indexOf(product.cells[at]);
        select.disabled = !terms.applies(product.cells, at);
      });
      return [select];
    }
    const read = (text) => {
      const cell = checked(typedNumber(text, attribute, at === data.price?.at), Number.isFinite, `Type a number, such as ${attribute.levels[0]}.`);
      if (terms.tooFar(at, cell)) throw new RangeError(terms.tooFar(at, cell) + ".");
      return terms.withCell(product.cells, at, cell);
    };
    const [input, problem] = typed(product, "cells", name, () => terms.label(at, product.cells[at]), read);
    const [min, max] = [cells[0], cells.at(-1)];
    const slider = named(element("input", { type: "range", min, max, step: tidy(roundStep((max - min) / 100 || 1)) }), `Slide ${name}`, product);
    slider.oninput = () => (set(tidy(slider.valueAsNumber)), on.edit(product));
    refreshers.push(() => {
      slider.value = product.cells[at];
      slider.ariaValueText = terms.label(at, product.cells[at]);
    });
    input.inputMode = min < 0 ? "text" : "decimal";
    return [input, slider, problem];
  }

  function levelCell(product, at) {
    const was = views.small("");
    const cell = element("td", {}, ...levelControls(product, at), was);
    refreshers.push(() => {
      const before = data.base[product.origin]?.cells[at];
      const isChanged = before !== undefined && before !== product.cells[at];
      cell.classList.toggle("changed", isChanged);
      was.textContent = isChanged ? `was ${terms.label(at, before)}` : "";
    });
    return cell;
  }

  function factCell(product, fact) {
    const percent = { levels: [], unit: ["", "%"], decimal: "." };
    const read = (text) => checked(typedNumber(text, percent) / 100, (own) => own >= 0 && own <= 1, "Type 0% to 100%.");
    return element("td", {}, ...typed(product, fact, fact, () => tidy(100 * product[fact]) + "%", read));
  }

  function costCell(product) {
    const { unit = ["", ""], decimal = "." } = data.attributes[data.price?.at] ?? {};
    const write = () => (Number.isNaN(terms.costOf(product)) ? "" : plainNumber(terms.costOf(product), decimal));
    const amount = (text) => checked(typedNumber(text, { levels: [], unit, decimal }, true), (own) => own >= 0, "Type an amount, or nothing.");
    const read = (text) => (text.trim() ? terms.beyondLevels(product.cells, amount(text)) : null);
    const [input, problem] = typed(product, "cost", "Unit cost", write, read);
    return element("td", {}, Object.assign(input, { inputMode: "decimal", placeholder: "not known" }), problem);
  }

  function headCell(product, place) {
    const isFree = (name) => terms.isFreeName(name, products.filter((other) => other !== product));
    const read = (text) => checked(text.trim(), isFree, "Give it a name of its own.");
    const [figure, moved] = [element("strong"), element("span")];
    refreshers.push(({ products: rows }) => {
      const own = rows[place][data.lead];
      figure.textContent = views.amount(data.lead, own.value);
      moved.replaceChildren(own.isChanged ? views.movement(data.lead, own.change)[0] : "");
    });
    const name = typed(product, "name", "Name", () => product.name, read);
    return element("th", { scope: "col" }, ...name, element("p", {}, figure, " ", moved));
  }

  function actionCell(product) {
    const button = (words, act, disabled) => {
      const own = element("button", { type: "button", className: "link", disabled, onclick: () => act(product) }, words);
      refreshers.push(() => (own.ariaLabel = `${words} ${product.name}`));
      return own;
    };
    const tick = element("input", { type: "checkbox", checked: product.ours });
    tick.onchange = () => ((product.ours = tick.checked), on.edit(product));
    const [flags, calibration] = [element("div", { className: "flags" }), views.small("")];
    refreshers.push(() => {
      tick.ariaLabel = `Ours: ${product.name}`;
      calibration.textContent = views.calibrationWords(product);
      flags.replaceChildren(...terms.flags(product.cells, products).map(({ words }) => views.small(words)));
    });
    const copy = button("Copy", on.copy, products.length >= data.mostProducts);
    const remove = button("Remove", on.remove, products.length <= data.fewestProducts);
    return element("td", {}, element("div", { className: "acts" }, element("label", {}, tick, " Ours"), copy, remove), calibration, flags);
  }

  const row = (words, cell) => element("tr", {}, element("th", { scope: "row" }, words), ...products.map(cell));
  const head = row(views.heading(data.lead), headCell);
  const rows = [
    row("", actionCell),
    ...data.attributes.map(({ name }, at) => row(name, (product) => levelCell(product, at))),
    ...data.facts.map((fact) => row(fact, (product) => factCell(product, fact))),
    ...(data.amounts.includes("profit") ? [row("unit cost", costCell)] : []),
  ];
  const table = element("table", {}, element("thead", {}, head), element("tbody", {}, ...rows));
  table.addEventListener("focusin", ({ target }) => on.pick(products[target.closest("td, th").cellIndex - 1]));

  function refresh(results, picked) {
    for (const refresher of refreshers) refresher(results);
    products.forEach((product, place) => head.cells[place + 1].classList.toggle("picked", product === picked));
  }
  return { table, refresh, nameInput: (product) => head.cells[products.indexOf(product) + 1].firstChild };
}
