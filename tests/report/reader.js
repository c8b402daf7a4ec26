// Uses the report in each frame as a reader would, and writes down what happens.
function read(frame) {
  const page = frame.contentDocument;
  const all = (selector) => [...page.querySelectorAll(selector)];
  const effect = all("th button").find((button) => button.textContent === "Effect");
  const table = effect.closest("table");
  const shown = () => [...table.tBodies[0].rows].filter((row) => row.offsetHeight).map((row) => row.cells[0].textContent);
  const clicked = () => (effect.click(), shown());
  const [ascending, descending] = [clicked(), clicked()];
  const search = table.parentElement.previousElementSibling;
  search.value = ascending[0].slice(-4).toUpperCase();
  search.dispatchEvent(new Event("input"));
  return {
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    clipped: all("td, th, p, li").filter((box) => box.scrollWidth > box.clientWidth + 1).map((box) => box.textContent),
    brokenImages: all("img").filter((image) => !image.naturalWidth).length,
    deadLinks: all("a").filter((link) => !page.querySelector(link.getAttribute("href"))).length,
    fetched: frame.contentWindow.performance.getEntriesByType("resource").length,
    ascending,
    descending,
    found: shown(),
  };
}

addEventListener("load", () => {
  const output = document.createElement("output");
  output.textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(read));
  document.body.replaceChildren(output);
});
