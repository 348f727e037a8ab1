// The Count tab: a photo goes up, and its totals come back.

import { partWords } from "./live.js";
import { $, fill, html, reveal, t } from "./page.js";
import { post, say } from "./requests.js";

let limits = null;

export function showCount({ counted, upload_limits }) {
  limits = upload_limits;
  fill("#upload-limits", t("Up to {} MB and {} million pixels.", ...limits));
  reveal({ "#counted": counted });
  if (!counted) return;
  const picture = `count.jpg?${counted.number}`;
  if ($("#count-picture").getAttribute("src") !== picture) $("#count-picture").src = picture;
  fill("#count-summary", t("{}: {} parts, {} of them unsure.", counted.name, counted.parts, counted.unsure.length));
  fill("#count-problem", counted.problem);
  const row = (entry) => {
    const part = html("td", { class: entry.reason ? "warning" : "" }, ...partWords(entry));
    if (entry.reason) part.append(html("span", { class: "faint" }, t(entry.reason)));
    return html("tr", {}, html("td", {}, entry.number), part, html("td", {}, entry.count ?? 1));
  };
  fill("#totals tbody", ...counted.totals.map(row), ...counted.unsure.map(row));
}

$("#choose-photo").onclick = () => $("#upload").click();
$("#upload").onchange = async () => {
  const [file] = $("#upload").files;
  if (!file) return;
  $("#choose-photo").disabled = true;
  if (file.size > limits[0] * 1e6) {
    say(t("a photo may have {} MB and {} million pixels at most; scale it down", ...limits), { refusal: true });
  } else {
    const counting = post("count", { name: file.name, ruler_mm: $("#count-ruler").value }, file, "application/octet-stream");
    say(t("Counting…"), { lasting: true });
    if (await counting) say("");
  }
  $("#upload").value = ""; // so that the same file can be chosen again
  $("#choose-photo").disabled = false;
};
