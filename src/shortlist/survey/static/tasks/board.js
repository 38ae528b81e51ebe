// An information board. One cell is open at a time: under the mouse, after a tap, or with the keyboard's focus.

import { actions, arrowKeys, button, element, productName, sideways } from "../dom.js";

// The value appears in the frame that is nearest to the end of the delay.
const HALF_FRAME_MS = 8;

export const wide = true;
export const defaults = (view, say) => [say("board_title"), say("board_text")];

export function draw(view, page) {
  const { say } = page;
  const { looks, picks } = page.draft ?? { looks: [], picks: [] };
  // After a reload the clock goes on from the last event.
  let latest = Math.max(looks.at(-1)?.[4] ?? 0, picks.at(-1)?.[1] ?? 0);
  const origin = performance.now() - latest;
  // An event is timed by when it happened, which can be a frame before its handler runs.
  const stamp = (event) => (latest = Math.max(latest, Math.round(((event?.timeStamp ?? performance.now()) - origin) * 10) / 10));
  const lineAt = (row, column) => view.products[column].lines.find((line) => line.attribute === view.rows[row]);
  const labelOf = (row) => view.products.map((_, column) => lineAt(row, column)).find(Boolean)?.label ?? view.rows[row];
  let look = null;

  function open(event, cell, row, column) {
    if (look?.cell === cell) return;
    close(event);
    if (looks.length >= view.most_looks) return page.notify(say("look_limit"));
    const mine = (look = { cell, row, column, entered: stamp(event), shown: null });
    cell.firstChild.textContent = say("opening");
    cell.className = "waiting";
    const reveal = () => {
      if (look !== mine) return;
      if (performance.now() - origin < mine.entered + view.delay_ms - HALF_FRAME_MS) return requestAnimationFrame(reveal);
      cell.firstChild.textContent = lineAt(row, column)?.text ?? "–";
      cell.className = "open";
      mine.shown = stamp();
    };
    reveal();
  }

  function close(event) {
    if (!look) return;
    const { cell, row, column, entered, shown } = look;
    look = null;
    looks.push([row, column, entered, shown, stamp(event)]);
    cell.firstChild.textContent = "";
    cell.className = "";
    page.save({ looks, picks });
  }

  // A finger does not leave a cell as a mouse does, so a look also ends when its cell is scrolled out of sight.
  function closeIfHidden(event) {
    if (!look) return;
    const { x, y, width, height } = look.cell.getBoundingClientRect();
    const shows = (across, down) => document.elementFromPoint(x + across * width, y + down * height) === look.cell;
    if (![0.25, 0.75].some((across) => shows(across, 0.25) || shows(across, 0.75))) close(event);
  }

  function cellAt(row, column) {
    const enter = (event) => open(event, cell, row, column);
    const leave = (event) => look?.cell === cell && close(event);
    const cell = element("td", {
      role: "gridcell",
      "aria-live": "polite",
      onpointermove: (event) => event.pointerType === "mouse" && enter(event),
      onpointerleave: (event) => event.pointerType === "mouse" && leave(event),
      // A tap opens only when it ends, so that a swipe to scroll opens nothing. Another tap changes nothing.
      onclick: enter,
      onfocus: (event) => cell.matches(":focus-visible") && enter(event),
      onblur: leave,
    }, element("span"));
    return cell;
  }

  function pick(column) {
    close();
    // At the limit the latest pick takes the place of the one before it, so the last still counts.
    picks.splice(view.most_picks - 1, 1, [column, stamp()]);
    page.save({ looks, picks });
    radios.forEach((radio, its) => (radio.checked = its === column));
  }

  function submit() {
    close();
    if (picks.length) page.submit({ looks, picks });
    else page.notify(say("choose_first"));
  }

  const name = (column) => productName(view, column, say);
  const cells = view.rows.map((_, row) => view.products.map((_, column) => cellAt(row, column)));
  arrowKeys(cells.flat(), () => view.products.length);
  document.addEventListener("visibilitychange", close, { signal: page.signal });
  addEventListener("pagehide", close, { signal: page.signal });
  addEventListener("scroll", closeIfHidden, { signal: page.signal, capture: true });

  // These form no group, in which the browser would choose each product that the arrow keys pass.
  const radios = view.products.map((_, column) => element("input", {
    type: "radio",
    "aria-label": `${say("choose")}: ${name(column)}`,
    checked: picks.at(-1)?.[0] === column,
    onchange: () => pick(column),
    onkeydown: (event) => event.key === "Enter" && event.target.click(),
  }));
  arrowKeys(radios, () => 1);
  const table = element("table", { role: "grid" },
    element("thead", {}, element("tr", {}, element("th"), view.products.map((_, column) => element("th", { scope: "col" }, name(column))))),
    element("tbody", {}, cells.map((row, n) => element("tr", {}, element("th", { scope: "row" }, labelOf(n)), row))),
    element("tfoot", {}, element("tr", {}, element("th", { scope: "row" }, say("your_choice")),
      radios.map((radio) => element("td", {}, element("label.option", {}, radio))))));
  table.style.setProperty("--delay", `${view.delay_ms}ms`);
  return [...sideways("div.board", table, view, page), actions(button("primary", say("continue"), submit))];
}
