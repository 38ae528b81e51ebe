// The flat form of any fit: see models/shared/deciders.py. Every figure here is an array with a value per decider.
const MOST_REMEMBERED = 160;
// Odds this extreme still add up in a double.
const FARTHEST_UTILITY = 600;

function interpolate(x, knots, value) {
  const upper = knots.findIndex((knot) => knot >= x);
  if (upper <= 0) return value(upper ? knots.length - 1 : 0);
  const part = (x - knots[upper - 1]) / (knots[upper] - knots[upper - 1]);
  return value(upper - 1) + part * (value(upper) - value(upper - 1));
}

function remembered(compute) {
  const known = new Map();
  return (cells) => {
    const key = cells.join();
    const found = known.get(key) ?? compute(cells);
    known.delete(key);
    known.set(key, found);
    if (known.size > MOST_REMEMBERED) known.delete(known.keys().next().value);
    return found;
  };
}

// A level that a product does not have is null. It is worth nothing and passes every screen.
function featuresOf({ knots, tables, pairs }, cells) {
  const own = tables.flatMap((table, at) =>
    table[0].map((_, column) => (cells[at] === null ? 0 : interpolate(cells[at], knots[at], (row) => table[row][column]))),
  );
  const features = [1, ...own];
  return [...features, ...pairs.map(([first, second]) => features[first] * features[second])];
}

function passing({ count, points, bands, patterns, words, rejected, allowances, cuts }, cells) {
  const passes = new Uint8Array(count).fill(!patterns);
  const positions = points.flatMap((own, at) => (cells[at] === null ? [] : interpolate(cells[at], own, (k) => bands[at][k])));
  const held = new Map();
  for (let screen = 0; patterns && screen < count; screen++) {
    let bits = held.get(cuts[screen]);
    if (!bits) {
      held.set(cuts[screen], (bits = new Int32Array(words)));
      for (const position of positions) bits[(position + cuts[screen]) >> 5] |= 1 << (position + cuts[screen]);
    }
    for (let pattern = screen * patterns; pattern < (screen + 1) * patterns; pattern++) {
      // Allowances come one higher, so that a pattern that passes nothing has 0.
      let left = allowances[pattern];
      for (let word = 0; word < words; word++) {
        for (let hits = rejected[pattern * words + word] & bits[word]; hits; hits &= hits - 1) left--;
      }
      if (left > 0) passes[screen] = 1;
    }
  }
  return passes;
}

// Utilities are those of `priced`, in which a price goes no higher than was tested.
function oddsOf(part, kind, cells, priced) {
  const { count, penalty } = part;
  const [odds, coefficients, passes] = [new Float64Array(count), part.coefficients[kind], passing(part.sieves, cells)];
  featuresOf(part, priced).forEach((feature, column) => {
    for (let d = 0, first = column * count; feature && d < count; d++) odds[d] += feature * coefficients[first + d];
  });
  for (let d = 0; d < count; d++) {
    odds[d] = Math.exp(Math.max(-FARTHEST_UTILITY, Math.min(FARTHEST_UTILITY, odds[d] - (passes[d] ? 0 : penalty[d]))));
  }
  return odds;
}

// Multiplies the odds of the products that come first in this decider's order. Its columns come one higher.
function favourLeaders({ count, order, lead }, d, features, odds) {
  let leaders = features.map((_, place) => place).filter((place) => odds[place]);
  for (let at = d; at < order.length && order[at] && leaders.length > 1; at += count) {
    const keys = leaders.map((place) => features[place][order[at] - 1]);
    const best = Math.max(...keys);
    leaders = leaders.filter((_, k) => keys[k] === best);
  }
  for (const place of leaders) odds[place] *= Math.exp(lead[d]);
}

// The market's arithmetic on those deciders: see market/outcomes.py.
function decidersOf({ parts, attributes, kinds, hasNone, covered, highPrices, visits, roots, quadratures }) {
  const count = parts.reduce((first, part) => (part.first = first) + part.count, 0);
  // Above the highest tested price, everyone keeps a part of their odds at it: see market/high_prices.py.
  const excess = (cells) => (highPrices && cells[highPrices.at] !== null ? Math.max(cells[highPrices.at] - highPrices.highest, 0) : 0);
  const capped = (cells) => (excess(cells) ? cells.with(highPrices.at, highPrices.highest) : cells);
  const kept = (kind, cells) => (excess(cells) ? Math.exp(-Math.min(highPrices.rates[kind] * excess(cells), highPrices.farthest)) : 1);
  const choiceOdds = remembered((cells) => parts.map((part) => oddsOf(part, "choice", cells, capped(cells))));
  const testedChances = remembered((cells) => {
    const [chances, left] = [new Float32Array(count), kept("consideration", cells)];
    for (const part of parts) {
      const [{ first, lapse, floor }, odds] = [part, oddsOf(part, "consideration", cells, capped(cells))];
      for (let d = 0; d < odds.length; d++) {
        const chance = odds[d] / (1 + odds[d]);
        const own = Math.max(floor, Math.min(1 - floor, chance + lapse[d] * (0.5 - chance)));
        chances[first + d] = (left * own) / (left * own + 1 - own);
      }
    }
    return chances;
  });

  // A number between two tested ones is a mix of both. This is [below, above, how far up].
  function between(cell, at) {
    const { isNumeric, cells } = attributes[at];
    const upper = isNumeric && cell !== null ? cells.findIndex((tested) => tested >= cell) : 0;
    if (upper <= 0 || cells[upper] === cell) return [cell, cell, 0];
    return [cells[upper - 1], cells[upper], (cell - cells[upper - 1]) / (cells[upper] - cells[upper - 1])];
  }

  // That at least one of these products is considered.
  function reach(line) {
    const places = line.map((cells) => cells.map(between));
    const cuts = [...new Set([0, ...places.flat().map(([, , part]) => part)])].sort((a, b) => b - a);
    const [reached, missed] = [new Float32Array(count), new Float32Array(count)];
    cuts.forEach((cut, k) => {
      missed.fill(1);
      for (const own of places) {
        const chances = testedChances(own.map(([below, above, part]) => (part > cut ? above : below)));
        for (let d = 0; d < count; d++) missed[d] *= 1 - chances[d];
      }
      for (let d = 0, weight = (cuts[k - 1] ?? 1) - cut; d < count; d++) reached[d] += weight * (1 - missed[d]);
    });
    return reached;
  }
  const considering = remembered((cells) => reach([cells]));

  // Adds one visit's chances to the shares, once each product's odds are multiplied by its pull.
  function add(shares, d, chances, pull, mayDecline, weight) {
    let bought = 0, total = 0;
    for (let j = 0; j < chances.length; j++) {
      bought += chances[j];
      total += pull[j] * chances[j];
    }
    const scale = (covered * weight) / Math.max(total + (mayDecline ? Math.max(1 - bought, 0) : 0), 1e-30);
    for (let j = 0; j < chances.length; j++) shares[j][d] += scale * pull[j] * chances[j];
  }

  function choose(shelf, calibration, presence, shares) {
    const pull = calibration.map((own, j) => own * kept("choice", shelf[j]));
    const [size, times] = [shelf.length, presence.some((own) => own % 1) ? visits : 1];
    const [chances, met, none] = [new Float64Array(size), new Uint8Array(times * size), Number(hasNone)];
    parts.forEach((part, number) => {
      const { first, person, lapse } = part;
      const odds = shelf.map((cells) => choiceOdds(cells)[number]);
      const features = part.order.length ? shelf.map((cells) => featuresOf(part, capped(cells))) : null;
      for (let d = 0; d < part.count; d++) {
        for (let at = 0; at < met.length && (!d || (times > 1 && person[d] !== person[d - 1])); at++) {
          const turn = (person[d] * times + Math.floor(at / size) + 0.5) * roots[at % size];
          met[at] = turn - Math.floor(turn) < presence[at % size];
        }
        for (let at = 0; at < met.length; at += size) {
          let total = none, options = none;
          for (let j = 0; j < size; j++) chances[j] = met[at + j] * odds[j][d];
          if (features) favourLeaders(part, d, features, chances);
          for (let j = 0; j < size; j++) {
            total += chances[j];
            options += met[at + j];
          }
          if (!total) continue;
          const attentive = (1 - lapse[d]) / total, guess = lapse[d] / options;
          for (let j = 0; j < size; j++) chances[j] = attentive * chances[j] + guess * met[at + j];
          add(shares, first + d, chances, pull, hasNone, 1 / times);
        }
      }
    });
  }

  function pickEvenly(shelf, pull, presence, shares) {
    const [size, considered] = [shelf.length, shelf.map(considering)];
    const [nodes, weights] = quadratures[Math.min((size + 1) >> 1, quadratures.length) - 1];
    const [own, chances] = [new Float64Array(size), new Float64Array(size)];
    for (let d = 0; d < count; d++) {
      for (let j = 0; j < size; j++) own[j] = considered[j][d] * presence[j];
      chances.fill(0);
      for (let k = 0; k < nodes.length; k++) {
        let all = weights[k];
        for (let j = 0; j < size; j++) all *= 1 - own[j] * nodes[k];
        for (let j = 0; j < size; j++) chances[j] += (all * own[j]) / (1 - own[j] * nodes[k]);
      }
      add(shares, d, chances, pull, true, 1);
    }
  }

  function buying(shelf, pull, presence) {
    const shares = shelf.map(() => new Float32Array(count));
    (kinds.includes("choice") ? choose : pickEvenly)(shelf, Float64Array.from(pull), Float64Array.from(presence), shares);
    return shares;
  }

  return { count, considering, reach, buying };
}
