// Why an alarm was raised: what was measured, in words, and behind a click the classifier's inputs.

import { element } from "./common.js";

/** Drivers come strongest first, each as `[driver, meaning]`, and each raised the score. */
function driverItem([{ input, value, effect, direction }, meaning], _, [[strongest]]) {
  const words = [meaning || input, direction && `${direction} than usual`].filter(Boolean).join(": ");
  const name = element("span", {}, words, element("small", {}, `${input} = ${value?.toPrecision(3)}`));
  const item = element("li", {}, name, element("b", {}, `+${effect.toFixed(1)}`));
  item.style.setProperty("--share", `${(100 * effect) / strongest.effect}%`);
  return item;
}

/** Fills `node` from an alarm's `description` and `drivers`. The list stays open or shut as the reader left it. */
export function showWhy(node, { description = "", drivers = [] }) {
  const open = node.querySelector("details")?.open ?? false;
  const inputs = element(
    "details",
    { open, hidden: !drivers.length },
    element("summary", {}, "The classifier's inputs"),
    element("small", {}, "Each with the log-odds that it added to the score"),
    element("ol", { id: "drivers" }, ...drivers.map(driverItem)),
  );
  node.classList.add("why");
  node.hidden = !description && !drivers.length;
  node.replaceChildren(element("p", { className: "description", hidden: !description }, description), inputs);
}
