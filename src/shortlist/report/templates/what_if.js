(() => {
  const data = JSON.parse(byId("what-if-data").textContent);
  let product, picked, chips;

  const shareOf = (options) => product.shares[String.fromCodePoint(...options.map((n) => n + data.firstOption))];
  const signed = (points) => (Math.abs(points) < 0.05 ? "0" : (points > 0 ? "+" : "−") + Math.abs(points).toFixed(1));

  function show() {
    const [share, start] = [shareOf(picked), shareOf(product.start)];
    const changes = picked.filter((option, column) => option !== product.start[column]).length;
    byId("share").textContent = share === null ? "–" : share.toFixed(1) + "%";
    byId("meter").style.width = (share ?? 0) + "%";
    byId("meter-start").style.left = start + "%";
    byId("movement").textContent = changes
      ? `${signed(share - start)} points from ${start.toFixed(1)}%, with ${changes} change${changes > 1 ? "s" : ""}.`
      : `${product.name}, unchanged.`;
    if (share === null) byId("movement").textContent = "This combination is prohibited.";
    if (changes === product.depth && changes < picked.length) {
      byId("movement").append(" That is as far as this file goes: undo a change to try another.");
    }
    for (const { column, option, input, effect } of chips) {
      const other = shareOf(picked.map((own, place) => (place === column ? option : own)));
      input.checked = picked[column] === option;
      input.disabled = other === undefined;
      const compares = !input.checked && !input.disabled && other !== null && share !== null;
      effect.textContent = compares ? signed(other - share) : other === null && !input.checked ? "prohibited" : "";
      effect.className = compares && other - share >= 0.05 ? "gain" : "";
    }
  }

  function chip(column, option, label) {
    const input = element("input", { type: "radio", name: `level-${column}` });
    input.addEventListener("change", () => {
      picked[column] = option;
      show();
    });
    const effect = element("small");
    chips.push({ column, option, input, effect });
    const className = option === product.start[column] ? "chip original" : "chip";
    return element("label", { className }, input, element("span", {}, label), effect);
  }

  function begin() {
    product = data.starts[byId("start").selectedIndex];
    [picked, chips] = [[...product.start], []];
    const rows = data.attributes.map((name, column) => {
      const options = product.options[column].map((label, option) => chip(column, option, label));
      return element("div", { role: "radiogroup", ariaLabel: name }, element("b", {}, name), element("div", {}, ...options));
    });
    byId("levels").replaceChildren(...rows);
    byId("depth").textContent =
      product.depth < picked.length ? `Up to ${product.depth} of the attributes can be changed at once.` : "";
    show();
  }

  byId("start").addEventListener("change", begin);
  byId("reset").addEventListener("click", begin);
  begin();
})();
