// From a file to a filled gap: choose, check what was understood, store, train, look.

import { fleetPath, get, segment, send } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { counted, number } from "../lib/format.js";
import { fleetHref, href, userHref } from "../lib/router.js";
import { showBar } from "../parts/bar.js";
import { button, field, form, submit } from "../parts/controls.js";
import { card, heading } from "../parts/layout.js";
import { notice } from "../parts/states.js";
import { trainingForm } from "../parts/training.js";
import { pastUploads } from "./upload-history.js";
import { readingOptions } from "./upload-options.js";
import { reportOf } from "./upload-report.js";

const STEPS = ["Choose a file", "Check it", "Train", "Look"];

export async function uploadView({ fleets, fleet }) {
  const steps = h(
    "ol.steps",
    STEPS.map((step) => h("li", step)),
  );
  const [work, outcome] = [h("div.stack"), h("div.stack", { tabindex: -1 })];
  const history = h("div");
  const showHistory = (fleet) => fill(history, card({ title: "Past uploads", about: fleet.name }, pastUploads(fleet)));
  if (fleet) showHistory(fleet);

  function reach(step, ...content) {
    [...steps.children].forEach((item, at) => (item.ariaCurrent = at === step ? "step" : null));
    fill(outcome, content);
    if (step) outcome.focus();
  }

  /** What is stored is the file and the options that were checked, since any change takes this report away. */
  function offer(report, { file, query, holidays }) {
    async function store() {
      const { timezone, resolution_minutes } = report;
      if (holidays)
        await send("PUT", `fleets/${segment(query.fleet)}`, { json: { timezone, resolution_minutes, holidays } });
      await stored(await send("POST", "readings", { file, query }), file);
    }
    const tools = button(`Store ${counted(report.readings, "reading")}`, store, { class: "primary" });
    reach(1, card({ title: "What was understood", about: "Nothing is stored yet.", tools }, reportOf(report)));
  }

  async function stored(report, file) {
    const target = { name: report.fleet };
    const look = async (text, attributes) => h("a.button", { href: await addressOfAGap(target), ...attributes }, text);
    const trained = async ({ model_version, activated, reason }) => {
      const about = activated
        ? `Version ${model_version} is active.`
        : `Version ${model_version} is not active. ${reason}`;
      const backtest = h("a.button", { href: fleetHref(target, ["models", model_version]) }, "See its backtest");
      reach(
        3,
        card({ title: "Trained", about, tools: [backtest, await look("Look at the fills", { class: "primary" })] }),
      );
    };
    const counts = `${number(report.new)} new and ${number(report.changed)} changed readings`;
    fill(work, notice(`Stored ${file.name} in ${report.fleet}: ${counts}.`));
    showHistory({ ...target, timezone: report.timezone });
    const about = "A model fills gaps better than a rule, and adds scores and synthetic days.";
    reach(
      2,
      card(
        { title: "Train a model", about, tools: await look("Look without training") },
        trainingForm(target, trained),
      ),
    );
    showBar({ fleets: (await get("fleets", { limit: 1000 })).items, fleet: target, section: "upload" });
  }

  fill(
    work,
    card(
      { title: "File" },
      fileForm(fleets, fleet, () => reach(0), offer),
    ),
  );
  reach(0);
  const title = fleets.length ? "Upload readings" : "Start with a meter file";
  const about = ["CSV, Excel, Parquet, JSON Lines, NEM12 or Green Button, as it came, also in zip, gzip or zstd."];
  return h("div.stack.narrow", heading(title, about), steps, work, outcome, history);
}

function fileForm(fleets, fleet, onChange, onChecked) {
  const picker = h("input", { type: "file", name: "file", required: true });
  const prompt = h("strong", "Drop a file here, or choose one");
  const name = h("input", { name: "fleet", value: fleet?.name ?? "default", list: "fleets", required: true });
  const zone = h("input", { name: "timezone", list: "zones", placeholder: "Europe/Madrid", required: true });
  const ofNewFleet = h(
    "fieldset.contents",
    field("Time zone", zone, "Where the meters are. It cannot change later."),
    field("Holidays", h("input", { name: "holidays", placeholder: "ES or AU-NSW" }), "Optional."),
  );
  const options = readingOptions();
  let changes = 0;

  function changed() {
    changes++;
    ofNewFleet.hidden = ofNewFleet.disabled = fleets.some((fleet) => fleet.name === name.value);
    if (picker.files.length) prompt.textContent = picker.files[0].name;
    onChange();
  }

  async function dryRun(data) {
    const { file, holidays, ...query } = Object.fromEntries(data);
    const before = changes;
    const report = await send("POST", "readings", { file, query: { ...query, dry_run: true } }).catch((error) => {
      options.open ||= error.status === 422; // the refusal names the option that would settle it
      throw error;
    });
    if (changes === before) onChecked(report, { file, query, holidays });
  }

  function ondrop(event) {
    event.preventDefault();
    const { files } = event.dataTransfer;
    picker.files = files;
    picker.setCustomValidity(files.length > 1 ? "Drop one file, or a zip of several." : "");
    changed();
    element.requestSubmit();
  }

  picker.addEventListener("input", () => picker.setCustomValidity(""));
  const suggestions = (id, values) =>
    h(
      "datalist",
      { id },
      values.map((value) => h("option", { value })),
    );
  const element = form(
    dryRun,
    { class: "stack", oninput: changed, ondrop, ondragover: (event) => event.preventDefault() },
    h("label.drop", picker, prompt, h("span", "You will see how it was read before anything is stored.")),
    h("div.fields.top", field("Fleet", name, "A new name makes a new fleet."), ofNewFleet),
    suggestions(
      "fleets",
      fleets.map((fleet) => fleet.name),
    ),
    suggestions("zones", ["UTC", ...Intl.supportedValuesOf("timeZone")]),
    h("div", submit("Check the file")),
    options,
  );
  changed();
  return element;
}

/** Of the first few users, the one whose readings break off most often. */
async function addressOfAGap(fleet) {
  const { items, intervals } = await get(fleetPath(fleet, "coverage"), { limit: 50 });
  const broken = ({ measured }) => measured.filter((count, day) => count < intervals[day] && measured[day - 1]).length;
  const [user] = items.toSorted((a, b) => broken(b) - broken(a));
  return user ? userHref(fleet, user.user_id, { gap: "longest" }) : href([]);
}
