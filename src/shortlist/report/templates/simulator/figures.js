// From deciders to what is shown: means over a group, with intervals, against the base case. See simulator/intervals.py.
const Z_95 = 1.96;
const [MOST_MATCHING_STEPS, MATCHED] = [60, 2e-6];

function figuresOf(data, deciders, terms) {
  const { count } = deciders;
  const considers = data.kinds.includes("consideration");
  const isEdited = ({ origin, cells }) => origin !== null && cells.join() !== data.base[origin].cells.join();
  const zeros = new Float32Array(count);

  function moments(group, now, was = zeros) {
    if (now === was) return { mean: 0, movement: 0, sampling: 0 };
    const { weights } = group;
    let mean = 0, square = 0, movement = 0;
    for (let d = 0; d < count; d++) {
      const value = now[d] - was[d];
      mean += weights[d] * value;
      square += weights[d] * value * value;
      movement += weights[d] * Math.abs(value);
    }
    return { mean, movement, sampling: Math.max(square - mean * mean, 0) * group.concentration };
  }

  // Wilson's interval, for the size of sample that would give this variance.
  function proportion(group, measure, values) {
    const { mean, sampling } = moments(group, values);
    const [value, spread] = [Math.min(Math.max(mean, 0), 1), Math.max(mean * (1 - mean), 1e-12)];
    const square = Z_95 ** 2 * (sampling + group.doubt[measure].level * spread ** 1.5);
    const [pull, half] = [square / spread, Math.sqrt(square + (square / spread) ** 2 / 4)];
    return { mean, value, low: Math.max((value + pull / 2 - half) / (1 + pull), 0), high: Math.min((value + pull / 2 + half) / (1 + pull), 1) };
  }

  function compared(group, measure, now, was, isEdited, stated) {
    const { mean, sampling, movement } = moments(group, now, was);
    const [own, { change, edit }] = [proportion(group, measure, now), group.doubt[measure]];
    // Money comes as a share too, which a loss makes negative.
    const base = own.mean - mean;
    const spread = [own.mean, base].map(Math.abs).reduce((sum, share) => sum + Math.max(share * (1 - share), 0) / 2, 0);
    const margin = Z_95 * Math.sqrt(sampling + change * movement + edit * spread ** 2 * isEdited);
    // The base case has the very intervals of the report's tables.
    if (!movement && !isEdited && group === data.groups[0] && stated?.[0] <= own.value && own.value <= stated[1]) [own.low, own.high] = stated;
    if (now === zeros) own.low = own.high = null;
    return { ...own, base, change: { value: mean, low: mean - margin, high: mean + margin }, isChanged: isEdited || movement > 1e-7 };
  }

  const scaled = ({ value, low, high }, by) => ({ value: value * by, low: Math.min(low * by, high * by), high: Math.max(low * by, high * by) });

  function sum(arrays, amounts) {
    const total = new Float32Array(count);
    arrays.forEach((values, j) => {
      for (let d = 0, amount = amounts[j]; amount !== 0 && d < count; d++) total[d] += amount * values[d];
    });
    return total;
  }

  // Amounts of money, as the share of the most that one sale brings.
  function earned(group, now, was, perSale, includes) {
    // A cost that the base case lacks is the one given since.
    const since = (own) => (Number.isNaN(terms.costOf(own)) && now.products.find(({ origin }) => origin === own.origin)) || own;
    const amounts = now.products.map((own) => (includes(own) ? perSale(own) : 0));
    const before = was.products.map((own) => (includes(own) ? perSale({ ...since(own), cells: own.cells }) : 0));
    const most = Math.max(...amounts.map(Math.abs), ...before.map(Math.abs), 1e-12);
    if (Number.isNaN(most)) return null;
    const totals = [[now, amounts], [was, before]].map(([side, own]) => sum(side.shares, own.map((amount) => amount / most)));
    const found = compared(group, "share", ...totals, now.products.some((own) => includes(own) && isEdited(own)));
    const by = most * group.people;
    return { value: found.mean * by, base: found.base * by, change: scaled(found.change, by), isChanged: found.isChanged };
  }

  function outcomes(products) {
    const shelf = products.map((own) => own.cells);
    const shares = deciders.buying(shelf, products.map(terms.pullOf), products.map((own) => own.awareness * own.distribution));
    return { products, shares, none: sum(shares, products.map(() => -1)).map((bought) => 1 + bought) };
  }

  // Stand-ins need a calibration of their own to arrive at the market's shares.
  for (let [step, miss] = [0, 1]; data.matchTo && step < MOST_MATCHING_STEPS && miss > MATCHED; step++) {
    const shares = outcomes(data.base).shares.map((own) => moments(data.groups[0], own).mean);
    miss = Math.max(...shares.map((share, j) => Math.abs(share - data.matchTo[j])));
    shares.forEach((share, j) => (data.base[j].pull *= share > 0 ? data.matchTo[j] / share : 1));
  }
  const base = outcomes(data.base);
  const perSale = { volume: () => 1, revenue: (own) => terms.priceOf(own.cells), profit: (own) => terms.priceOf(own.cells) - terms.costOf(own) };
  const baseReach = new Map();

  // A row for each product, each one that was removed, none, and each line.
  function results(products, group) {
    const now = outcomes(products);
    const removed = data.base.filter((own) => !products.some(({ origin }) => origin === own.origin));
    const money = (includes) => Object.fromEntries(data.amounts.map((name) => [name, earned(group, now, base, perSale[name], includes)]));
    const rows = [...products, ...removed].map((product, j) => {
      const [isSold, was] = [j < products.length, data.base[product.origin]];
      const chances = considers && [isSold && product, was].map((own) => (own ? deciders.considering(own.cells) : zeros));
      return {
        product,
        name: product.name + (isSold ? "" : " (removed)"),
        consideration: considers && compared(group, "consideration", ...chances, isEdited(product), data.stated.consideration?.[product.origin]),
        share: compared(group, "share", now.shares[j] ?? zeros, base.shares[product.origin] ?? zeros, isEdited(product), data.stated.share?.[product.origin]),
        ...money((own) => own === product || own === was),
      };
    });
    const none = data.anyDecline ? [{ name: NONE, share: compared(group, "share", now.none, base.none, false) }] : [];
    const names = [...new Set([...data.base, ...products].map((own) => own.line))].filter(Boolean);
    const lines = [[OURS, (own) => own.ours], ...names.map((name) => [`Line: ${name}`, (own) => own.line === name]), [ALL, () => true]];
    const totals = lines.flatMap(([name, includes]) => {
      const [after, before] = [now, base].map((side) => side.products.filter(includes).map((own) => own.cells));
      const isWhole = after.length === products.length && before.length === data.base.length && !data.anyDecline;
      if ((!after.length && !before.length) || (isWhole && !considers && !data.amounts.length)) return [];
      const hasEdit = products.some((own) => includes(own) && isEdited(own));
      if (considers && !baseReach.has(name)) baseReach.set(name, deciders.reach(before));
      const shares = [now, base].map((side) => sum(side.shares, side.products.map((own) => Number(includes(own)))));
      const consideration = considers && compared(group, "consideration", deciders.reach(after), baseReach.get(name), hasEdit);
      return { name, isLine: true, consideration, share: !isWhole && compared(group, "share", ...shares, hasEdit), ...money(includes) };
    });
    return { now, products: rows, rows: [...rows, ...none, ...totals] };
  }

  // What one product took from each other row, less what it lost to it. Each person's losses go to their gains.
  function sources({ now, products }, place, group) {
    const changes = [...products.map(({ product }, j) => [now.shares[j] ?? zeros, base.shares[product.origin] ?? zeros]), [now.none, base.none]];
    const [moved, flows] = [new Float64Array(changes.length), changes.map(() => 0)];
    for (let d = 0; d < count; d++) {
      let gained = 1e-12;
      for (let j = 0; j < moved.length; j++) gained += Math.max((moved[j] = changes[j][0][d] - changes[j][1][d]), 0);
      const part = (group.weights[d] * Math.abs(moved[place])) / gained;
      for (let j = 0; j < moved.length; j++) if (moved[j] * moved[place] < 0) flows[j] -= part * moved[j];
    }
    return flows.map((value, j) => ({ name: products[j]?.name, value }));
  }

  const withCells = (products, place, cells) => products.map((own, j) => (j === place ? { ...own, cells } : own));
  const leading = (products, place) => (data.lead === "share" ? outcomes(products).shares[place] : deciders.considering(products[place].cells));

  // These two give way after each product that they try, so that the page answers in the meantime.
  function* curve(products, place, at, group) {
    const [points, { cells: start, ours }] = [[], products[place]];
    for (const cell of terms.sweep(start, at, products)) {
      const changed = terms.withCell(start, at, cell);
      const cells = at === data.price?.at ? changed : terms.repriced(start, changed);
      const now = outcomes(withCells(products, place, cells));
      const share = proportion(group, "share", now.shares[place]);
      const point = { cell, share, isOwn: cell === start[at], isAdvisable: terms.isAdvisable(start, cells, products), totals: {} };
      if (considers) point.consideration = proportion(group, "consideration", deciders.considering(cells));
      for (const name of data.curveAmounts) {
        const amounts = now.products.map((own, j) => (j === place || (ours && own.ours) ? perSale[name](own) * group.people : 0));
        point[name] = scaled(share, amounts[place]);
        point.totals[name] = moments(group, sum(now.shares, amounts)).mean;
      }
      points.push(point);
      yield;
    }
    return points;
  }

  // For each attribute: who rejects the product but would accept it after a change to that alone, and the best change.
  function* obstacles(products, place, group) {
    const { cells: start } = products[place];
    const [rows, was, chances] = [[], leading(products, place), considers && deciders.considering(start)];
    for (const [at, { options }] of data.attributes.entries()) {
      const [row, won] = [{ at }, new Float32Array(count)];
      for (const cell of options.filter((own) => start[at] !== null && own !== start[at])) {
        const changed = terms.withCell(start, at, cell);
        const others = considers && deciders.considering(changed);
        for (let d = 0; considers && d < count; d++) if (others[d] > 0.5 && chances[d] <= 0.5) won[d] = 1 - chances[d];
        const cells = at === data.price?.at ? changed : terms.repriced(start, changed);
        if (terms.isAdvisable(start, cells, products) && terms.coversCost(products[place], cells)) {
          const gain = compared(group, data.lead, leading(withCells(products, place, cells), place), was, true).change;
          if (gain.value > (row.gain?.value ?? 0.0005)) Object.assign(row, { gain, cells });
        }
        yield;
      }
      if (data.showsRejecting) row.rejecting = moments(group, won).mean;
      rows.push(row);
    }
    return rows.sort((a, b) => (b.rejecting ?? 0) - (a.rejecting ?? 0) || (b.gain?.value ?? 0) - (a.gain?.value ?? 0));
  }

  return { results, sources, curve, obstacles };
}
