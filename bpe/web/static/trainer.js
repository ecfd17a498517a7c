// The Train view: learn a vocabulary, then step through its merges.
import { $, ask, counted, number, oneAtATime } from "./common.js";
import { CORPUS } from "./samples.js";
import { TokenBox } from "./token-box.js";

const PREVIEW_CHARACTERS = 2000;
const PLAY_INTERVAL = 450;
const slider = $("#step");
const errorLine = $("#recipe .error");
const preview = new TokenBox($("#preview"));
let trained = null; // the recipe, and the text's length in tokens after each merge
let training = null;
let player = null;

// The vocabulary at the slider's step, as requests describe it.
export async function toy() {
  await training;
  if (!trained) throw new Error("there is no vocabulary yet: see the Train view");
  return { ...trained.recipe, step: slider.valueAsNumber };
}

const train = oneAtATime(errorLine, async () => {
  const recipe = {
    text: $("#corpus").value,
    merges: $("#merges").valueAsNumber,
    pattern: $("#pattern").value,
    ties: $("#ties").value,
  };
  pause();
  try {
    trained = { recipe, ...(await ask("train", recipe)) };
  } catch (error) {
    trained = null;
    throw error;
  } finally {
    $("#trainer").classList.toggle("stale", !trained);
    for (const card of document.querySelectorAll(".result")) card.inert = !trained;
  }
  slider.max = trained.lengths.length - 1;
  drawCurve(trained.lengths);
  moveTo(slider.max);
});

const point = (lengths, step) => [step / (lengths.length - 1 || 1), 1 - lengths[step] / lengths[0]];

function drawCurve(lengths) {
  const line = `M${lengths.map((_, step) => point(lengths, step)).join("L")}`;
  $("#curve").setAttribute("d", line);
  $("#area").setAttribute("d", `${line}V1H0Z`);
  $("#chart-top").textContent = number(lengths[0]);
}

function moveTo(wanted) {
  slider.value = wanted;
  const step = slider.valueAsNumber;
  const { lengths, recipe } = trained;
  const last = lengths.length - 1;
  const [x, y] = point(lengths, step);
  $("#cursor").setAttribute("d", `M${x},${y}V1`);
  $("#dot").setAttribute("d", `M${x},${y}h0`);
  $("#length").textContent = number(lengths[step]);
  $("#ratio").textContent = (lengths[0] / lengths[step]).toFixed(2);
  $("#position").textContent =
    `${number(step)} of ${counted(last, "merge")}` +
    (last < recipe.merges ? "; then no pair is left" : "");
  if (step === last) pause();
  showStep();
}

const showStep = oneAtATime($("#problem"), async () => {
  if (!trained) return;
  const encoding = { ...trained.recipe, step: slider.valueAsNumber };
  const text = [...encoding.text.slice(0, 2 * PREVIEW_CHARACTERS)]
    .slice(0, PREVIEW_CHARACTERS)
    .join("");
  const [{ blocks }, { merges }] = await Promise.all([
    ask("tokens", { encoding, text }),
    ask("merges", encoding),
  ]);
  const newest = `" data-id="${merges[0]?.id}"`;
  preview.show(
    blocks.map(({ html, size }) => ({ size, html: html.replaceAll(newest, ` chosen${newest}`) })),
  );
  $("#preview-note").textContent =
    text === encoding.text ? "" : `the first ${counted(PREVIEW_CHARACTERS, "character")}`;
  $("#no-merges").hidden = merges.length > 0;
  $("#latest tbody").innerHTML = merges
    .map(({ id, html, saved }) => `<tr><td>${id}<td>${html}<td>${number(saved)}`)
    .join("");
});

function pause() {
  clearInterval(player);
  player = null;
  $("#play").textContent = "Play";
}

function play() {
  $("#play").textContent = "Pause";
  player = setInterval(() => moveTo(slider.valueAsNumber + 1), PLAY_INTERVAL);
  if (slider.value === slider.max) moveTo(0);
}

const download = oneAtATime($("#problem"), async () => {
  const { name, content } = await ask("download", await toy());
  const href = URL.createObjectURL(new Blob([content], { type: "application/json" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
});

export function startTrainer({ ties, maxMerges }) {
  for (const [name, rule] of Object.entries(ties)) $("#ties").add(new Option(rule, name));
  $("#merges").max = maxMerges;
  $("#corpus").value = CORPUS;
  $("#recipe").oninput = () => (training = train());
  slider.oninput = () => moveTo(slider.value);
  $("#back").onclick = () => moveTo(slider.valueAsNumber - 1);
  $("#forward").onclick = () => moveTo(slider.valueAsNumber + 1);
  $("#play").onclick = () => (player ? pause() : play());
  $("#download").onclick = download;
  addEventListener("hashchange", pause);
  training = train();
}
