// What a product sells for and costs, and what is untested or prohibited about it: see market/terms.py.
// A product is { name, cells, origin, copyOf, ours, line, awareness, distribution, cost }. Its origin is its row in the
// base case, or null, and a copy has its original's row as copyOf. Its cost is what it has beyond its levels' own, or null.
const [NONE, OURS, ALL] = ["None of these", "Our products", "All products"];
// How far past its tested range a number may go, as a part of that range. Farther out, the answers say too little.
const FARTHEST_BEYOND = 0.5;

function termsOf({ attributes, base, price, formula, costs, limits, brand, fixed, mostCost, extrapolate, ceiling, spread }) {
  const table = (cell, [cells, amounts]) => (cell === null ? 0 : interpolate(cell, cells, (k) => amounts[k]));
  const summed = (cells, { base, tables }) => tables.reduce((sum, [at, own]) => sum + table(cells[at], own), base);
  const along = (x, knots, values) => table(x, [knots, values]) + x - Math.max(knots[0], Math.min(knots.at(-1), x));
  const steps = (cells) => formula.steps[formula.dependsOn === null ? 0 : cells[formula.dependsOn]];
  const nearest = (values, x) => values.reduce((best, own, k) => (Math.abs(own - x) < Math.abs(values[best] - x) ? k : best), 0);
  const applies = (cells, at) => attributes[at].needs.every(([other, needed]) => needed.includes(cells[other]));
  const withCell = (cells, at, cell) => cells.map((own, k) => (k === at ? cell : own)).map((own, k, all) => (applies(all, k) ? own : null));

  function built(cells, step) {
    const subtotal = summed(cells, formula);
    const exact = formula.percent ? subtotal * (1 + step / 100) : subtotal + step;
    return tidy(Math.floor(exact / formula.roundTo + 0.5 + 1e-9) * formula.roundTo);
  }
  const ladder = (cells) => steps(cells).map((step) => built(cells, step));

  function priceOf(cells) {
    if (formula && !formula.isShown) return built(cells, along(price ? cells[price.at] : 0, formula.levels, steps(cells)));
    return price?.amounts ? table(cells[price.at], price.amounts) : cells[price.at];
  }

  // A study's prohibitions may name the price or its increment, and a fit has only one of the two.
  function withBoth(cells) {
    if (!formula?.isShown) return formula ? [...cells, priceOf(cells)] : cells;
    const [amount, rungs, subtotal] = [priceOf(cells), ladder(cells), summed(cells, formula)];
    const rung = nearest(rungs, amount);
    if (formula.dependsOn !== null || Math.abs(rungs[rung] - amount) < 0.005) return [...cells, formula.levels[rung]];
    return [...cells, along(formula.percent ? 100 * (amount / subtotal - 1) : amount - subtotal, steps(cells), formula.levels)];
  }

  function label(at, cell) {
    const { levels, cells, unit } = attributes[at];
    return cell === null ? "–" : (levels[cells.indexOf(cell)] ?? unit[0] + plainNumber(cell, attributes[at].decimal) + unit[1]);
  }

  // See market/price_spread.py.
  const rivalPrice = (market) => Math.min(...market.flatMap((own) => own.cells[spread.column] ?? []).sort((a, b) => b - a).slice(0, 2));
  const highestBeside = (other) => tidy(Math.min(other + spread.difference, spread.ratio && other > 0 ? other * spread.ratio : Infinity));

  function farAbove(cells, market) {
    const [at, other] = [spread.column, rivalPrice(market)];
    if (cells[at] === null || cells[at] <= highestBeside(other)) return [];
    const words = `Untested: hardly a task set a price as far above another as ${label(at, cells[at])} is above ${label(at, other)}`;
    return [{ columns: [at], words }];
  }

  // Each is { words, columns, isProhibited }. The `market` is the products that these cells stand among.
  function objections(cells, market) {
    const outside = (at, [low, high], columns, scope) =>
      cells[at] !== null && (cells[at] < low - 1e-9 || cells[at] > high + 1e-9)
        ? { columns, words: `Untested: ${attributes[at].name} ${label(at, cells[at])} is outside the tested ${label(at, low)} to ${label(at, high)}${scope}` }
        : [];
    const matches = passing(limits.sieves, withBoth(cells));
    const found = [
      ...attributes.flatMap((own, at) => (own.isNumeric ? outside(at, [own.cells[0], own.cells.at(-1)], [at], "") : [])),
      ...limits.rules.filter(({ columns, isProhibited }, k) => matches[k] && (isProhibited || columns.every((at) => cells[at] !== null))),
      ...(spread ? farAbove(cells, market) : []),
    ];
    if (!formula?.isShown) return found;
    return found.concat(outside(price.at, [ladder(cells)[0], ladder(cells).at(-1)], [...formula.columns, price.at], " for these features"));
  }

  // One phrase for an attribute is enough, and the plainest comes first.
  const flags = (cells, market) =>
    objections(cells, market).filter(
      (own, k, all) => own.isProhibited || all.findIndex((other) => other.columns.at(-1) === own.columns.at(-1)) === k,
    );

  function isAdvisable(start, cells, market) {
    const isChanged = (at) => cells[at] !== start[at];
    const objects = ({ columns, isProhibited }) => isProhibited || (!extrapolate && columns.some(isChanged));
    if (ceiling !== null && isChanged(price.at) && cells[price.at] > ceiling) return false;
    return !fixed.some(isChanged) && !objections(cells, market).some(objects) && !(mostCost !== null && summed(cells, costs) > mostCost + 1e-9);
  }

  // A change of features moves the price as the study's formula does.
  function repriced(start, cells) {
    if (!formula?.isShown) return cells;
    const rung = nearest(ladder(start), priceOf(start));
    return withCell(cells, price.at, tidy(priceOf(cells) + ladder(cells)[rung] - ladder(start)[rung]));
  }

  // The cells of a curve: round steps over what was tested for such a product, and its own.
  function sweep(cells, at, market) {
    const { isNumeric, cells: tested } = attributes[at];
    if (!isNumeric) return price?.at === at && price.amounts ? tested.toSorted((a, b) => table(a, price.amounts) - table(b, price.amounts)) : tested;
    const rungs = formula?.isShown && at === price.at ? ladder(cells) : [];
    const highest = at === spread?.column ? [highestBeside(rivalPrice(market))] : [];
    const inside = [...tested, ...rungs, ...highest].filter((cell) => !objections(withCell(cells, at, cell), market).some((own) => !own.isProhibited && own.columns.at(-1) === at));
    const ends = new Set(inside).size > 1 && !extrapolate ? inside : tested;
    const [low, high] = [Math.min(...ends), Math.max(...ends)];
    const step = roundStep((high - low) / 24);
    const points = Array.from({ length: Math.ceil((high - low) / step - 0.25) || 0 }, (_, k) => tidy(low + k * step));
    return [...new Set([...points, high, cells[at] ?? high])].sort((a, b) => a - b);
  }

  // Why there can be no figures for this number, if so. What the base case holds is always allowed.
  function tooFar(at, cell) {
    const { cells: tested } = attributes[at];
    const [first, last, held] = [tested[0], tested.at(-1), base.flatMap((own) => own.cells[at] ?? [])];
    const [room, isIncrement] = [FARTHEST_BEYOND * (last - first), at === price?.at && formula && !formula.isShown];
    const low = Math.min(Math.max(tidy(first - room), first < 0 || isIncrement ? -Infinity : 0), ...held);
    const high = Math.max(tidy(last + room), ...held);
    if (cell >= low && cell <= high) return "";
    return `The study tested ${label(at, first)} to ${label(at, last)}, so it has figures only for ${label(at, low)} to ${label(at, high)}`;
  }

  // Rows of results go by name, and the commands match names in any case.
  function isFreeName(name, others) {
    if (base.some((own) => own.name === name)) return others.every((own) => own.name !== name);
    const taken = ["", NONE, OURS, ALL, ...others.map((own) => own.name)];
    return !taken.map(folded).includes(folded(name)) && !/^Line: | \(removed\)$/.test(name);
  }

  const originalOf = ({ origin, copyOf }) => base[origin ?? copyOf];

  // Whose calibration a product has: its original's, or else the mean of its brand's products, or else of all.
  function calibratedAs(product) {
    if (originalOf(product)) return [originalOf(product)];
    const alike = base.filter((own) => brand !== null && own.cells[brand] === product.cells[brand]);
    return alike.length ? alike : base;
  }
  const pullOf = (product) => Math.exp(calibratedAs(product).reduce((sum, own, _, all) => sum + Math.log(own.pull) / all.length, 0));

  // The costs of levels are ours, and say nothing of a rival's.
  const isCosted = ({ cost, ours }) => cost !== null || (costs.areKnown && (ours || !base.some((own) => own.ours)));
  const costOf = (product) => (isCosted(product) ? summed(product.cells, costs) + product.cost : NaN);
  const beyondLevels = (cells, unitCost) => unitCost - summed(cells, costs);

  // No change is advised that sells at a loss, or at a greater one than now.
  function coversCost(product, cells) {
    if (!price?.isWhole || !isCosted(product)) return true;
    const margin = (own) => priceOf(own) - costOf({ ...product, cells: own });
    return margin(cells) >= Math.min(margin(product.cells), 0) - 1e-9;
  }

  return { priceOf, costOf, beyondLevels, coversCost, originalOf, calibratedAs, pullOf, tooFar, isFreeName, label, flags, isAdvisable, repriced, sweep, applies, withCell };
}

const folded = (name) => name.normalize("NFKC").toLowerCase().replace(/\s+/g, " ").replace(/[. ]+$/, "").trim();
const tidy = (number) => Number(number.toPrecision(12));
const plainNumber = (number, decimal) => String(tidy(number)).replace(".", decimal);

function roundStep(size) {
  const steps = [1, 2, 2.5, 5, 10].map((step) => step * 10 ** Math.floor(Math.log10(size)));
  return steps.reduce((best, step) => (Math.abs(Math.log(step / size)) < Math.abs(Math.log(best / size)) ? step : best));
}

// A number as someone would type it for this attribute, or NaN. "1,299" is 1299 unless its levels have decimal commas.
// Money whose levels name no currency takes any.
function typedNumber(text, { levels, cells, unit, decimal }, isMoney) {
  if (levels.includes(text.trim())) return cells[levels.indexOf(text.trim())];
  const marks = isMoney && !unit.join("") ? [/\p{Sc}/u] : unit.map((own) => own.trim().toLowerCase());
  const bare = marks.reduce((rest, own) => rest.replace(own, ""), text.toLowerCase()).replace(/[\s'’]/g, "").replace("−", "-");
  const thousands = decimal === "," ? /^-?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$/ : /^-?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/;
  const digits = (thousands.test(bare) ? bare.replaceAll(decimal === "," ? "." : ",", "") : bare).replace(",", ".");
  return /^-?(\d{1,15}\.?\d*|\.\d+)(e[-+]?\d\d?)?$/.test(digits) ? Number(digits) : NaN;
}
