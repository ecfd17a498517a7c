// The Tokens view: one text, two encodings, and the merge tree of the chosen token.
import { $, counted, number, plural, setHtml, setMenu, setStatus, setText } from "./common.js";
import { SAMPLES } from "./samples.js";
import { Question } from "./server.js";
import { state, update } from "./state.js";
import { TokenBox } from "./token-box.js";
import { vocabulary } from "./trainer.js";

const TRAINED = "your vocabulary";
const BYTES = "raw bytes";
const NO_MERGES = { text: " ", merges: 0, pattern: "cl100k", ties: "ids", step: 0 };
const COPIED_TIME = 1_500;

class Pane {
  #question = new Question("tokens");

  constructor(place) {
    this.place = place;
    this.card = $("#pane").content.firstElementChild.cloneNode(true);
    this.menu = $("select", this.card);
    this.box = new TokenBox($(".tokens", this.card));
    this.menu.name = `encoding${place}`;
    this.menu.ariaLabel = `Encoding ${place}`;
    this.box.element.ariaLabel = `Tokens of encoding ${place}. Arrow keys choose one.`;
    this.box.element.onclick = (event) => this.#click(event);
    this.box.element.onkeydown = (event) => this.#press(event);
    $("button", this.card).onclick = () => this.#copy();
    $("#panes").append(this.card);
  }

  draw() {
    const names = [...state.offer.encodings, TRAINED, BYTES];
    const options = names.map((name) => [name, name]);
    const name = setMenu(this.menu, options, state[this.menu.name], names[this.place - 1]);
    const reply = this.#ask(name);
    // Old tokens stay, faded, until the new ones come, but never under another encoding's name.
    const answer = reply.request?.name === name ? reply.answer : null;
    const ids = answer?.ids ?? [];
    this.current = reply.isCurrent && answer ? reply : null;
    this.chosen = this.current && state.chosen?.answer === answer ? state.chosen.index : null;

    setStatus(this.card, reply);
    this.box.element.classList.toggle("with-ids", state.showIds);
    this.box.show(answer?.blocks);
    this.box.outline(this.chosen);
    setText($(".count", this.card), answer ? number(ids.length) : "–");
    setText($(".unit", this.card), plural(ids.length, "token"));
    const density = ids.length && (answer.characters / ids.length).toFixed(2);
    setText($(".density", this.card), density ? `${density} characters a token` : "");
    const button = $("button", this.card);
    const isCopied = this.current && state.copied?.answer === answer;
    button.disabled = !this.current || !ids.length;
    setText(button, isCopied ? state.copied.says : "Copy ids");
  }

  #ask(name) {
    const { encoding, error } =
      name === TRAINED ? vocabulary() : { encoding: name === BYTES ? NO_MERGES : name };
    if (error) return { error: `under Train: ${error}`, isCurrent: true };
    const { text, special } = state;
    return this.#question.about(encoding && { name, encoding, text, special });
  }

  #choose(index) {
    update({ chosen: { answer: this.current.answer, index } });
  }

  #click({ target }) {
    const token = target.closest(".token");
    if (!token || !this.current) return;
    this.#choose(this.box.indexOf(token));
    // On a narrow screen the tree opens over the lower part of the page.
    const [own, tree] = [token, $("#inspector")].map((each) => each.getBoundingClientRect());
    if (own.bottom > tree.top && own.right > tree.left) token.scrollIntoView({ block: "nearest" });
  }

  #press(event) {
    const last = (this.current?.answer.ids.length ?? 0) - 1;
    const at = this.chosen ?? -1;
    const right = $("#text").matches(":dir(rtl)") ? -1 : 1;
    const moves = { ArrowLeft: at - right, ArrowRight: at + right, Home: 0, End: last, Enter: at };
    if (!(event.key in moves) || last < 0 || event.altKey || event.metaKey) return;
    event.preventDefault();
    this.#choose(Math.max(0, Math.min(moves[event.key], last)));
    this.box.tokenAt(this.chosen).scrollIntoView({ block: "nearest" });
  }

  async #copy() {
    const { answer } = this.current;
    const copying = navigator.clipboard.writeText(`[${answer.ids.join(", ")}]`);
    const says = await copying.then(() => "Copied", () => "The browser refused");
    update({ copied: { answer, says } });
    setTimeout(() => update({ copied: null }), COPIED_TIME);
  }
}

const panes = [new Pane(1), new Pane(2)];
const explanation = new Question("explain");

function drawInspector() {
  const pane = panes.find(({ chosen }) => chosen !== null);
  if (!pane) explanation.forget();
  const { request, answer } = pane?.current ?? {};
  const reply = pane ? explanation.about({ ...request, index: pane.chosen }) : { isCurrent: true };
  const which = pane && `token ${number(pane.chosen + 1)}, id ${answer.ids[pane.chosen]}`;
  setStatus($("#inspector"), reply);
  setText($("#chosen"), pane ? `${which}, ${request.name}` : "");
  $("#inspector").classList.toggle("open", Boolean(pane));
  if (!setHtml($("#explanation"), reply.answer?.html ?? "")) return;
  $("#explanation").scrollTop = 0;
  const root = $("#explanation .tree .chosen");
  const frame = root?.closest(".wide");
  frame?.scrollTo({ left: root.offsetLeft - (frame.clientWidth - root.offsetWidth) / 2 });
}

export function drawExplorer() {
  for (const pane of panes) pane.draw();
  drawInspector();
  const bytes = counted(new TextEncoder().encode(state.text).length, "byte");
  setText($("#text-size"), `${counted([...state.text].length, "character")}, ${bytes}`);
  $("#no-encodings").hidden = state.offer.encodings.length > 0;
  $("#restore").hidden = state.earlierTexts.length === 0;
}

// The text in the field, as a list of one if it is the user's own and of none if not.
const ownText = () => (["", ...Object.values(SAMPLES)].includes(state.text) ? [] : [state.text]);

for (const [name, text] of Object.entries(SAMPLES)) {
  const button = Object.assign(document.createElement("button"), { textContent: name });
  button.onclick = () =>
    update({ text, earlierTexts: [...new Set([...ownText(), ...state.earlierTexts])] });
  $("#samples").append(button);
}
$("#restore").onclick = () => {
  const [text, ...others] = state.earlierTexts;
  update({ text, earlierTexts: [...others, ...ownText()] });
};
$("#close").onclick = () => update({ chosen: null });
addEventListener("keydown", ({ key }) => key === "Escape" && update({ chosen: null }));
$("#try").onclick = () => {
  update({ encoding1: TRAINED });
  location.hash = "#tokens";
};
